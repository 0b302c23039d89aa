"""What both table formats give: a schema, and parts that can be read alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class Piece:
    """A data file, less its deleted rows, or else a partition."""

    name: str
    # It changes whenever the rows could have.
    stamp: str
    # The columns that have one value in all its rows.
    partition: Mapping[str, object]
    # For columns of dates or times, the first and the last day, where the table knows them.
    days: Mapping[str, tuple[date, date]]
    # Streams these columns.
    read: Callable[[list[str]], Iterable[pyarrow.RecordBatch]]


@dataclass(frozen=True)
class Snapshot:
    description: str
    schema: pyarrow.Schema
    pieces: Sequence[Piece]
    # The library's own exceptions.
    errors: tuple[type[Exception], ...]
