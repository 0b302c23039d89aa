"""Reads an Iceberg table's current snapshot, through `pyiceberg`, with no catalog."""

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
from pipeline.sources.lakehouse.snapshot import ScanTask, Snapshot

ERRORS = (ResolveError, ValidationError, ValueError, NotImplementedError, EOFError)
_UNITS_PER_DAY = {"date": 1, "timestamp": 86_400 * 10**6, "timestamptz": 86_400 * 10**6}


class _TableFileIO(PyArrowFileIO):
    """Opens only what lies in the table's folder, with our own client.

    The metadata has whole addresses, from where the table was written. Those of a copy are still the original's.
    """

    def __init__(self, folder: str, written_at: str) -> None:
        super().__init__()
        self._folder, self._written_at = folder, _normalised(written_at)

    def new_input(self, location: str) -> PyArrowFile:
        path = _normalised(location)
        if not path.startswith(f"{self._written_at}/") or "/../" in path:
            raise InputError(
                f"The Iceberg table {self._folder} has a file outside its own folder, {location}, which is not read. "
                "Compact the table into its folder, or read it on Spark, as a catalog --table."
            )
        system, key = store.located(self._folder + path.removeprefix(self._written_at))
        return PyArrowFile(location, key, system)


def snapshot(place: str) -> Snapshot:
    path, metadata = versions.current(place)
    files = _TableFileIO(path.rsplit("/", 2)[0], metadata.location)
    table = StaticTable(("table",), metadata, path, files, NoopCatalog("none"))
    tasks = [_scan_task(table, each) for each in _plan_files(table, place)]
    # In files that have no ids, the mapping says which column is which.
    mapped = {each.field_id: each.names for each in table.name_mapping() or ()}
    definitions = {each.name: f"{each.model_dump_json()} {mapped.get(each.field_id)}" for each in table.schema().fields}
    return Snapshot(f"the Iceberg table {place}", table.schema().as_arrow(), definitions, tasks)


def data_stamp(place: str) -> str:
    """Name the last snapshot that added or removed rows. If it has expired, an earlier version still has it."""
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


def _normalised(address: str) -> str:
    """Spell an address in one way, whichever scheme or slashes its writer used."""
    return posixpath.normpath(re.sub(r"^s3[an]:", "s3:", re.sub(r"^file:/+", "/", address))).rstrip("/")


def _plan_files(table: StaticTable, place: str) -> list[FileScanTask]:
    """List the data files, and refuse equality deletes, or manifests that list too few rows."""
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
    fields = [_stored_field(table, task, each) for each in table.schema().select(*columns).fields]
    yield from ArrowScan(table.metadata, table.io, Schema(*fields), AlwaysTrue()).to_record_batches([task])


def _may_have_older_type(task: FileScanTask, field: NestedField) -> bool:
    """Whether a column of times may be dates in this file, from before a promotion, or INT96, from before Iceberg.

    Neither has a bound of eight bytes.
    """
    bound = (task.file.lower_bounds or {}).get(field.field_id, b"")
    return str(field.field_type).startswith("timestamp") and len(bound) != 8


def _stored_field(table: StaticTable, task: FileScanTask, field: NestedField) -> NestedField:
    """Give a field with the type that it has in this file, since the library cannot turn dates into times."""
    if not _may_have_older_type(task, field) or task.file.file_format != FileFormat.PARQUET:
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
    """Refuse INT96 times that would overflow, since the library reads them as nanoseconds."""
    if not any(each.path == column and each.physical_type == "INT96" for each in file.schema):
        return
    try:
        file.read([column]).column(0).cast(pyarrow.timestamp("ns"))
    except pyarrow.ArrowInvalid:
        raise InputError(
            f"{path} has INT96 times before 1677 or after 2262 in {column}, which the pyiceberg library misreads. "
            "Compact the table, or read it on Spark, as a catalog --table."
        ) from None


def _scan_task(table: StaticTable, task: FileScanTask) -> ScanTask:
    """Describe a data file, with what its manifest says of its rows."""
    file, fields, deletes = task.file, table.schema().fields, task.delete_files
    stamp = repr(sorted((each.file_path, each.record_count, each.file_size_in_bytes) for each in (file, *deletes)))
    # A file of deletes may be for other data files too, so this is only a lower bound.
    fewest = max(file.record_count - sum(each.record_count for each in deletes), 0)
    names = {each.field_id: each.name for each in fields if not _may_have_older_type(task, each)}
    partition = {
        names[each.source_id]: file.partition[at]
        for at, each in enumerate(table.specs()[file.spec_id].fields)
        if isinstance(each.transform, IdentityTransform) and each.source_id in names
    }
    lows, highs = file.lower_bounds or {}, file.upper_bounds or {}
    days = {
        each.name: (_day(lows[each.field_id], unit), _day(highs[each.field_id], unit))
        for each in fields
        if (unit := _UNITS_PER_DAY.get(str(each.field_type))) and lows.get(each.field_id) and highs.get(each.field_id)
    }
    return ScanTask(file.file_path, stamp, (fewest, file.record_count), partial(_read, table, task), partition, days)


def _day(bound: bytes, unit: int) -> int:
    """Decode a bound as a count of days. One of four bytes is a date, whatever the column has since become."""
    return int.from_bytes(bound, "little", signed=True) // (1 if len(bound) == 4 else unit)
