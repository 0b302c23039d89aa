"""However a Delta table is read, whole, pruned or night by night, it gives the rows that were written to it."""

import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import pipeline
from pipeline import InputError
from pipeline.sources.lakehouse.reading import data_stamp
from pipeline.sources.source import Source
from tests.warehouse.test_s3 import counts
from tests.warehouse.test_tables import commit, itemsets, month, protocol

MAPPED = {"delta.columnMapping.mode": "name"}
NIGHTLY = {"incremental": True, "db": "r.duckdb"}
FEATURES = {"plain": {}, "mapped": MAPPED, "deletion vectors": {"delta.enableDeletionVectors": "true"}}
PARTITIONS = {
    "text": pa.array(["a", "", None, "it''s \\ 5%20"]),
    "bytes": pa.array([b"a", b"", None, b"\xff\x00"]),
    "flag": pa.array([True, False, None, True]),
    "small": pa.array([-128, 0, None, 1], pa.int8()),
    "ratio": pa.array([0.1, float("nan"), None, -0.0]),
    "money": pa.array([Decimal("-1.50"), Decimal(0), None, Decimal(10**20) + Decimal("0.01")], pa.decimal128(30, 2)),
    "day": pa.array([date(1, 1, 1), date(2024, 1, 1), None, date(9999, 12, 31)]),
    "instant": pa.array([datetime(2024, 1, 1, 0, 0, 0, 5, UTC), None, None, datetime(9999, 12, 31, tzinfo=UTC)]),
    "local": pa.array([datetime(2024, 1, 1), None, datetime(1500, 1, 1), datetime(9999, 12, 31)]),
}


def logged(kind, version=0, table="t"):
    actions = map(json.loads, Path(f"{table}/_delta_log/{version:020}.json").read_text().splitlines())
    return [each[kind] for each in actions if kind in each]


def replace_the_file(rows, **options):
    """As another writer would have stored it."""
    pq.write_table(rows, "t/other.parquet", **options)
    (old,) = logged("add")
    new = old | {"path": "other.parquet", "size": Path("t/other.parquet").stat().st_size, "stats": None}
    commit(1, {"remove": {"path": old["path"], "dataChange": True}}, {"add": new})


@pytest.mark.parametrize("configuration", FEATURES.values(), ids=FEATURES)
@pytest.mark.parametrize("columns", [["text"], ["bytes", "ratio"], list(PARTITIONS)[2:]], ids=str)
def test_every_row_of_every_kind_of_partition(columns, configuration):
    rows = pa.table({"basket": [1, 2, 3, 4], "item": list("abcd"), **PARTITIONS})
    write_deltalake("t", rows, partition_by=columns, configuration=configuration)
    assert counts("t") == counts("t", **NIGHTLY) == dict.fromkeys("abcd", 1)
    conditions = {"text": {"text = ''": "b", "text IS NULL": "c"}, "flag": {"flag": "ad", "day > '2024-01-01'": "d"}}
    for where, items in conditions.get(columns[0], {"bytes = ''": "b", "ratio = 0": "d"}).items():
        assert counts("t", where=where) == dict.fromkeys(items, 1)


@pytest.mark.parametrize("configuration", FEATURES.values(), ids=FEATURES)
def test_what_is_ruled_out_or_known_is_not_opened(configuration):
    rows = pa.table({"basket": [1, 2], "item": ["tea", "jam"], "store": ["n", ""], "year": [2023, 2023]})
    write_deltalake("t", rows, partition_by=["store", "year"], configuration=configuration)
    counts("t", **NIGHTLY)
    for file in Path("t").rglob("*.parquet"):
        file.unlink()
    write_deltalake("t", pa.table({"basket": [3], "item": ["oil"], "store": [""], "year": [2024]}), mode="append")
    assert counts("t", where="year = 2024") == {"oil": 1}
    assert counts("t", **NIGHTLY) == {"tea": 1, "jam": 1, "oil": 1}


def test_a_file_is_pruned_by_its_dates_and_kept_when_a_column_is_added():
    write_deltalake("t", month(1).to_arrow())
    itemsets("t", **NIGHTLY)
    next(Path("t").glob("*.parquet")).unlink()
    write_deltalake("t", month(3).with_columns(note=1).to_arrow(), mode="append", schema_mode="merge")
    assert itemsets("t", where="day >= '2024-03-01'") == itemsets(month(3))
    assert itemsets("t", **NIGHTLY) == itemsets(month(1).vstack(month(3)))


def clone(root):
    write_deltalake("original", month(1).to_arrow(), partition_by=["store"])
    adds = [{"add": each | {"path": f"{root}/{each['path']}"}} for each in logged("add", table="original")]
    commit(0, *({kind: logged(kind, table="original")[0]} for kind in ("protocol", "metaData")), *adds)


def test_a_clone_of_a_table_in_another_store_is_refused():
    clone("s3://other/original")
    with pytest.raises(InputError, match="make a deep clone"):
        itemsets("t")


@pytest.mark.parametrize("scheme", ["file://", ""])
def test_a_shallow_clone(scheme):
    clone(f"{scheme}{Path('original').absolute()}")
    write_deltalake("t", month(2).filter(store="n").to_arrow(), mode="append")
    rows = month(1).vstack(month(2).filter(store="n"))
    assert itemsets("t") == itemsets("t", **NIGHTLY) == itemsets(rows)
    assert itemsets("t", where="store <> 'n'") == itemsets(rows, where="store <> 'n'")


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (pa.array([datetime(2024, 1, 1), datetime(9999, 12, 31)]), {"use_deprecated_int96_timestamps": True}),
        (pa.array([1_700_000_000_123_456_789, 9_000_000_000_123_456_789], pa.timestamp("ns", "UTC")), {}),
    ],
    ids=["INT96", "nanoseconds"],
)
def test_times_as_other_writers_store_them(times, options):
    lines = {"basket": [1, 2], "item": ["old", "current"]}
    write_deltalake("t", pa.table({**lines, "until": [datetime(2024, 1, 1, tzinfo=UTC)] * 2}))
    replace_the_file(pa.table({**lines, "until": times}), **options)
    where = "until > '2200-01-01'"
    assert counts("t", where=where) == counts("t", where=where, **NIGHTLY) == {"current": 1}


def test_a_bound_past_the_year_9999():
    days = pa.array([19_000, 3_000_000], pa.int32()).cast(pa.date32())
    write_deltalake("t", pa.table({"basket": [1, 2], "item": ["old", "current"], "until": days}))
    assert counts("t", where="until > '2200-01-01'", **NIGHTLY) == {"current": 1}


@pytest.mark.parametrize("change", ["swapped", "dropped and added"])
def test_a_name_that_passes_to_another_column(change):
    rows = pa.table({"basket": [1, 2], "item": ["tea", "jam"], "kind": ["drink", "food"]})
    write_deltalake("t", rows, configuration=MAPPED)
    assert counts("t", **NIGHTLY) == {"tea": 1, "jam": 1}
    (metadata,) = logged("metaData")
    _, item, kind = (schema := json.loads(metadata["schemaString"]))["fields"]
    if change == "swapped":
        item["name"], kind["name"] = "kind", "item"
    else:
        item["metadata"] = {"delta.columnMapping.id": 4, "delta.columnMapping.physicalName": "col-new"}
        metadata["configuration"]["delta.columnMapping.maxColumnId"] = "4"
    commit(1, {"metaData": metadata | {"schemaString": json.dumps(schema)}})
    if change == "swapped":
        assert counts("t", **NIGHTLY) == counts("t") == {"drink": 1, "food": 1}
    else:
        with pytest.raises(InputError, match="item"):
            counts("t", **NIGHTLY)


@pytest.mark.parametrize("options", [{}, NIGHTLY], ids=["whole", "by parts"])
@pytest.mark.parametrize("configuration", [{}, MAPPED], ids=["plain", "mapped"])
@pytest.mark.parametrize("count", [29, 31])
def test_rows_that_differ_from_the_logs_count_are_refused(count, configuration, options):
    write_deltalake("t", month(1).to_arrow(), configuration=configuration)
    commit(1, {"add": logged("add")[0] | {"stats": json.dumps({"numRecords": count})}})
    with pytest.raises(InputError, match=f"counts {count} rows in .*, but 30 were read"):
        itemsets("t", **options)


def test_a_feature_that_the_scan_lacks_is_refused_by_name():
    write_deltalake("t", month(1).to_arrow())
    commit(1, protocol("typeWidening"))
    with pytest.raises(InputError, match="typeWidening"):
        itemsets("t", **NIGHTLY)


def test_a_folder_with_an_odd_name_and_a_table_with_no_rows():
    write_deltalake("t", month(1).to_arrow())
    assert itemsets(shutil.copytree("t", "a%20b #?[1]")) == itemsets(month(1))
    DeltaTable("t").delete()
    with pytest.raises(InputError, match="no rows"):
        itemsets("t")


def test_rows_come_in_the_same_order_each_time():
    for at in range(8):
        write_deltalake("t", pa.table({"x": [at * at * 1.0]}), mode="append")
    assert len({str(pipeline.cluster("t", k=3).labels.rows()) for _ in range(3)}) == 1


def test_the_stamp_changes_only_with_the_rows():
    def stamp():
        return data_stamp(Source(paths=("t",)))

    assert stamp() is None
    write_deltalake("t", month(1).to_arrow())
    first = stamp()
    write_deltalake("t", month(2).to_arrow(), mode="append")
    second, table = stamp(), DeltaTable("t")
    table.optimize.compact()
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    table.alter.set_table_description("Sales")
    table.create_checkpoint()
    assert first != second == stamp()
    table.update({"item": "'z'"}, predicate="item = 'a'")
    assert stamp() not in (first, second)
