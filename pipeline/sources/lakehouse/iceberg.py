"""An Iceberg table's current snapshot, through `pyiceberg`, with no catalog."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import pyarrow
from pyarrow.fs import FileSystem, LocalFileSystem
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.exceptions import ResolveError, ValidationError
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.transforms import IdentityTransform

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.lakehouse.snapshot import Piece, Snapshot

ERRORS = (ResolveError, ValidationError, ValueError, NotImplementedError, EOFError)
_METADATA = re.compile(r"v?(\d+)(-.*)?(\.gz)?\.metadata\.json")
# How many of a stored value make a day.
_UNITS = {"date": 1, "timestamp": 86_400 * 10**6, "timestamptz": 86_400 * 10**6}


def snapshot(place: str) -> Snapshot:
    # The library would let the table's own properties choose the server that is sent the keys.
    files = PyArrowFileIO()
    files.fs_by_scheme = _file_system
    current = _current(place)
    metadata = FromInputFile.table_metadata(files.new_input(current))
    table = StaticTable(("table",), metadata, current, files, NoopCatalog("none"))
    try:
        tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
    except ValueError as error:
        if "equality deletes" not in str(error):
            raise
        raise InputError(
            f"{place} uses Iceberg's equality deletes, which the pyiceberg library cannot honour. Compact the table, "
            "or read it on Spark, as a catalog --table."
        ) from None
    pieces = [
        Piece(task.file.file_path, _stamp(table, task), *_known(table, task), partial(_read, table, task))
        for task in tasks
    ]
    return Snapshot(f"the Iceberg table {place}", table.schema().as_arrow(), pieces, ERRORS)


def data_stamp(place: str) -> str:
    """The last snapshot that added or removed rows."""
    files = PyArrowFileIO()
    files.fs_by_scheme = _file_system
    metadata = FromInputFile.table_metadata(files.new_input(_current(place)))
    at = metadata.current_snapshot_id
    while at and (each := metadata.snapshot_by_id(at)) and each.summary and each.summary.operation.value == "replace":
        at = each.parent_snapshot_id
    return str(at)


def _current(place: str) -> str:
    """Only a catalog knows for sure, so a file that it names can be given. In a folder it is the highest in number."""
    if place.endswith(".metadata.json"):
        return place
    names = [each.base_name for each in store.inside(f"{place}/metadata")]
    numbered = sorted((int(found[1]), each) for each in names if (found := _METADATA.fullmatch(each)))
    latest = [each for number, each in numbered if number == numbered[-1][0]]
    if len(latest) != 1:
        raise InputError(
            f"{place}/metadata does not show which of its files is current, as after a commit that failed. Give the "
            "one that the table's catalog names, as the source."
        )
    return f"{place}/metadata/{latest[0]}"


def _file_system(scheme: str, bucket: str | None = None) -> FileSystem:
    if scheme not in ("file", "s3", "s3a", "s3n"):
        raise InputError(f"The Iceberg table has files at {scheme}://, which basketry does not read. Use Spark.")
    return LocalFileSystem() if scheme == "file" else store.located(f"s3://{bucket}")[0]


def _read(table: StaticTable, task: FileScanTask, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    yield from ArrowScan(table.metadata, table.io, table.schema().select(*columns), AlwaysTrue()).to_record_batches(
        [task]
    )


def _stamp(table: StaticTable, task: FileScanTask) -> str:
    """Under another schema, a name may mean another column."""
    return f"{table.schema().schema_id} {sorted((each.file_path, each.record_count) for each in task.delete_files)}"


def _known(table: StaticTable, task: FileScanTask) -> tuple[dict[str, object], dict[str, tuple[date, date]]]:
    """A file's partition values, and the days that it spans."""
    fields, file = {each.field_id: each for each in table.schema().fields}, task.file
    partition: dict[str, object] = {
        fields[each.source_id].name: file.partition[at]
        for at, each in enumerate(table.specs()[file.spec_id].fields)
        if isinstance(each.transform, IdentityTransform) and each.source_id in fields
    }
    days = {}
    for number, field in fields.items():
        bounds = [(each or {}).get(number) for each in (file.lower_bounds, file.upper_bounds)]
        if (unit := _UNITS.get(str(field.field_type))) and bounds[0] and bounds[1]:
            values = (int.from_bytes(each, "little", signed=True) for each in (bounds[0], bounds[1]))
            first, last = (date(1970, 1, 1) + timedelta(min(max(each // unit, -719_000), 2_900_000)) for each in values)
            days[field.name] = first, last
    return partition, days
