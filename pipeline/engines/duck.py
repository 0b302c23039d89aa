"""The DuckDB engine: one in-memory database that spills to a scratch folder."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from pipeline.engines import WorkingTable, failures
from pipeline.errors import StatementError
from pipeline.options.fields import byte_count
from pipeline.progress import Progress
from pipeline.statements import Hint, Sql, Value, headed, name, render, sql, stacked

if TYPE_CHECKING:
    import polars as pl
    import pyarrow

    from pipeline.engines.spool import Stream

WORK = "_work"
# An array of 2**22 counters is 38 MB for each thread.
ARRAY_BITS = 22
# DuckDB's own units of storage and of execution.
_ROW_GROUP_ROWS, _VECTOR_ROWS = 122_880, 2_048
# The limits of the union that `spread` makes.
_MIN_BRANCH_ROWS, _MAX_BRANCHES = 500, 32
_HINT_SETTINGS: dict[Hint, tuple[str, Value]] = {
    Hint.JOINS_AS_WRITTEN: ("disabled_optimizers", "join_order,build_side_probe_side"),
    Hint.ROWS_IN_ANY_ORDER: ("preserve_insertion_order", False),
}


class DuckDB:
    """The local engine. It implements `Engine`, and has more for work that never leaves this process."""

    def __init__(self, scratch: Path, progress: Progress) -> None:
        self.scratch = scratch
        self.progress = progress
        # For each working table, a token that is replaced whenever the table changes.
        self.states: dict[str, object] = {}
        self._views: set[str] = set()
        self._spread: set[str] = set()
        self._streams: dict[str, Stream] = {}
        self.connection = duckdb.connect(
            config={
                "temp_directory": str(scratch),
                "python_enable_replacements": False,
                "autoinstall_known_extensions": False,
                "enable_external_file_cache": False,
                "pandas_analyze_sample": 2**62,
            }
        )
        # Where it underestimates a table, the planner would make an ASOF join compare every two rows.
        self.configure(enable_progress_bar=False, errors_as_json=True, asof_loop_join_threshold=0)
        self.configure(disabled_compression_methods="alprd")  # It saves a tenth of measured values, and is slow.
        self.attach_memory(WORK)
        self.configure(search_path=f"{WORK}.main")
        # DuckDB reads a container's limits, and starts at every core and 80% of the memory that it finds.
        self._machine_memory = byte_count(self._current_setting("memory_limit"))
        self._machine_threads = self._current_setting("threads")
        self._machine_timezone: str | None = None
        self.limit(None, None)

    @property
    def local(self) -> DuckDB:
        return self

    @property
    def timezone(self) -> str:
        """The zone in which instants are given their dates."""
        return str(self._current_setting("TimeZone"))

    def use_timezone(self, zone: str | None) -> None:
        """Switch to this time zone or, for None, back to the machine's."""
        if zone or self._machine_timezone:
            self._machine_timezone = self._machine_timezone or self.timezone
            with failures.blame_input("--timezone"):
                self.configure(TimeZone=zone or self._machine_timezone)

    def limit(self, memory: int | None, threads: int | None) -> None:
        """Limit the whole process, by default to the machine's size.

        DuckDB gets only a part of the memory, since it counts neither Python's nor all of its own buffers.
        """
        total = memory or self._machine_memory
        self.memory = int(max(total * 0.7 - 200e6, total * 0.4))
        # The bytes that work in Polars and NumPy may use, once the libraries themselves are loaded.
        self.spare_memory = int(max(total - 400e6, total * 0.3))
        self.threads = max(1, min(threads or self._machine_threads, 1024, self.memory // 150_000_000))
        self.configure(memory_limit=f"{self.memory}B", threads=self.threads)

    def make_room(self, taken: int) -> None:
        """Lower DuckDB's memory limit, since work outside it holds `taken` bytes. Its tables then spill."""
        self.memory = min(self.memory, max(100_000_000, int((self.spare_memory - taken) * 0.7)))
        self.configure(memory_limit=f"{self.memory}B", threads=max(1, min(self.threads, self.memory // 100_000_000)))

    def execute(self, statement: Sql, *, is_shown: bool = True) -> duckdb.DuckDBPyConnection:
        text = render(statement)
        if is_shown:
            self.progress.statement(text)
        with self._translate_errors():
            return self.connection.execute(text)

    def quietly(self, statement: Sql) -> None:
        """Run a housekeeping statement, which `--show-sql` leaves out."""
        self.execute(statement, is_shown=False)

    def create(self, table: str, query: Sql) -> WorkingTable:
        if table in self._views or table in self._streams:
            self.drop(table)
        self.states[table] = object()
        (rows,) = self.row(headed(sql("CREATE OR REPLACE TABLE $table AS", table=working(table)), query))
        return WorkingTable(table, rows)

    def append(self, table: WorkingTable, query: Sql) -> WorkingTable:
        self.states[table] = object()
        (rows,) = self.row(headed(sql("INSERT INTO $table", table=working(table)), query))
        return WorkingTable(table, table.rows + rows)

    def view(self, view: str, query: Sql) -> WorkingTable:
        if view in self.states and view not in self._views:
            self.drop(view)
        self.execute(headed(sql("CREATE OR REPLACE VIEW $view AS", view=working(view)), query))
        self._views.add(view)
        self.states[view] = object()
        return WorkingTable(view)

    def view_of(self, view: str, stream: Stream) -> WorkingTable:
        """Give a name to batches that live outside this database, in memory or in the scratch folder."""
        with failures.duckdb_errors(self.scratch):
            self.connection.register(view, stream)
        self._streams[view] = stream
        return WorkingTable(view)

    def spread(self, table: WorkingTable) -> WorkingTable:
        """Replace a small table with a view that is a union of parts of it.

        DuckDB gives each row group of a table to one thread, but runs the branches of a union side by side.
        """
        branches = min(self.threads, _MAX_BRANCHES, table.rows // _MIN_BRANCH_ROWS)
        if branches < 2 or table.rows > self.threads * _ROW_GROUP_ROWS:
            return table
        whole = WorkingTable(f"{table}_whole")
        self.quietly(sql("ALTER TABLE $table RENAME TO $whole", table=working(table), whole=whole))
        branch = "SELECT * FROM $whole WHERE rowid // $stride % $count = $i"
        # Whole vectors are quicker, if there are enough.
        stride = _VECTOR_ROWS if table.rows > 8 * _VECTOR_ROWS * branches else 1
        union = stacked(sql(branch, whole=working(whole), stride=stride, count=branches, i=i) for i in range(branches))
        self.quietly(sql("CREATE VIEW $table AS $union", table=working(table), union=union))
        self._views.add(table)
        self._spread.add(table)
        return table

    def rows(self, query: Sql, *, is_shown: bool = True) -> list[tuple[Any, ...]]:
        with self._apply_hints(query), self._translate_errors():
            return self.execute(query, is_shown=is_shown).fetchall()

    def row(self, query: Sql) -> tuple[Any, ...]:
        (row,) = self.rows(query)
        return row

    def fetched(self, query: Sql) -> Sql:
        return query

    def drop(self, *tables: str) -> None:
        for table in tables:
            if self._streams.pop(table, None):
                self.connection.unregister(table)
            kind = sql("VIEW") if table in self._views else sql("TABLE")
            self.quietly(sql("DROP $kind IF EXISTS $table", kind=kind, table=working(table)))
            self._views.discard(table)
            self.states.pop(table, None)
            if table in self._spread:
                self._spread.remove(table)
                self.drop(f"{table}_whole")

    @contextmanager
    def counting_in_arrays(self) -> Iterator[int]:
        with self.setting("perfect_ht_threshold", ARRAY_BITS):
            yield ARRAY_BITS

    def columns(self, query: Sql) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(sql("DESCRIBE $query", query=query), is_shown=False)}

    def relation(self, query: Sql) -> duckdb.DuckDBPyRelation:
        """Prepare a query that runs only when its rows are taken."""
        self.progress.statement(text := render(query))
        with failures.duckdb_errors(self.scratch):
            return self.connection.sql(text)

    def frame(self, query: Sql) -> pl.DataFrame:
        with failures.duckdb_errors(self.scratch):
            return as_frame(self.relation(query))

    def arrays(self, query: Sql) -> dict[str, Any]:
        """Fetch each column as a NumPy array, for work that need not load Polars."""
        with failures.duckdb_errors(self.scratch):
            return dict(self.relation(query).fetchnumpy())

    def batches(self, query: Sql, rows: int) -> Generator[pyarrow.RecordBatch]:
        """Stream a large result, in order. No other query can run until the stream ends or is closed."""
        with self._apply_hints(query), self._translate_errors(), self.relation(query).to_arrow_reader(rows) as reader:
            yield from reader

    @contextmanager
    def borrowing(self, frame: object) -> Iterator[Sql]:
        """Yield a query over a frame or an Arrow stream that lives outside this database."""
        with failures.duckdb_errors(self.scratch):
            self.connection.register("_borrowed", frame)
        try:
            yield sql("SELECT * FROM _borrowed")
        finally:
            with failures.ignore_errors():
                self.connection.unregister("_borrowed")

    def attach_memory(self, catalog: str) -> None:
        self.quietly(sql("ATTACH ':memory:' AS $catalog", catalog=name(catalog)))

    def detach(self, catalog: str) -> None:
        with failures.ignore_errors():
            self.connection.execute(sql("DETACH DATABASE IF EXISTS $catalog", catalog=name(catalog)))

    def clear(self) -> None:
        """Forget every working table."""
        with self.setting("search_path", "memory.main"):
            self.detach(WORK)
            self.attach_memory(WORK)
        while self._streams:
            self.connection.unregister(self._streams.popitem()[0])
        for file in self.scratch.glob("*.arrow"):
            file.unlink()
        self.states.clear()
        self._views.clear()
        self._spread.clear()

    def configure(self, **settings: Value) -> None:
        for setting, value in settings.items():
            self.quietly(sql("SET $setting = $value", setting=name(setting), value=value))

    @contextmanager
    def setting(self, setting: str, value: Value) -> Iterator[None]:
        before = self._current_setting(setting)
        self.configure(**{setting: value})
        try:
            yield
        finally:
            with failures.ignore_errors():
                self.configure(**{setting: before})

    @contextmanager
    def _apply_hints(self, query: Sql) -> Iterator[None]:
        with ExitStack() as stack:
            for hint in query.hints:
                stack.enter_context(self.setting(*_HINT_SETTINGS[hint]))
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Translate DuckDB's errors. If one came from a `Stream` that was being scanned, raise the original."""
        try:
            with failures.duckdb_errors(self.scratch):
                yield
        except StatementError:
            for stream in self._streams.values():
                if stream.errors:
                    raise stream.errors.pop() from None
            raise

    def _current_setting(self, setting: str) -> Any:
        return self.rows(sql("SELECT current_setting($setting)", setting=setting), is_shown=False)[0][0]


def working(table: str) -> Sql:
    """Return the qualified name of a working table. Only our own code names those, so they need no quotes."""
    assert table.isidentifier()
    return Sql(f"{WORK}.{table}")


def as_frame(rows: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Fetch the rows as a Polars frame. Intervals go as microseconds, which is the only way that Polars takes them."""
    import polars as pl

    intervals = [column for column, kind in zip(rows.columns, rows.types, strict=True) if str(kind) == "INTERVAL"]
    if intervals:
        selection = {each: sql("epoch_us($x)" if each in intervals else "$x", x=name(each)) for each in rows.columns}
        rows = rows.select(*(duckdb.SQLExpression(value).alias(each) for each, value in selection.items()))
    frame: pl.DataFrame = rows.pl()
    return frame.cast(dict.fromkeys(intervals, pl.Duration("us"))) if intervals else frame
