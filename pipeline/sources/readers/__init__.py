"""What differs between engines in reading a source. `local.py` and `spark.py` each do it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pipeline.statements import Sql, all_of, sql

if TYPE_CHECKING:
    from pipeline.engines import Engine
    from pipeline.results.workspace import Workspace
    from pipeline.sources.columns import LoadedRows, Needs, Rows, SourceTable
    from pipeline.sources.files.file import DataFile
    from pipeline.sources.formats.parquet import ParquetSchema
    from pipeline.sources.origins import Origin
    from pipeline.sources.source import Source


@dataclass(frozen=True)
class Selection:
    """Rows, the tests that they must pass, and the expression for each derived column."""

    rows: Rows
    tests: Sequence[Sql]
    derived: dict[str, Sql]
    # Whether the derived columns cost more to compute at each reading than to copy once.
    is_slow: bool

    def select(self, picks: Sequence[Sql], tests: Sequence[Sql] = ()) -> Sql:
        """Build a query over the rows. They are called `source`, since conditions and amounts may select from it."""
        scope = "WITH given AS NOT MATERIALIZED ($rows),\nsource AS NOT MATERIALIZED (SELECT * FROM given)"
        query = scope + "\nSELECT $picks\nFROM source\nWHERE $tests"
        return sql(query, rows=self.rows.query, picks=picks, tests=all_of(tests))


class Reader(Protocol):
    # What the engine puts in place of bytes that are not UTF-8, if it does not fail on them.
    replacement_characters: str
    # Whether the engine can split a cell that lists several items.
    can_split_lists: bool

    @property
    def engine(self) -> Engine: ...

    def origin(self, workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> Origin:
        """Load all of the source's rows. Whatever must stay open or unchanged while they are read goes on the stack."""

    def can_open(self, file: DataFile) -> bool:
        """Whether the engine can read the file under its own name."""

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, compression: str | None) -> Sql:
        """Give delimited files as a table, with these columns of text and `file_index`."""

    def scan_parquet(
        self, files: Sequence[Path], schema: ParquetSchema, positions: Sequence[int]
    ) -> tuple[Sql, list[Sql]]:
        """Give Parquet files as a table with `file_index`, and the expression for the column at each position."""

    def typed(self, part: LoadedRows, view: str, source: Source, needs: Needs) -> Rows:
        """Convert the text columns that the user's SQL takes for numbers or dates. `view` is a free working name."""

    def selection(self, origin: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        """Turn `--where` and the derived columns into SQL that the engine can run on the rows."""

    def with_day(self, table: SourceTable, column: str, alias: str, source: Source) -> Sql:
        """Build a query for the table's rows, with the calendar day of a column added under the alias."""
