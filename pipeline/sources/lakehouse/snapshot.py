"""One version of a Delta or Iceberg table, in the form that both formats share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow

# The endings of the file that describes one version of an Iceberg table.
METADATA_ENDINGS = (".metadata.json", ".metadata.json.gz")


@dataclass(frozen=True)
class ScanTask:
    """Rows that can be read or skipped on their own: a data file less its deleted rows, or else a partition."""

    name: str
    # A text that changes whenever the rows could have.
    stamp: str
    # The fewest and the most rows that there can be, by the table's own counts.
    row_range: tuple[int, float]
    # Streams the given columns.
    read: Callable[[list[str]], Iterable[pyarrow.RecordBatch]]
    # The columns that are known to have one value in all the rows.
    partition: Mapping[str, object] = field(default_factory=dict)
    # For columns of dates or times, the first and the last day, counted from 1970-01-01, where the table knows them.
    days: Mapping[str, tuple[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    """A table's current schema, and the tasks that read its rows."""

    description: str
    schema: pyarrow.Schema
    # For each column, its type and which column of the data files it is. A name can pass from one to another.
    definitions: Mapping[str, str]
    tasks: Sequence[ScanTask]
    # One task for all the rows, if the library can stream them so.
    full_scan: ScanTask | None = None
