"""The command line, and the Python functions that mirror it."""

import csv
import dataclasses
import datetime
import inspect
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import openpyxl
import polars as pl
import pytest

import pipeline
from tests.helpers import COMMAND, OPTIONS, ROOT, SALES, process, write
from tests.sequencing import shops
from tests.sequencing.oracle import ROLES

RULES = ["rules", SALES, "--basket", "basket", "--item", "product_id", "--label", "product", "--min-support", "0.05"]
ODD = ["=1+1", "\x1b[31m[red]tea", "@x", "-5", "thé, vert"]


@pytest.fixture
def odd_results():
    pipeline.rules([ODD], layout="list", db="basketry.duckdb", max_length=2)


def test_results_and_progress_go_their_own_ways(basketry):
    finished = basketry(*RULES)
    assert "10,499 lines, 2,239 baskets, 42 items" in finished.out
    assert "{Coffee filters} -> {Coffee}" in basketry("sql", "SELECT rule FROM rules").out
    assert all(line[:4].isdigit() for line in finished.err.splitlines())
    assert "level 3: " in finished.err
    assert "\x1b" not in finished.out + finished.err
    assert dataclasses.astuple(basketry(*RULES, "--quiet")) == (0, "", "")
    assert os.listdir() == ["basketry.duckdb"]


def test_a_terminal_gets_live_progress():
    leader, follower = pty.openpty()
    running = subprocess.Popen(
        [*COMMAND, *map(str, RULES)], stdout=follower, stderr=follower, env={**os.environ, "TERM": "xterm"}
    )
    os.close(follower)
    with open(leader, "rb", buffering=0) as screen:
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += screen.read(4096) or os.read(-1, 1)
    assert running.wait() == 0
    assert "✓" in shown.decode() and "Highlights" in shown.decode()


def test_show_sql_prints_the_self_joins(basketry):
    shown = " ".join(basketry(*RULES, "--show-sql").err.split())
    assert "FROM bitmaps_2 AS a JOIN bitmaps_2 AS b" in shown
    assert "HAVING count >= 112" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ([*RULES, "--min-support", value], "--min-support must be a share of the baskets, above 0 and at most 1")
            for value in ("0", "5", "-1", "nan", "1%")
        ),
        ([*RULES, "--max-length", "2.5"], "--max-length must be a whole number"),
        ([*RULES, "--memory-limit", "2"], "--memory-limit must be"),
        ([*RULES, "--encoding", "rot13"], "--encoding must be"),
        ([*RULES, "--name", "basketry"], "ambiguous"),
        ([*RULES, "--where", "quantty > 0"], "quantty"),
        ([*RULES, "--where", "quantity >"], "--where is not valid SQL"),
        ([*RULES, "--where", "quantity > 99"], "No row passes --where"),
        ([*RULES, "--query", "DROP TABLE x"], "--query must be one SELECT"),
        ([*RULES, "--db", "nowhere/r.duckdb"], "no folder"),
        ([*RULES, "--item", "prodct"], "Did you mean 'product'"),
        (["rules", "sales.csv", "--layout", "list"], "no file or folder sales.csv"),
        (["rules", "--layout", "list"], "Name a source"),
        (["rules", "--table", "sales", "--layout", "list"], "no database"),
        (["sql", "FROM rules"], "no database"),
        (["sql"], "Give either a query"),
        (["cut", "--k", "2"], "Run `basketry cluster` first"),
        (["recommend", "--items", "tea"], "Run `basketry rules` first"),
    ],
)
def test_a_wrong_call_gets_one_message_and_leaves_nothing(basketry, arguments, message):
    finished = basketry(*arguments, "--quiet", status=2)
    assert message in finished.err
    assert (finished.err.count("\n"), finished.out, os.listdir()) == (1, "", [])


@pytest.mark.usefixtures("odd_results")
def test_sql_formats(basketry):
    query = (
        "SELECT item, NULL AS nothing, 1 / 3 AS third, 'inf'::DOUBLE AS most, [item] AS items FROM items ORDER BY item"
    )
    rows = list(csv.DictReader(basketry("sql", query, "--format", "csv").out.splitlines()))
    assert ([row["item"] for row in rows], float(rows[0]["third"])) == (sorted(ODD), 1 / 3)
    rows = json.loads(
        basketry("sql", "--file", write("q.sql", "\ufeff-- A note\n" + query + ";\n"), "--format", "json").out
    )
    assert rows[1] == {"item": "-5", "nothing": None, "third": 1 / 3, "most": "Infinity", "items": ["-5"]}
    table = basketry("sql", query).out
    assert r"\x1b[31m[red]tea" in table and "\x1b" not in table
    assert "(5000 rows)" in basketry("sql", "FROM range(5000)").out.replace(",", "")
    assert json.loads(basketry("sql", "SELECT 1 WHERE false", "--format", "json").out) == []


@pytest.mark.usefixtures("odd_results")
@pytest.mark.parametrize(
    "statement", ["DROP VIEW rules", "CREATE TABLE t AS SELECT 1", "COMMIT; DELETE FROM items", "DETACH basketry"]
)
def test_sql_is_read_only(basketry, statement):
    before = Path("basketry.duckdb").read_bytes()
    assert "read-only" in basketry("sql", statement, status=2).err
    assert Path("basketry.duckdb").read_bytes() == before


@pytest.mark.usefixtures("odd_results")
def test_output_files_keep_text_as_text(basketry):
    query = "SELECT item AS \"=name\", -count AS n, [item] AS items, DATE '2024-01-02' AS day FROM items ORDER BY item"
    for ending in ("csv", "parquet", "xlsx"):
        basketry("sql", query, "--output", f"out.{ending}")
    rows = list(csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["'=name", ODD[1], "-5", "'=1+1", "'@x", "thé, vert"]
    assert rows[1][1] == "-1"
    assert pl.read_parquet("out.parquet")["items"].to_list() == [[each] for each in sorted(ODD)]
    cells = list(openpyxl.load_workbook("out.xlsx").active.iter_rows())
    assert [(cell.value, cell.data_type) for cell in cells[3][:2]] == [("=1+1", "s"), (-1, "n")]
    assert cells[1][3].is_date
    assert "1,048,575 rows" in basketry("sql", "FROM range(1048576)", "--output", "out.xlsx", status=2).err
    assert openpyxl.load_workbook("out.xlsx").active.max_row == 6


def test_recommend_for_one_basket_stores_nothing(basketry):
    basketry(*RULES)
    before = Path("basketry.duckdb").read_bytes()
    assert "{Coffee} -> {Coffee filters}" in basketry("recommend", "--items", "P702", "--quiet").out
    assert Path("basketry.duckdb").read_bytes() == before


def test_a_closed_pipe_is_no_error():
    pipeline.rules([ODD], layout="list", db="basketry.duckdb")
    finished = subprocess.run(
        f"{sys.executable} -m pipeline sql 'FROM range(500000)' | head -1", shell=True, capture_output=True
    )
    assert (finished.stdout.strip(), finished.stderr) == (b"range", b"")


def test_light_commands_load_no_heavy_library():
    pipeline.rules([ODD], layout="list", db="basketry.duckdb")
    heavy = {"sqlglot", "polars", "numpy", "pyarrow", "scipy", "plotly"}
    for arguments, unwanted in (
        (["--help"], heavy | {"duckdb"}),
        (["sql", "SELECT 1"], heavy),
        (RULES, heavy - {"sqlglot", "numpy"}),
    ):
        log = process(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
        loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in loaded and not loaded & unwanted


@pytest.mark.parametrize("command", OPTIONS)
def test_each_function_takes_its_command_s_options(basketry, command):
    shown = basketry(command, "--help").out
    for name, parameter in inspect.signature(getattr(pipeline, command)).parameters.items():
        assert (f"--{name.replace('_', '-')}" if parameter.kind is parameter.KEYWORD_ONLY else name.upper()) in shown


def test_without_db_python_leaves_nothing_on_disk(monkeypatch, tmp_path, capfd):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = pipeline.rules(SALES, basket="basket", item="product")
    assert result.sql("SELECT count(*) FROM runs JOIN items ON true").item() == 42
    assert (os.listdir(), *capfd.readouterr()) == ([], "", "")
    with pytest.raises(AttributeError, match="labels"):
        _ = result.labels


def test_a_result_does_not_build_on_a_later_run():
    first = pipeline.rules([["a", "b"]], layout="list", db="r.duckdb")
    pipeline.rules([["x", "y"]], layout="list", db="r.duckdb")
    assert first.items["item"].to_list() == ["a", "b"]
    with pytest.raises(pipeline.InputError, match="A later `rules` has replaced"):
        first.recommend([["a"]], layout="list")


def test_a_workbook_has_text_for_what_a_sheet_cannot_hold(basketry):
    rows = "('inf'::DOUBLE, 1e15::HUGEINT, DATE '1850-01-02'), (1.5, 7, DATE '2020-01-02')"
    basketry("sql", f"SELECT a, b::HUGEINT AS b, c, a > 2 AS d FROM (VALUES {rows}) t(a, b, c)", "--output", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1:] == [
        ("inf", "1000000000000000", "1850-01-02", True),
        (1.5, 7, datetime.datetime(2020, 1, 2), False),
    ]
    assert "Row 1 has a cell longer" in basketry("sql", "SELECT repeat('a', 40000)", "--output", "o.xlsx", status=2).err


def test_example_queries(basketry):
    sales = {"source": SALES, "basket": "basket", "item": "product", "db": "basketry.duckdb", "max_length": 2}
    pipeline.rules(**sales, amount="quantity * price")
    pipeline.rules(**sales, name="stores", by="store", min_support=0.05)
    pipeline.rules(**sales, name="earlier", where="date < '2025-06-01'", min_support=0.05)
    pipeline.rules(**sales, name="later", where="month(date) IN (6, 7, 8)", min_support=0.05)
    pipeline.compare(name="stores"), pipeline.compare(name="later", against="earlier")
    pipeline.customers(
        SALES, customer="customer", basket="basket", date="date", amount="quantity * price", db=sales["db"]
    )
    pipeline.cluster(table="customers", id="customer", k=4, scale="log")
    pipeline.forecast(
        SALES, customer="customer", item="product", date="date", amount="quantity * price", db=sales["db"]
    )
    pipeline.sequences(shops.with_printers(), **ROLES, db=sales["db"])
    with duckdb.connect("basketry.duckdb", read_only=True) as connection:
        found = {path.stem: connection.sql(path.read_text()).pl() for path in (ROOT / "sql/examples").glob("*.sql")}
    assert found.pop("sells_with")["rule"][0].startswith(
        "{" + pipeline.sql("FROM items ORDER BY count DESC")["item"][0]
    )
    assert (
        found.pop("bundles_by_revenue")["revenue"][0]
        == pipeline.sql("SELECT max(revenue) FROM rules WHERE adjusted_lift > 1").item()
    )
    assert found.pop("differs_between_stores").filter(pl.col("rule") == "{Soy sauce} -> {Nori}").select(
        "store", pl.col("confidence") > pl.col("confidence_elsewhere")
    ).rows() == [("Harbour", True), ("Old Town", False)]
    assert found.pop("appeared_or_faded").filter(rule="{Burgers} -> {Burger buns}")["change"].to_list() == ["grew"]
    assert {"{Baby wipes} -> {Nappies}", "{Nappies} -> {Baby wipes}"} & set(found.pop("stock_together")["rule"])
    assert found.pop("segment_profiles")["share_of_revenue"].sum() == pytest.approx(1)
    assert found.pop("win_back").filter(customer="C107")["stopped_buying"].to_list() == ["Pasta"]
    assert found.pop("bought_next").drop("median_days").rows() == [("printer", "ink", 40, "proven")]
    assert not found, "every example needs a check"


def test_sql_needs_no_database_to_read_a_file(basketry):
    write("s.csv", "item\ntea\n")
    assert basketry("sql", "FROM 's.csv'", "--format", "csv").out == "item\ntea\n"
    assert not Path("basketry.duckdb").exists()


def test_suggestions_are_summarised_by_label(basketry):
    columns = ("--basket", "basket", "--item", "product_id")
    basketry("rules", SALES, *columns, "--label", "product")
    assert re.search(r"\nTomato sauce \(P405\) ", basketry("recommend", SALES, *columns).out)
