"""The Spark engine. Working tables are temporary views under names that no user's view has."""

from __future__ import annotations

import itertools
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from pipeline.engines import WorkingTable, failures
from pipeline.engines.duck import ARRAY_BITS, DuckDB, working
from pipeline.errors import BasketryError, StatementError
from pipeline.statements import Sql, aliased, cast, name, render, sql

# A table of no more rows is sent whole to every worker that joins it, so that the other side needs no shuffle.
_BROADCAST_ROWS = 500_000
_TYPES = {"string": "VARCHAR", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP", "timestamp": "TIMESTAMP WITH TIME ZONE"}
# By a pattern in the text of a failure.
_ADVICE = {
    r"CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND|Checkpoint block \S+ not found": (
        "Spark lost workers, and with them a working table. Nothing was stored. Run again or, to outlast any such "
        "loss, set spark.checkpoint.dir to a folder that all workers share."
    ),
    r'Class org.apache.hadoop.fs.s3a.S3AFileSystem not found|No FileSystem for scheme "s3': (
        "This Spark cannot read S3. Write the address with s3a://, and in spark-defaults.conf set spark.jars.packages "
        "to org.apache.hadoop:hadoop-aws, in the version of Spark's own hadoop-client jars."
    ),
}


class Spark:
    """An `Engine` on a Spark session. It uploads the local working tables that its queries name."""

    memory = None

    def __init__(self, session: Any, local: DuckDB, checkpoint: Callable[[Any], Any]) -> None:
        self._checkpoint = checkpoint
        self.session = session
        self.local = local
        self.progress = local.progress
        self._prefix = f"basketry_{uuid.uuid4().hex[:8]}_"
        self._numbers = itertools.count()
        # For each working table, its name on the cluster.
        self._names: dict[str, str] = {}
        # For each table, the parts that are stored on the cluster, and their rows.
        self._parts: dict[str, list[tuple[Any, int]]] = {}
        # For each name, its token in `local.states` when it was last registered here. A new one means a new upload.
        self._states: dict[str, object] = {}

    def create(self, table: str, query: Sql) -> WorkingTable:
        part = self._materialise(query)
        self.drop(table)
        return self._add_part(table, part)

    def append(self, table: WorkingTable, query: Sql) -> WorkingTable:
        return self._add_part(table, self._materialise(query))

    def view(self, view: str, query: Sql) -> WorkingTable:
        with spark_errors():
            self.register(view, self._frame(query))
        return WorkingTable(view)

    def spread(self, table: WorkingTable) -> WorkingTable:
        return table

    def register(self, view: str, frame: Any) -> None:
        frame.createOrReplaceTempView(self._names.setdefault(view, self._prefix + view))
        self._states[view] = self.local.states.get(view)

    def named(self, frame: Any) -> Sql:
        """Register a DataFrame under a new name, and return that."""
        self.register(view := f"frame_{next(self._numbers)}", frame)
        return name(view)

    def columns(self, query: Sql) -> dict[str, str]:
        with spark_errors():
            types = self._frame(query, is_shown=False).dtypes
        return {
            each: "VARCHAR[]" if kind.startswith("array") else _TYPES.get(kind, kind.upper()) for each, kind in types
        }

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        with spark_errors():
            rows = self._frame(query).collect()
        return [tuple(each.asDict() if hasattr(each, "asDict") else each for each in row) for row in rows]

    def row(self, query: Sql) -> tuple[Any, ...]:
        (row,) = self.rows(query)
        return row

    def fetched(self, query: Sql) -> Sql:
        with spark_errors():
            rows = self._frame(query).toArrow()
        with self.local.borrowing(rows) as copy:
            return sql("SELECT * FROM $copy", copy=working(self.local.create("fetched", copy)))

    @contextmanager
    def setting(self, setting: str, value: str) -> Iterator[None]:
        """Change a setting within the block. The session may be the user's own, so it is left as it was found."""
        with spark_errors():
            before = self.session.conf.get(setting)
            self.session.conf.set(setting, value)
        try:
            yield
        finally:
            with suppress(StatementError, OSError), spark_errors():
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

        text = translate(render(query), self._cluster_name)
        if is_shown:
            self.progress.statement(text)
        return self.session.sql(text)

    def _cluster_name(self, table: str) -> str | None:
        """Return a working table's name on the cluster. One that was last made locally is uploaded first."""
        state = self.local.states.get(table)
        if state and (state is not self._states.get(table) or table not in self._names):
            from pyspark.sql.pandas.types import from_arrow_schema

            types = self.local.columns(sql("FROM $table", table=working(table)))
            selection = [aliased(_cast_for_spark(name(each), kind), each) for each, kind in types.items()]
            query = sql("SELECT $picks FROM $table", picks=selection, table=working(table))
            with failures.duckdb_errors(self.local.scratch):
                rows = self.local.relation(query).to_arrow_table()
            frame = self.session.createDataFrame(rows, from_arrow_schema(rows.schema, prefer_timestamp_ntz=True))
            self.drop(table)
            self._add_part(table, (frame, len(rows)))
        return self._names.get(table)

    def _materialise(self, query: Sql) -> tuple[Any, int]:
        """Checkpoint the query's rows, and count them. That cuts the lineage, which would double with every level."""
        with spark_errors():
            frame = self._checkpoint(self._frame(query))
            return frame, frame.count()

    def _add_part(self, table: str, part: tuple[Any, int]) -> WorkingTable:
        """Add a frame, with its number of rows, to a table, and register the union of the table's parts."""
        (parts := self._parts.setdefault(table, [])).append(part)
        whole, total = parts[0][0], sum(rows for _, rows in parts)
        for frame, _ in parts[1:]:
            whole = whole.union(frame)
        # A table of lists gives many times its rows.
        is_small = total <= _BROADCAST_ROWS and not any(kind.startswith("array") for _, kind in whole.dtypes)
        self.register(table, whole.hint("broadcast") if is_small else whole)
        return WorkingTable(table, total)


def _cast_for_spark(value: Sql, kind: str) -> Sql:
    if kind in ("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"):
        return cast(value, "DECIMAL(20, 0)" if kind == "UBIGINT" else "BIGINT")
    if kind in ("TIMESTAMP_NS", "TIMESTAMP_MS", "TIMESTAMP_S"):
        return cast(value, "TIMESTAMP")
    return cast(value, "VARCHAR") if kind in ("UUID", "TIME", "JSON") or kind.startswith("ENUM") else value


@contextmanager
def spark_errors() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import AnalysisException, PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        # Java's exceptions cross to Python as a trace, in which each cause is its class and then its message.
        lines = str(error).strip().splitlines() or [type(error).__name__]
        causes = [match.groups() for line in lines if (match := re.match(r"(?:Caused by)?: ([\w.$]+):? ?(.*)", line))]
        if any(kind.endswith("OutOfMemoryError") for kind, _ in causes):
            raise BasketryError("Spark ran out of memory. Raise --memory-limit, or the cluster's own.") from None
        for pattern, advice in _ADVICE.items():
            if re.search(pattern, str(error)):
                raise BasketryError(advice) from None
        message = (causes[-1][1] if causes else lines[0]).split(" SQLSTATE")[0]
        raise StatementError(f"Spark: {message}", is_transient=not isinstance(error, AnalysisException)) from None
