"""PostgreSQL as a source, against a real server on loopback."""

import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from tests.helpers import SALES, write
from tests.servers import PASSWORD


def test_results_equal_those_from_the_file_and_only_what_is_needed_leaves_the_server(server):
    url, _, log = server
    options = {
        "basket": "basket",
        "item": "product_id",
        "where": "QUANTITY / 2 > 0 AND store <> 'Station'",
        "amount": "quantity * price",
    }
    assert_frame_equal(pipeline.rules(url, table="sales", **options).rules, pipeline.rules(SALES, **options).rules)
    sent = [line for line in log.read_text(errors="replace").splitlines() if "COPY (" in line][-1]
    selected, _, condition = sent.partition(" WHERE ")
    assert "Station" in condition and not any(column in selected for column in ("store", "customer", "category"))


def test_a_lookup_joins_a_server_s_table_as_it_does_a_file(url):
    regions = pl.DataFrame({"store": ["Harbour", "Station", "Old Town"], "region": ["coast", "inland", "inland"]})
    options = {"lookup": regions, "basket": "basket", "where": "region = 'coast' AND price > 1"}
    plain = {"basket": "basket", "where": "store = 'Harbour' AND price > 1"}
    mined = pipeline.rules(url, table="sales", item="product", **options)
    assert_frame_equal(mined.rules, pipeline.rules(SALES, item="product", **plain).rules)
    assert_frame_equal(
        mined.recommend(url, table="sales", item="product", **options).recommendations,
        mined.recommend(SALES, item="product", **plain).recommendations,
        check_row_order=False,
    )
    spending = {"customer": "customer", "date": "date", "amount": "quantity * price"}
    assert_frame_equal(
        pipeline.customers(url, table="sales", **spending, **options).customers,
        pipeline.customers(SALES, **spending, **plain).customers,
    )


def test_every_command_reads_it(url):
    options = {"customer": "customer", "basket": "basket", "date": "date", "amount": "quantity * price"}
    assert_frame_equal(
        pipeline.customers(url, table="public.Sales", **options).customers,
        pipeline.customers(SALES, **options).customers,
    )
    query = 'SELECT product, avg(price) AS price FROM "Sales" GROUP BY 1 ORDER BY 1;'
    result = pipeline.cluster(url, query=query, id="product", k=2)
    assert_frame_equal(result.assign(url, query=query, id="product").assignments, result.labels)
    assert len(pipeline.distances(url, query=query, id="product", where="price > 9").distances) == 3
    rules = pipeline.rules([["0", "x"]], layout="list")
    assert rules.recommend(url, table="till.kinds", layout="list", item="items").recommendations["item"].to_list() == [
        "x"
    ]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("big", "12345678901234567890"),
        ("key", "cfcd2084-95d5-65ef-66e7-dff9f98764da"),
        ("day", "2024-01-01"),
        ("moment", "2024-01-01 23:30:00"),
    ],
)
def test_types(url, key, expected):
    result = pipeline.rules(url, table="till.kinds", basket=key, item="item", amount="paid + item")
    assert len(result.transactions) == 2 and expected in result.transactions["basket"]
    assert result.rules.select("rule", "revenue").row(0) == ("{0.5} -> {1.5}", 9)


def test_variables_and_the_password_file(server, monkeypatch):
    write("pgpass", f"127.0.0.1:*:*:ann:{PASSWORD}\n").chmod(0o600)
    for variable, value in {
        "HOST": "127.0.0.1",
        "PORT": server[1],
        "USER": "ann",
        "DATABASE": "postgres",
        "PASSFILE": "pgpass",
    }.items():
        monkeypatch.setenv(f"PG{variable}", str(value))
    assert len(pipeline.rules("postgresql://", table="till.kinds", basket="day", item="item").rules) == 2


@pytest.mark.parametrize("style", ["user", "parameter"])
def test_the_password_is_kept_nowhere(basketry, url, style):
    url = url if style == "user" else url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}"
    step = f'[[step]]\ncommand = "rules"\nsource = "{url}"\ntable = "till.kinds"\nbasket = "day"\nitem = "item"\n'
    finished = basketry(
        "run", write("job.toml", step + '[[step]]\ncommand = "report"\n'), "--deps", "job.d", "--show-sql"
    )
    written = [path.read_text() for path in map(Path, ("job.d", "job.stamp", "report.html"))]
    assert not any(PASSWORD in text for text in (finished.out, finished.err, *written))
    assert (
        "127.0.0.1" in (parameters := pipeline.sql("SELECT parameters FROM runs").item()) and PASSWORD not in parameters
    )
    assert "step 1 reads from a server" in basketry("run", "job.toml", "--if-changed").err


HALF_WAY = (
    "SELECT i AS day, i = 300000 AND pg_terminate_backend(pg_backend_pid()) AS item FROM generate_series(1, 900000) i"
)


@pytest.mark.parametrize(
    ("change", "source", "status", "message"),
    [
        (("ann:", "bob:"), ["--table", "sales"], 2, "password authentication failed"),
        ((PASSWORD, f"x@{PASSWORD}"), ["--table", "sales"], 2, "percent-encoded"),
        ((PASSWORD, f"{PASSWORD}%zz"), ["--table", "sales"], 2, "percent-encoded"),
        (("/postgres", "/postgres?nonsense"), ["--table", "sales"], 2, "Cannot connect"),
        (("", ""), ["--table", "sale"], 2, "no table 'sale'. Did you mean 'Sales'"),
        (("", ""), [], 2, "needs a --table or a --query"),
        (("", ""), ["--query", "SELECT * FROM nowhere"], 2, '"nowhere" does not exist'),
        (("", ""), ["--table", "till.kinds", "--where", "dey > 1"], 2, '"dey" not found'),
        (("", ""), ["--table", "till.kinds", "--where", "item > 9"], 2, "No row passes --where"),
        (("", ""), ["--query", "SELECT note AS day, note AS item FROM notes FOR UPDATE"], 2, "read-only transaction"),
        (("", ""), ["--query", HALF_WAY], 1, "was lost"),
    ],
)
def test_failures_are_clear_and_lose_nothing(basketry, url, change, source, status, message):
    pipeline.rules([["kept"]], layout="list", db="basketry.duckdb")
    finished = basketry(
        "rules", url.replace(*change), *source, "--basket", "day", "--item", "item", "--quiet", status=status
    )
    assert message in finished.err and finished.err.count("\n") == 1 and PASSWORD not in finished.err
    assert_frame_equal(pipeline.sql("SELECT item FROM items"), pl.DataFrame({"item": ["kept"]}))


def test_without_the_extra_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(pipeline.InputError, match=r'pip install ".\[postgres\]"'):
        pipeline.rules("postgresql://", table="sales", layout="list")
