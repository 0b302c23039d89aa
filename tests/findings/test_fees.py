"""Postage and the like are counted, and are never a finding or a suggestion."""

from datetime import date, timedelta

import polars as pl
import pytest

import pipeline
from tests.findings.shops import COLUMNS, count, planted, sales, unrelated

FEES = [
    *("POSTAGE", "Dotcom Postage", "Shipping & Handling", "Bank Charges", "Delivery fee", "Tip", "Discount", "P&P"),
    *("10% discount", "Service charge (12.5%)", "Shipping - Express", "Sales Tax", "BOTTLE DEPOSITS", "Corkage fee"),
    *("CRUK Commission", "Next Day Carriage", "Versandkosten", "delivery_charge", "Rounding"),
]
PRODUCTS = [
    *("Delivery van, red", "Postage stamp album", "Coffee", "PG Tips", "Carriage clock", "Toffees", "Beef tips"),
    *("Discount cigarettes", "Fee Brothers bitters", "Fast charge cable", "Manual can opener", "Shipping box", "Bag"),
    *("Tax guide 2024", "Q-Tips", "Gift card", "Café", "Express"),
]
BASKETS = planted(planted(unrelated(0, 2000, 20), ["POSTAGE", "vase", "jug"], 0.2, 1, 0.8), ["Tip", "i9"], 0.1)
ROWS = sales(
    BASKETS, customer=pl.col("basket") % 400, date=pl.lit(date(2024, 1, 1)) + pl.col("basket") // 20 * timedelta(1)
)


def test_only_a_whole_name_makes_a_fee():
    loaded = pipeline.load([FEES + PRODUCTS], layout="list", include="tip")
    assert sorted(loaded.sales_items.filter("is_fee")["item"]) == sorted(set(FEES) - {"Tip"})
    assert "Taken for fees, and so in no finding or suggestion: 10% discount, BOTTLE DEPOSITS" in repr(loaded)


def test_a_fee_is_known_by_its_label_and_stays_in_the_rules():
    rows = ROWS.with_columns(label="item", item=pl.col("item").replace("POSTAGE", "P1"))
    mined = pipeline.rules(rows, **COLUMNS, label="label")
    assert sorted(mined.items.filter("is_fee")["item"]) == ["P1", "Tip"]
    assert mined.rules.filter(rule="{vase} -> {POSTAGE}")["count"].item() == count(BASKETS, ["vase", "POSTAGE"])
    assert mined.highlights["rule"].to_list() in (["{vase} -> {jug}"], ["{jug} -> {vase}"])
    assert mined.families.is_empty() and "suggestion: POSTAGE, Tip." in repr(mined)
    assert "P1" not in mined.recommend(items=["vase"]).recommendations["item"]
    assert "P1" in mined.recommend(items=["vase"], include="POSTAGE").recommendations["item"]


@pytest.mark.parametrize("include", [None, "POSTAGE"])
def test_a_fee_is_never_shown_or_suggested_unless_the_load_includes_it(include):
    loaded = pipeline.load(ROWS, **COLUMNS, customer="customer", date="date", include=include)
    found = loaded.affinities()
    named = {
        "relations": found.pairs.filter(pl.col("relation").is_not_null())["item_a"],
        "families": found.families["item"],
        "neighbours": found.neighbours["neighbour"],
        "recommendations": found.recommend().recommendations["item"],
        "one basket": [each.item for each in found.recommender()(["vase"])],
        "offers": loaded.offers().offers["item"],
        "repeats": loaded.offers(repeats=True).offers["item"],
    }
    for where, items in named.items():
        assert set(items) & {"POSTAGE", "Tip"} == ({include} if include else set()), where
    assert found.pairs.filter(item_a="POSTAGE", item_b="vase")["count"].item() == count(BASKETS, ["vase", "POSTAGE"])
    assert "Taken for fees" in repr(loaded.evaluate(holdout="7 days"))
