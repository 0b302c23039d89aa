"""The Spark engine. Working tables are temporary views under names that no user's view has."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

from pipeline.engines.duck import ARRAY_BITS, DuckDB
from pipeline.engines.failures import StatementError
from pipeline.engines.spark_dialect import translate
from pipeline.errors import BasketryError, InputError
from pipeline.progress import Progress
from pipeline.statements import Query, name, render, sql

# A table of no more rows is sent whole to every worker that joins it, so that the other side needs no shuffle.
_BROADCAST_ROWS = 500_000
# With this on, Spark fails to checkpoint a union of joins ("key not found").
_CONSTRAINTS = "spark.sql.constraintPropagation.enabled"


class Spark:
    memory = None

    def __init__(self, session: Any, progress: Progress) -> None:
        self.session = session
        self.progress = progress
        self._prefix = f"basketry_{uuid.uuid4().hex[:8]}_"
        self._names: dict[str, str] = {}
        # For each table, the parts that are stored on the cluster, and their rows.
        self._parts: dict[str, list[tuple[Any, int]]] = {}

    def create(self, table: str, query: Query) -> int:
        part = self._stored(query)
        self.drop(table)
        return self._add(table, part)

    def append(self, table: str, query: Query) -> int:
        return self._add(table, self._stored(query))

    def view(self, view: str, query: Query) -> None:
        with explained():
            self.register(view, self._frame(query))

    def register(self, view: str, frame: Any) -> None:
        frame.createOrReplaceTempView(self._names.setdefault(view, self._prefix + view))

    def rows(self, query: Query) -> list[tuple[Any, ...]]:
        with explained():
            found = self._frame(query).collect()
        return [tuple(each.asDict() if hasattr(each, "asDict") else each for each in row) for row in found]

    def row(self, query: Query) -> tuple[Any, ...]:
        (row,) = self.rows(query)
        return row

    def drop(self, *tables: str) -> None:
        for table in tables:
            if table in self._names:
                self.session.catalog.dropTempView(self._names.pop(table))
            for frame, _ in self._parts.pop(table, ()):
                # Spark Connect frees a checkpoint with its frame. A classic session would wait for the JVM's collector.
                if "connect" not in type(frame).__module__:
                    frame._jdf.queryExecution().logical().rdd().unpersist(False)

    def joins_as_written(self) -> AbstractContextManager[None]:
        return nullcontext()

    def counting_in_arrays(self) -> AbstractContextManager[int]:
        return nullcontext(ARRAY_BITS)

    def copy_to(self, local: DuckDB, *tables: str) -> None:
        for table in tables:
            with explained():
                rows = self._frame(sql("SELECT * FROM $table", table=name(table))).toArrow()
            with local.borrowing(rows) as copy:
                local.create(table, copy)

    def clear(self) -> None:
        self.drop(*self._names)

    def _frame(self, query: Query) -> Any:
        self.progress.statement(text := translate(render(query), self._names))
        return self.session.sql(text)

    def _stored(self, query: Query) -> tuple[Any, int]:
        """A checkpoint cuts the lineage, which would otherwise double with every level."""
        with explained():
            frame = self._frame(query).localCheckpoint(eager=False)
            return frame, frame.count()

    def _add(self, table: str, part: tuple[Any, int]) -> int:
        (parts := self._parts.setdefault(table, [])).append(part)
        whole = parts[0][0]
        for frame, _ in parts[1:]:
            whole = whole.union(frame)
        self.register(table, whole.hint("broadcast") if sum(rows for _, rows in parts) <= _BROADCAST_ROWS else whole)
        return part[1]


@contextmanager
def connected(url: str | None, frame: Any, local: DuckDB) -> Iterator[Spark]:
    """An engine on the frame's session, on the one that is active, or on a new one that is stopped afterwards."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError('--engine spark needs PySpark. In the clone, run: pip install ".[spark]"') from None
    session = frame.sparkSession if frame is not None else None if is_connect(url) else SparkSession.getActiveSession()
    if session and url and frame is None and session.conf.get("spark.master", None) != url:
        raise InputError(
            f"This program has a Spark session already, which is not on {url}. Stop it, or leave out spark=."
        )
    is_ours = session is None
    if is_ours:
        with local.progress.step("spark") as step:
            session, step.detail = _start(SparkSession.builder, url, local), "started"
    engine = Spark(session, local.progress)
    with ExitStack() as stack:
        # The session may be why the run is ending, so tidying up must not hide that.
        def afterwards(tidy: Callable[..., object], *arguments: object) -> None:
            stack.callback(_tolerantly, tidy, *arguments)

        if is_ours:
            afterwards(engine.session.stop)
        with explained():
            afterwards(engine.session.conf.set, _CONSTRAINTS, engine.session.conf.get(_CONSTRAINTS))
            engine.session.conf.set(_CONSTRAINTS, "false")
        afterwards(engine.clear)
        yield engine


def _tolerantly(tidy: Callable[..., object], *arguments: object) -> None:
    with suppress(Exception):
        tidy(*arguments)


def is_connect(url: str | None) -> bool:
    return bool(url and url.startswith("sc://"))


def settings(local: DuckDB, master: str) -> dict[str, str]:
    """For a new session. On a cluster, sizes come from its own spark-defaults.conf."""
    quiet = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF", "spark.sql.session.timeZone": "UTC"}
    if not master.startswith("local"):
        return quiet
    return quiet | {
        "spark.driver.memory": f"{max(local.memory // 2**20, 512)}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(local.scratch),
        "spark.sql.shuffle.partitions": str(4 * local.threads),
    }


@contextmanager
def explained() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        causes = [line.rpartition("Exception: ")[2] for line in lines if line.startswith(("Caused by: ", ": "))]
        gist = (causes or lines)[-1 if causes else 0].split(" SQLSTATE")[0]
        if "OutOfMemory" in str(error):
            raise BasketryError("Spark ran out of memory. Raise --memory-limit, or the cluster's own.") from error
        raise StatementError(f"Spark: {gist}") from error


def _start(builder: Any, url: str | None, local: DuckDB) -> Any:
    master = url or f"local[{local.threads}]"
    if not is_connect(url) and not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise InputError("--engine spark needs Java 17 or later, on the PATH or in JAVA_HOME.")
    try:
        with explained():
            if is_connect(url):
                return builder.remote(url).create()
            return builder.master(master).appName("basketry").config(map=settings(local, master)).getOrCreate()
    except (StatementError, ImportError) as error:
        raise BasketryError(f"Cannot start a Spark session on {master}. {error} Check --spark.") from error
