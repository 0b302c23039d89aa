"""`--require-new` and `--if-changed` go by what has really changed."""

import os
import shutil
from pathlib import Path

import deltalake
import duckdb
import polars as pl
import pytest

import pipeline
from pipeline import BasketryError
from tests.helpers import process, write

RULES = '[[step]]\ncommand = "rules"\nsource = "sales"\nbasket = "b"\nitem = "i"\n'
EXPORT = '[[step]]\ncommand = "export"\nto = "out"\n'
FIRST = "d,b,i\n2024-01-01,1,tea\n"


@pytest.fixture(autouse=True)
def _sales(_own_folder):
    write("sales/1.csv", FIRST)


def night(source="sales", **options):
    options = {"basket": "b", "item": "i", "db": "basketry.duckdb", "require_new": True, **options}
    return sorted(pipeline.rules(source, **options).items["item"])


def is_refused(source="sales", **options):
    with pytest.raises(BasketryError, match="Check the delivery"):
        night(source, **options)
    return True


@pytest.mark.parametrize("dated", ["", 'date = "d"\n'])
def test_a_job_whose_export_failed_needs_no_new_data_to_finish(basketry, dated):
    job = write("job.toml", f"{RULES}require_new = true\n{dated}{EXPORT}")
    write("out/latest.json", "[]")
    for _ in range(2):
        assert "next run will try this step again" in basketry("run", job, "--if-changed", status=2).err
    Path("out/latest.json").unlink()
    basketry("run", job, "--if-changed")
    assert pl.read_parquet("out/latest/items.parquet")["item"].to_list() == ["tea"]
    # Files that someone has taken away excuse no missed delivery.
    shutil.rmtree("out")
    assert "Check the delivery" in basketry("run", job, "--if-changed", status=1).err
    assert sorted(os.listdir()) == ["basketry.duckdb", "job.toml", "sales"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Path("out/latest/rules.parquet").unlink(),
        lambda: Path("out/latest/transactions.parquet").write_text(""),
        lambda: shutil.rmtree(Path("out/latest").resolve()),
        lambda: Path("out/latest").unlink(),
    ],
)
def test_if_changed_exports_again_what_has_gone(basketry, damage):
    job = write("job.toml", f'{RULES}{EXPORT}{EXPORT}tables = "transactions"\n')
    basketry("run", job, "--if-changed")
    before = {each.name: pl.read_parquet(each) for each in Path("out/latest").iterdir()}
    assert not basketry("run", job, "--if-changed").out
    damage()
    assert "Exported" in basketry("run", job, "--if-changed").out
    assert all(pl.read_parquet(f"out/latest/{file}").equals(rows) for file, rows in before.items())
    assert not basketry("run", job, "--if-changed").out


def test_if_changed_follows_the_machine_s_time_zone():
    write("sales/1.csv", "d,b,i\n2024-01-01T23:30:00Z,1,tea\n")
    job = write("job.toml", f'{RULES}date = "d"\n')
    for zone in ("UTC", "UTC", "Asia/Tokyo"):
        assert not process("run", job, "--if-changed", env=os.environ | {"TZ": zone}).returncode
    days = pipeline.sql("SELECT last_day::VARCHAR FROM runs ORDER BY run_id")
    assert days.to_series().to_list() == ["2024-01-01", "2024-01-02"]


@pytest.mark.parametrize("was_required", [True, False])
def test_a_file_s_permissions_and_name_are_no_delivery(was_required):
    night(require_new=was_required)
    Path("sales/1.csv").chmod(0o600)
    assert is_refused()
    Path("sales/1.csv").rename("sales/first.csv")
    assert is_refused()
    os.utime(write("sales/2.csv", "d,b,i\n2024-01-02,2,jam\n"), (0, 0))
    assert night() == ["jam", "tea"]


def test_the_same_bytes_again_are_no_delivery():
    night()
    write("sales/1.csv", FIRST)
    assert is_refused()
    before = Path("sales/1.csv").stat()
    os.utime(write("sales/1.csv", FIRST.replace("tea", "oil")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert night() == ["oil"]
    for quiet_day in (2, 3):
        write(f"sales/{quiet_day}.csv", "d,b,i\n")
        assert night() == ["oil"]


@pytest.mark.xdist_group("s3")
def test_an_object_that_is_uploaded_again_is_no_delivery(bucket):
    night(bucket.put("1.csv", FIRST))
    assert is_refused(bucket.put("1.csv", FIRST))
    assert night(bucket.put("1.csv", FIRST.replace("tea", "oil"))) == ["oil"]


@pytest.mark.parametrize("was_required", [True, False])
def test_a_delta_compaction_is_no_delivery(was_required):
    def append(basket, item):
        deltalake.write_deltalake("table", pl.DataFrame({"b": [basket], "i": [item]}).to_arrow(), mode="append")

    append(1, "tea"), append(2, "jam")
    night("table", require_new=was_required)
    assert deltalake.DeltaTable("table").optimize.compact()["numFilesRemoved"] == 2
    assert is_refused("table")
    append(3, "oil")
    assert night("table") == ["jam", "oil", "tea"]


def test_a_mistyped_year_that_an_earlier_release_recorded_blocks_no_later_night():
    night(date="d")
    with duckdb.connect("basketry.duckdb") as connection:
        connection.execute("UPDATE _basketry.runs SET last_day = started_at + INTERVAL 25 YEARS")
    write("sales/2.csv", "d,b,i\n2024-01-02,2,jam\n")
    assert night(date="d") == ["jam", "tea"]
    assert is_refused(date="d")


def test_sales_that_are_all_in_the_future_must_still_move_on():
    write("sales/1.csv", FIRST.replace("2024", "2224"))
    night(date="d", as_of="2224-12-31")
    assert is_refused(date="d", as_of="2224-12-31")
