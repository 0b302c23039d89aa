"""Totals over the baskets that hold itemsets, against a look at every basket."""

from collections import defaultdict
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.engines.duck import DuckDB
from pipeline.mining import totals
from pipeline.mining.totals import Measures
from pipeline.progress import Progress
from pipeline.statements import as_table, sql

ITEMS = st.integers(1, 6)
# Doubles would lose the smallest of these beside the largest.
AMOUNTS = st.sampled_from([None, "0.1", "-2.35", "0.00000001", "900000000000000.7"])
CUSTOMERS = st.none() | st.integers(1, 4)
ITEMSETS = st.lists(st.lists(ITEMS, min_size=1, max_size=5, unique=True), max_size=12, unique_by=frozenset)
MEASURES = [
    Measures(baskets=True),
    Measures(baskets=True, split_by="store"),
    Measures(revenue=True),
    Measures(customers=True),
    Measures(baskets=True, revenue=True, customers=True, split_by="store"),
]


@st.composite
def sales(draw):
    """(store, basket, item, amount, customer). An item may repeat, and a basket's lines may differ in customer."""
    lines = []
    for store, basket in draw(st.sets(st.tuples(st.sampled_from([-1, 1]), st.integers(-70, 70)), max_size=25)):
        usual = st.just(draw(CUSTOMERS))
        bought = st.lists(st.tuples(ITEMS, AMOUNTS, usual | CUSTOMERS), min_size=1, max_size=9)
        lines += [(store, basket, *each) for each in draw(bought)]
    return lines


def oracle(lines, itemsets, measures):
    baskets = defaultdict(lambda: defaultdict(list))
    for store, basket, item, amount, customer in lines:
        baskets[store if measures.split_by else None, basket][item].append((Decimal(amount or 0), customer))
    rows = []
    for at, itemset in enumerate(itemsets):
        for unit in (-1, 1) if measures.split_by else (None,):
            holding = [items for (its, _), items in baskets.items() if its == unit and items.keys() >= set(itemset)]
            row = {"asked": at, "item_ids": sorted(itemset)}
            if measures.split_by:
                row["store"] = unit
            if measures.baskets:
                row["baskets"] = len(holding)
            if measures.revenue:
                row["revenue"] = sum(amount for items in holding for item in itemset for amount, _ in items[item])
            if measures.customers:
                named = ([who for _, who in items[max(itemset)] if who] for items in holding)
                row["customers"] = len({min(each) for each in named if each})
            if holding or not measures.split_by:
                rows.append(row)
    return rows


@pytest.mark.parametrize("measures", MEASURES, ids=str)
@pytest.mark.parametrize("by_lines", [False, True])
@given(lines=sales(), itemsets=ITEMSETS, lines_per_batch=st.sampled_from([10, 1000]))
def test_totals_are_those_of_the_baskets(tmp_path, measures, by_lines, lines, itemsets, lines_per_batch):
    engine = DuckDB(tmp_path, Progress())
    kinds = {"store": "INT", "basket": "INT", "item_id": "INT", "amount": "DECIMAL(28, 8)", "customer": "INT"}
    table = engine.create("lines", as_table(lines, **kinds))
    asked = as_table(list(enumerate(itemsets)), asked="INT", item_ids="INT[]")
    found = totals.total_itemsets(
        engine, "found", table, asked, measures, lines_per_batch=lines_per_batch, joins_lines_first=by_lines
    )
    query = sql("FROM $found ORDER BY ALL", found=found)
    rows = [dict(zip(engine.columns(query), row, strict=True)) for row in engine.rows(query)]
    assert rows == oracle(lines, itemsets, measures)
    assert set(engine.states) == {"lines", "found"}
