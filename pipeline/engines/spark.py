"""The Spark engine. Working tables are temporary views under names that no user's view has."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from pipeline.engines.duck import ARRAY_BITS, DuckDB
from pipeline.engines.failures import StatementError
from pipeline.errors import BasketryError
from pipeline.statements import Query, name, render, sql

# A table of no more rows is sent whole to every worker that joins it, so that the other side needs no shuffle.
_BROADCAST_ROWS = 500_000


class Spark:
    memory = None

    def __init__(self, session: Any, local: DuckDB) -> None:
        self.session = session
        self.local = local
        self.progress = local.progress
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

    def bring_back(self, *tables: str) -> None:
        for table in tables:
            with explained():
                rows = self._frame(sql("SELECT * FROM $table", table=name(table))).toArrow()
            with self.local.borrowing(rows) as copy:
                self.local.create(table, copy)

    def drop(self, *tables: str) -> None:
        for table in tables:
            if table in self._names:
                self.session.catalog.dropTempView(self._names.pop(table))
            for frame, _ in self._parts.pop(table, ()):
                # Spark Connect frees a checkpoint with its frame. A classic session would wait for the JVM's collector.
                if "connect" not in type(frame).__module__:
                    frame._jdf.queryExecution().logical().rdd().unpersist(False)

    def tuned(self) -> AbstractContextManager[None]:
        return nullcontext()

    def counting_in_arrays(self) -> AbstractContextManager[int]:
        return nullcontext(ARRAY_BITS)

    def clear(self) -> None:
        self.drop(*self._names)

    def _frame(self, query: Query) -> Any:
        from pipeline.engines.spark_dialect import translate  # Commands that only name this class need no sqlglot.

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
