"""The Spark engine. Working tables are temporary views under names that no user's view has."""

from __future__ import annotations

import itertools
import re
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from pipeline.engines import Made, failures
from pipeline.engines.duck import ARRAY_BITS, DuckDB
from pipeline.errors import BasketryError, StatementError
from pipeline.statements import Sql, name, render, sql

# A table of no more rows is sent whole to every worker that joins it, so that the other side needs no shuffle.
_BROADCAST_ROWS = 500_000
_TYPES = {"string": "VARCHAR", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMP WITH TIME ZONE"}


class Spark:
    memory = None

    def __init__(self, session: Any, local: DuckDB) -> None:
        self.session = session
        self.local = local
        self.progress = local.progress
        self._prefix = f"basketry_{uuid.uuid4().hex[:8]}_"
        self._numbers = itertools.count()
        self._names: dict[str, str] = {}
        # For each table, the parts that are stored on the cluster, and their rows.
        self._parts: dict[str, list[tuple[Any, int]]] = {}

    def create(self, table: str, query: Sql) -> Made:
        part = self._stored(query)
        self.drop(table)
        return self._add(table, part)

    def append(self, table: Made, query: Sql) -> Made:
        return self._add(table, self._stored(query))

    def view(self, view: str, query: Sql) -> Made:
        with explained():
            self.register(view, self._frame(query))
        return Made(view)

    def spread(self, table: Made) -> Made:
        return table

    def register(self, view: str, frame: Any) -> None:
        frame.createOrReplaceTempView(self._names.setdefault(view, self._prefix + view))

    def named(self, frame: Any) -> Sql:
        """A name of its own for a DataFrame."""
        self.register(view := f"frame_{next(self._numbers)}", frame)
        return name(view)

    def columns(self, query: Sql) -> dict[str, str]:
        with explained():
            found = self._frame(query, is_shown=False).dtypes
        return {
            each: "VARCHAR[]" if kind.startswith("array") else _TYPES.get(kind, kind.upper()) for each, kind in found
        }

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        with explained():
            found = self._frame(query).collect()
        return [tuple(each.asDict() if hasattr(each, "asDict") else each for each in row) for row in found]

    def row(self, query: Sql) -> tuple[Any, ...]:
        (row,) = self.rows(query)
        return row

    def bring_back(self, *tables: Made) -> None:
        for table in tables:
            with explained():
                rows = self._frame(sql("SELECT * FROM $table", table=name(table))).toArrow()
            with self.local.borrowing(rows) as copy:
                self.local.create(table, copy)

    def send(self, table: str, query: Sql) -> Made:
        """Make a table on the cluster of the rows that a query gives in the local DuckDB."""
        with failures.explained(self.local.scratch):
            rows = self.local.relation(query).to_arrow_table()
        with explained():
            return self.create(table, sql("SELECT * FROM $rows", rows=self.named(self.session.createDataFrame(rows))))

    @contextmanager
    def setting(self, setting: str, value: str) -> Iterator[None]:
        """The session may be the user's own, so it is left as it was found."""
        with explained():
            before = self.session.conf.get(setting)
            self.session.conf.set(setting, value)
        try:
            yield
        finally:
            with suppress(StatementError, OSError), explained():
                self.session.conf.set(setting, before)

    def drop(self, *tables: str) -> None:
        for table in tables:
            if table in self._names:
                self.session.catalog.dropTempView(self._names.pop(table))
            self._parts.pop(table, None)  # Spark's cleaner frees a checkpoint once nothing refers to it.

    def counting_in_arrays(self) -> AbstractContextManager[int]:
        return nullcontext(ARRAY_BITS)

    def clear(self) -> None:
        self.drop(*self._names)

    def _frame(self, query: Sql, *, is_shown: bool = True) -> Any:
        from pipeline.engines.spark_dialect import translate  # Commands that only name this class need no sqlglot.

        text = translate(render(query), self._names)
        if is_shown:
            self.progress.statement(text)
        return self.session.sql(text)

    def _stored(self, query: Sql) -> tuple[Any, int]:
        """A checkpoint cuts the lineage, which would otherwise double with every level."""
        with explained():
            frame = self._frame(query).localCheckpoint(eager=False)
            return frame, frame.count()

    def _add(self, table: str, part: tuple[Any, int]) -> Made:
        (parts := self._parts.setdefault(table, [])).append(part)
        whole, total = parts[0][0], sum(rows for _, rows in parts)
        for frame, _ in parts[1:]:
            whole = whole.union(frame)
        self.register(table, whole.hint("broadcast") if total <= _BROADCAST_ROWS else whole)
        return Made(table, total)


@contextmanager
def explained() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import AnalysisException, PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        # Java's exceptions cross to Python as a trace, in which each cause is its class and then its message.
        lines = str(error).strip().splitlines() or [type(error).__name__]
        causes = [found.groups() for line in lines if (found := re.match(r"(?:Caused by)?: ([\w.$]+):? ?(.*)", line))]
        if any(kind.endswith("OutOfMemoryError") for kind, _ in causes):
            raise BasketryError("Spark ran out of memory. Raise --memory-limit, or the cluster's own.") from None
        gist = (causes[-1][1] if causes else lines[0]).split(" SQLSTATE")[0]
        raise StatementError(f"Spark: {gist}", is_of_the_machine=not isinstance(error, AnalysisException)) from None
