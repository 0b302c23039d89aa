"""`compare` takes customers as the independent units, and tells a changed link from an item that sold more."""

from collections import Counter, defaultdict
from unittest import mock

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline.findings.changes import customers
from tests.findings.loyal_shop import PERIOD, PLANTED, ROLES, findings, in_random_groups, shop
from tests.findings.shops import COLUMNS, chance, count, planted, sales, unrelated

BUYERS = {**COLUMNS, "customer": "customer"}
DB = "shop.duckdb"


def row_of(changes, left, right):
    return changes.filter(rule=f"{{{left}}} -> {{{right}}}").row(0, named=True)


def ordered(changes):
    return changes.sort(pl.exclude("antecedent", "consequent"))


def design_effect(baskets, group, left, right):
    """Rao and Scott's design effect, from each unit's residuals. A basket is (unit, group, items)."""
    held = [(unit, own == group, set(right) <= items) for unit, own, items in baskets if set(left) <= items]
    sizes, share = Counter(is_here for _, is_here, _ in held), sum(has for *_, has in held) / len(held)
    if len(sizes) < 2 or share in (0, 1):
        return 1
    residuals, by_basket = defaultdict(Counter), Counter()
    for unit, is_here, has in held:
        residuals[unit][is_here] += has - share
        by_basket[is_here] += (has - share) ** 2
    by_unit = {side: sum(each[side] ** 2 for each in residuals.values()) for side in sizes}
    usual = sum(by_unit.values()) / by_basket.total()
    variance = sum(max(by_unit[side], usual * by_basket[side]) / sizes[side] ** 2 for side in sizes)
    variance -= 2 * sum(each[True] * each[False] for each in residuals.values()) / sizes[True] / sizes[False]
    return max(1, variance / sum(by_basket[side] / sizes[side] ** 2 for side in sizes))


@pytest.mark.parametrize("max_length", [2, 3])
def test_design_effects_are_those_of_each_customer_s_residuals(max_length):
    """Customers shop in several groups, some baskets have none, and the customers come in several batches."""
    lines = shop(0, 900, 40).with_columns(
        customer=pl.when(pl.col("basket") % 7 > 0).then("customer"), group=(pl.col("store") + pl.col("basket") % 2) % 3
    )
    gathered = lines.group_by("basket", "customer", "group").agg("item").rows()
    baskets = [(f"b{key}" if who is None else who, group, set(items)) for key, who, group, items in gathered]
    mined = pipeline.rules(lines, **BUYERS, by="group", min_count=24 // max_length, max_length=max_length)
    with mock.patch.object(customers, "_PAIRS_IN_A_BATCH", 4000):
        changes = mined.compare().changes
    assert changes["design_effect"].max() > 3 and changes["antecedent"].list.len().max() == max_length - 1
    for group, left, right, times, effect in changes[
        "group", "antecedent", "consequent", "count", "design_effect"
    ].rows():
        assert effect == pytest.approx(design_effect(baskets, group, left, right))
        assert times == count([items for _, own, items in baskets if own == group], left + right)


def test_random_groups_of_loyal_customers_differ_only_if_baskets_are_counted():
    lines = in_random_groups(shop(1, 6000, 300), 1, [1, 2, 4, 8])
    blind, aware = (pipeline.rules(lines, **roles, by="made_up", max_length=2).compare() for roles in (COLUMNS, BUYERS))
    assert len(findings(blind.changes)) > 20 and findings(aware.changes).is_empty()


def test_a_habit_of_one_customer_is_no_change_and_that_of_many_is():
    usual = planted(planted(unrelated(0, 2000, 12), ["gin"], 0.1, 1), ["lime"], 0.05, 2)
    lines = sales([*usual, *[{"gin", "lime"}] * 60], store=pl.col("basket") >= 1700)
    for buyers, is_real in ((1, False), (60, True)):
        customer = pl.when(pl.col("basket") < 2000).then("basket").otherwise(2000 + pl.col("basket") % buyers)
        mined = pipeline.rules(lines.with_columns(customer=customer), **BUYERS, by="store", max_length=2)
        assert row_of(mined.compare().changes.filter("store"), "gin", "lime")["is_significant"] == is_real


def test_a_guest_account_is_many_people():
    lines = shop(2, 4000, 400, guests=0.4)
    named = pipeline.compare(lines, **ROLES, period=PERIOD)
    unnamed = pipeline.compare(lines.with_columns(pl.col("customer").replace(-1, None)), **ROLES, period=PERIOD)
    assert "could hardly have so many baskets: the account -1." in repr(named)
    assert_frame_equal(ordered(named.changes), ordered(unnamed.changes))
    assert_frame_equal(named.bridge, unnamed.bridge)


@pytest.mark.parametrize(("seed", "growth"), [(0, 1.6), (1, 0.6)])
def test_among_seasons_launches_and_basket_sizes_only_the_planted_link_is_found(seed, growth):
    lines = shop(seed, 40_000, 4000, ties=(0.1, 0.6), is_eventful=True, growth=growth)
    changes = pipeline.compare(lines, **ROLES, period=PERIOD).changes
    assert {each for (each,) in changes.filter(cause="link")["antecedent"]} == set(PLANTED)
    assert len(changes.filter(cause="link")) == 2 and len(changes.filter(cause="item")) > 50
    assert row_of(changes, "i16", "i17")["cause"] == "item"  # The second was dropped.


def test_a_link_can_change_while_the_confidence_does_not():
    """Half of the pasta's baskets have sauce on both sides. Later, so do half of all the others."""
    rest = unrelated(0, 4000, 30, mean=1.8)
    pasta = [basket | {"pasta"} | ({"sauce"} if at % 2 else set()) for at, basket in enumerate(rest[:600])]
    earlier, later = (
        pipeline.rules(sales(pasta + planted(rest[600:], ["sauce"], share)), **COLUMNS, max_length=2)
        for share in (0.02, 0.5)
    )
    row = row_of(later.compare(against=earlier).changes, "pasta", "sauce")
    assert (row["cause"], row["is_significant"], row["confidence"], row["other_confidence"]) == (
        "link",
        False,
        0.5,
        0.5,
    )


def test_an_item_that_sells_less_changes_no_link():
    baskets = planted(unrelated(0, 12_000, 30), ["onions", "tomatoes"], 0.2, 1, 0.7)
    earlier, later = baskets[:6000], [each - {"tomatoes"} if at % 2 else each for at, each in enumerate(baskets[6000:])]
    old, new = (pipeline.rules(sales(each), **COLUMNS, max_length=2) for each in (earlier, later))
    changes = new.compare(against=old).changes
    assert row_of(changes, "onions", "tomatoes")["cause"] == "item" and "link" not in changes["cause"]
    expected = chance(later)
    for left, right, times, lift in changes["antecedent", "consequent", "count", "adjusted_lift"].rows():
        assert lift == pytest.approx(times / expected(left + right), rel=0.03)


def test_a_fee_is_counted_but_is_no_finding():
    earlier = planted(planted(unrelated(0, 1500), ["sofa"], 0.1, 1), ["POSTAGE"], 0.1, 2)
    later = planted(unrelated(3, 1500), ["sofa", "POSTAGE"], 0.1, 4)
    pipeline.rules(sales(earlier), **COLUMNS, max_length=2, db=DB, name="earlier")
    new = pipeline.rules(sales(later), **COLUMNS, max_length=2, db=DB)
    result = new.compare(against="earlier")
    row = row_of(result.changes, "sofa", "POSTAGE")
    assert (row["is_significant"], row["has_fee"], row["cause"], row["confidence"]) == (True, True, None, 1)
    assert "{POSTAGE}" not in repr(result) and "in no finding or suggestion: POSTAGE" in repr(result)
    assert row_of(new.compare(against="earlier", include="postage").changes, "sofa", "POSTAGE")["cause"] == "link"


def test_every_way_of_storing_the_baskets_gives_the_same_comparison():
    """Fresh, loaded or incremental; `rules` or `affinities`; by name or as results; and with customers as text."""
    lines = shop(3, 1500, 60)
    earlier = lines.filter(~pl.col("is_later")).with_columns(pl.col("customer").cast(pl.String))
    lines.filter("is_later").write_parquet("later.parquet")
    every_pair = {"min_count": 15, "min_confidence": 0, "max_length": 2}
    old = pipeline.rules(earlier, **ROLES, **every_pair, db=DB, name="earlier")
    loaded = pipeline.load("later.parquet", **ROLES)
    results = [
        loaded.rules(**every_pair).compare(against=old),
        pipeline.affinities("later.parquet", **ROLES, min_count=15, db=DB, incremental=True).compare(against="earlier"),
        loaded.affinities(min_count=15).compare(against=pipeline.affinities(earlier, **ROLES, min_count=15)),
    ]
    assert results[0].changes["design_effect"].max() > 2
    for result in results[1:]:
        assert_frame_equal(ordered(result.changes), ordered(results[0].changes))


def test_a_comparison_lasts_until_what_it_was_made_from_is_mined_again():
    lines, options = shop(4, 400, 60), {**BUYERS, "by": "store", "db": DB}

    def tables():
        return set(pipeline.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'", db=DB).to_series())

    pipeline.rules(lines, **options, max_length=2).compare()
    pipeline.affinities(lines, **options)
    assert {"changes", "_transactions", "_pair_transactions"} <= tables()
    assert "compares the results of `affinities`" in repr(pipeline.compare(db=DB))
    pipeline.rules(lines, **options, max_length=2)
    assert "changes" in tables()
    pipeline.affinities(lines, **options)
    assert "changes" not in tables()
    pipeline.compare(lines, **ROLES, period=PERIOD, db=DB)
    mined = pipeline.rules(lines, **options, max_length=2)
    assert {"changes", "bridge", "movers", "periods"} <= tables()
    mined.compare()
    assert {"changes", "bridge", "movers", "periods"} & tables() == {"changes"}


def test_baskets_that_an_older_release_stored_are_compared_with_a_remark():
    pipeline.rules(shop(4, 400, 60), **BUYERS, by="store", max_length=2, db=DB)
    with duckdb.connect(DB) as connection:
        connection.execute("DROP VIEW _rule_baskets")
    result = pipeline.compare(db=DB)
    assert "without their customers" in repr(result) and set(result.changes["design_effect"]) == {1}
