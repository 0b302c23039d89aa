"""Where SQL runs. An engine knows connections and its dialect, and nothing of the algorithms."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

from pipeline.progress import Progress
from pipeline.statements import Sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB


class WorkingTable(Sql):
    """The name of a temporary table or view. A step takes those that it reads, and returns those that it creates."""

    # How many rows it has. A view's are not counted, so it has 0 unless its maker knows better.
    rows: int

    def __new__(cls, name: str, rows: int = 0) -> "WorkingTable":
        table = super().__new__(cls, name)
        table.rows = rows
        return table


class Engine(Protocol):
    """The operations that reading and mining need. Every query arrives in DuckDB's dialect.

    Tables that grow with the sales are on the engine, and all others in `local`. A query may name tables of both.
    """

    progress: Progress

    @property
    def local(self) -> "DuckDB":
        """The DuckDB in this process, which may be the engine itself."""

    @property
    def memory(self) -> int | None:
        """The bytes that one statement may hold, or None if everything can spill."""

    def create(self, table: str, query: Sql) -> WorkingTable:
        """Store the query's rows as a working table, in place of any of that name."""

    def append(self, table: WorkingTable, query: Sql) -> WorkingTable:
        """Add the query's rows to a working table."""

    def view(self, view: str, query: Sql) -> WorkingTable:
        """Give the query a name."""

    def spread(self, table: WorkingTable) -> WorkingTable:
        """Let all cores share the rows of a finished table, however few they are, since each will be much work."""

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        """Fetch a small result."""

    def row(self, query: Sql) -> tuple[Any, ...]:
        """Fetch a result of one row."""

    def columns(self, query: Sql) -> dict[str, str]:
        """Return the names of a query's columns, and their types as DuckDB calls them, without running it."""

    def fetched(self, query: Sql) -> Sql:
        """Make the rows available to `local`, and return a query for them there. It is valid until the next call."""

    def drop(self, *tables: str) -> None:
        """Free working tables."""

    def counting_in_arrays(self) -> AbstractContextManager[int]:
        """Yield a number of bits. Within the block, a GROUP BY whose keys fit them uses an array, and no hashing."""


def create_in_parts(engine: Engine, name: str, parts: Iterable[Sql]) -> WorkingTable:
    """Store the rows of several queries, run one after another, as one working table."""
    rest = iter(parts)
    table = engine.create(name, next(rest))
    for part in rest:
        table = engine.append(table, part)
    return table
