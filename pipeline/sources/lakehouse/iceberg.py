"""An Iceberg table's current snapshot, through `pyiceberg`, with no catalog."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

import pyarrow
from pyarrow import parquet
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.exceptions import ResolveError, ValidationError
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFile, PyArrowFileIO, pyarrow_to_schema
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.snapshots import Operation, Summary, ancestors_of
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import DateType, NestedField

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.lakehouse import versions
from pipeline.sources.lakehouse.snapshot import Piece, Snapshot

ERRORS = (ResolveError, ValidationError, ValueError, NotImplementedError, EOFError)
# How many of a stored value make a day.
_UNITS = {"date": 1, "timestamp": 86_400 * 10**6, "timestamptz": 86_400 * 10**6}


class _TableFiles(PyArrowFileIO):
    """Opens only what lies in the table's folder, with our own client.

    The metadata has whole addresses, from where the table was written. Those of a copy are still the original's.
    """

    def __init__(self, folder: str, written_at: str) -> None:
        super().__init__()
        self._folder, self._written_at = folder, _plain(written_at)

    def new_input(self, location: str) -> PyArrowFile:
        path = _plain(location)
        if not path.startswith(f"{self._written_at}/") or "/../" in path:
            raise InputError(
                f"The Iceberg table {self._folder} has a file outside its own folder, {location}, which is not read. "
                "Compact the table into its folder, or read it on Spark, as a catalog --table."
            )
        system, key = store.located(self._folder + path.removeprefix(self._written_at))
        return PyArrowFile(location, key, system)


def snapshot(place: str) -> Snapshot:
    path, metadata = versions.current(place)
    files = _TableFiles(path.rsplit("/", 2)[0], metadata.location)
    table = StaticTable(("table",), metadata, path, files, NoopCatalog("none"))
    pieces = [
        Piece(
            task.file.file_path,
            _stamp(task),
            _rows(task),
            partial(_read, table, task),
            _partition(table, task),
            _days(table, task),
        )
        for task in _tasks(table, place)
    ]
    # In files that have no ids, the mapping says which column is which.
    mapped = {each.field_id: each.names for each in table.name_mapping() or ()}
    definitions = {each.name: f"{each.model_dump_json()} {mapped.get(each.field_id)}" for each in table.schema().fields}
    return Snapshot(f"the Iceberg table {place}", table.schema().as_arrow(), definitions, pieces)


def data_stamp(place: str) -> str:
    """The last snapshot that added or removed rows. If it has expired, an earlier version still has it."""
    path, current = versions.current(place)
    at = current.current_snapshot_id or 0
    for metadata in chain([current], versions.earlier(path, current) if at else ()):
        for each in ancestors_of(metadata.snapshot_by_id(at), metadata):
            if _changes_rows(each.summary):
                return str(each.snapshot_id)
            at = each.parent_snapshot_id or each.snapshot_id
    return str(at)


def _changes_rows(summary: Summary | None) -> bool:
    if summary is None:
        return True
    counts = summary.additional_properties
    changes = [count for key, count in counts.items() if key.startswith(("added-", "deleted-", "removed-"))]
    is_empty = "total-records" in counts and set(changes) <= {"0"}
    return summary.operation != Operation.REPLACE and not is_empty


def _plain(address: str) -> str:
    """One spelling, whichever scheme or slashes its writer used."""
    return posixpath.normpath(re.sub(r"^s3[an]:", "s3:", re.sub(r"^file:/+", "/", address))).rstrip("/")


def _tasks(table: StaticTable, place: str) -> list[FileScanTask]:
    try:
        tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
    except ValueError as error:
        if "equality deletes" not in str(error):
            raise
        raise InputError(
            f"{place} uses Iceberg's equality deletes, which the pyiceberg library cannot honour. Compact the table, "
            "or read it on Spark, as a catalog --table."
        ) from None
    current = table.current_snapshot()
    total = int(current.summary.get("total-records") or 0) if current and current.summary is not None else 0
    # Some writers take deleted rows off the total, so only too few are a sign of damage.
    if (listed := sum(task.file.record_count for task in tasks)) < total:
        raise InputError(
            f"The Iceberg table {place} counts {total:,} rows, but its manifests list {listed:,}. "
            "Check that it is whole, and restore or rewrite it."
        )
    return tasks


def _read(table: StaticTable, task: FileScanTask, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    fields = [_as_stored(table, task, each) for each in table.schema().select(*columns).fields]
    yield from ArrowScan(table.metadata, table.io, Schema(*fields), AlwaysTrue()).to_record_batches([task])


def _may_be_stored_otherwise(task: FileScanTask, field: NestedField) -> bool:
    """Whether a column of times may be dates in this file, from before a promotion, or INT96, from before Iceberg.

    Neither has a bound of eight bytes.
    """
    bound = (task.file.lower_bounds or {}).get(field.field_id, b"")
    return str(field.field_type).startswith("timestamp") and len(bound) != 8


def _as_stored(table: StaticTable, task: FileScanTask, field: NestedField) -> NestedField:
    """What to ask the library for. It cannot turn dates into times, and reads INT96 as nanoseconds, which wrap."""
    if not _may_be_stored_otherwise(task, field) or task.file.file_format != FileFormat.PARQUET:
        return field
    with table.io.new_input(task.file.file_path).open() as stream:
        file = parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        times = pyarrow.schema(each for each in file.schema_arrow if pyarrow.types.is_temporal(each.type))
        stored = pyarrow_to_schema(times, table.name_mapping(), downcast_ns_timestamp_to_us=True).fields
        for each, column in zip(stored, times, strict=True):
            if each.field_id == field.field_id and each.field_type == DateType():
                return field.model_copy(update={"field_type": DateType()})
            if each.field_id == field.field_id:
                _check_int96(file, column.name, task.file.file_path)
    return field


def _check_int96(file: parquet.ParquetFile, column: str, path: str) -> None:
    if not any(each.path == column and each.physical_type == "INT96" for each in file.schema):
        return
    try:
        file.read([column]).column(0).cast(pyarrow.timestamp("ns"))
    except pyarrow.ArrowInvalid:
        raise InputError(
            f"{path} has INT96 times before 1677 or after 2262 in {column}, which the pyiceberg library misreads. "
            "Compact the table, or read it on Spark, as a catalog --table."
        ) from None


def _stamp(task: FileScanTask) -> str:
    files = [task.file, *task.delete_files]
    return repr(sorted((each.file_path, each.record_count, each.file_size_in_bytes) for each in files))


def _rows(task: FileScanTask) -> tuple[int, int]:
    """A file of deletes may be for other data files too."""
    return max(task.file.record_count - sum(each.record_count for each in task.delete_files), 0), task.file.record_count


def _partition(table: StaticTable, task: FileScanTask) -> dict[str, object]:
    names = {each.field_id: each.name for each in table.schema().fields if not _may_be_stored_otherwise(task, each)}
    return {
        names[each.source_id]: task.file.partition[at]
        for at, each in enumerate(table.specs()[task.file.spec_id].fields)
        if isinstance(each.transform, IdentityTransform) and each.source_id in names
    }


def _days(table: StaticTable, task: FileScanTask) -> dict[str, tuple[int, int]]:
    lows, highs = task.file.lower_bounds or {}, task.file.upper_bounds or {}
    return {
        each.name: (_day(lows[each.field_id], unit), _day(highs[each.field_id], unit))
        for each in table.schema().fields
        if (unit := _UNITS.get(str(each.field_type))) and lows.get(each.field_id) and highs.get(each.field_id)
    }


def _day(bound: bytes, unit: int) -> int:
    """A bound of four bytes is a date's, whatever the column has since become."""
    return int.from_bytes(bound, "little", signed=True) // (1 if len(bound) == 4 else unit)
