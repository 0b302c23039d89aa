import math
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammainc
from scipy.stats import poisson

import pipeline
from pipeline import InputError
from pipeline.commands import affinities
from tests.findings.shops import COLUMNS, chance, count, dispersion, planted, sales, unrelated
from tests.helpers import tuned


def rivals(baskets):
    """Whoever would have had both of the two best sellers takes something else in place of one."""
    return [
        basket - {f"i{at % 2}"} | {f"other{at % 30}"} if {"i0", "i1"} <= basket else basket
        for at, basket in enumerate(baskets)
    ]


def owner(basket):
    return basket**2 % 23 or None


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([3, 1021]))
def test_pairs_are_those_of_brute_force(seed, min_count, common_items):
    shops = {store: rivals(unrelated(seed + store, 120, 14)) for store in (0, 1)}
    more = {"price": pl.col("item").str.len_chars(), "who": (pl.col("basket") ** 2 % 23).replace(0, None)}
    rows = pl.concat(sales(baskets, store=store, **more) for store, baskets in shops.items())
    options = {"by": "store", "min_count": min_count, "amount": "price", "customer": "who"}
    pairs = tuned(
        rows, {"common_items": common_items, "pairs_in_sql": 5 * common_items}, affinities, **COLUMNS, **options
    ).pairs
    expected = {}
    for store, baskets in shops.items():
        model = chance(baskets)
        for a, b in combinations(
            sorted(item for item in set().union(*baskets) if count(baskets, [item]) >= min_count), 2
        ):
            met, mean = [at for at, basket in enumerate(baskets) if {a, b} <= basket], model([a, b])
            if max(len(met), mean) >= min_count:
                lift = len(met) * len(baskets) / count(baskets, [a]) / count(baskets, [b])
                money, people = len(met) * len(a + b), len({owner(at) for at in met} - {None})
                excess = money * (1 - mean / len(met)) if len(met) > mean else 0
                expected[store, a, b] = pytest.approx([len(met), mean, lift, money, people, excess])
    columns = ("store", "item_a", "item_b", "count", "expected", "lift", "revenue", "customers", "excess_revenue")
    for row in pairs.rows(named=True):
        met, mean = (row[each] / row["dispersion"] for each in ("count", "expected"))
        tail = poisson.cdf(math.ceil(met), mean) if met < mean else gammainc(met, mean)
        assert row["p_value"] == pytest.approx(min(1, 2 * tail))
        if met > mean:
            baskets, items = shops[row["store"]], (row["item_a"], row["item_b"])
            assert row["dispersion"] == pytest.approx(dispersion(baskets, [*map(owner, range(120))], items), abs=0.0051)
    assert {row[:3]: list(row[3:]) for row in pairs.select(columns).rows()} == expected
    assert pairs.height == len(expected)


def test_substitutes_that_never_meet_are_found_within_their_category():
    baskets = planted(rivals(unrelated(0)), ["i7", "sauce"], 0.05)
    rows = sales(
        baskets, aisle=pl.when(pl.col("item").is_in(["i0", "i1", "i2"])).then(pl.lit("milk")).otherwise("item")
    )
    within = pipeline.affinities(rows, **COLUMNS, within="aisle")
    assert within.pairs.height == 3
    assert within.pairs.filter(relation="apart").select("item_a", "item_b", "count").rows() == [("i0", "i1", 0)]
    assert "i0 | i1" in repr(within)
    across = pipeline.affinities(rows, **COLUMNS, across="aisle")
    assert across.pairs.height == pipeline.affinities(rows, **COLUMNS).pairs.height - 3
    assert across.highlights["rule"][0] == "{sauce} -> {i7}"


def test_no_pairs_and_too_many(basketry):
    assert "No pair meets in 10 baskets" in repr(pipeline.affinities(sales([{"a"}, {"b"}] * 20), **COLUMNS))
    assert pipeline.affinities(sales([{"a", "b"}]), **COLUMNS).pairs.is_empty()
    with pytest.raises(InputError, match=r"over 5 pairs.*--min-count or --max-pairs"):
        pipeline.affinities(sales(unrelated(0)), **COLUMNS, max_pairs=5)


def test_it_leaves_the_rules_and_is_reported(basketry):
    sales(planted(rivals(unrelated(0)), ["<b>pasta", "sauce"], 0.05)).write_csv("s.csv")
    for command in ("rules", "affinities"):
        basketry(command, "s.csv", "--basket", "basket", "--item", "item")
    assert pipeline.sql("SELECT count(*) > 0 FROM rules").item()
    page = pipeline.report().read_text()
    assert "far less often than chance" in page and "<bdi>&lt;b&gt;pasta</bdi>" in page
