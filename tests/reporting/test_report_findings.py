"""What the report leads with, set against the tables."""

import json
import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import pipeline
from tests.helpers import SALES
from tests.reporting.test_report import Page, limited_page, mine, sales, strangers

LINES = {"basket": "basket", "item": "product_id", "label": "product"}
BUYERS = {"basket": "basket", "customer": "customer", "date": "date", "amount": "quantity * price"}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    db = tmp_path_factory.mktemp("findings") / "shop.duckdb"
    pipeline.rules(SALES, **LINES, amount="quantity * price", max_length=2, db=db)
    pipeline.affinities(SALES, **LINES, amount="quantity * price", db=db)
    pipeline.segment(SALES, **BUYERS, db=db)
    pipeline.offers(SALES, **LINES, customer="customer", date="date", db=db)
    pipeline.evaluate(SALES, **LINES, date="date", db=db)
    pipeline.rules(SALES, **LINES, by="store", top=5, name="stores", db=db).compare()
    return db


@pytest.fixture(scope="module")
def shown(db):
    return Page(pipeline.report(db=db, output=db.with_name("report.html")))


def facts(page):
    """By item, each topic's facts about it."""
    data = json.loads(re.search(r'(?s)class="card lookup".*?application/json">(.*?)</script>', page.body)[1])
    codes, found = [code for _, code in data["items"]], {}
    for topic in (each for each in data["topics"] if each["analysis"] in ("", "main")):
        for _, about, left, _, *figures in topic["rows"]:
            for item in about:
                found.setdefault((codes[item], topic["title"]), []).append([*(codes[at] for at in left), *figures])
    return found


def test_findings_come_first_and_the_method_last(shown):
    findings = ["highlights", "families", "apart", "changes", "segments", "suggestions", "highlights"]
    method = ["rule_method", "rule_method", "cluster_method", "runs"]
    assert shown.sections == [*findings, "lookup", "rules", "rules", "others", *method]
    assert set(re.findall(r'href="#([\w-]+)"', shown.body)) <= set(re.findall(r'id="([\w-]+)"', shown.body))


def test_segments_have_their_names_customers_and_money(shown, db):
    for it in pipeline.sql("FROM segments", db=db).iter_rows(named=True):
        assert f"{it['name']} no. {it['cluster']} {it['customers']} customers spent {it['revenue']:,.0f}" in shown.text
        assert it["description"] in shown.text
    assert not re.search(r"\b(recency|monetary|Cluster \d)", shown.text)
    assert "was chosen by how stable and how separate the segments are" in shown.text


def test_suggestions_stand_beside_the_baselines(shown, db):
    for it in pipeline.sql("FROM evaluation", db=db).iter_rows(named=True):
        assert f"{it['method']}{it['hit_rate']:.1%} ({it['hit_rate_low']:.1%} to" in shown.text


def test_an_item_s_facts_are_the_tables(shown, db):
    found = facts(shown)
    for item, count, place in pipeline.sql(
        "SELECT item, count, rank() OVER (ORDER BY -count) FROM items", db=db
    ).rows():
        assert found[item, "Sales"] == [[count, place]]
    query = "SELECT item, list(neighbour ORDER BY rank)[:5] FROM neighbours WHERE basis = 'bought together' GROUP BY 1"
    for item, neighbours in pipeline.sql(query, db=db).rows():
        assert found[item, "Customers also bought"] == [neighbours]
    for item, count in pipeline.sql("SELECT item, count(*) FROM offers GROUP BY 1", db=db).rows():
        assert found[item, "Offers"] == [[count]]
    a, b, count, expected = pipeline.sql(
        "SELECT item_a, item_b, count, round(expected) FROM pairs WHERE relation = 'apart' ORDER BY count - expected",
        db=db,
    ).row(0)
    assert (found[a, "Seldom bought with"][0], found[b, "Seldom bought with"][0]) == (
        [b, count, expected],
        [a, count, expected],
    )


def test_the_rows_of_one_pair_or_change_are_in_the_order_of_their_items(shown):
    data = json.loads(re.search(r'(?s)class="card lookup".*?application/json">(.*?)</script>', shown.body)[1])
    tied = [
        (data["items"][first[1][0]][1], data["items"][second[1][0]][1])
        for topic in data["topics"]
        if topic["title"] in ("Seldom bought with", "What changed")
        for first, second in pairwise(topic["rows"])
        if first[0] == second[0] and (first[2:] == second[2:] if first[3] else first[1:3] == second[2:0:-1])
    ]
    assert tied and all(first < second for first, second in tied)


def test_a_lookup_that_lacks_some_items_says_so(tmp_path):
    shown = limited_page(mine(sales(strangers(100))), tmp_path / "report.html", lookup_items=60)
    assert len(facts(shown)) == 60
    assert "the details of the 60 commonest items" in shown.text


@pytest.mark.parametrize("command", ["rules", "affinities"])
def test_groups_named_like_the_report_s_own_columns(command, tmp_path):
    frame = pl.read_csv(SALES).with_columns(place="store", baskets=pl.lit(1), score=pl.lit("x"), total=pl.lit(2))
    result = getattr(pipeline, command)(frame, **LINES, by=["place", "baskets", "score", "total"], min_count=30)
    assert "Harbour, 1, x, 2" in Page(result.report(tmp_path / "report.html")).text


def test_groups_say_what_they_lack_and_why(tmp_path):
    groups = {"large": ["ab"] * 40 + strangers(200), "small": ["ab"] * 12, "tiny": ["ab"] * 3}
    frame = pl.concat(sales(baskets, shop=pl.lit(name)) for name, baskets in groups.items())
    text = Page(mine(frame, by="shop", top=20).report(tmp_path / "report.html")).text
    assert text.count("Each group has only its 20 commonest rules") == 2
    assert re.search(
        r"no highlight, in 1 group\. Chance could explain.*: small \(12\)\. No rule in 1.*: tiny \(3\)", text
    )


def test_clusters_of_customers_are_in_a_shop_s_words(tmp_path):
    customers = pipeline.customers(SALES, **BUYERS).customers
    result = pipeline.cluster(customers, id="customer", scale="log", k="2..4", min_size="5%")
    text = Page(result.report(tmp_path / "report.html")).text
    first = customers.join(result.labels.filter(cluster=1), left_on="customer", right_on="id")
    assert f"last bought {first['recency'].mean():.0f} days ago" in text
    assert f"customer {first.sort('distance')['customer'][0]}," in text
    assert not re.search(r"\b(rows(?! read)|recency)", text)
    assert re.search(
        r"did not choose that number. Of 2 to 4 clusters, \d gave the best silhouette with no cluster under", text
    )


def test_a_change_is_set_against_the_other_analysis(tmp_path):
    db, random = tmp_path / "shop.duckdb", np.random.default_rng(0)
    for name, share in (("before", 30), ("after", 90)):
        baskets = ["ab"] * share + ["ac"] * (100 - share) + [random.choice([*"defg"], 2) for _ in range(200)]
        result = mine(sales(baskets), db=db, name=name)
    result.compare(against="before")
    text = Page(pipeline.report(db=db, output=tmp_path / "report.html")).text
    assert re.search(r"Against before.*a → [bc] .*(after90% of 100 before30|after10% of 100 before70)% of 100", text)
