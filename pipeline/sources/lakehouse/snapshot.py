"""What both table formats give: a schema, and parts that can be read alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow

# Of the file that describes one version of an Iceberg table.
METADATA_ENDINGS = (".metadata.json", ".metadata.json.gz")


@dataclass(frozen=True)
class Piece:
    """A data file, less its deleted rows, or else a partition."""

    name: str
    # It changes whenever the rows could have.
    stamp: str
    # The fewest and the most rows that it can have, by the table's own counts.
    rows: tuple[int, float]
    # Streams these columns.
    read: Callable[[list[str]], Iterable[pyarrow.RecordBatch]]
    # The columns that are known to have one value in all its rows.
    partition: Mapping[str, object] = field(default_factory=dict)
    # For columns of dates or times, the first and the last day, counted from 1970-01-01, where the table knows them.
    days: Mapping[str, tuple[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    description: str
    schema: pyarrow.Schema
    # For each column, its type and which column of the data files it is. A name can pass from one to another.
    definitions: Mapping[str, str]
    pieces: Sequence[Piece]
    # All the pieces as one, if the library streams them so.
    whole: Piece | None = None
