"""Reads a Delta table's current version, through `deltalake`.

Its scan reads the table, or a partition. It cannot be given a file, as pruning by date and `--incremental` need, so
single files come from the library's Arrow dataset, wherever that gives the same rows.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import pyarrow
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError
from pyarrow import compute, dataset, fs

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.lakehouse.snapshot import ScanTask, Snapshot
from pipeline.statements import Sql, all_of, name, sql
from pipeline.text import listed

ERRORS = (DeltaError, OverflowError, json.JSONDecodeError)
_BATCH_ROWS = 2**17
# With more than one stream, the rows would come in another order each time.
_SESSION = {"datafusion.execution.target_partitions": 1, "datafusion.execution.batch_size": _BATCH_ROWS}
# The reader features that the library supports.
_SUPPORTED = {"timestampNtz", "columnMapping", "deletionVectors", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}
_SCHEME = r"[\w+.-]+:/"
# A path that leads out of the table's folder, as a shallow clone's do.
_OUTSIDE = re.compile(rf"{_SCHEME}|/|\.\./")
_Fragments = Mapping[str, dataset.Fragment]


def snapshot(place: str) -> Snapshot:
    table = _open(place)
    if unknown := set(table.protocol().reader_features or ()) - _SUPPORTED:
        raise InputError(
            f"{place} uses the Delta feature {listed(sorted(unknown))}, which the deltalake library cannot honour. "
            "Read it on Spark, as a catalog --table, or export its rows to Parquet."
        )
    schema, actions = pyarrow.schema(table.schema().to_arrow()), pyarrow.table(table.get_add_actions())
    _check_one_store(place, actions["path"].to_pylist() if actions else [])
    fragments = _fragments(table, place)
    files = _file_tasks(actions, schema, fragments)
    fields = json.loads(table.schema().to_json())["fields"]
    return Snapshot(
        f"the Delta table {place}, version {table.version()}",
        schema,
        {each["name"]: json.dumps(each, sort_keys=True) for each in fields},
        _tasks(table, schema, files, fragments),
        ScanTask("all its files", "", _row_range(files), partial(_scan, table, None)),
    )


def data_stamp(place: str) -> str:
    """Name the last version that added or removed rows. The library does not tell that, so the commits are read."""
    table = _open(place)
    for version in range(table.version(), -1, -1):
        if not store.stat(commit := f"{place}/_delta_log/{version:020}.json").is_file:
            break
        actions = map(json.loads, filter(bytes.strip, store.content(commit).splitlines()))
        if any((each.get("add") or each.get("remove") or {}).get("dataChange") for each in actions):
            return f"{table.metadata().id} {version}"
    return f"{table.metadata().id} before its oldest commit"


def _open(place: str) -> DeltaTable:
    """Open the table. At S3 the library reads with a client of its own, so it is given our settings."""
    if not store.is_remote(place):
        return DeltaTable(f"file://{quote(place)}")
    server = store.connection(place)
    keys = zip(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), server.keys or (), strict=False)
    options = {
        "AWS_ENDPOINT_URL": server.url,
        "AWS_ENDPOINT_URL_S3": server.url,
        "AWS_REGION": server.region,
        "AWS_ALLOW_HTTP": str(server.url.startswith("http:")).lower(),
        "AWS_SKIP_SIGNATURE": str(not server.keys).lower(),
        "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "false",
        "max_retries": "3",
    }
    return DeltaTable(f"s3://{quote(store.key_of(place))}", storage_options=options | {k: v for k, v in keys if v})


def _file_tasks(actions: pyarrow.Table, schema: pyarrow.Schema, fragments: _Fragments) -> list[ScanTask]:
    """Make a task of each data file that the log adds. `_tasks` decides which of them can be read alone."""
    lows, highs = _day_bounds(actions, "min"), _day_bounds(actions, "max")
    files = []
    for at, action in enumerate(actions.drop_columns({"min", "max"} & set(actions.column_names)).to_pylist()):
        count, vector, partition = (action.get(each) for each in ("num_records", "deletion_vector", "partition"))
        spans = {column: (lows[column][at], highs[column][at]) for column in lows.keys() & highs.keys()}
        days = {column: span for column, span in spans.items() if None not in span}
        stamp = repr((path := action["path"], action["size_bytes"], action["modification_time"], vector, partition))
        deleted = vector["cardinality"] if vector else 0
        row_range = (0, math.inf) if count is None else (count - deleted, count - deleted)
        read = partial(_read_file, fragments.get(unquote(path)), schema)
        files.append(ScanTask(path, stamp, row_range, read, partition or {}, days))
    return sorted(files, key=lambda file: file.name)


def _check_one_store(place: str, paths: Sequence[str]) -> None:
    """Refuse a shallow clone whose files are neither in its own bucket nor, if it is local, on this machine."""
    root = f"s3://{store.key_of(place).partition('/')[0]}/" if store.is_remote(place) else "file:"
    for path in sorted(each for each in paths if re.match(_SCHEME, each) and not each.startswith(root)):
        raise InputError(
            f"{place} has a file that is not at {root}, which the deltalake library cannot reach: {path}. "
            "Read the table that it is a clone of, or make a deep clone."
        )


def _day_bounds(actions: pyarrow.Table, bound: str) -> dict[str, list[Any]]:
    """For each column of dates or times, list each file's min or max. As a count of days, it can be past 9999."""
    fields = actions.schema.field(bound).type if bound in actions.column_names else ()
    return {
        each.name: compute.struct_field(actions[bound], at).cast("date32").cast("int32").to_pylist()
        for at, each in enumerate(fields)
        if pyarrow.types.is_temporal(each.type)
    }


def _fragments(table: DeltaTable, place: str) -> _Fragments:
    """Give the Arrow dataset's files by path. It has none with deletion vectors, mapped columns or dates past 9999."""
    system, root = store.located(place)
    # Spark's INT96 times would be read as nanoseconds, which end in 2262.
    options = dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    try:
        files = table.to_pyarrow_dataset(filesystem=fs.SubTreeFileSystem(root, system), parquet_read_options=options)
    except (DeltaProtocolError, ValueError):
        return {}
    return {each.path: each for each in files.get_fragments()}


def _tasks(table: DeltaTable, schema: pyarrow.Schema, files: list[ScanTask], fragments: _Fragments) -> list[ScanTask]:
    """Make a task for each file of a partition if they can all be read alone, and else one for the partition."""
    # No equality picks out bytes or a float for sure, so partitions that differ only in those count as one.
    partition_columns = table.metadata().partition_columns
    columns = [each for each in partition_columns if not _has_type(schema, each, "binary|float|double")]
    partitions = defaultdict(list)
    for file in files:
        partitions[tuple(file.partition[each] for each in columns)].append(file)
    tasks = []
    for key, members in partitions.items():
        if all(unquote(file.name) in fragments and _can_be_read_alone(schema, file) for file in members):
            tasks += members
        else:
            tasks.append(_partition_task(table, schema, dict(zip(columns, key, strict=True)), members))
    return tasks


def _can_be_read_alone(schema: pyarrow.Schema, file: ScanTask) -> bool:
    """Whether the dataset finds the file, and has the same partition values for it as the scan has."""
    return not _OUTSIDE.match(file.name) and not any(_may_be_empty(schema, *each) for each in file.partition.items())


def _may_be_empty(schema: pyarrow.Schema, column: str, value: object) -> bool:
    """The library lists an empty partition value as null, though its scan tells the two apart."""
    return value is None and _has_type(schema, column, "string|binary")


def _has_type(schema: pyarrow.Schema, column: str, types: str) -> bool:
    return bool(re.search(types, str(schema.field(column).type)))


def _partition_task(
    table: DeltaTable, schema: pyarrow.Schema, values: Mapping[str, object], files: list[ScanTask]
) -> ScanTask:
    known = {column: value for column, value in values.items() if not _may_be_empty(schema, column, value)}
    tests = [_equals(column, value) for column, value in known.items()]
    tests += [sql("($x IS NULL OR $x = '')", x=name(column)) for column in values if column not in known]
    read = partial(_scan, table, str(all_of(tests)))
    return ScanTask(f"the partition {values}", repr([each.stamp for each in files]), _row_range(files), read, known)


def _equals(column: str, value: object) -> Sql:
    """Test a partition column, in the SQL of DataFusion, which is the library's engine."""
    return sql("$x IS NULL" if value is None else "$x = cast_to_type($value, $x)", x=name(column), value=str(value))


def _row_range(files: Sequence[ScanTask]) -> tuple[int, float]:
    return sum(each.row_range[0] for each in files), sum(each.row_range[1] for each in files)


def _scan(table: DeltaTable, condition: str | None, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    yield from pyarrow.RecordBatchReader.from_stream(table.scan(columns, condition, _SESSION))


def _read_file(fragment: dataset.Fragment, schema: pyarrow.Schema, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    """Read one file. Its times are cast afterwards, as the dataset would fail on nanoseconds, which the scan drops."""
    times = {each.name: each for each in fragment.physical_schema if pyarrow.types.is_timestamp(each.type)}
    stored = pyarrow.schema([times.get(each.name, each) for each in schema])
    for batch in fragment.to_batches(stored, columns, batch_size=_BATCH_ROWS, batch_readahead=2):
        yield batch.cast(pyarrow.schema(map(schema.field, columns)), safe=False)
