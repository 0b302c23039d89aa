"""Delta and Iceberg tables give their current rows, as a frame of those rows does."""

import json
import shutil
import sys
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.transforms import MonthTransform
from pyiceberg.typedef import Record

import pipeline
from pipeline import BasketryError, InputError
from tests.helpers import write
from tests.servers import KEY, SECRET
from tests.warehouse.relay import relayed

pytestmark = pytest.mark.xdist_group("s3")
COLUMNS = {"basket": "basket", "item": "item", "min_count": 1, "min_confidence": 0}


def month(number):
    rows = [
        (
            number * 100 + at // 3,
            "abcde"[at * at % 5],
            ["n", "s/7 é%"][at // 3 % 2],
            date(2024, number, 5) + timedelta(at // 3),
        )
        for at in range(30)
    ]
    return pl.DataFrame(rows, ["basket", "item", "store", "day"], orient="row")


def itemsets(source, **options):
    return pipeline.rules(source, **COLUMNS, **options).itemsets["items", "count"].sort("items").rows()


def delta(place, **options):
    keys = {"storage_options": {"AWS_ALLOW_HTTP": "true"}} if place.startswith("s3:") else {}
    return SimpleNamespace(
        place=place,
        append=lambda rows: write_deltalake(
            place, rows.to_arrow(), mode="append", partition_by=["store"], **keys, **options
        ),
        delete=lambda test: DeltaTable(place, **keys).delete(test),
    )


def iceberg(place, endpoint=None):
    keys = {"s3.endpoint": endpoint, "s3.access-key-id": KEY, "s3.secret-access-key": SECRET, "s3.region": "us-east-1"}
    catalog = SqlCatalog("test", uri="sqlite:///catalog.db", **(keys if endpoint else {}))
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.sales", month(1).to_arrow().schema, location=place)
    with table.update_spec() as spec:
        spec.add_identity("store")
    return SimpleNamespace(
        place=place, table=table, append=lambda rows: table.append(rows.to_arrow()), delete=table.delete
    )


@pytest.fixture(params=["delta", "delta at s3", "mapped delta", "iceberg", "iceberg at s3"])
def table(request):
    place = request.getfixturevalue("bucket") + "/t" if "s3" in request.param else str(Path("t 1").absolute())
    if "iceberg" in request.param:
        return iceberg(place, request.getfixturevalue("s3_server") if "s3" in request.param else None)
    return delta(
        place, **({"configuration": {"delta.columnMapping.mode": "name"}} if "mapped" in request.param else {})
    )


def test_the_current_rows_night_after_night(table, basketry):
    rows, options = pl.concat([month(1), month(2)]), {"incremental": True, "db": "r.duckdb", "date": "day"}
    table.append(month(1))
    table.append(month(2))
    assert itemsets(table.place, **options) == itemsets(rows)
    table.append(month(3).filter(store="n"))
    rows = pl.concat([rows, month(3).filter(store="n")])
    assert itemsets(table.place, **options) == itemsets(rows)
    assert pipeline.sql("SELECT max(rows_reused) FROM runs", db="r.duckdb").item() >= 30
    table.delete("item = 'a' AND basket < 200")
    rows = rows.filter((pl.col("item") != "a") | (pl.col("basket") >= 200))
    assert itemsets(table.place, **options) == itemsets(table.place) == itemsets(rows)
    for where in ("store = 's/7 é%'", "store = 'n' AND day BETWEEN '2024-02-07' AND DATE '2024-03-06'"):
        assert itemsets(table.place, where=where) == itemsets(rows, where=where)
    output = basketry("rules", table.place, "--basket", "basket", "--item", "item", "--where", "store <> 'n'").err
    assert " of its " in output
    assert (
        "Its columns are: basket, item, store, day"
        in basketry("rules", table.place, "--basket", "b", "--item", "item", status=2).err
    )
    assert "Found: --basket basket --item item" in basketry("rules", table.place).out


def test_hidden_partitions_and_a_renamed_column(basketry):
    writer = iceberg(str(Path("t").absolute()))
    with writer.table.update_spec() as spec:
        spec.remove_field("store")
        spec.add_field("day", MonthTransform())
    for number in (1, 2, 3):
        writer.append(month(number))
    with writer.table.update_schema() as schema:
        schema.rename_column("item", "sku")
    output = basketry("rules", "t", "--basket", "basket", "--item", "sku", "--where", "day >= '2024-03-01'")
    assert "in 1 of its 3 parts" in output.err and output.out.startswith("30 lines")


def with_deletes(writer, content, rows, **facts):
    """The library writes no delete files, so one is added to a manifest by hand."""
    pq.write_table(rows, path := f"{writer.place}/data/deletes.parquet")
    sizes = {"record_count": len(rows), "file_size_in_bytes": Path(path).stat().st_size}
    file = DataFile.from_args(
        content=content, file_path=path, file_format=FileFormat.PARQUET, partition=Record("n"), **sizes, **facts
    )
    file.spec_id = writer.table.spec().spec_id
    with writer.table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def test_positional_deletes_are_applied_and_equality_deletes_refused():
    writer = iceberg(str(Path("t").absolute()))
    writer.append(rows := month(1).filter(store="n"))
    assert itemsets("t", incremental=True, db="r.duckdb") == itemsets(rows)
    (task,) = writer.table.scan().plan_files()
    with_deletes(
        writer, DataFileContent.POSITION_DELETES, pa.table({"file_path": [task.file.file_path] * 2, "pos": [0, 1]})
    )
    assert itemsets("t", incremental=True, db="r.duckdb") == itemsets(rows[2:]) != itemsets(rows)
    with_deletes(writer, DataFileContent.EQUALITY_DELETES, pa.table({"basket": [100]}), equality_ids=[1])
    with pytest.raises(InputError, match="equality deletes"):
        itemsets("t")


def commit(version, *actions):
    write(f"t/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


def protocol(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": {**versions, "readerFeatures": features, "writerFeatures": features}}


def test_deletion_vectors_are_applied():
    """The vector, inline, is the example in Delta's protocol: the rows 3, 4, 7, 11, 18 and 29."""
    write_deltalake("t", (rows := month(1)).to_arrow())
    assert itemsets("t", incremental=True, db="r.duckdb") == itemsets(rows)
    (added,) = (json.loads(line)["add"] for line in next(Path("t").glob("_delta_log/*.json")).open() if '"add"' in line)
    vector = {"storageType": "i", "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"}
    removed = {"path": added["path"], "dataChange": True, "deletionTimestamp": 1}
    added["deletionVector"] = {**vector, "sizeInBytes": 44, "cardinality": 6}
    commit(1, protocol("deletionVectors"), {"remove": removed}, {"add": added})
    kept = rows.with_row_index().filter(~pl.col("index").is_in([3, 4, 7, 11, 18, 29]))
    assert itemsets("t", incremental=True, db="r.duckdb") == itemsets(kept) != itemsets(rows)


def test_an_unknown_feature_is_refused_by_name():
    write_deltalake("t", month(1).to_arrow())
    commit(1, protocol("timeTravelAhead"))
    with pytest.raises(InputError, match="timeTravelAhead"):
        itemsets("t")


def test_a_doubtful_or_broken_table():
    writer = iceberg(str(Path("t").absolute()))
    writer.append(month(1))
    current = Path(writer.table.metadata_location)
    shutil.copy(current, current.with_name(f"{current.name[:5]}-failed.metadata.json"))
    with pytest.raises(InputError, match="which of its files is current"):
        itemsets("t")
    assert itemsets(current) == itemsets(month(1))
    write_deltalake("d", month(1).to_arrow())
    for file in Path().glob("[td]/**/*.parquet"):
        file.unlink()
    for source in (current, "d"):
        with pytest.raises(InputError, match=r"Cannot read the \w+ table .* has not been moved"):
            itemsets(source)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_server_that_is_lost_half_way(kind, bucket, s3_server, monkeypatch):
    writer = delta(bucket) if kind == "delta" else iceberg(bucket, s3_server)
    writer.append(
        pl.concat([month(1)] * 5_000).with_columns(basket=pl.int_range(pl.len()).hash().reinterpret(signed=True))
    )
    with relayed(s3_server, most=300_000) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.address)
        with pytest.raises(BasketryError, match="stopped answering"):
            itemsets(bucket)


@pytest.mark.parametrize(("kind", "mark"), [("delta", "_delta_log/0.json"), ("iceberg", "metadata/v1.metadata.json")])
def test_without_the_extra_the_message_gives_the_command(kind, mark, monkeypatch):
    monkeypatch.setitem(sys.modules, f"pipeline.sources.lakehouse.{kind}", None)
    write(f"t/{mark}", "{}")
    with pytest.raises(InputError, match=rf'pip install ".\[{kind}\]"'):
        itemsets("t")
