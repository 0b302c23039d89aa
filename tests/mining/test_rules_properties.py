"""Every mining option against brute force, on small random baskets."""

import math
import random
from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.helpers import tuned
from tests.mining import oracle

ITEMS = ["007", "7", "a", "b c", "d", "it's", "é"]


@st.composite
def shops(draw, most=40):
    """Baskets in which items have their own popularity, and some lines repeat."""
    rng = random.Random(draw(st.integers(0, 10**6)))
    chances = {item: rng.choice([0.15, 0.4, 0.6, 0.9]) for item in ITEMS}
    baskets = [[item for item in ITEMS if rng.random() < chances[item]] for _ in range(rng.randint(1, most))]
    return [ITEMS[:3], *(basket + basket[: rng.randint(0, 1)] for basket in baskets)]


def lines(baskets, **extra):
    rows = [(number, item) for number, basket in enumerate(baskets) for item in basket or [None]]
    return pl.DataFrame(rows, {"basket": pl.Int64, "item": pl.String}, orient="row").with_columns(**extra)


def mine(frame, tuning=None, **options):
    return tuned(frame, tuning or {}, basket="basket", item="item", **options)


def keyed(rules):
    found = {(tuple(row["antecedent"]), tuple(row["consequent"])): row for row in rules.to_dicts()}
    assert len(found) == len(rules)
    return found


def counts(itemsets):
    found = {tuple(items): count for items, count in itemsets.select("items", "count").rows()}
    assert len(found) == len(itemsets)
    return found


def assert_rules(frame, expected):
    found = keyed(frame)
    assert found.keys() == expected.keys()
    for sides, measures in expected.items():
        assert {name: found[sides][name] for name in measures} == pytest.approx(measures, rel=1e-9, abs=1e-300)


def assert_closed_and_maximal(itemsets, every, is_known):
    for row in itemsets.to_dicts():
        above = [count for items, count in every.items() if set(items) > set(row["items"])]
        expected = (row["count"] not in above, not above) if is_known(row["items"]) else (None, None)
        assert (row["is_closed"], row["is_maximal"]) == expected


@given(
    shops(),
    st.sampled_from([0.01, 0.1, 0.2, 0.25]),
    st.sampled_from([0, 0.3, 0.5, 0.6, 1]),
    st.sampled_from([None, 1, 1.2]),
    st.sampled_from([None, None, 1, 2, 3]),
    st.sampled_from([1, 0, 2]),
)
def test_thresholds(baskets, support, confidence, lift, length, consequent):
    result = mine(
        lines(baskets),
        min_support=support,
        min_confidence=confidence,
        min_lift=lift,
        max_length=length,
        max_consequent=consequent,
    )
    found = oracle.itemsets(baskets, math.ceil(Fraction(str(support)) * len(baskets)), length)
    assert counts(result.itemsets) == found
    assert_rules(result.rules, oracle.rules(found, len(baskets), confidence, lift, consequent))
    assert_closed_and_maximal(result.itemsets, found, lambda items: len(items) != length)
    names = dict(result.items.select("item_id", "item").rows())
    stored = {int(basket): sorted(names[each] for each in ids) for basket, ids in result.transactions.rows()}
    assert stored == {number: sorted(set(basket)) for number, basket in enumerate(baskets)}


@pytest.mark.parametrize("holders", [63, 64, 65, 127, 128, 129, 511, 512, 513, 1023, 1024, 1025])
@pytest.mark.parametrize("consequent", [None, "a"])
def test_bitmap_edges(holders, consequent):
    """The rarest item gets a bit for exactly this many baskets, on either side of the split that a target makes."""
    rng = random.Random(holders)
    rare = [["rare", "x", "y", *rng.sample("abcd", rng.randint(0, 4))] for _ in range(holders)]
    if consequent:
        rare = [[item for item in basket if item != "a"] + extra for basket in rare for extra in ([], ["a"])]
    baskets = rare + [list("abcdxy")] * 2 * holders
    expected = oracle.itemsets(baskets, 2)
    found = counts(mine(lines(baskets), min_count=2, consequent=consequent).itemsets)
    assert found == expected


# Buckets, giant baskets, batches and arrays are for millions of lines, so here their limits are made tiny.
TINY = {"common_items": 2, "giant_basket": 6, "rows_per_statement": 7}
IN_ARRAYS = {"lines_in_sql": 0, "pairs_in_sql": 0, "baskets_for_bit_rows": 0, "lines_in_a_block": 7}


@given(shops(), st.integers(1, 4), st.sampled_from([None, "a"]), st.sampled_from([TINY, IN_ARRAYS, TINY | IN_ARRAYS]))
def test_paths_for_large_inputs(baskets, min_count, consequent, tuning):
    expected = mine(lines(baskets), min_count=min_count, consequent=consequent)
    assert_frame_equal(mine(lines(baskets), tuning, min_count=min_count, consequent=consequent).rules, expected.rules)


def test_many_frequent_items_and_any_thread_count():
    rng = random.Random(1)
    baskets = [
        [str(rng.randrange(3000)) for _ in range(3)] + [str(at % 1500), str(at % 1500 + 1)] for at in range(12_000)
    ]
    one, two = (mine(lines(baskets), min_count=3, threads=threads) for threads in (1, 2))
    assert counts(one.itemsets) == oracle.itemsets(baskets, 3)
    for table in ("items", "rules"):
        assert_frame_equal(getattr(one, table), getattr(two, table))
    assert_frame_equal(one.transactions, two.transactions, check_row_order=False)


@given(st.lists(shops(25), min_size=1, max_size=3), st.sampled_from([0.1, 0.3]))
def test_groups(groups, support):
    stores = ["north", None, "south"]
    frame = pl.concat(
        lines(baskets, store=pl.lit(store, pl.String)) for store, baskets in zip(stores, groups, strict=False)
    )
    result = mine(frame, by="store", min_support=support, min_count=2)
    assert result.rules["rule_id"].is_unique().all()
    for store, baskets in zip(stores, groups, strict=False):
        own = pl.col("store").eq_missing(store)
        found = oracle.itemsets(baskets, max(2, math.ceil(Fraction(str(support)) * len(baskets))))
        assert counts(result.itemsets.filter(own)) == found
        assert_rules(result.rules.filter(own), oracle.rules(found, len(baskets), 0.25))
        assert len(result.transactions.filter(own)) == len(baskets)


@given(
    shops(),
    st.sets(st.sampled_from(ITEMS[:3]), max_size=2),
    st.sets(st.sampled_from(ITEMS[:3]), max_size=2),
    st.integers(0, 1),
)
def test_antecedent_and_consequent(baskets, left, right, consequent):
    result = mine(
        lines(baskets), min_count=2, antecedent=sorted(left), consequent=sorted(right), max_consequent=consequent
    )
    found = oracle.itemsets(baskets, 2)
    every = oracle.rules(found, len(baskets), 0.25, 0, consequent)
    assert_rules(
        result.rules,
        {(a, c): row for (a, c), row in every.items() if (not left or left & set(a)) and (not right or right & set(c))},
    )
    assert counts(result.itemsets).items() <= found.items()
    assert_closed_and_maximal(
        result.itemsets, found, lambda items: all(side & set(items) for side in (left, right) if side)
    )


def best(rules, most):
    order = sorted(rules, key=lambda sides: (-rules[sides]["count"], -rules[sides]["confidence"], sides))
    return {sides: rules[sides] for sides in order[:most]}


@given(
    st.lists(shops(), min_size=1, max_size=2),
    st.sampled_from([1, 3, 20, 500]),
    st.sampled_from([0.25, 0.9]),
    st.sampled_from([None, "a"]),
    st.booleans(),
)
def test_top(groups, most, confidence, consequent, is_cramped):
    frame = pl.concat(lines(baskets, store=store) for store, baskets in enumerate(groups))
    tuning = {"trial_itemsets": -6 * most} if is_cramped else {}
    result = mine(frame, tuning, by="store", top=most, min_count=2, min_confidence=confidence, consequent=consequent)
    for store, baskets in enumerate(groups):
        every = oracle.rules(oracle.itemsets(baskets, 2), len(baskets), confidence)
        wanted = {sides: row for sides, row in every.items() if consequent in (None, *sides[1])}
        assert_rules(result.rules.filter(store=store), best(wanted, most))


@given(shops(20), st.booleans())
def test_hierarchy_and_revenue(baskets, is_grouped):
    above = {"007": ["aisle=x", "floor=1"], "7": ["aisle=x", "floor=1"], "a": ["aisle=y", "floor=1"], "d": ["aisle=z"]}
    hierarchy = pl.DataFrame({"item": list(above), "aisle": ["x", "x", "y", "z"], "floor": [1, 1, 1, None]})
    frame = lines(baskets, price=(pl.int_range(pl.len()) % 7 - 1) * 0.1, store=pl.lit("s"))
    result = mine(frame, min_count=2, hierarchy=hierarchy, amount="price * 2", by="store" if is_grouped else None)
    above |= {"aisle=x": ["floor=1"], "aisle=y": ["floor=1"]}
    extended = [{each for item in basket for each in [item, *above.get(item, [])]} for basket in baskets]
    found = oracle.itemsets(
        extended, 2, allowed=lambda items: not any(set(above.get(item, [])) & set(items) for item in items)
    )
    expected = oracle.rules(found, len(baskets), 0.25)
    for (left, right), row in expected.items():
        items = {*left, *right}
        spent = (
            price
            for basket, item, price, _ in frame.rows()
            if items <= extended[basket] and items & {item, *above.get(item, [])}
        )
        row["revenue"] = round(2 * sum(spent), 8)
    assert counts(result.itemsets) == found
    assert_rules(result.rules, expected)


@given(shops(), shops(10), st.integers(0, 1), st.sampled_from([1, 5]))
def test_recommend(baskets, new, consequent, most):
    result = mine(lines(baskets), min_count=2, max_consequent=consequent, min_lift=1)
    found = result.recommend(lines([*new, ["unheard of"]]), basket="basket", item="item", top=most).recommendations
    stored = result.rules.to_dicts()
    for number, basket in enumerate(new):
        rows = found.filter(basket=str(number)).sort("rank")
        assert rows.select("item", "confidence", "lift").rows() == oracle.recommendations(stored, set(basket), most)
        assert rows["rank"].to_list() == list(range(1, len(rows) + 1))
        for item, rule_id in rows.select("item", "rule_id").rows():
            assert item in stored[rule_id - 1]["consequent"]
            assert set(stored[rule_id - 1]["antecedent"]) <= set(basket)


@pytest.mark.parametrize(
    "cells",
    [
        (2500, 2500, 2500, 2500),
        (2400, 2600, 2600, 2400),
        (2700, 2300, 2300, 2700),
        (3, 900, 40, 20000),
        (1, 5000, 5000, 1),
        (30, 60, 9000, 20000),
    ],
)
def test_p_values_of_large_tables(cells):
    both, left, right, neither = cells
    result = mine(
        lines([["a", "b"]] * both + [["a"]] * left + [["b"]] * right + [["c"]] * neither), min_count=1, min_confidence=0
    )
    expected = oracle.measures(both, both + left, both + right, sum(cells))["p_value"]
    assert result.rules["p_value"].to_list() == pytest.approx([expected] * 2, rel=1e-8)
