"""Chance allows for when and where a basket was sold, and for whose it is."""

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline.commands import affinities
from pipeline.findings import highlights
from pipeline.mining.overlap import model
from tests.findings.shops import COLUMNS, SHOP_COLUMNS, dispersion, planted, sales, shop, unrelated
from tests.helpers import tuned

LOOSE = {"min_count": 10, "min_confidence": 0.05, "max_length": 3}


def sets(result):
    return [{*left, *right} for left, right in result.highlights.select("antecedent", "consequent").rows()]


@pytest.mark.parametrize("seed", range(3))
def test_only_planted_pairs_stand_out_among_seasons_stores_and_loyal_customers(seed):
    """`make bench ONLY=chance` tries many more seeds."""
    rows, wanted = shop(seed, pairs=[(20, 30), (25, 35)]), [{"i20", "i30"}, {"i25", "i35"}]
    result = pipeline.affinities(rows, **SHOP_COLUMNS)
    found = result.pairs.filter(pl.col("relation").is_not_null())
    assert sorted(found.select("item_a", "item_b", "relation").rows()) == [
        (*sorted(each), "together") for each in wanted
    ]
    assert "given the sizes of the baskets, their days and their stores" in repr(result)
    assert sorted(map(sorted, sets(pipeline.rules(rows, **SHOP_COLUMNS, **LOOSE)))) == list(map(sorted, wanted))
    assert pipeline.affinities(rows, **COLUMNS).pairs["relation"].count() > 50


@pytest.mark.parametrize(
    ("effects", "cell"),
    [
        (["launches", "seasons"], "date_trunc('week', date)"),
        (["weekends"], "dayofweek(date)"),
        (["ranges", "kiosk"], "store"),
        (["new store", "seasons"], "store = 6, date_trunc('week', date)"),
    ],
)
def test_expected_counts_are_those_of_the_true_cells(effects, cell):
    """The oracle knows what really varies, and takes items to be unrelated among baskets of one size and cell."""
    rows = shop(0, effects, baskets=40_000)
    oracle = duckdb.sql(f"""
        WITH lines AS (SELECT *, hash({cell}, least(count(*) OVER (PARTITION BY basket), 12)) AS cell FROM rows),
        cells AS (SELECT cell, count(DISTINCT basket) AS baskets, count(*) AS lines FROM lines GROUP BY ALL),
        counts AS (SELECT cell, item, count(*) AS n FROM lines GROUP BY ALL)
        SELECT a.item AS item_a, b.item AS item_b, sum(a.n * b.n / baskets * (1 - baskets / lines)) AS truth
        FROM counts AS a JOIN counts AS b USING (cell) JOIN cells USING (cell)
        WHERE a.item < b.item GROUP BY ALL HAVING truth > 40""").pl()

    def worst_errors(**roles):
        pairs = pipeline.affinities(rows, **COLUMNS, **roles).pairs.join(oracle, on=["item_a", "item_b"])
        return np.quantile(abs(np.log(pairs["expected"] / pairs["truth"])), 0.98)

    assert worst_errors(date="date", store="store") < 0.2 < worst_errors()


def test_items_that_are_only_ever_bought_together_keep_their_lift():
    """They share their days and stores because they share their baskets, which is no season."""
    rows = shop(0, [], baskets=20_000)
    chosen = rows.filter(pl.col("basket") % 800 == 0).unique("basket")
    rows = pl.concat([rows, *(chosen.with_columns(item=pl.lit(each)) for each in "xyz")])
    plain, allowed = (
        pipeline.rules(rows, **columns, min_count=20, min_confidence=1, max_length=3).rules.sort("rule")
        for columns in (COLUMNS, SHOP_COLUMNS)
    )
    assert plain.height == 9
    assert allowed["adjusted_lift"].to_list() == pytest.approx(plain["adjusted_lift"].to_list(), rel=0.5)


def test_a_group_has_its_own_model_and_no_shortcut_changes_a_figure(monkeypatch):
    shops = [shop(seed, baskets=size, items=30).with_columns(chain=seed) for seed, size in enumerate((12_000, 1_500))]
    shops[1] = shops[1].with_columns(pl.when(pl.col("basket") % 9 > 0).then(pl.col("date", "store", "customer")))
    apart = pl.concat(pipeline.affinities(each, **SHOP_COLUMNS, by="chain").pairs for each in shops)
    monkeypatch.setattr(model, "_MOST_DENSE", 0)
    in_arrays = {"lines_in_sql": 0, "pairs_in_sql": 0, "lines_in_a_block": 5_000}
    together = tuned(pl.concat(shops), in_arrays, affinities, **SHOP_COLUMNS, by="chain").pairs
    assert_frame_equal(
        together.drop("p_value"), apart.drop("p_value"), check_row_order=False, rel_tol=1e-4, abs_tol=0.011
    )


def test_a_highlight_is_scored_by_its_customers_however_short_the_first_list(monkeypatch):
    baskets, rng = unrelated(0, 5000), np.random.default_rng(0)
    owners = [int(each) or None for each in rng.zipf(1.3, len(baskets)) % 700 - 1]
    for at in range(14):
        buyers = set(rng.integers(0, 700, 60 + 40 * at))
        baskets = [
            each | {f"x{at}", f"y{at}"} if who in buyers and rng.random() < 0.4 else each
            for each, who in zip(baskets, owners, strict=True)
        ]
    rows = sales(baskets, who=pl.lit(pl.Series(owners)).gather(pl.col("basket")))
    of_pairs = pipeline.affinities(rows, **COLUMNS, customer="who").highlights
    assert of_pairs.height > 3
    for row in of_pairs.rows(named=True):
        met, mean = row["count"], row["count"] / row["adjusted_lift"]
        divisor = dispersion(baskets, owners, row["antecedent"] + row["consequent"])
        assert row["score"] == pytest.approx((met * np.log(met / mean) - met + mean) / divisor, rel=0.006)
    monkeypatch.setattr(highlights, "FIRST_SHORTLIST", 1)
    of_rules = pipeline.rules(rows, **COLUMNS, customer="who", min_count=10, min_confidence=0, max_length=2).highlights
    figures = ("rank", "count", "customers", "adjusted_lift", "score")
    assert_frame_equal(of_rules.select(figures), of_pairs.select(figures))


@pytest.mark.parametrize("command", [pipeline.rules, pipeline.affinities])
def test_one_keen_customer_among_others_makes_no_finding_and_a_shared_account_hides_none(command):
    baskets = planted(planted(planted(unrelated(0), "a", 0.05, 1), "b", 0.05, 2), "cd", 0.03, 3) + [{"a", "b"}] * 100
    basket = pl.col("basket")
    rows = sales(baskets, who=pl.when(basket >= 3000).then(-1).when(basket % 2 == 0).then(-2).otherwise(basket))
    assert len(sets(command(rows, **COLUMNS))) == 2
    assert sets(command(rows, **COLUMNS, customer="who")) == [{"c", "d"}]


def test_items_with_a_few_loyal_buyers_each_are_not_kept_apart():
    baskets = [
        each | ({"a"} if at % 40 < 5 else {"b"} if at % 40 < 10 else set())
        for at, each in enumerate(unrelated(0, 6000))
    ]
    rows = sales(baskets, who=pl.col("basket") % 40)
    relations = [
        pipeline.affinities(rows, **COLUMNS, **roles).pairs.filter(item_a="a", item_b="b")["relation"].item()
        for roles in ({}, {"customer": "who"})
    ]
    assert relations == ["apart", None]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"date": pl.lit(None, pl.Date), "store": pl.lit(None, pl.String), "customer": pl.lit(None, pl.Int64)},
        {"date": pl.date(2024, 1, 1), "store": 1, "customer": 1},
        {"store": pl.col("basket"), "customer": pl.col("basket")},
    ],
    ids=["a long kit in a pop-up store", "all missing", "all the same", "all different"],
)
def test_odd_days_and_stores_give_finite_figures(change):
    kit = pl.DataFrame({"basket": range(-12, 0)}).join(pl.DataFrame({"item": list("abcdefghijkl")}), how="cross")
    kit = kit.with_columns(date=pl.date(2025, 6, 1), store=99, customer="basket")
    rows = pl.concat([shop(0, [], baskets=6_000, items=30), kit], how="vertical_relaxed").with_columns(**change)
    rules = pipeline.rules(rows, **SHOP_COLUMNS, min_count=12, min_confidence=1).rules
    assert rules.height > 20_000 and rules["adjusted_lift"].is_between(1e-3, 1e6).all()
    pairs = pipeline.affinities(rows, **SHOP_COLUMNS).pairs
    assert pairs["adjusted_lift"].is_finite().all() and pairs["p_value"].is_between(0, 1).all()
    assert not pairs.filter(pl.col("item_a").str.len_chars() > 1)["relation"].count()
