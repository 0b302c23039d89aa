"""One condition has one meaning: DuckDB's, whether the rows are in a file, on PostgreSQL or on Spark."""

import datetime
import os
import random
from contextlib import closing, nullcontext
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import InputError
from pipeline.engines import spark_session
from pipeline.progress import Progress
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs
from pipeline.sources.reader import read
from pipeline.sources.source import parse_source
from pipeline.statements import Sql
from tests.servers import administer

ZONE = "America/New_York"
CASES = int(os.environ.get("CONDITIONS", 40))
DAYS = [datetime.datetime(2024, 3, day, hour, 30) for day in (1, 9, 10, 11) for hour in (0, 3, 23)]
# For each column: its type in Arrow and on the server, its values, and constants to set against it.
COLUMNS = {
    "n": (pa.int32(), "int", [-7, -1, 0, 1, 2, 5, 7], ["0", "1", "-1", "2.5", "7", "'2'", "1e0", "NULL"]),
    "r": (pa.float32(), "real", [0.1, 0.5, 1.1, 2.5, -2.5], ["0.1", "1.1", "2.5", "0"]),
    "x": (pa.float64(), "float8", [0.1, 0.5, 1.5, 2.5, 0.0, float("nan"), 0.1 + 0.2], ["0.1", "0.3", "2.5", "0", "-1"]),
    "m": (
        pa.decimal128(10, 2),
        "numeric(10, 2)",
        list(map(Decimal, ["1.10", "0.10", "2.50", "-3"])),
        ["1.1", "3.3", "0", "2.5"],
    ),
    "s": (
        pa.string(),
        'text COLLATE "und-x-icu"',
        ["A", "a", "B", "m", "Z", "é", "", "A1", "A\\1", "a b ", "it's"],
        ["'A'", "'M'", "'a'", "'é'", "''", "'A\\1'", "'it''s'"],
    ),
    "i": (pa.string(), "text COLLATE blind", ["Tea", "tea", "jam"], ["'tea'", "'JAM'"]),
    "c": (pa.string(), "char(4)", ["ab", "abcd", "A"], ["'ab'", "'ab  '", "'A'"]),
    "d": (
        pa.date32(),
        "date",
        [each.date() for each in DAYS],
        [
            "'2024-03-09'",
            "DATE '2024-03-10'",
            "TIMESTAMP '2024-03-09 12:00:00'",
            "DATE '2024-03-11' - 1",
            "current_date",
        ],
    ),
    "t": (
        pa.timestamp("ns"),
        "timestamp",
        DAYS,
        [
            "'2024-03-10'",
            "'2024-03-09 23:30'",
            "DATE '2024-03-09' + INTERVAL 1 DAY",
            "TIMESTAMPTZ '2024-03-10 04:00:00+00'",
        ],
    ),
    "z": (
        pa.timestamp("us", "UTC"),
        "timestamptz",
        DAYS,
        ["'2024-03-10'", "'2024-03-09 22:30'", "DATE '2024-03-11'", "'2024-03-10 03:30:00+00'"],
    ),
    "b": (pa.bool_(), "boolean", [True, False], ["true", "false"]),
}
ODD = [
    *("x > 2.5", "x <> 0.5"),
    *(
        "s BETWEEN 'A' AND 'M'",
        "r = 0.1",
        "s LIKE 'A\\1'",
        "substr(s, -1) = '1'",
        "round(x) = 2",
        "round(r) = 3",
        "c LIKE '%b'",
    ),
    *(
        "s ~ 'A'",
        "regexp_matches(s, '^\\pL$')",
        "n / 0 > 1",
        "n / 2 = 2.5",
        "n // 2 = -3",
        "n % 2 = -1",
        "m * 3 = 3.3",
        "upper(s) = 'É'",
    ),
    *(
        "z::DATE = '2024-03-09'",
        "hour(z) = 22",
        "dayofweek(d) = 0",
        "try_strptime('2024-03-' || n, '%Y-%m-%d') > DATE '2024-03-01'",
    ),
    *(
        "x::INT = 2",
        "length(c) = 2",
        "concat(s, c) = 'ab'",
        "greatest(n, x) > 1",
        "b",
        "NOT b",
        "b IS NOT TRUE",
        "z > t",
        "1 = 1",
    ),
    *(
        "CASE WHEN n > 0 AND b THEN x > 1 END",
        "s IS DISTINCT FROM 'A'",
        "[n, 1][1] > 0 -- AND b\n",
        "s = ' AND '",
        "d::VARCHAR LIKE '%-10'",
    ),
]


def condition(rng, depth=0):
    if depth < 2 and rng.random() < 0.6:
        shape = rng.choice(["{} AND {}", "{} AND {}", "{} OR {}", "NOT ({} AND {})", "({} OR {})", "NOT {} AND {}"])
        return shape.format(condition(rng, depth + 1), condition(rng, depth + 1))
    if rng.random() < 0.25:
        return rng.choice(ODD)
    column = rng.choice(list(COLUMNS))
    shapes = [*(f"{{}} {sign} {{}}" for sign in ("=", "<>", "<", ">=", ">")), "{} IN ({}, {})", "{} NOT IN ({}, {})"]
    shapes += ["{} BETWEEN {} AND {}", "{} NOT BETWEEN {} AND {}", "{} IS NULL", "{} IS NOT NULL"]
    return rng.choice(shapes).format(rng.choice([column, column.upper()]), *rng.choices(COLUMNS[column][3], k=2))


def conditions(most):
    rng = random.Random(0)
    return [*ODD[:most], *(condition(rng) for _ in range(most))]


@pytest.fixture
def rows():
    rng = random.Random(1)
    columns = {
        name: pa.array(rng.choices([*values, None], k=120), kind) for name, (kind, _, values, _) in COLUMNS.items()
    }
    table = pa.table({"basket": [1] * 120, "item": range(120), **columns, "unused": [datetime.time(1)] * 120})
    pq.write_table(table, "rows.parquet")
    return table


def disagreements(tests, source, table=None, *, is_on_spark=False):
    """The conditions for which the reader gives other rows than DuckDB alone gives from the file."""
    wrong, invalid, workspace = [], 0, Workspace(None, Progress(), {}, writes=False)
    workspace.engine.use_timezone(ZONE)
    on = (
        spark_session.open_spark(None, None, workspace.engine, needs_catalog=False)
        if is_on_spark
        else nullcontext(workspace.engine)
    )
    with closing(workspace), on as engine, duckdb.connect() as oracle:
        oracle.execute(f"SET TimeZone = '{ZONE}'; CREATE TABLE rows AS FROM 'rows.parquet'")
        for where in tests:
            try:
                expected = oracle.execute(f"SELECT item FROM rows WHERE {where}").fetchall()
            except (duckdb.BinderException, duckdb.ConversionException):
                invalid += 1
                continue
            try:
                with read(
                    workspace, parse_source(source, table=table, where=where), Needs([("", "item")]), engine
                ) as selected:
                    items = engine.rows(selected.select({"item": Sql("item")}))
            except InputError as error:
                items = [] if "No row passes" in str(error) else [str(error)]
            wrong += [(where, len(expected), items[:1])] if set(items) != set(expected) else []
            engine.clear()
    assert invalid < len(tests) / 10
    return wrong


def test_on_files(rows):
    assert not disagreements(conditions(CASES), "rows.parquet")


def test_on_postgresql(rows, url):
    def literal(value):
        text = str(value).replace("'", "''")
        return "NULL" if value is None else f"'{text}'"

    columns = ", ".join(f"{name} {kind}" for name, (_, kind, _, _) in COLUMNS.items())
    values = ", ".join(f"({', '.join(map(literal, row.values()))})" for row in rows.to_pylist())
    administer(
        url,
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        f"CREATE TABLE odd (basket int, item int, {columns}, unused time)",
        f"INSERT INTO odd VALUES {values}",
    )
    assert not disagreements(conditions(4 * CASES), url, "odd")


@pytest.mark.xdist_group("spark")
def test_on_spark(rows, session):
    assert not disagreements(conditions(CASES // 2), "rows.parquet", is_on_spark=True)
    with pytest.raises(InputError, match="random"):
        pipeline.rules("rows.parquet", basket="basket", item="item", where="random() < 0.5", engine="spark")


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252"])
def test_a_server_in_another_encoding(url, encoding):
    administer(url, f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    url = url.replace("/postgres", f"/{encoding.lower()}").replace(f":/{encoding.lower()}", ":/postgres")
    administer(url, """CREATE TABLE "ventes é" AS SELECT 1 AS "reçu", unnest(ARRAY['thé', 'café', 'Ã©']) AS item""")
    result = pipeline.rules(url, table="ventes é", basket="reçu", item="item", where="item <> 'café' AND item <> '😀'")
    assert set(result.items["item"]) == {"thé", "Ã©"}


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_infinity_is_no_date(url, kind):
    rows = "(VALUES (1, '2024-01-01'), (2, 'infinity'), (3, '-infinity')) AS t(c, d)"
    query = f"SELECT c, c AS b, d::{kind} AS d FROM {rows}"
    duckdb.execute(f"COPY ({query}) TO 's.parquet'")
    for source in ({"source": url, "query": query}, {"source": "s.parquet"}):
        result = pipeline.customers(**source, customer="c", basket="b", date="d", amount="1")
        assert result.customers.equals(pl.DataFrame({"customer": "1", "recency": 0, "frequency": 1, "monetary": 1.0}))
        assert "2 lines skipped for having no date" in repr(result)


def test_sqlalchemy_s_form_of_an_address(url):
    source = url.replace("postgresql:", "postgresql+psycopg2:")
    assert len(pipeline.rules(source, table="till.kinds", basket="day", item="item").rules) == 2
