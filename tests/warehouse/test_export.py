"""`export`: flat tables that a reader sees whole or not at all."""

import io
import json
import re
from pathlib import Path

import duckdb
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi

import pipeline
from pipeline import BasketryError, InputError, store
from pipeline.exporting import folder as folder_export
from pipeline.exporting import server
from tests.helpers import ROOT, SALES, write
from tests.servers import PASSWORD, administer
from tests.warehouse.relay import relayed

pytestmark = pytest.mark.xdist_group("s3")
ODD = ["=1+1", "a, b", "it's"]
JOB = '[[step]]\ncommand = "export"\nto = "{}"\n{}\n[[step]]\ncommand = "rules"\nsource = "s.csv"\nlayout = "list"\n'


def mine(*baskets, **options):
    return pipeline.rules(list(baskets), layout="list", db="basketry.duckdb", **options)


def ask(url, query):
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        return cursor.execute(query).fetchall()


def test_flat_tables_in_a_folder(basketry):
    mine(ODD)
    result = mine(ODD, ODD[:2])
    pipeline.recommend([ODD[:1]], layout="list", db="basketry.duckdb")
    assert "Exported 8 tables" in basketry("export", "--to", "out/new").out
    read = {path.stem: pl.read_parquet(path) for path in Path("out/new/latest").iterdir()}
    assert not any(kind.is_nested() for table in read.values() for kind in table.dtypes)
    assert {name: set(read[name]["run_id"]) for name in ("rules", "rule_items", "recommendations")} == {
        "rules": {2},
        "rule_items": {2},
        "recommendations": {3},
    }
    assert read["rules"].sort("rule_id")["antecedent"].to_list() == list(map(", ".join, result.rules["antecedent"]))
    sides = {
        (key, side, item)
        for side in ("antecedent", "consequent")
        for key, items in result.rules["rule_key", side].rows()
        for item in items
    }
    assert set(read["rule_items"].drop("run_id").rows()) == sides
    basketry("export", "--to", "out/new", "--tables", "items,transactions", "--format", "csv")
    others = {f"{table}.parquet" for table in read if table != "items"}
    assert {path.name for path in Path("out/new/latest").iterdir()} == {"items.csv", "transactions.csv", *others}
    assert ",'=1+1," in Path("out/new/latest/items.csv").read_text()


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_a_reader_never_sees_half_an_export(place, request, monkeypatch):
    folder = request.getfixturevalue("bucket") if place == "s3" else "out"
    get = folder.get if place == "s3" else lambda name: Path(folder, name).read_bytes()
    put, seen = folder_export._put, []

    def runs():
        tables = json.loads(get("latest.json"))["tables"]
        return {pl.read_parquet(io.BytesIO(get(tables[each])))["run_id"].max() for each in ("items", "rules", "runs")}

    def watched(draft, path):
        seen.append(runs())
        if len(seen) == 3:
            raise KeyboardInterrupt
        put(draft, path)

    mine(ODD).export(folder)
    monkeypatch.setattr(folder_export, "_put", watched)
    with pytest.raises(KeyboardInterrupt):
        mine(ODD).export(folder)
    pipeline.export(to=folder)
    assert len(seen) > 9 and all(each == {1} for each in seen) and runs() == {2}
    pipeline.export(to=folder)
    assert sum(each.base_name.startswith("run-") for each in store.list_folder(folder)) == 2


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_tables_that_an_export_does_not_name_stay(place, request):
    folder = request.getfixturevalue("bucket") if place == "s3" else "out"

    def runs():
        tables = json.loads(store.content(f"{folder}/latest.json"))["tables"]
        return {each: pl.read_parquet(store.content(f"{folder}/{tables[each]}"))["run_id"].max() for each in tables}

    mine(ODD).export(folder)
    first = runs()
    mine(ODD)
    for _ in range(3):
        pipeline.export(to=folder, tables="items,transactions")
    assert first["rules"] == 1 and runs() == first | {"items": 2, "transactions": 2}
    mine(ODD).export(folder)
    assert (runs().keys(), runs()["transactions"], runs()["rules"]) == ({*first, "transactions"}, 3, 3)


def test_only_files_that_an_export_wrote_are_removed():
    result = mine(ODD)
    result.export("out")
    notes = [write("out/latest/notes.csv", "mine").resolve(), write("out/run-1-20240101/rules.parquet", "mine")]
    for _ in range(3):
        result.export("out")
    assert [list(each.parent.iterdir()) for each in notes] == [[each] for each in notes]
    assert len(list(Path("out").glob("run-*"))) == 4


def test_what_a_killed_export_left_goes_with_the_next(monkeypatch):
    result = mine(ODD)
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(folder_export, "_link", lambda *_: 1 / 0)
        result.export("out")
    result.export("out")
    assert list(Path("out").glob("run-*")) == [Path("out", Path("out/latest").readlink())]


def test_two_exports_to_s3_at_once_leave_each_other_whole(bucket, monkeypatch):
    first, second, put = mine(ODD), pipeline.rules([ODD], layout="list"), folder_export._put
    first.export(bucket)

    def overtaken(draft, path):
        put(draft, path)
        if path.endswith("items.parquet"):
            monkeypatch.setattr(folder_export, "_put", put)
            second.export(bucket)

    monkeypatch.setattr(folder_export, "_put", overtaken)
    first.export(bucket)
    assert all(map(bucket.get, json.loads(bucket.get("latest.json"))["tables"].values()))


def test_a_folder_that_release_0_3_0_exported_to_is_refreshed():
    older, latest = "run-1-0a0a0a0a", "run-1-1b1b1b1b"
    for run in (older, latest):
        write(f"out/{run}/items.parquet", "old"), write(f"out/{run}/rules.parquet", "old")
    tables = {each: f"{latest}/{each}.parquet" for each in ("items", "rules")}
    facts = {"analysis": "main", "run_id": 1, "folder": latest, "format": "parquet", "stamp": "0" * 16}
    write("out/latest.json", json.dumps({**facts, "tables": tables}))
    Path("out/latest").symlink_to(latest)
    mine(ODD).export("out", tables="items")
    assert (
        Path("out/latest/rules.parquet").read_text() == "old" and len(pl.read_parquet("out/latest/items.parquet")) == 3
    )
    assert [Path("out", each).exists() for each in (older, latest)] == [False, True]
    pipeline.export(to="out")
    assert len(pl.read_parquet("out/latest/rules.parquet")) == 9 and not Path("out", latest).exists()


def test_what_is_refused():
    with pytest.raises(InputError, match="There is no database"):
        pipeline.export(to="out")
    pipeline.rules(write("sales/s.csv", "tea,jam\n").parent, layout="list", db="basketry.duckdb")
    mine(ODD, name="other").export("taken")
    write("mine/latest.json", "[1]")
    write("ours/latest/notes.txt", "")
    refusals = {
        "sales/out": "would take the export for data",
        "taken": "holds the analysis other",
        "mine": "not written by basketry",
        "ours": "not written by",
        "gs://shop": "--to takes",
    }
    for place, message in refusals.items():
        with pytest.raises(InputError, match=message):
            pipeline.export(to=place)
    with pytest.raises(InputError, match=r"no table 'rulez'\. Did you mean 'rules'"):
        pipeline.export(to="out", tables="rulez")
    with pytest.raises(InputError, match="takes in"):
        pipeline.run(write("job.toml", JOB.format("sales/out", "").replace("s.csv", "sales")))


def test_postgresql_keeps_views_and_grants(url, basketry):
    mine(ODD)
    pipeline.recommend([ODD[:1]], layout="list", db="basketry.duckdb")
    said = basketry("export", "--to", url, "--show-sql")
    assert "the schema basketry" in said.out and PASSWORD not in said.out + said.err
    administer(
        url,
        "CREATE VIEW dashboard AS SELECT max(run_id) AS run, count(*) AS items FROM basketry.items",
        "CREATE ROLE analyst",
        "GRANT SELECT ON basketry.rules TO analyst",
        "ALTER TABLE basketry.itemsets RENAME TO kept",
    )
    pipeline.rules(
        pl.DataFrame({"b": 1, "i": ["tea", "jam"], "Shop's": 7}),
        basket="b",
        item="i",
        by="Shop's",
        min_count=1,
        db="basketry.duckdb",
    )
    pipeline.export(to=url)
    assert ask(url, "SELECT * FROM dashboard") == [(3, 2)]
    assert ask(url, """SELECT "Shop's", antecedent, confidence FROM basketry.rules ORDER BY 2""") == [
        (7, "jam", 1),
        (7, "tea", 1),
    ]
    assert ask(url, "SELECT has_table_privilege('analyst', 'basketry.rules', 'SELECT')") == [(True,)]
    assert ask(url, "SELECT (SELECT count(*) FROM basketry.recommendations), (SELECT count(*) FROM basketry.kept)") == [
        (0, 7)
    ]


def test_postgresql_readers_are_not_kept_waiting_and_a_failure_changes_nothing(url, monkeypatch):
    both = "SELECT max(run_id) FROM whole.items UNION SELECT max(run_id) FROM whole.rules"
    mine(ODD).export(url, schema="whole")
    fill, seen = server._fill, []

    def watched(*arguments, **options):
        rows = fill(*arguments, **options)
        seen.extend(ask(url, both))
        return rows

    monkeypatch.setattr(server, "_fill", watched)
    with pytest.raises(InputError, match="PostgreSQL refused to take the tables"):
        mine(["a\0b", "c"]).export(url, schema="whole")
    mine(ODD).export(url, schema="whole")
    assert len(seen) > 6 and set(seen) == {(1,)} and ask(url, both) == [(3,)]


def test_a_table_that_we_did_not_write_is_never_replaced(url):
    administer(url, "CREATE SCHEMA theirs", "CREATE TABLE theirs.rules AS SELECT 'no dogs' AS rule")
    with pytest.raises(InputError, match=r"theirs\.rules, which basketry did not write"):
        mine(ODD).export(url, schema="theirs")
    assert ask(url, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'theirs'") == [("rules",)]
    assert ask(url, "SELECT * FROM theirs.rules") == [("no dogs",)]


def test_the_manual_s_dbt_model(url):
    (model,) = re.findall(r"(?ms)^```sql\n(-- models/.*?)^```", (ROOT / "docs/exports.md").read_text())
    result = pipeline.rules(SALES, basket="basket", item="product_id", label="product", max_length=2)
    result.export(url, schema="dbt")
    query = re.sub(r"\{\{ source\('basketry', '(\w+)'\) }}", r"dbt.\1", model)
    expected = result.sql(
        "SELECT antecedent[1], max(confidence) FROM rules WHERE rule_id IN (SELECT rule_id FROM highlights) GROUP BY 1"
    )
    assert len(expected) > 3 and {(row[0], row[-1]) for row in ask(url, query)} >= set(expected.rows())


def test_every_kind_of_column_reaches_postgresql(url):
    pipeline.segment(SALES, basket="basket", customer="customer", date="date", amount="price", db="basketry.duckdb")
    with duckdb.connect("basketry.duckdb") as own:
        own.execute(
            "CREATE TABLE mine AS SELECT 2::HUGEINT ** 0 AS run_id, 1.25 AS money, 255::UTINYINT AS small, "
            "10::HUGEINT AS big, {'a': 1} AS s, 'inf'::DOUBLE AS x, TIMESTAMPTZ '2024-01-01 00:00Z' AS t"
        )
    pipeline.export(to=url, schema="kinds")
    pipeline.export(to=url, schema="kinds", tables="mine")
    assert ask(url, "SELECT money::text, small, big::text, s, x, run_id FROM kinds.mine") == [
        ("1.25", 255, "10", "{'a': 1}", float("inf"), 1)
    ]
    assert ask(url, "SELECT count(*) FROM kinds.members") == pipeline.sql("SELECT count(*) FROM members").rows()


@pytest.mark.parametrize("scale", [0, 1, 2, 4, 7])
def test_decimals_reach_postgresql_exactly(url, scale):
    pipeline.rules([["tea"]], layout="list", db="basketry.duckdb")
    values = ["0", "1.25", "-0.05", "0.0000001", "10000", "100000000.5", "-10000.0001", "123456789012345678901.2345678"]
    with duckdb.connect("basketry.duckdb") as own:
        own.execute(f"CREATE TABLE mine AS SELECT unnest({values})::DECIMAL(30, {scale}) AS x")
        wanted = own.sql("SELECT x::text FROM mine ORDER BY x").fetchall()
    pipeline.export(to=url, schema=f"decimals_{scale}", tables="mine")
    assert ask(url, f"SELECT round(x, {scale})::text FROM decimals_{scale}.mine ORDER BY x") == wanted


def test_a_driver_that_would_spoil_decimals_is_refused(url, monkeypatch):
    pipeline.rules([["tea"]], layout="list", db="basketry.duckdb")
    with duckdb.connect("basketry.duckdb") as own:
        own.execute("CREATE TABLE mine AS SELECT 1.25 AS x")
    monkeypatch.setattr("importlib.metadata.version", lambda _: "1.11.0")
    with pytest.raises(pipeline.InputError, match=r"1.11.0 writes some decimals wrongly.*pip install"):
        pipeline.export(to=url, schema="spoilt", tables="mine")
    assert ask(url, "SELECT count(*) FROM pg_namespace WHERE nspname = 'spoilt'") == [(0,)]


def test_a_failed_export_fails_the_job_and_the_next_run_tries_again(bucket, s3_server, basketry, monkeypatch):
    write("s.csv", "tea,jam\n")
    job = write("job.toml", JOB.format(bucket, ""))
    with relayed(s3_server, most=6_000) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.address)
        said = basketry("run", job, "--if-changed", status=1).err
    assert "stopped answering" in said and "The results are in basketry.duckdb" in said
    with pytest.raises(FileNotFoundError):
        bucket.get("latest.json")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    assert "Exported" in basketry("run", job, "--if-changed").out
    assert json.loads(bucket.get("latest.json"))["run_id"] == len(pipeline.sql("FROM runs")) == 1
    assert not basketry("run", job, "--if-changed").out


def test_a_job_exports_to_postgresql_once(url):
    write("s.csv", "tea,jam\n")
    job = write("job.toml", JOB.format(url, 'schema = "nightly"'))
    versions = []
    for _ in range(2):
        pipeline.run(job, if_changed=True)
        versions += ask(url, "SELECT max(xmin::text) FROM nightly.rules")
    assert versions[0] == versions[1]
    for damage in ("DROP TABLE nightly.rules", "TRUNCATE nightly.rules"):
        administer(url, damage)
        pipeline.run(job, if_changed=True)
        assert ask(url, "SELECT count(*) FROM nightly.rules") == [(2,)]
    assert PASSWORD.encode() not in Path("basketry.duckdb").read_bytes()
    with pytest.raises(BasketryError, match="Cannot connect"):
        pipeline.export(to="postgresql://127.0.0.1:9/none")
