import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import pipeline
from pipeline import InputError
from tests.findings.loyal_shop import findings
from tests.findings.shops import COLUMNS, count, planted, sales, unrelated

COUNTS = ("count", "antecedent_count", "other_count", "other_antecedent_count")


def check(rows, ours, theirs):
    for left, right, p_value, *counts in rows.select("antecedent", "consequent", "p_value", *COUNTS).rows():
        assert counts == [count(side, items) for side in (ours, theirs) for items in (left + right, left)]
        table = [[counts[0], counts[1] - counts[0]], [counts[2], counts[3] - counts[2]]]
        tails = [fisher_exact(table, side).pvalue for side in ("less", "greater")]
        assert p_value == pytest.approx(min(1, 2 * min(tails)), abs=1e-9)


def keys(rows):
    return {(tuple(left), tuple(right)) for left, right in rows.select("antecedent", "consequent").rows()}


def two(db, earlier, later, **options):
    old = pipeline.rules(sales(earlier), **COLUMNS, **options, db=db, name="earlier")
    new = pipeline.rules(sales(later), **COLUMNS, **options, db=db, name="later")
    return old, new, new.compare(against="earlier")


def between_halves(seed, min_count):
    baskets = planted(unrelated(seed, 1600, 60), ["pasta", "sauce"], 0.1, seed, 0.7)
    rows = sales(baskets, half=pl.col("basket") % 2)
    return pipeline.rules(rows, **COLUMNS, by="half", min_count=min_count, max_length=3, quiet=True).compare().changes


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_both_sides_are_counted_even_below_the_thresholds(seed):
    earlier, later = unrelated(seed, 150, 9), planted(unrelated(seed + 1, 100, 9), ["new", "i3"], 0.3)
    old, new, result = two("r.duckdb", earlier, later, min_count=15, min_confidence=0.5, max_consequent=2)
    assert keys(result.changes) == keys(old.rules) | keys(new.rules)
    assert result.changes.height == len(keys(result.changes))
    check(result.changes, later, earlier)


def test_each_group_against_the_rest():
    shops = {"n": unrelated(0, 300, 8), "s": unrelated(1, 200, 8), None: planted(unrelated(2, 70, 8), ["x", "i7"], 0.5)}
    rows = pl.concat(sales(baskets, store=pl.lit(store, pl.String)) for store, baskets in shops.items())
    mined = pipeline.rules(rows, **COLUMNS, by="store", min_confidence=0.6, max_length=3)
    changes = mined.compare().changes
    assert changes.height == 3 * len(keys(mined.rules))
    for store, baskets in shops.items():
        rest = [basket for other in shops if other != store for basket in shops[other]]
        check(changes.filter(pl.col("store").eq_missing(store)), baskets, rest)


def test_like_groups_are_set_against_each_other():
    shops = {name: [unrelated(10 * at + store, 100, 6) for store in (0, 1)] for at, name in enumerate("ab")}
    for name, kind in (("a", pl.Int64), ("b", pl.String)):
        rows = pl.concat(sales(baskets, store=pl.lit(at).cast(kind)) for at, baskets in enumerate(shops[name]))
        pipeline.rules(rows, **COLUMNS, by="store", max_length=2, db="r.duckdb", name=name)
    changes = pipeline.compare(db="r.duckdb", name="a", against="b").changes
    for store in (0, 1):
        assert changes.filter(store=store).height
        check(changes.filter(store=store), shops["a"][store], shops["b"][store])


@pytest.mark.parametrize("min_count", [5, 30])
def test_random_halves_show_no_change(min_count):
    """`make bench` tries many more seeds."""
    for seed in range(3):
        assert findings(between_halves(seed, min_count)).is_empty()


def test_a_planted_change_is_found():
    earlier = planted(planted(unrelated(0), ["pasta"], 0.1, 1), ["sauce"], 0.1, 2)
    later = planted(planted(unrelated(3), ["pasta", "sauce"], 0.05, 4), ["pasta"], 0.05, 5)
    *_, result = two("r.duckdb", earlier, later, max_length=2)
    assert keys(result.changes.filter("is_significant")) == {(("pasta",), ("sauce",)), (("sauce",), ("pasta",))}
    assert keys(result.changes.filter(cause="link")) == keys(result.changes.filter("is_significant"))
    assert "In 2 rules, the link between the items changed" in repr(result) and "rose from" in repr(result)
    assert "Links that changed" in pipeline.report(db="r.duckdb").read_text()


def test_what_cannot_be_compared():
    rows = sales(unrelated(0, 200, 8), store=pl.col("basket") % 2)
    pipeline.rules(rows, **COLUMNS, db="r.duckdb")
    pipeline.rules(rows, **COLUMNS, db="r.duckdb", name="stores", by="store")
    for options, message in [
        ({}, "has no groups. Name another with --against"),
        ({"against": "store"}, "no analysis 'store'. Did you mean 'stores'"),
        ({"against": "stores"}, "One analysis has no --by and the other --by store"),
        ({"where": "true"}, "--where is for comparing periods"),
        ({"period": "1 week", "against": "stores"}, "Leave out --against"),
        ({"against": "stores", "using": "affinities"}, "has no pairs table. Run `basketry affinities`"),
        ({"against": "main"}, "is the analysis itself"),
        ({"name": "stores", "max_changes": 3}, "more than --max-changes"),
    ]:
        with pytest.raises(InputError, match=message):
            pipeline.compare(db="r.duckdb", **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"item": pl.col("item").str.to_uppercase()},
            "no item in common: 'later' has such as 'I0', and 'earlier' such as 'i0'",
        ),
        ({"store": pl.col("store") + 2}, "no group in common: 'later' has such as '2'"),
        ({"store": 1 - pl.col("store")}, "No rule's antecedent is sold on both sides"),
    ],
    ids=["items", "groups", "items of each group"],
)
def test_analyses_with_nothing_in_common_are_refused(change, message):
    rows = sales(unrelated(0, 200, 8), store=pl.col("basket") % 2)
    rows = rows.with_columns(item=pl.when(store=0).then("item").otherwise("j" + pl.col("item")))
    options = {**COLUMNS, "by": "store", "max_length": 2, "db": "r.duckdb"}
    pipeline.rules(rows, name="earlier", **options)
    later = pipeline.rules(rows.with_columns(**change), name="later", **options)
    with pytest.raises(InputError, match=message):
        later.compare(against="earlier")
    with pytest.raises(InputError, match="No rule's antecedent is sold on both sides"):
        later.compare()


def test_comparisons_that_have_no_test_are_counted():
    *_, result = two("r.duckdb", unrelated(0, 200, 8), planted(unrelated(1, 200, 8), ["new", "i3"], 0.3), max_length=2)
    untested = sum("new" in each for each in result.changes["antecedent"].to_list())
    assert untested > 1 and f"{untested} comparisons had no test" in repr(result)
    *_, result = two("r.duckdb", unrelated(0, 200, 8), unrelated(1, 200, 8), min_count=200)
    assert "No rule was found on either side, so nothing was tested" in repr(result)
