import shlex
from statistics import median

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import pipeline
from pipeline.clustering.sparse_linkage import average_linkage
from pipeline.findings import choosing
from pipeline.findings.families import name_of
from tests.findings.shops import COLUMNS, chance, count, planted, sales, shuffled, unrelated
from tests.public import DATA

LOOSE = {**COLUMNS, "min_count": 10, "min_confidence": 0.05, "max_length": 3}


def sets(highlights):
    return [{*left, *right} for left, right in highlights.select("antecedent", "consequent").rows()]


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([1, 0]))
def test_adjusted_lift_is_the_model_s(seed, max_consequent):
    shops = {store: unrelated(seed + store, 60, 16, mean=1.2 + store / 2) for store in (0, 1)}
    rows = pl.concat(sales(baskets, store=store) for store, baskets in shops.items())
    result = pipeline.rules(rows, **COLUMNS, by="store", min_count=6, max_length=4, max_consequent=max_consequent)
    models = {store: chance(baskets) for store, baskets in shops.items()}
    assert result.rules.height
    for store, left, right, found in result.rules.select("store", "antecedent", "consequent", "adjusted_lift").rows():
        whole, a, b = (count(shops[store], each) / models[store](each) for each in (left + right, left, right))
        assert found == pytest.approx(whole / (a * b))
    assert result.rules["rule_key"].is_unique().all()


def test_a_rule_s_key_is_the_same_in_any_run():
    baskets = unrelated(0, 400, 10)
    one, other = (pipeline.rules(sales(part), **LOOSE).rules for part in (baskets[:200], baskets[200:]))
    both = one.join(other, on=["antecedent", "consequent"])
    assert both.height == one.join(other, on="rule_key").height > 10
    assert (both["rule_key"] == both["rule_key_right"]).all()


SHAPES = {
    "plain": lambda: (unrelated(0), {}),
    "an item in every basket": lambda: ([each | {"bag"} for each in unrelated(1)], {}),
    "wholesale": lambda: (unrelated(2, 1500, 120) + unrelated(3, 60, 120, 0.4, 4), {"min_count": 25}),
    "groups": lambda: (unrelated(4, 4000, 25), {"by": "store"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_stands_out_among_shuffled_items(shape):
    (baskets, options), alarms, lifts = SHAPES[shape](), 0, []
    for seed in range(10):
        baskets = shuffled(baskets, seed)
        rows = sales(baskets, store=pl.col("basket") % 8)
        result = (pipeline.rules if seed % 2 else pipeline.affinities)(
            rows, **(LOOSE | options if seed % 2 else COLUMNS | options)
        )
        alarms += bool(result.highlights.height or (not seed % 2 and result.pairs["relation"].count()))
        # Rare findings are stored only when they were lucky, so the model is judged by the others.
        table = result.rules if seed % 2 else result.pairs
        lifts += table.filter(pl.col("count") / pl.col("adjusted_lift") >= 2 * (LOOSE | options)["min_count"])[
            "adjusted_lift"
        ].to_list()
    assert not alarms
    assert median(lifts) == pytest.approx(1, abs=0.03)
    assert "Nothing stands out" in repr(result) or result.highlights.height


@pytest.mark.parametrize("command", [pipeline.rules, pipeline.affinities])
def test_planted_pairs_and_families_are_found_once_each(command):
    cups = [f"TEA CUP {colour}" for colour in ("RED", "BLUE", "PINK", "GREEN", "GREY")]
    baskets = planted(planted(unrelated(0), cups, 0.08, 1, 0.7), ["pasta", "sauce"], 0.05, 2, 0.8)
    result = command(sales(baskets), **COLUMNS)
    assert sorted(result.families["item"]) == sorted(cups)
    assert set(result.families["name"]) == {"TEA CUP"}
    found = sets(result.highlights)
    assert len(found) == 2 and {"pasta", "sauce"} in found and any(each <= set(cups) for each in found)
    assert result.highlights["family"].count() == 1
    assert "TEA CUP (a family of 5)" in repr(result)


def test_a_longer_rule_must_beat_its_simpler_ones():
    """Only a with b brings c. A pair of common items brings nothing more to pasta and sauce."""
    rng = np.random.default_rng(0)
    baskets = planted(unrelated(0, 6000, 15), ["pasta", "sauce"], 0.1)
    for basket in baskets:
        basket |= {each for each in "ab" if rng.random() < 0.2}
        basket |= (
            {"c"} if rng.random() < (0.9 if {"a", "b"} <= basket else 0 if {"a", "b"} & basket else 0.1) else set()
        )
    found = sets(pipeline.rules(sales(baskets), **LOOSE).highlights)
    assert {"a", "b", "c"} in found and {"pasta", "sauce"} in found
    assert not any(each > {"pasta", "sauce"} for each in found)


def test_only_named_items_repeat_on_the_first_screen():
    baskets = unrelated(0, 6000)
    for at in range(14):
        baskets = planted(planted(baskets, [f"x{at}", f"y{at}"], 0.02, at), [f"z{at}", "hub"], 0.01, 100 + at)
    found = sets(pipeline.rules(sales(baskets), **LOOSE).highlights)
    assert sum(map(len, found[:10])) == len(set().union(*found[:10])) and len(found) >= 28
    named = sets(pipeline.rules(sales(baskets), **LOOSE, consequent="hub").highlights)
    assert sorted(map(sorted, named)) == sorted(["hub", f"z{at}"] for at in range(14))


@pytest.mark.parametrize("command", [pipeline.rules, pipeline.affinities])
def test_one_household_s_habit_is_no_highlight(command):
    baskets = [*unrelated(0), *[{"a", "b"}] * 60, *[{"c", "d"}] * 60]
    rows = sales(
        baskets, who=pl.when(pl.col("basket").is_between(3000, 3059)).then(-1).otherwise(pl.col("basket") // 2)
    )
    assert len(sets(command(rows, **COLUMNS).highlights)) == 2
    found = command(rows, **COLUMNS, customer="who").highlights
    assert (sets(found), found["customers"].to_list()) == ([{"c", "d"}], [30])


@pytest.mark.parametrize("command", [pipeline.rules, pipeline.affinities])
def test_a_highlight_needs_a_lift_above_1(command):
    """Fuel is mostly bought alone, so it meets cigarettes far more often than baskets of that size would have it."""
    baskets = [*planted(unrelated(0), ["cigarettes"], 0.05), *[{"fuel"}] * 1500, *[{"fuel", "cigarettes"}] * 60]
    found = command(sales(planted(baskets, "ab", 0.05, 1), price=2), **COLUMNS, amount="price")
    assert sets(found.highlights) == [{"a", "b"}]
    ((count, adjusted_lift, excess),) = found.highlights.select("count", "adjusted_lift", "excess_revenue").rows()
    assert excess == pytest.approx(4 * (count - count / adjusted_lift))
    if command is pipeline.affinities:
        pair = found.pairs.filter(item_a="cigarettes", item_b="fuel").row(0, named=True)
        assert pair["lift"] < 1 and pair["relation"] == "together"


@pytest.mark.parametrize("command", [pipeline.rules, pipeline.affinities])
def test_weaker_pairs_across_categories_are_shown_beside_those_within(command, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_HIGHLIGHTS", 14)
    baskets = unrelated(0, 4000)
    for at in range(16):
        baskets = planted(baskets, [f"{at} x", f"{at} y"], 0.03, at)
    baskets = planted(planted(baskets, ["50 tea", "60 bun"], 0.012, 50), ["70 pen", "80 ink"], 0.012, 51)
    found = command(sales(baskets, aisle=pl.col("item").str.split(" ").list.first()), **COLUMNS, category="aisle")
    assert found.highlights.sort("rank")["is_across"].to_list() == [False] * 10 + [True] * 2 + [False] * 2
    within, across = repr(found).split("Highlights across categories")
    assert "Highlights within a category" in within and "50 tea" in across and " x}" not in across
    assert "<h3>Highlights across categories</h3>" in found.report().read_text()


def test_a_group_column_may_have_the_name_of_a_finding_s():
    rows = sales(planted(unrelated(0), "abc", 0.1), family=pl.col("basket") % 2)
    result = pipeline.rules(rows, **COLUMNS, by="family")
    assert result.highlights.select("by_family", "rank").rows() == [(0, 1), (1, 1)]
    assert "family" in result.rules.columns and "by_family" in repr(result)


def test_without_rules_it_prints_a_command_that_gives_some(basketry):
    sales([{f"a{at}", f"b{at}"} for at in range(300)]).write_csv("my sales.csv")
    said = basketry("rules", "my sales.csv", "--basket", "basket", "--item", "item", "--min-lift", 2).out
    command = shlex.split(said.partition("This will find some: ")[2].splitlines()[0])
    assert "600 rules" in basketry(*command[1:]).out


@given(st.integers(0, 10**6), st.integers(3, 40))
def test_sparse_linkage_is_scipy_s(seed, size):
    rng = np.random.default_rng(seed)
    a, b = np.triu_indices(size, 1)
    similarity = rng.random(len(a)) ** 2 * (rng.random(len(a)) < 0.3)
    linked = similarity > 0
    labels = np.arange(size)
    points, found = average_linkage(a[linked], b[linked], similarity[linked], 0.1)
    labels[points] = found
    expected = hierarchy.fcluster(hierarchy.linkage(1 - similarity, "average"), 0.9, "distance")
    assert (squareform(labels[:, None] != labels) == squareform(expected[:, None] != expected)).all()


def test_a_family_s_name():
    assert name_of(["HERB MARKER MINT", "HERB MARKER BASIL", "GARDEN HERB MARKER"]) == "HERB MARKER"
    assert name_of(["SET OF CUPS", "BOX OF PLATES", "BAG OF FORKS"]) == "SET OF CUPS, BOX OF PLATES and BAG OF FORKS"


@pytest.mark.usefixtures("public")
def test_known_adjusted_lifts_of_groceries():
    pairs = pipeline.affinities(DATA / "baskets/groceries.csv", layout="list").pairs
    found = {
        (a, b): rest
        for a, b, *rest in pairs.select("item_a", "item_b", "count", "lift", "adjusted_lift", "relation").rows()
    }
    assert found["flour", "sugar"] == pytest.approx([49, 8.46, 3.49, "together"], abs=0.006)
    assert found["whole milk", "yogurt"] == pytest.approx([551, 1.57, 1.08, None], abs=0.006)
    assert found["UHT-milk", "whole milk"] == pytest.approx([39, 0.46, 0.34, "apart"], abs=0.006)
