"""`substitutes`, against a brute-force oracle and on shoppers whose needs are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.commands import substitutes
from pipeline.recommending.substitutes import chance, matrices, run
from tests.helpers import tuned, write
from tests.recommending import substitutes_oracle as oracle
from tests.recommending.shoppers import ROLES, Shape, find, grade, need_of, simulate
from tests.reporting.test_report import Page
from tests.reporting.test_report_findings import facts

DB = "basketry.duckdb"
SHOP = Shape(customers=800, needs=12, complements=2, stores=3, has_seasons=True, visits=15)
UNRELATED = Shape(needs=60, variants=1, holders=0.6, rate=0.06, spread=1.2, has_seasons=True, stores=6)
FLAGS = [each for option, column in ROLES.items() for each in (f"--{option}", column)]


@pytest.fixture(scope="module")
def lines():
    """Some baskets have no customer."""
    return simulate(1, SHOP).with_columns(customer=pl.when(pl.col("basket") % 17 > 0).then("customer"))


@pytest.fixture(scope="module")
def found(lines):
    return find(lines)


def assert_same(result, expected):
    assert len(expected.substitutes)
    for table in ("substitutes", "range_review"):
        assert_frame_equal(getattr(result, table), getattr(expected, table), check_row_order=False, check_exact=True)


def assert_figures_are_exact(result, lines):
    """Given the substitutes that were named, every count and share is that of all the customers."""
    spent = oracle.spending(lines)
    for item, substitute, customers in result.substitutes.select("item", "substitute", "customers").rows():
        assert customers == sum(item in each and substitute in each for each in spent)
    assert set(result.range_review["item"]) == set(lines["item"])
    for row in result.range_review.iter_rows(named=True):
        own, named = lines.filter(item=row["item"]), result.substitutes.filter(item=row["item"])["substitute"].to_list()
        covered, plain = oracle.covered_shares(spent, row["item"], named)
        assert (row["customers"], row["baskets"]) == (own["customer"].drop_nulls().n_unique(), len(own))
        assert (row["covered_share"], row["plain_covered_share"]) == pytest.approx((covered, plain), abs=1e-6)
        assert row["revenue"] == pytest.approx(own["paid"].sum())
        assert row["revenue_at_risk"] == pytest.approx(row["revenue"] * (1 - row["covered_share"]))


@pytest.mark.parametrize(("seed", "top", "is_within"), [(2, 5, False), (3, 1, False), (4, 30, True)])
def test_the_tables_are_the_oracle_s(seed, top, is_within):
    def aisle(item):
        return item[-1] in "01" or None if is_within else 1

    lines = simulate(seed, replace(SHOP, together=0.2)).with_columns(
        customer=pl.when(pl.col("basket") % 17 > 0).then("customer"),
        aisle=pl.when(pl.col("item").str.contains("[01]$")).then(1),
    )
    result, scores = find(lines, top=top, within="aisle" if is_within else None), oracle.scores(lines, aisle)
    assert len(scores) >= 4
    for item in set(lines["item"]):
        expected = sorted(((score, *pair - {item}) for pair, score in scores.items() if item in pair), reverse=True)
        named = result.substitutes.filter(item=item).sort("rank").select("rank", "score", "substitute").rows()
        assert named == [(at, pytest.approx(s, abs=1e-6), other) for at, (s, other) in enumerate(expected[:top], 1)]
    needs = result.range_review.group_by("need").agg("item", "need_items", pl.sum("revenue")).sort("need")
    assert {frozenset(each) for each in needs["item"] if len(each) > 1} == oracle.needs(scores)
    assert needs["revenue"].is_sorted(descending=True) and all(set(each) == {len(each)} for each in needs["need_items"])
    assert_figures_are_exact(result, lines)


@pytest.mark.parametrize("seed", range(3))
def test_heavy_buyers_seasons_and_store_ranges_make_no_substitutes(seed):
    result = find(simulate(seed, UNRELATED))
    assert result.substitutes.is_empty() and result.range_review["is_tested"].all()
    assert result.range_review["revenue_at_risk"].equals(result.range_review["revenue"])


@pytest.mark.parametrize(("role", "shape"), [("store", {"has_seasons": False}), ("date", {"stores": 1})])
def test_it_is_the_store_and_the_date_that_rule_those_out(role, shape):
    lines = simulate(0, replace(UNRELATED, spread=0.7, needs=80, **shape))
    assert find(lines).substitutes.is_empty()
    assert len(find(lines, **{role: None}).substitutes)


@pytest.mark.parametrize(("seed", "together"), [(10, 0.9), (11, 0.5), (12, 0.2)])
def test_needs_are_recovered_and_no_complement_is_named(seed, together):
    shape = Shape(customers=2500, complements=4, together=together)
    counts = grade(find(simulate(seed, shape)), shape)
    assert (counts["recovered"], counts["complements"], counts["unrelated"]) == (shape.needs, 0, 0)


@pytest.mark.parametrize("prices", ["offers in step", "own offers", "fixed", "one for the shop"])
def test_items_that_are_bought_together_are_variants_only_if_their_prices_move_as_one(prices):
    lines = simulate(5, Shape(needs=8, variants=1, complements=1, holders=0.3))
    week, need = pl.col("day").dt.week(), pl.col("item").str.head(1).cast(int)
    price = {
        "offers in step": (need // 2 + 3) - (week % 3 == 0),
        "own offers": (need // 2 + 3) - (week % 3 == need),
        "fixed": need // 2 + 3,
        "one for the shop": 3 + (week > 26),
    }[prices]
    named = find(lines.with_columns(paid=price * (1 + pl.col("basket") % 3)), trust="amount").substitutes
    expected = [("0/0", "1/0", True), ("1/0", "0/0", True)] if prices == "offers in step" else []
    assert named.select("item", "substitute", "is_variant").rows() == expected


def test_buying_a_substitute_by_chance_covers_nothing():
    """Everyone buys much of the range, so most of a brand's buyers have a rival's anyway."""
    random = np.random.default_rng(0)
    cells = random.random((3000, 12)) < 0.7
    cells[:1000, 1] = cells[:1000, 0]
    customer, item = cells.nonzero()
    lines = pl.DataFrame({"basket": np.arange(len(item)), "customer": customer, "item": item})
    review = find(lines, date=None, store=None, amount=None).range_review.filter(item="0").row(0, named=True)
    assert review["plain_covered_share"] == pytest.approx(0.8, abs=0.03)
    assert 0.3 < review["covered_share"] < 0.6
    assert (review["revenue"], review["revenue_at_risk"]) == (None, None)


def test_nothing_depends_on_order_threads_or_block_sizes(lines, found, monkeypatch):
    for module, limit in ((chance, "_WORK_AT_A_TIME"), (matrices, "_DENSE_CELLS"), (matrices, "_LOOKUPS_AT_A_TIME")):
        monkeypatch.setattr(module, limit, 500)
    monkeypatch.setattr(chance, "_ITEMS_AT_A_TIME", 2)
    shuffled = lines.sample(fraction=1, shuffle=True, seed=0)
    assert_same(tuned(shuffled, {"lines_in_sql": 0, "lines_in_a_block": 100}, substitutes, **ROLES, threads=1), found)


def test_a_sample_is_announced_and_its_figures_are_of_everyone(basketry, lines, found, monkeypatch):
    monkeypatch.setattr(run, "MAX_WORK", 7e5)
    lines.write_parquet("sales.parquet")
    assert "among a random" in basketry("substitutes", "sales.parquet", *FLAGS).out
    sampled = find(lines)
    assert 0 < len(sampled.substitutes) < len(found.substitutes)
    assert_figures_are_exact(sampled, lines)
    assert_same(find(lines, all_customers=True), found)


def test_a_guest_account_is_no_customer(basketry, lines):
    unknown = lines.filter(pl.col("customer").is_null())
    copies = [unknown.with_columns(pl.col("basket") + 10**6 * at) for at in range(1, 4)]
    more = pl.concat([lines, *copies]).with_columns(pl.col("customer").cast(str))
    more.with_columns(pl.col("customer").fill_null("guest")).write_parquet("sales.parquet")
    assert "one customer: guest." in basketry("substitutes", "sales.parquet", *FLAGS).out
    assert_same(find("sales.parquet"), find(more))


def test_fees_are_left_out_unless_included(lines, found):
    item = found.substitutes["item"][0]
    named = lines.with_columns(name=pl.col("item").replace(item, "Postage"))
    result = find(named, label="name")
    assert_same(result, find(named, label="name", exclude=item))
    assert item not in result.range_review["item"]
    assert "Postage" in find(named, label="name", include="Postage").substitutes["label"]


def test_loaded_sales_give_the_rows_of_their_source(lines):
    lines.write_parquet("sales.parquet")
    items = lines["item"].unique()
    kinds = {"aisle": [need_of(each) % 2 for each in items], "brand": items.str.replace("/[23]", "/x")}
    pl.DataFrame({"item": items, **kinds}).write_parquet("items.parquet")
    source = {"lookup": "items.parquet", "category": "brand", **ROLES}
    sales = pipeline.load("sales.parquet", **source, db=DB)
    for own, given in (
        ({"within": "aisle", "window": "10 months", "where": "store < 2"}, {}),
        ({"item": "category"}, {"item": "brand"}),
    ):
        assert_same(sales.substitutes(**own), pipeline.substitutes("sales.parquet", **source | own | given))
    assert sales.substitutes(within="category").substitutes["item"].str.contains("/[23]").all()


def test_returns_lower_the_revenue_only_if_they_are_kept(lines):
    refund = lines.head(1).with_columns(basket=-1, paid=-50.0, quantity=-1)
    both = pl.concat([lines.with_columns(quantity=1), refund], how="vertical_relaxed")
    dropped, kept = (find(both, returns=each).range_review["revenue"].sum() for each in ("drop", "keep"))
    assert (dropped, kept) == (lines["paid"].sum(), lines["paid"].sum() - 50)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"customer": "none"}, "substitutes needs --customer"),
        ({"customer": pl.lit(None, pl.Int64)}, {}, "No basket has a customer"),
        ({"customer": pl.col("basket")}, {}, "No customer has bought products in more than one basket"),
        ({"item": pl.lit("Postage")}, {}, "Every item looks like postage or a fee"),
        ({"aisle": pl.lit(None, pl.String)}, {"within": "aisle"}, "No item has a value in the column of --within"),
    ],
)
def test_sales_that_cannot_show_substitutes_are_refused(lines, change, options, message):
    with pytest.raises(InputError, match=message):
        find(lines.head(300).with_columns(**change), **options)


def test_a_tiny_shop_is_told_that_it_has_too_few_buyers(basketry):
    sales = write("sales.csv", "b,c,i\n1,ann,tea\n2,ann,coffee\n3,bob,Postage\n")
    printed = basketry("substitutes", sales, "--basket", "b", "--customer", "c", "--item", "i").out
    assert "Too few buyers to tell: 2 items, with 100% of the purchases." in printed
    assert "No two items share more buyers" in Page(pipeline.report(db=DB)).text


def test_a_job_prints_reports_and_exports_the_tables(basketry, lines, found):
    lines.with_columns(name="<b>" + pl.col("item")).write_parquet("sales.parquet")
    roles = "".join(f'{option} = "{column}"\n' for option, column in (ROLES | {"label": "name"}).items())
    steps = f'command = "substitutes"\nsource = "sales.parquet"\n{roles}', 'command = "export"\nto = "out"\n'
    printed = basketry("run", write("job.toml", "".join(f"[[step]]\n{each}" for each in steps))).out
    review = found.range_review.sort(pl.col("revenue") * pl.col("covered_share"), descending=True)
    best = review.filter(pl.col("covered_share") >= 0.5).row(0, named=True)
    first = found.substitutes.filter(item=best["item"]).sort("rank")["substitute"].to_list()
    figures = f"{best['revenue']:,.0f} {best['covered_share']:.0%}"
    assert figures in " ".join(printed.split()) and f"<b>{best['item']} -> <b>{first[0]}" in printed
    assert "describes past buying" in printed

    page = Page(pipeline.report(db=DB))
    assert page.sections == ["substitutes", "lookup", "runs"]
    assert f"<b>{best['item']} → <b>{first[0]}" in page.text and "describes past buying" in page.text
    assert facts(page)[best["item"], "Bought in its place"] == [[*first, round(100 * best["covered_share"])]]
    for table in ("substitutes", "range_review"):
        exported = pl.read_parquet(Path("out/latest", f"{table}.parquet")).drop("run_id", "label")
        assert_frame_equal(exported, getattr(found, table).drop("label"), check_row_order=False)
