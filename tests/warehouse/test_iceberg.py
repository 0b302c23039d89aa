"""An Iceberg table gives its current rows, from its own folder, or it is refused."""

import gzip
import json
import shutil
from datetime import datetime
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

from pipeline import InputError
from pipeline.sources.lakehouse.reading import data_stamp
from pipeline.sources.source import Source
from tests.helpers import write
from tests.warehouse.test_s3 import counts
from tests.warehouse.test_tables import iceberg, itemsets, month

NIGHTLY = {"incremental": True, "db": "r.duckdb"}
DOUBT = r"which of its files is current.*t/metadata/NAME\.metadata\.json"


def table_of(*numbers):
    writer = iceberg(str(Path("t").absolute()))
    for each in numbers:
        writer.append(month(each))
    return writer


def rows_of(*numbers):
    return itemsets(pl.concat(map(month, numbers)))


def current(writer):
    return Path(writer.table.metadata_location)


def edit(path, change):
    change(metadata := json.loads(path.read_text()))
    path.write_text(json.dumps(metadata))


@pytest.mark.parametrize("after", [(4,), (4, 5, 6), (4, 5, 6, 7)], ids=["fewer", "as many", "more"])
def test_a_table_that_was_dropped_and_made_again(after):
    table_of(1, 2, 3)
    Path("catalog.db").unlink()
    writer = table_of(*after)
    with pytest.raises(InputError, match=DOUBT):
        itemsets("t")
    assert itemsets(current(writer)) == rows_of(*after)


def test_a_long_history_with_an_old_failed_commit_is_clear():
    writer = table_of(1)
    shutil.copy(current(writer), current(writer).with_name(f"{current(writer).name[:5]}-failed.metadata.json"))
    writer.table.transaction().set_properties({"write.metadata.previous-versions-max": "2"}).commit_transaction()
    for each in (2, 3, 4):
        writer.append(month(each))
    min(Path("t/metadata").glob("*.json")).unlink()
    assert itemsets("t") == rows_of(1, 2, 3, 4)


def test_a_catalog_that_went_back_and_on_again():
    writer = table_of(1)
    earlier = str(current(writer))
    writer.append(month(2))
    writer.append(month(3))
    writer.table.catalog.register_table("shop.again", earlier).append(month(4).to_arrow())
    with pytest.raises(InputError, match=DOUBT):
        itemsets("t")


def test_a_hint_must_name_the_last_version():
    writer = table_of(1)
    earlier = current(writer).name
    writer.append(month(2))
    for hint in ("3\n", current(writer).name, current(writer).name.removesuffix(".metadata.json")):
        write("t/metadata/version-hint.text", hint)
        assert itemsets("t") == rows_of(1, 2)
    for hint in ("2", "4", earlier, ""):
        write("t/metadata/version-hint.text", hint)
        with pytest.raises(InputError, match=DOUBT):
            itemsets("t")


@pytest.mark.parametrize("name", ["v3.gz.metadata.json", "00003-a.metadata.json.gz", "v3.metadata.json.gz"])
def test_the_last_version_may_be_gzipped(name):
    last = current(table_of(1, 2))
    packed = write(last.with_name(name), gzip.compress(last.read_bytes()))
    last.unlink()
    assert itemsets("t") == itemsets(packed) == rows_of(1, 2)


def test_a_later_version_with_no_number_or_cut_short():
    last = current(table_of(1, 2))
    renamed = last.rename(last.with_name("9f3a.metadata.json"))
    with pytest.raises(InputError, match=DOUBT):
        itemsets("t")
    assert itemsets(renamed) == rows_of(1, 2)
    for content in (renamed.read_bytes()[:-9], gzip.compress(renamed.read_bytes())[:-9], "[]", "{}"):
        write(last, content)
        with pytest.raises(InputError, match="not a whole Iceberg metadata file"):
            itemsets("t")


@pytest.mark.xdist_group("s3")
def test_a_copy_is_read_from_its_own_files(bucket):
    version = current(table_of(1)).name
    shutil.copytree("t", "copy #1")
    for file in (each for each in Path("t").rglob("*") if each.is_file()):
        bucket.put(str(file), file.read_bytes())
    next(Path(shutil.copytree("t", "partial")).rglob("*.parquet")).unlink()
    with pytest.raises(InputError, match="Check that it is whole"):
        itemsets("partial")
    shutil.rmtree("t")
    assert itemsets("copy #1") == itemsets(f"copy #1/metadata/{version}") == itemsets(f"{bucket}/t") == rows_of(1)


@pytest.mark.parametrize("place", ["s3://other/t", "{here}/t2", "{here}/t/../t2", "gs://other/t"])
def test_metadata_that_points_elsewhere_is_refused(place):
    def redirect(metadata):
        (snapshot,) = metadata["snapshots"]
        snapshot["manifest-list"] = f"{place.format(here=Path.cwd())}/metadata/{Path(snapshot['manifest-list']).name}"

    edit(current(table_of(1)), redirect)
    shutil.copytree("t", "t2")
    with pytest.raises(InputError, match="outside its own folder"):
        itemsets("t")


def test_a_data_file_elsewhere_is_refused():
    writer = table_of(1)
    pq.write_table(month(2).filter(store="n").to_arrow(), outside := Path("outside.parquet").absolute())
    writer.table.add_files([str(outside)])
    with pytest.raises(InputError, match=r"outside its own folder, .*outside\.parquet"):
        itemsets("t")


@pytest.mark.parametrize("is_partition", [False, True])
def test_dates_that_were_promoted_to_times(is_partition):
    def promote(metadata):
        schema = json.loads(json.dumps(metadata["schemas"][0]).replace('"date"', '"timestamp"')) | {"schema-id": 1}
        metadata["schemas"].append(schema)
        metadata |= {"format-version": 3, "next-row-id": 0, "current-schema-id": 1}

    writer = table_of()
    if is_partition:
        with writer.table.update_spec() as spec:
            spec.add_identity("day")
    writer.append(month(1))
    writer.append(month(3))
    edit(current(writer), promote)
    rows = pl.concat([month(1), month(3)]).with_columns(pl.col("day").cast(pl.Datetime))
    assert itemsets("t", where="day >= '2024-03-07'") == itemsets(rows.filter(pl.col("day") >= datetime(2024, 3, 7)))
    assert itemsets("t", where="day < '2024-02-01'") == rows_of(1)


@pytest.mark.parametrize("year", [2200, 9999])
def test_int96_times_of_an_imported_file_are_right_or_refused(year):
    rows = pl.DataFrame(
        {"basket": [1, 2], "item": ["old", "new"], "until": [datetime(2024, 1, 1), datetime(year, 1, 1)]}
    )
    table = table_of().table.catalog.create_table("shop.old", rows.to_arrow().schema, str(Path("old").absolute()))
    pq.write_table(rows.to_arrow(), file := Path("old/hive.parquet").absolute(), write_statistics=["basket"])
    table.add_files([str(file)])
    pq.write_table(rows.to_arrow(), file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert counts("old") == {"old": 1, "new": 1}
    if year == 2200:
        assert counts("old", where="until > '2100-01-01'") == {"new": 1}
    else:
        with pytest.raises(InputError, match="INT96 times"):
            counts("old", where="until > '2100-01-01'")


def test_a_name_that_passes_to_another_column():
    writer = table_of(1)
    counts("t", **NIGHTLY)
    for old, new in [("item", "sku"), ("store", "item")]:
        with writer.table.update_schema() as schema:
            schema.rename_column(old, new)
    assert counts("t", **NIGHTLY) == {"n": 5, "s/7 é%": 5}


def test_rows_that_differ_from_the_tables_counts_are_refused():
    writer = table_of(1)
    file = next(Path("t").rglob("*.parquet"))
    pq.write_table(pq.ParquetFile(file).read()[1:], file)
    with pytest.raises(InputError, match=r"counts 15 rows in .*, but 14 were read"):
        itemsets("t")
    edit(current(writer), lambda metadata: metadata["snapshots"][0]["summary"].update({"total-records": "45"}))
    with pytest.raises(InputError, match="counts 45 rows, but its manifests list 30"):
        itemsets("t")


def test_the_stamp_changes_only_with_the_rows():
    def stamp():
        return data_stamp(Source(paths=("t",)))

    writer = table_of()
    stamps = [stamp()]
    writer.append(month(1))
    stamps.append(stamp())
    delivery = writer.table.current_snapshot().snapshot_id
    writer.append(month(1).clear())
    writer.append(month(2))  # The library cannot compact, so this commit is only marked as a compaction.
    edit(current(writer), lambda metadata: metadata["snapshots"][-1]["summary"].update(operation="replace"))
    assert stamp() == stamps[1]
    writer.table.refresh().maintenance.expire_snapshots().by_id(delivery).commit()
    assert stamp() == stamps[1]
    writer.delete("item = 'a'")
    assert len({*stamps, stamp()}) == 3
