"""Every command works on a database that any release wrote. `tests/fixtures/make.sh` says how those were made."""

import gzip
import hashlib
import shutil
from pathlib import Path
from typing import NamedTuple

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import zscore

import pipeline
from pipeline import InputError
from tests.helpers import OPTIONS, ROOT, SALES, write

FIXTURES = ROOT / "tests" / "fixtures"
DB = "basketry.duckdb"
LINES = {"basket": "basket", "item": "product_id", "label": "product"}
SPENDING = {"basket": "basket", "customer": "customer", "date": "date", "amount": "quantity * price"}


class Release(NamedTuple):
    # The analysis that has the customers and their tree.
    tree: str
    # Whether it has what came with 0.3.0: incremental state, weights and named segments.
    is_recent: bool


@pytest.fixture(params=sorted(FIXTURES.glob("*.duckdb.gz")), ids=lambda path: path.name.removesuffix(".duckdb.gz"))
def release(request):
    """The database, beside the sales that it was made from."""
    write(DB, gzip.decompress(request.param.read_bytes()))
    deliver("first", slice(0, 2000))
    ((version,),) = ask("SELECT DISTINCT version FROM runs")
    return Release("main" if version == "0.1.0" else "tree", version not in ("0.1.0", "0.2.0"))


def deliver(file, rows):
    header, *lines = SALES.read_text().splitlines(keepends=True)
    write(f"sales/{file}.csv", header + "".join(lines[rows]))


def ask(query):
    with duckdb.connect(DB, read_only=True) as connection:
        return connection.execute(query).fetchall()


def assert_as_afresh(command, tables, source="sales", **options):
    """A run into the old database stores what a run with no database gives."""
    getattr(pipeline, command)(source, db=DB, **options)
    fresh = getattr(pipeline, command)(source, **{key: it for key, it in options.items() if key != "incremental"})
    for query in (f"FROM {table} ORDER BY ALL" for table in tables):
        assert_frame_equal(pipeline.sql(query), fresh.sql(query))


def check_sql(release):
    tables = ask("SELECT table_schema || '.' || table_name FROM information_schema.tables")
    counts = (f"SELECT '{table}', count(*), sum(length(it::VARCHAR)) FROM {table} AS it" for (table,) in tables)
    query = " UNION ALL ".join(counts) + " ORDER BY 1"
    assert pipeline.sql(query).rows() == ask(query)


def check_export(release):
    for (analysis,) in ask("SELECT DISTINCT name FROM runs"):
        pipeline.export(to=analysis, name=analysis)
        for file in Path(analysis, "latest").iterdir():
            if file.stem != "rule_items":
                assert [(len(pl.read_parquet(file)),)] == ask(f"SELECT count(*) FROM {analysis}.{file.stem}")
    for analysis, group in [("main", ""), ("stores", "store,")][: 1 if release.tree == "main" else 2]:
        sides = set()
        for *store, left, right in ask(f"SELECT {group} antecedent, consequent FROM {analysis}.rules"):
            key = hashlib.md5("\x1e".join([*store, "\x1f".join(left), "\x1f".join(right)]).encode()).hexdigest()
            sides |= {(key, "antecedent", each) for each in left} | {(key, "consequent", each) for each in right}
        assert set(pl.read_parquet(f"{analysis}/latest/rule_items.parquet").drop("run_id").rows()) == sides
        assert set(pl.read_parquet(f"{analysis}/latest/rules.parquet")["rule_key"]) == {each[0] for each in sides}


def check_report(release):
    ((label,),) = ask("SELECT label FROM items WHERE item = (SELECT antecedent[1] FROM rules WHERE rule_id = 1)")
    page = pipeline.report().read_text()
    assert label in page and ("Silver" in page or not release.is_recent)
    for (analysis,) in ask("SELECT DISTINCT name FROM runs WHERE name <> 'main'"):
        assert pipeline.report(name=analysis).stat().st_size


def check_recommend(release):
    best = "SELECT antecedent[1], max(confidence) FROM rules WHERE len(antecedent) = 1 GROUP BY 1 ORDER BY 1 LIMIT 1"
    ((item, confidence),) = ask(best)
    for given in ({"items": item}, {"source": [[item]], "layout": "list"}):
        suggested = pipeline.recommend(**given, using="rules", db=DB).recommendations
        assert suggested["confidence"].max() == confidence
    if release.is_recent:
        assert len(pipeline.recommend("sales", basket="basket", item="product_id", db=DB).recommendations)


def check_recommender(release):
    if not release.is_recent:
        with pytest.raises(InputError, match="Run `basketry affinities`"):
            pipeline.recommender()
        return
    (basket,) = ask("SELECT min(CAST(basket AS INTEGER)) FROM recommendations")[0]
    items = pl.read_csv(SALES).filter(basket=basket)["product_id"].to_list()
    stored = ask(f"SELECT item FROM recommendations WHERE basket = '{basket}' ORDER BY rank")
    assert [(each.item,) for each in pipeline.recommender()(items)] == stored


def check_compare(release):
    """Against the stored baskets, mined again, every count must be the same on both sides."""
    if release.is_recent:  # Its own comparison has no causes.
        assert "To see which links changed" in pipeline.report(name="stores").read_text()
    lines = pipeline.sql("SELECT basket, item FROM transactions JOIN items ON list_contains(item_ids, item_id)")
    pipeline.rules(lines.filter(~pl.col("item").str.contains("=")), basket="basket", item="item", name="again", db=DB)
    changes = pipeline.compare(name="again", against="main", db=DB).changes
    plain = changes.filter(pl.col("count") > 0)
    assert len(plain) and plain["count"].equals(plain["other_count"])
    if release.tree != "main":
        assert len(pipeline.compare(name="stores", db=DB).changes)
    assert_as_afresh("compare", ["bridge", "movers", "changes"], **LINES | SPENDING, period="2 weeks")


def check_cut(release):
    ids, points = zip(*ask(f"SELECT id, features FROM {release.tree}.points"), strict=True)
    expected = pl.DataFrame({"id": ids, "expected": fcluster(linkage(zscore(points), "ward"), 3, "maxclust")})
    labels = pipeline.cut(k=3, name=release.tree, db=DB).labels.join(expected, on="id")
    assert len(labels) == len(ids) and labels.n_unique(["cluster", "expected"]) == 3


def check_assign(release):
    stored = ask(query := f"SELECT id, cluster FROM {release.tree}.assignments ORDER BY id")
    pipeline.assign(table="customers", id="customer", name=release.tree, db=DB)
    assert ask(query) == stored
    if release.is_recent:
        pipeline.assign("sales", db=DB)
        assert ask("SELECT id, cluster FROM assignments ORDER BY 1") == ask("SELECT id, cluster FROM labels ORDER BY 1")


def check_segment(release):
    members = "SELECT customer, segment FROM members ORDER BY customer"
    before = ask(members) if release.is_recent else None
    pipeline.segment("sales", **SPENDING, db=DB)
    if release.is_recent:
        assert ask(members) == before and {name for _, name in before} == {"Gold", "Silver", "Bronze"}
    else:
        assert len(ask(members)) == len(pipeline.customers("sales", **SPENDING).customers)


def check_rules(release):
    deliver("second", slice(2000, 2200))
    options = {"date": "date", "max_length": 3, "incremental": True, "require_new": True}
    assert_as_afresh("rules", ["items", "rules", "transactions"], **LINES, **options)
    assert not ask("FROM duckdb_tables() WHERE schema_name = 'main' AND table_name = '_rules_payments'")


def check_affinities(release):
    deliver("second", slice(2000, 2200))
    assert_as_afresh("affinities", ["pairs", "neighbours"], **LINES, date="date", incremental=True)


def check_run(release):
    job = Path(shutil.copy(FIXTURES / "nightly.toml", ".")).absolute()
    if release.is_recent:  # So that the job's old fingerprint is read.
        with duckdb.connect(DB) as connection:
            connection.execute("UPDATE _basketry.jobs SET job = ?", [str(job)])
    assert [pipeline.run(job, if_changed=True).has_run for _ in range(2)] == [True, False]


def check_cluster(release):
    stored = pipeline.sql(f"FROM {release.tree}.merges ORDER BY step")
    result = pipeline.cluster(table="customers", id="customer", method="ward", k=2, name=release.tree, db=DB)
    assert_frame_equal(result.merges.sort("step")["height", "size"], stored["height", "size"])


def check_distances(release):
    pairs = f"SELECT id_a, id_b, round(distance, 9) FROM {release.tree}.distances ORDER BY ALL"
    stored, where = ask(pairs), None if release.tree == "main" else "frequency > 5"
    pipeline.distances(table="customers", id="customer", where=where, name=release.tree, db=DB)
    assert ask(pairs) == stored


def check_load(release):
    pipeline.load("sales", **LINES | SPENDING, db=DB)
    assert ask("SELECT count(*) FROM sales_lines") == [(2000,)]
    assert pipeline.report().stat().st_size
    assert_frame_equal(pipeline.customers().customers, pipeline.customers("sales", **SPENDING).customers)
    assert ask("SELECT command, load_id - max(run_id) OVER () FROM runs WHERE load_id > 0 ORDER BY run_id") == [
        ("load", -1),
        ("customers", -1),
    ]


def check_explore(release):
    screen = repr(pipeline.explore("sales", **LINES, customer="none", date="none", db=DB))
    assert "2,000 lines" in screen and ask("SELECT count(*) > 0 FROM pairs") == [(True,)]


def check_customers(release):
    assert_as_afresh("customers", ["customers"], **SPENDING)


def check_forecast(release):
    assert_as_afresh("forecast", ["forecasts", "forecast_trials", "cohorts"], **LINES | SPENDING, horizon="7 days")


def check_offers(release):
    assert_as_afresh("offers", ["offers"], **LINES, customer="customer", date="date")


def check_substitutes(release):
    assert_as_afresh("substitutes", ["substitutes", "range_review"], **LINES | SPENDING)


def check_sequences(release):
    tables = ["sequences", "next_purchases", "repurchases"]
    assert_as_afresh("sequences", tables, **LINES, customer="customer", date="date", min_count=3)


def check_evaluate(release):
    assert_as_afresh("evaluate", ["evaluation"], **LINES, date="date")


@pytest.mark.parametrize("command", [*OPTIONS, "recommender"])
def test_every_command_works_on_every_release_s_database(release, command):
    """A new command fails here until it has a check."""
    history = "SELECT run_id, name, command, parameters, started_at FROM runs ORDER BY run_id"
    before = ask(history)
    globals()[f"check_{command}"](release)
    assert ask(history)[: len(before)] == before
