"""A message names the true cause, and never a password."""

import json
import os
import re
import socket
import traceback
from pathlib import Path

import polars as pl
import pytest

import pipeline
from pipeline import statements
from pipeline.secrets import redacted
from tests.helpers import write

COLUMNS = ["--basket", "basket", "--item", "item"]
ADDRESSES = [
    "mysql://ann:sesame@127.0.0.1/shop",
    "mssql+pyodbc://ann:se/same@sesame #1@127.0.0.1/shop?driver=x",
    "jdbc:sqlserver://127.0.0.1;user=ann;password=sesame;db=x",
    "jdbc:oracle:thin:ann/sesame@127.0.0.1:1521/x",
    "host=127.0.0.1 user=ann password=sesame",
    "host=/var/run/postgresql password='open sesame'",
    "Driver={x};Server=127.0.0.1;Uid=ann;Pwd={open;sesame}",
    "ann:sesame@127.0.0.1/shop",
    "s3://bucket/x.csv?X-Amz-Signature=sesame&X-Amz-Security-Token=sesame",
    "redis://:sesame@127.0.0.1",
    "postgresql:/ann:sesame@127.0.0.1:9/shop",
    "postgresql://ann:sesame/shop",
]
# Each would be a folder, or would give part of the password to libpq as a host, a database or a parameter.
MISTYPED = [
    "postgresql:/bob:open-sesame@127.0.0.1:9/shop",
    "postgresql:bob:open-sesame@127.0.0.1:9/shop",
    "postgresql//bob:open-sesame@127.0.0.1:9/shop",
    "postgresql/bob:open-sesame@127.0.0.1:9/shop",
    "postgres;//bob:open-sesame@127.0.0.1:9/shop",
    "postgresql:\\\\bob:open-sesame@127.0.0.1:9\\shop",
    "postgresql:///bob:open-sesame@127.0.0.1:9/shop",
    "postgersql://bob:open-sesame@127.0.0.1:9/shop",
    " postgresql://bob:open-sesame@127.0.0.1:9/shop",
    "'postgresql://bob:open-sesame@127.0.0.1:9/shop'",
    "://bob:open-sesame@127.0.0.1:9/shop",
    "//bob:open-sesame@127.0.0.1:9/shop",
    "bob:open-sesame@127.0.0.1:9/shop",
    "bob:open/sesame@127.0.0.1",
    "bob:open sesame@127.0.0.1",
    "bob@127.0.0.1:9/shop",
    "localhost:9/shop",
    "127.0.0.1/shop?password=open-sesame",
    "host=/var/run/postgresql password=open-sesame",
    "s3:/shop/exports",
    "postgresql://bob;open-sesame@127.0.0.1:9/shop",
    "postgresql://bob:open-sesame#127.0.0.1:9/shop",
    "postgresql://127.0.0.1:9/open-sesame@127.0.0.1:9/shop",
    "postgresql://127.0.0.1:9?password=open-sesame@127.0.0.1:9",
    "postgresql://127.0.0.1:9/shop&password=open-sesame",
    "postgresql://127.0.0.1:9/shop?password=open&sesame",
    "postgresql://127.0.0.1:9/shop?password=open&sesame=1",
    "postgresql://127.0.0.1:9/shop?password=open=sesame",
    "postgresql://127.0.0.1:9/shop?password=open%sesame",
    "postgresql://127.0.0.1:9/shop?pasword=open-sesame",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_password_is_never_printed(basketry, address):
    assert "sesame" not in redacted(address)
    write("s.csv", "basket,item\n1,tea\n")
    job = write("job.toml", f'[[step]]\ncommand = "rules"\nsource = "{address}"\nbasket = "b"\nitem = "i"\n')
    for arguments in (
        ["rules", address, *COLUMNS],
        ["rules", "s.csv", address, *COLUMNS],
        ["rules", "s.csv", *COLUMNS, "--hierarchy", address],
        ["rules", "s.csv", *COLUMNS, "--top", address],
        ["run", job],
        ["run", address],
        ["report", address],
        [address],
    ):
        finished = basketry(*arguments, status=2)
        assert "sesame" not in finished.out + finished.err, arguments
    with pytest.raises(pipeline.InputError) as refusal:
        pipeline.rules(address, layout="list")
    assert "sesame" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("address", MISTYPED)
def test_a_mistyped_address_is_refused_without_its_password(basketry, address):
    job = write("job.toml", f'[[step]]\ncommand = "export"\nto = {json.dumps(address)}\n')
    pipeline.rules(write("s.csv", "basket,item\n1,tea\n"), basket="basket", item="item", db="basketry.duckdb")
    for arguments in (
        ["export", "--to", address],
        ["run", job],
        ["rules", address, "--table", "sales", *COLUMNS],
        ["rules", "s.csv", *COLUMNS, "--lookup", address],
        ["rules", "s.csv", *COLUMNS, "--db", address],
    ):
        finished = basketry(*arguments, status=2)
        assert not re.search("open|sesame", finished.out + finished.err), arguments
    assert sorted(os.listdir()) == ["basketry.duckdb", "job.toml", "s.csv"]


@pytest.mark.parametrize("folder", ["ann@example.com", "2025-01-01T10:30/x", "postgres/dump", "s3", "./10:30@shop"])
def test_a_folder_that_is_no_address_is_written_to(folder):
    pipeline.rules([["tea"]], layout="list").export(folder)
    assert pipeline.rules(f"{folder}/latest/items.parquet", basket="item_id", item="item").items["item"].item() == "tea"


def test_a_password_in_sql_is_not_stored_or_shown(basketry):
    where = "item <> 'host=x password=sesame dbname=y'"
    finished = basketry("rules", write("s.csv", "basket,item\n1,tea\n"), *COLUMNS, "--where", where, "--show-sql")
    basketry("report")
    assert (
        "sesame"
        not in finished.err + pipeline.sql("SELECT parameters FROM runs").item() + Path("report.html").read_text()
    )


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ann@db:5432/shop",
        "at http://127.0.0.1:9000, or spark://a:7077,b:7077. Check sc://gateway:15002.",
        "at 12:30 ann@example.com wrote",
        "token=5",
        "C:/x/a@b.csv",
    ],
)
def test_what_holds_no_password_is_left_alone(text):
    assert redacted(text) == text


def test_a_server_that_is_down_is_no_fault_of_the_call(basketry):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"postgresql://ann:sesame@127.0.0.1:{unused.getsockname()[1]}/shop"
        said = basketry("rules", address, "--table", "t", *COLUMNS, status=1).err
    assert "server is up" in said and "sesame" not in said


@pytest.mark.parametrize("source", ["s.csv", "s.parquet"])
@pytest.mark.parametrize("broken", ["spellings", "baskets", "line_counts"])
@pytest.mark.parametrize("fault", ["SELECT nonsense", "SELECT error('x') FROM range(1)"])
def test_a_fault_of_ours_is_not_blamed_on_the_file(basketry, monkeypatch, source, broken, fault):
    pl.read_csv(write("s.csv", "basket,item\n1,tea\n")).write_parquet("s.parquet")
    read = statements._read
    monkeypatch.setattr(statements, "_read", lambda path: fault if path.endswith(f"/{broken}") else read(path))
    said = basketry("rules", source, *COLUMNS, status=1).err.splitlines()[-1]
    assert "The step 'baskets' failed" in said and "a fault in basketry" in said


def test_a_damaged_page_is_blamed_on_the_file(basketry):
    pl.DataFrame({"basket": range(50_000), "item": "tea"}).write_parquet("s.parquet")
    whole = Path("s.parquet").read_bytes()
    write("s.parquet", whole[:4] + bytes(500) + whole[504:])
    assert "Cannot read s.parquet" in basketry("rules", "s.parquet", *COLUMNS, status=2).err


def test_a_file_s_name_does_not_change_its_message(basketry):
    assert "--encoding" in basketry("rules", write("fuel_cells.csv", b"a,b\n1,th\xe9\n"), status=2).err


def test_messages_about_the_database(basketry):
    said = basketry("sql", "select lowr('a')", status=2).err
    assert "lower" in said and "database" not in said
    pipeline.rules([["a"]], layout="list", db="basketry.duckdb", name="shop")
    for arguments in (["sql", "FROM rules"], ["recommend", "--items", "a"]):
        said = basketry(*arguments, "--name", "nosuch", status=2).err
        assert said.endswith("no analysis 'nosuch'. Its analyses are: shop.\n")


@pytest.mark.parametrize(("mark", "hint"), [("  ", "space"), ("~", "'~'")])
def test_another_delimiter_gets_a_hint(basketry, mark, hint):
    source = write("s.txt", " basket item\n 1 tea\n 1 jam\n".replace("t i", f"t{mark}i").replace("1 ", f"1{mark}"))
    assert f"--delimiter {hint}" in basketry("rules", source, *COLUMNS, status=2).err
    assert "1 basket, 2 items" in basketry("rules", source, *COLUMNS, "--delimiter", hint.strip("'")).out


def test_cdnow(basketry, public):
    arguments = ["customers", public / "exports/cdnow.txt.gz", "--customer", "customer_id", "--basket", "date"]
    arguments += ["--date", "date", "--amount", "dollar_value"]
    assert "--delimiter space" in basketry(*arguments, status=2).err
    assert "69,659 lines" in basketry(*arguments, "--delimiter", "space").out
