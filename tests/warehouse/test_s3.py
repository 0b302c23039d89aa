"""Sources at S3 give what the same files give on this machine."""

import gzip
import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import SALES, write
from tests.servers import KEY, SECRET
from tests.warehouse.relay import relayed

pytestmark = pytest.mark.xdist_group("s3")
COLUMNS = {"basket": "basket", "item": "item"}


def parquet(frame, **options):
    frame.write_parquet(content := io.BytesIO(), **options)
    return content.getvalue()


def counts(source, **options):
    return dict(pipeline.rules(source, **COLUMNS, max_length=1, **options).items["item", "count"].rows())


def wide(rows=300_000):
    random = np.random.default_rng(0)
    noise = {f"item.{at}": random.random(rows) for at in range(4)}
    return pl.DataFrame({"basket": np.arange(rows) // 5, **noise, "item": random.integers(9, size=rows)})


def test_files_globs_and_folders(bucket):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("c.csv", "basket,item\n3,oil\n")
    files = {
        "store=007/a [1].csv.gz": gzip.compress(b"basket,item\n1,tea\n1,jam\n"),
        "store=7/b.parquet": parquet(pl.DataFrame({"basket": [2], "item": ["tea"]})),
        "store=7/c.zip": archive.getvalue(),
        "store=7/_temporary/d.csv": "basket,item\n9,uncommitted\n",
        ".trash/e.csv": "basket,item\n9,hidden\n",
        "_SUCCESS": "",
        "README.txt": "These are the sales of two stores.\n",
    }
    for name, content in files.items():
        bucket.put(name, content)
        write(f"sales/{name}", content)
    for pattern in ("", "/", "/*/*.parquet", "/**/*.gz", "/store=007/a [1].csv.gz", "/store=*"):
        assert counts(bucket + pattern) == counts(f"sales{pattern}")
    assert counts(bucket) == {"tea": 2, "jam": 1, "oil": 1}
    assert counts(bucket, where="store = '007'") == {"tea": 1, "jam": 1}
    assert counts([f"{bucket}/store=7", "sales/store=007"]) == counts("sales")


def test_a_lookup_and_a_database(bucket):
    lookup = bucket.put("names.csv", "item,name\ntea,Green tea\n")
    result = pipeline.rules(
        write("s.csv", "basket,item\n1,tea\n"), **COLUMNS, lookup=lookup, label="name", db="r.duckdb"
    )
    assert result.items["label"].to_list() == ["Green tea"]
    stored = bucket.put("r.duckdb", Path("r.duckdb").read_bytes())
    assert pipeline.rules(stored, table="items", basket="item_id", item="label").items["item"][0] == "Green tea"


def test_over_a_thousand_objects(bucket):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda at: bucket.put(f"{at:04}.csv", f"basket,item\n{at},tea\n"), range(1010)))
    assert counts(bucket) == {"tea": 1010}


def test_only_the_needed_columns_and_partitions_come(bucket, s3_server, monkeypatch):
    content = parquet(frame := wide(), row_group_size=100_000)
    for store in "ab":
        bucket.put(f"store={store}/sales.parquet", content)
    with relayed(s3_server) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.address)
        assert counts(bucket, where="store = 'a'") == counts(frame)
        assert relay.passed < len(content) / 8
        assert counts(bucket, where="""store = 'b' AND "item.2" < 0.5""") == counts(
            frame.filter(pl.col("item.2") < 0.5)
        )


def test_a_night_fetches_only_what_is_new(bucket, basketry):
    bucket.put("1.csv", "basket,item\n1,tea\n1,jam\n")
    job = write(
        "job.toml",
        f'[[step]]\ncommand = "rules"\nsource = "{bucket}"\nbasket = "basket"\nitem = "item"\nincremental = true',
    )
    basketry("run", job, "--if-changed")
    bucket.put("1.csv", "basket,item\n1,tea\n1,oil\n")  # Perhaps within the same second, and of the same size.
    time.sleep(2.1)
    basketry("run", job, "--if-changed")
    assert "was not run" in basketry("run", job, "--if-changed").err
    bucket.put("2.csv", "basket,item\n2,tea\n")
    assert f"read: {bucket}/2.csv" in basketry("run", job, "--if-changed").err
    assert dict(pipeline.sql("SELECT item, count FROM items").rows()) == {"tea": 2, "oil": 1}


@pytest.mark.parametrize("source", ["", "/t/data", "/t/data/a.csv", "/*/data/*.csv"])
def test_the_files_of_a_table_are_no_source(bucket, source):
    bucket.put("t/data/a.csv", "basket,item\n1,deleted\n")
    bucket.put("t/.hoodie/x", "{}")
    with pytest.raises(InputError, match=f"{bucket}/t is a Hudi table"):
        counts(bucket + source)


def test_failures_are_named_and_lose_nothing(bucket, s3_server, basketry, monkeypatch):
    source, columns = bucket.put("s.csv", SALES.read_bytes() * 3), ["--basket", "basket", "--item", "product"]
    said = [basketry("rules", source, *columns, "--show-sql", "--max-length", 2).err]
    before = Path("basketry.duckdb").read_bytes()

    def fails(address, message, status=2):
        said.append(basketry("rules", address, *columns, status=status).err)
        assert message in said[-1]

    fails("s3://no-such-shop/s.csv", "There is no bucket no-such-shop")
    fails("s3://no-such-shop/*.csv", "There is no bucket no-such-shop")
    fails(f"{bucket}/t.csv", "There is no file or folder")
    fails(f"{bucket}/*.parquet", "No file matches")
    fails(f"s3://{KEY}:{SECRET}@shop/s.csv", "with no keys in it")
    fails(bucket.put("cut.parquet", parquet(wide())[:-9]), "not a whole Parquet file")
    with relayed(s3_server, most=500_000) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.address)
        fails(source, "stopped answering", status=1)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}-not")
    fails(source, "refused access")
    fails(bucket, "refused access")
    assert Path("basketry.duckdb").read_bytes() == before
    assert not any(secret in text for secret in (KEY, SECRET) for text in (*said, before.decode("latin-1")))
