"""Totals over the baskets that hold itemsets, against a look at every basket."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.engines.duck import DuckDB
from pipeline.mining import totals
from pipeline.mining.totals import BASKETS, BASKETS_IN_BITS, Measure
from pipeline.progress import Progress
from pipeline.sales.money import Money
from pipeline.statements import as_table, sql

CUSTOMERS = Measure("customers", "BIGINT", sql("count(DISTINCT customer)"), "customer")

REVENUE = totals.revenue(Money())
ITEMS = st.integers(1, 6)
# Doubles would lose the smallest of these beside the largest.
AMOUNTS = st.sampled_from(["0", "0.1", "-2.35", "0.00000001", "900000000000000.7"])
ITEMSETS = st.lists(st.lists(ITEMS, min_size=1, max_size=5, unique=True), max_size=12, unique_by=frozenset)
# (store, customer, {item: (amount, bits)}). The items are in no order.
LINES = st.dictionaries(ITEMS, st.tuples(AMOUNTS, st.sampled_from([1, 3, 6, 2**64 - 1])))
SALES = st.lists(st.tuples(st.sampled_from([-1, 1]), st.none() | st.integers(1, 4), LINES), max_size=25)


def total(measure, holding, itemset):
    if measure is REVENUE:
        return sum(Decimal(lines[item][0]) for _, lines in holding for item in itemset)
    if measure is BASKETS_IN_BITS:
        rows = [lines for _, lines in holding if max(lines) == max(itemset)]
        return sum(all(lines[item][1] >> at & 1 for item in itemset) for lines in rows for at in range(64))
    return len({customer for customer, _ in holding if customer}) if measure is CUSTOMERS else len(holding)


def oracle(baskets, itemsets, measures, split_by):
    for at, itemset in enumerate(itemsets):
        for unit in (-1, 1) if split_by else (None,):
            holding = [each[1:] for each in baskets if unit in (None, each[0]) and each[2].keys() >= set(itemset)]
            if holding or not split_by:
                totals = [total(each, holding, itemset) for each in measures]
                yield at, sorted(itemset), *([unit] if split_by else []), *totals


@pytest.mark.parametrize(
    ("measures", "split_by"),
    [([BASKETS_IN_BITS], None), ([REVENUE], None), ([CUSTOMERS], None), ([BASKETS, REVENUE, CUSTOMERS], "store")],
)
@given(baskets=SALES, itemsets=ITEMSETS)
def test_totals_are_those_of_the_baskets(tmp_path, measures, split_by, baskets, itemsets):
    engine = DuckDB(tmp_path, Progress())
    rows = [
        (store, customer, list(lines), *([str(each[at]) for each in lines.values()] for at in (0, 1)))
        for store, customer, lines in baskets
    ]
    kinds = {"store": "INT", "customer": "INT", "item_ids": "INT[]", "amounts": "DECIMAL(28, 8)[]", "bits": "UBIGINT[]"}
    table = engine.create("baskets", as_table(rows, **kinds))
    asked = as_table(list(enumerate(itemsets)), asked="INT", item_ids="INT[]")
    found = totals.total_itemsets(engine, "found", table, asked, measures, split_by)
    expected = list(oracle(baskets, itemsets, measures, split_by))
    assert engine.rows(sql("FROM $found ORDER BY ALL", found=found)) == expected
    assert set(engine.states) == {"baskets", "found"}
