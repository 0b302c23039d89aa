"""What differs between engines in reading a source. `local.py` and `spark.py` each do it, and `choice.py` picks one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from pipeline.engines import Engine
    from pipeline.results.workspace import Workspace
    from pipeline.sources.columns import Needs, Part, Rows, Selection, Table, Usage
    from pipeline.sources.files.file import DataFile
    from pipeline.sources.formats.parquet import Schema
    from pipeline.sources.origins import Origin
    from pipeline.sources.source import Source
    from pipeline.statements import Sql


class Reader(Protocol):
    # What the engine puts in place of bytes that are not UTF-8, if it does not fail on them.
    replacement_characters: str
    # The option to blame, if the engine cannot split a cell that lists several items.
    obstacle_to_lists: str | None

    @property
    def engine(self) -> Engine: ...

    def origin(self, workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
        """All of the source's rows. Whatever must stay open, or stay as it is, to read them goes on the stack."""

    def can_open(self, file: DataFile) -> bool:
        """Whether the engine can read the file under its own name."""

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, packing: str | None) -> Sql:
        """A table of delimited files, with these columns of text and `file_index`."""

    def scan_parquet(self, files: Sequence[Path], schema: Schema, positions: Sequence[int]) -> tuple[Sql, list[Sql]]:
        """A table of Parquet files, with `file_index`, and the expression for the column at each position."""

    def typed(self, part: Part, view: str, source: Source, needs: Needs, use: Usage) -> Rows:
        """The part's rows, ready for the user's SQL. `view` is a working name that is free for them."""

    def selection(self, found: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        """`--where` and the derived columns, as SQL that the engine can run on the rows."""

    def with_day(self, table: Table, column: str, alias: str, source: Source) -> Sql:
        """The table's rows, with the calendar day of a column."""
