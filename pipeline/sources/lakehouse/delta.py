"""A Delta table's current version, through `deltalake`."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError
from pyarrow import fs

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.lakehouse.snapshot import Piece, Snapshot
from pipeline.statements import all_of, name, sql
from pipeline.text import listed

ERRORS = (DeltaError,)
_ROWS = 2**17
# The reader features that the library honours.
_HONOURED = {"timestampNtz", "columnMapping", "deletionVectors", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}


def snapshot(place: str) -> Snapshot:
    table = DeltaTable(place, storage_options=_options() if store.is_remote(place) else None)
    if unknown := set(table.protocol().reader_features or ()) - _HONOURED:
        raise InputError(
            f"{place} uses the Delta feature {listed(sorted(unknown))}, which the deltalake library cannot honour. "
            "Read it on Spark, as a catalog --table, or export its rows to Parquet."
        )
    schema = pyarrow.schema(table.schema().to_arrow())
    files = sorted(pyarrow.table(table.get_add_actions()).to_pylist(), key=lambda file: file["path"])
    try:
        pieces = _by_file(table, place, files)
    except DeltaProtocolError:
        pieces = _by_partition(table, files)
    return Snapshot(f"the Delta table {place}, version {table.version()}", schema, pieces, ERRORS)


def data_stamp(place: str) -> str:
    """The last version that added or removed rows. The library does not tell that, so the commits are read."""
    table = DeltaTable(place, storage_options=_options() if store.is_remote(place) else None)
    for version in range(table.version(), -1, -1):
        if not store.look(commit := f"{place}/_delta_log/{version:020}.json").is_file:
            break
        actions = map(json.loads, filter(bytes.strip, store.content(commit).splitlines()))
        if any((each.get("add") or each.get("remove") or {}).get("dataChange") for each in actions):
            return f"{table.metadata().id} {version}"
    return f"{table.metadata().id} before its oldest commit"


def _by_file(table: DeltaTable, place: str, files: list[dict[str, Any]]) -> list[Piece]:
    system, root = store.located(place)
    dataset = table.to_pyarrow_dataset(filesystem=fs.SubTreeFileSystem(root, system))
    fragments = {each.path: each for each in dataset.get_fragments()}

    def read(path: str, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
        fragment = fragments.get(unquote(path)) or fragments[path]
        yield from fragment.to_batches(dataset.schema, columns, batch_size=_ROWS, batch_readahead=2)

    return [
        Piece(file["path"], _stamp([file]), file.get("partition") or {}, _days(file), partial(read, file["path"]))
        for file in files
    ]


def _by_partition(table: DeltaTable, files: list[dict[str, Any]]) -> list[Piece]:
    """With deletion vectors or mapped columns, only the library's SQL engine can read, and it cannot be given files."""
    columns, partitions = table.metadata().partition_columns, defaultdict(list)
    for file in files:
        partitions[tuple(file["partition"][each] for each in columns)].append(file)

    def read(values: Mapping[str, object], wanted: list[str]) -> Iterator[pyarrow.RecordBatch]:
        tests = (
            sql("$x IS NULL" if value is None else "$x = $value", x=name(each), value=str(value))
            for each, value in values.items()
        )
        yield from pyarrow.RecordBatchReader.from_stream(table.scan(wanted, str(all_of(tests))))

    named = [(dict(zip(columns, values, strict=True)), held) for values, held in partitions.items()]
    return [Piece(str(values), _stamp(held), values, {}, partial(read, values)) for values, held in named]


def _stamp(files: list[dict[str, Any]]) -> str:
    facts = [
        (each["path"], each["size_bytes"], each["modification_time"], each.get("deletion_vector")) for each in files
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _days(file: Mapping[str, Any]) -> dict[str, tuple[date, date]]:
    lows, highs = file.get("min") or {}, file.get("max") or {}
    return {
        column: (_day(low), _day(highs[column]))
        for column, low in lows.items()
        if isinstance(low, date) and highs.get(column)
    }


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _options() -> dict[str, str]:
    """The library reads the log with an S3 client of its own, from the same variables."""
    server = store.endpoint()
    own = {"AWS_ENDPOINT_URL": server, "AWS_ALLOW_HTTP": str(server.startswith("http:")).lower()} if server else {}
    return own | {"max_retries": "3"}
