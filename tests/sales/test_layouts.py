"""Large sales are laid out by NumPy, and small ones by SQL. Both must give the same results, and the same refusals."""

import random
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.commands import affinities, evaluate, offers, rules
from tests.helpers import tuned

ROLES = {"basket": "b", "item": "i", "customer": "c", "date": "d", "amount": "a"}
IN_ARRAYS = {"lines_in_sql": 0, "pairs_in_sql": 0, "baskets_for_bit_rows": 0, "lines_in_a_block": 40, "common_items": 5}
# Cents, finer fractions, and sums too large for 64 bits with those.
MONEY = {"cents": ["0.1", "2.35", "7"], "fine": ["0.125", "0.00000001", "7"], "vast": ["0.125", "90000000000", "7"]}


def shop(money="cents", baskets=500):
    """Items repeat, and some are refunds or have no name or amount. A few baskets run past midnight, out of order."""
    chance, rows = random.Random(1), []
    for basket in range(baskets):
        # One customer has a third of the baskets, and so fills several blocks.
        customer = chance.choice([None, "keen", "keen", *(f"k{chance.randrange(40)}" for _ in range(3))])
        items = [int(chance.expovariate(0.25)) for _ in range(chance.randint(1, 8))] + [50, 51] * (basket % 4 == 0)
        for item in items:
            day = date(2024, 1, 1) + timedelta(basket // 5 + (chance.random() < 0.03))
            amount = chance.choice([*MONEY[money] * 5, "-1.5", None])
            rows.append((basket, None if item == 13 else f"i{item}", customer, day, amount and float(amount)))
    rows = [row for at, row in enumerate(rows) if at % 37] + rows[::37]
    return pl.DataFrame(rows, ["b", "i", "c", "d", "a"], orient="row")


@pytest.mark.parametrize("money", MONEY)
def test_money_and_customers_are_those_of_the_baskets(money):
    sales, baskets, customer_of = shop(money), defaultdict(lambda: defaultdict(Decimal)), {}
    for basket, item, customer, _, amount in sales.rows():
        baskets[basket][item] += Decimal(str(amount or 0))
        customer_of[basket] = customer

    def totals(items):
        holding = [key for key, basket in baskets.items() if basket.keys() >= set(items)]
        revenue = sum(baskets[key][item] for key in holding for item in items)
        return pytest.approx(float(revenue), rel=1e-15), len({customer_of[key] for key in holding} - {None})

    for tuning in ({}, IN_ARRAYS):
        mined = tuned(sales, tuning, rules, min_count=12, min_confidence=0, **ROLES)
        assert mined.rules["antecedent"].list.len().max() > 2 and len(mined.highlights)
        for left, right, revenue in mined.rules.select("antecedent", "consequent", "revenue").rows():
            assert revenue == totals(left + right)[0]
        for left, right, customers in mined.highlights.select("antecedent", "consequent", "customers").rows():
            assert customers == totals(left + right)[1]
        pairs = tuned(sales, tuning, affinities, min_count=3, **ROLES).pairs
        assert pairs["count"].min() < 3
        for a, b, *figures in pairs.select("item_a", "item_b", "revenue", "customers").rows():
            assert tuple(figures) == totals([a, b])


@pytest.mark.parametrize(
    ("module", "table", "options"), [(offers, "offers", {}), (evaluate, "evaluation", {"repeats": True})]
)
def test_suggestions_are_the_same(module, table, options):
    sales = shop()
    counts = f"{len(sales):,} lines, {sales.filter(pl.col('a').fill_null(0) >= 0)['b'].n_unique()} baskets"
    in_sql, in_arrays = (tuned(sales, tuning, module, **ROLES | options) for tuning in ({}, IN_ARRAYS))
    assert_frame_equal(getattr(in_arrays, table), getattr(in_sql, table))
    assert counts in repr(in_sql) and counts in repr(in_arrays)


@pytest.mark.parametrize("module", [rules, offers])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"b": pl.col("b") % 100, "d": pl.col("d").min().over("b"), "c": pl.lit(None, pl.String)}, "key is used again"),
        ({"a": pl.col("b") % 40 + 1.5}, "each basket's total"),
    ],
)
def test_suspect_baskets_are_refused_in_arrays_too(module, change, message):
    with pytest.raises(InputError, match=message):
        tuned(shop().with_columns(**change), IN_ARRAYS, module, **ROLES)


@pytest.mark.parametrize("options", [{}, {"returns": "keep", "window": "60 days"}])
def test_loaded_pieces_give_the_baskets_of_their_source(options):
    sales = shop().with_columns(quantity=pl.when(pl.col("a") < 0).then(-1).otherwise(1))
    pipeline.load(sales, db="loaded.duckdb", **ROLES)
    loaded = tuned(None, IN_ARRAYS, db="loaded.duckdb", min_count=12, **options)
    direct = pipeline.rules(sales, min_count=12, **ROLES, **options)
    assert_frame_equal(loaded.transactions.sort("basket"), direct.transactions.sort("basket"))
    assert_frame_equal(loaded.rules, direct.rules)
    assert_frame_equal(loaded.highlights, direct.highlights)


def test_suggestions_for_baskets_are_judged_the_same():
    roles = {role: ROLES[role] for role in ("basket", "item", "date")}
    assert_frame_equal(*(tuned(shop(), tuning, evaluate, **roles).evaluation for tuning in ({}, IN_ARRAYS)))


def test_sales_of_nothing_but_refunds_give_no_offers():
    with pytest.raises(InputError, match="No line has a customer"):
        tuned(shop().with_columns(a=-1.0), IN_ARRAYS, offers, **ROLES)


def test_a_key_that_customers_share_is_refused_in_arrays_too():
    sales = shop().with_columns(c=pl.int_range(pl.len()) % 2, d=pl.lit(date(2024, 1, 1)))
    with pytest.raises(InputError, match="has lines of the customers 0 and 1"):
        tuned(sales, IN_ARRAYS, **ROLES)
