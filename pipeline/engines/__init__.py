"""Where SQL runs. An engine knows connections and its dialect, and nothing of the algorithms."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from pipeline.progress import Progress
from pipeline.statements import Query


class Engine(Protocol):
    """The operations that mining needs. Every query arrives in DuckDB's dialect."""

    progress: Progress

    @property
    def memory(self) -> int | None:
        """The bytes that one statement may hold, or None if everything can spill."""

    def create(self, table: str, query: Query) -> int:
        """Store the query's rows as a working table, in place of any of that name, and count them."""

    def append(self, table: str, query: Query) -> int:
        """Add the query's rows to a working table, and count them."""

    def view(self, view: str, query: Query) -> None:
        """Give the query a name."""

    def rows(self, query: Query) -> list[tuple[Any, ...]]:
        """Fetch a small result."""

    def row(self, query: Query) -> tuple[Any, ...]:
        """Fetch a result of one row."""

    def columns(self, query: Query) -> dict[str, str]:
        """The names of a query's columns, and their types as DuckDB calls them, without running it."""

    def bring_back(self, *tables: str) -> None:
        """Have these working tables in the local DuckDB too, under the same names."""

    def drop(self, *tables: str) -> None:
        """Free working tables."""

    def tuned(self) -> AbstractContextManager[None]:
        """For queries that unnest: joins stream their left side and hold their right, and rows come in any order."""

    def counting_in_arrays(self) -> AbstractContextManager[int]:
        """Within this, a GROUP BY whose keys fit the given number of bits counts in an array, with no hashing."""
