import math
import statistics
from datetime import date, timedelta

import polars as pl
import pytest

import pipeline
from pipeline.commands import sequences
from tests.helpers import tuned
from tests.sequencing import oracle, shops
from tests.sequencing.oracle import ROLES
from tests.sequencing.shops import planted, simulate


def next_purchases(*parts, **options):
    return pipeline.sequences(pl.concat(parts), max_length=1, **ROLES, **options).next_purchases


def orderings(*parts, **options):
    found = next_purchases(*parts, **options).select("item", "next_item", "ordering").rows()
    return {(item, next_item): ordering for item, next_item, ordering in found}


def test_the_figures_match_brute_force_in_blocks_of_any_size():
    planted_lines = [planted(1, "printer", "ink"), planted(2, "cot", "pram"), planted(3, "pram", "cot", followers=40)]
    sales = pl.concat([simulate(0), *planted_lines])
    lines, tuning = shops.numbered(sales), {"dense_cells": 2_000, "visits_per_word": 20}
    period_days = math.ceil(100 * shops.DAYS / len({line[:2] for line in lines}))
    found = tuned(sales, tuning, sequences, **ROLES).next_purchases.sort("rank")
    assert found.select("item", "next_item", "ordering").rows() == [
        ("printer", "ink", "proven"),
        ("cot", "pram", "either way"),
        ("pram", "cot", "either way"),
    ]
    for row in found.rows(named=True):
        pair = row["item"], row["next_item"]
        waits = oracle.waits_between_firsts(lines, *pair, 30, 28)
        assert (row["customers"], row["median_days"]) == (len(waits), statistics.median(waits))
        assert row["reverse_customers"] == len(oracle.waits_between_firsts(lines, *pair[::-1], 30, 28))
        by_chance = oracle.chance_of_trying(lines, *pair, 30, 28, period_days)
        assert (row["new_buyers"], row["expected"]) == pytest.approx(by_chance)
        assert row["adjusted_lift"] == pytest.approx(row["customers"] / row["expected"])


def test_independent_customers_with_seasons_give_no_pair():
    assert sum(len(next_purchases(simulate(seed))) for seed in range(5)) == 0


def test_tastes_give_pairs_but_no_order_even_with_seasons():
    found = orderings(simulate(1, customers=6_000, tastes=5))
    assert len(found) > 20
    assert "proven" not in found.values()


def test_an_item_that_is_bought_often_is_not_taken_to_lead_one_that_is_bought_once():
    # Those who have a cat buy litter on most visits, and a flap once. On shuffled days the litter comes first.
    sales = simulate(2, customers=8_000)
    visits = sales.filter(pl.col("customer") % 5 == 0).unique(["customer", "day"]).sort("customer", "day")
    litter = visits.gather_every(2).with_columns(item=pl.lit("litter"))
    flaps = visits.gather_every(2, 1).unique("customer", keep="first").with_columns(item=pl.lit("flap"))
    found = orderings(shops.shuffled(pl.concat([sales, litter, flaps]), 0))
    assert found["litter", "flap"] != "proven"
    assert "proven" not in found.values()


def test_the_opening_days_show_no_first_purchases():
    sales = [simulate(0), planted(1, "printer", "ink", days=range(28))]
    assert orderings(*sales) == {}
    # Neither a mistyped year nor sales from before customers were known move the start.
    mistyped = sales[0][:1].with_columns(day=date(1970, 1, 1))
    anonymous = sales[0].with_columns(pl.col("day") - timedelta(200), customer=pl.lit(None, pl.Int64))
    numbered = pl.concat([*sales, mistyped, anonymous]).with_row_index("basket")
    assert orderings(numbered, basket="basket") == {}


def test_new_buyers_at_the_end_are_not_expected_to_do_what_they_had_no_time_for():
    sales = [simulate(0), planted(1, "printer", "ink")]
    late = planted(2, "printer", "ink", 1_000, 0, [shops.DAYS - 1])
    before, after = (next_purchases(*parts).row(0, named=True) for parts in (sales, [*sales, late]))
    assert after["new_buyers"] > 5 * before["new_buyers"]
    assert after["expected"] == pytest.approx(before["expected"], rel=0.1)


def test_a_fee_is_in_sequences_but_in_no_finding():
    sales = pl.concat([simulate(0), planted(1, "printer", "delivery charge")])
    result = pipeline.sequences(sales, **ROLES)
    assert "printer -> delivery charge" in result.sequences["sequence"]
    assert result.next_purchases.is_empty()
    assert "delivery charge" not in result.repurchases["item"]


def test_each_group_has_its_own_next_purchases():
    north = pl.concat([simulate(0), planted(1, "printer", "ink")])
    south = pl.concat([simulate(1, customers=3_000), planted(2, "ink", "printer")])
    parts = [north.with_columns(rank=pl.lit("north")), south.with_columns(rank=pl.lit("south"))]
    found = next_purchases(*parts, by="rank").sort("by_rank")
    assert found["by_rank"].to_list() == ["north", "south"]
    for row, alone in zip(found.drop("by_rank").rows(), map(next_purchases, (north, south)), strict=True):
        assert row == pytest.approx(alone.row(0))
