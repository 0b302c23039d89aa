"""`compare --period`, beside sums in Polars."""

import math
from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.commands import compare
from tests.findings.loyal_shop import PERIOD, ROLES, shop
from tests.findings.shops import count
from tests.helpers import SALES, tuned, write
from tests.nights.comparing import IN_ARRAYS
from tests.reporting.test_report import Page

MONEY = {**ROLES, "amount": "amount", "category": "aisle"}


@pytest.fixture(scope="module")
def lines():
    """Sales with returns, postage, fuel, lines with no customer or no item, a launch and a dropped item."""
    rows, rng = shop(0, 1200, 150), np.random.default_rng(0)
    item, is_later = pl.col("item"), pl.col("is_later")
    rows = rows.filter(~((item == "i5") & is_later), (item != "i6") | is_later)
    rows = rows.with_columns(
        item=item.replace({"i6": "<b>hat", "i7": "Postage", "i8": "fuel", "i39": None}),
        aisle="a" + item.str.slice(-1),
        customer=pl.when(pl.col("basket") % 9 > 0).then("customer"),
        quantity=pl.Series(rng.choice([1, 1, 2, 3, -1], len(rows), p=[0.4, 0.3, 0.2, 0.07, 0.03])),
        price=pl.Series(rng.integers(50, 900, len(rows)) / 100),
    )
    rows = rows.with_columns(amount=(pl.col("quantity") * pl.col("price")).round(2), units=pl.col("quantity"))
    is_fuel = item.eq_missing("fuel")
    return rows.with_columns(
        quantity=pl.when(is_fuel).then(pl.col("quantity") * 9000).otherwise("quantity"),
        units=pl.when(is_fuel).then(pl.col("quantity").sign()).otherwise("quantity"),
    )


@pytest.fixture(scope="module")
def result(lines):
    return pipeline.compare(lines, **MONEY, period=PERIOD)


def periods_of(lines):
    return [lines.filter(is_later=each) for each in (False, True)]


def products(lines):
    return lines.filter(pl.col("quantity") > 0, pl.col("item") != "Postage")


def shapley(before, after, factor):
    """From the textbook's sum over coalitions."""
    others, total = [each for each in before if each != factor], 0
    for size in range(len(before)):
        for changed in combinations(others, size):
            rest = math.prod((after if each in changed else before)[each] for each in others)
            total += (after[factor] - before[factor]) * rest / math.comb(len(others), size) / len(before)
    return total


def test_the_bridge_splits_the_change_in_revenue(lines, result):
    factors, own_rows = [], []
    for period in periods_of(lines):
        named = products(period).drop_nulls("customer")
        customers, visits, units = named["customer"].n_unique(), named["basket"].n_unique(), named["units"].sum()
        ratios = {"visits each": visits / customers, "units a visit": units / visits}
        factors.append({"customers": customers, **ratios, "price a unit": named["amount"].sum() / units})
        parts = {
            "sales with no customer": products(period).filter(pl.col("customer").is_null()),
            "fees": period.filter(item="Postage"),
            "returns": period.filter(pl.col("quantity") < 0, pl.col("item").ne_missing("Postage")),
            "lines with no basket or item": period.filter(pl.col("quantity") > 0, pl.col("item").is_null()),
        }
        own_rows.append({name: part["amount"].sum() for name, part in parts.items()})
    expected = {each: (factors[0][each], factors[1][each], shapley(*factors, each)) for each in factors[0]}
    expected |= {each: (old, own_rows[1][each], own_rows[1][each] - old) for each, old in own_rows[0].items()}
    assert result.bridge.sort("step")["factor"].to_list() == list(expected)
    for _, factor, *figures in result.bridge.rows():
        assert figures == pytest.approx(expected[factor])
    before, after = (each["amount"].sum() for each in periods_of(lines))
    assert result.bridge["effect"].sum() == pytest.approx(after - before, abs=1e-8)
    assert result.periods.sort("first_day")["revenue"].to_list() == pytest.approx([before, after])
    assert f"Revenue {'rose' if after > before else 'fell'} by {abs(after - before):,.0f} (" in repr(result)
    assert "2024-02-26 to 2024-04-21, against 2024-01-01 to 2024-02-25." in repr(result)


def test_movers_are_each_item_s_sales(lines, result):
    amount, is_later = pl.col("amount"), pl.col("is_later")
    totals = {"before": amount.filter(~is_later).sum(), "after": amount.filter(is_later).sum()}
    expected = lines.drop_nulls("item").group_by("item", category="aisle").agg(**totals)
    expected = expected.with_columns(change=pl.col("after") - pl.col("before"))
    assert_frame_equal(result.movers.select(expected.columns), expected, check_row_order=False)
    assert dict(result.movers.filter(pl.col("status") != "continuing")["item", "status"].rows()) == {
        "i5": "dropped",
        "<b>hat": "new",
    }
    assert "Postage" not in repr(result).partition("2024-02-26")[2]


def test_every_pair_that_is_common_enough_is_counted_in_both_periods(lines, result):
    bought = lines.filter(pl.col("quantity") > 0).drop_nulls("item")
    before, after = ([set(it) for it in each.group_by("basket").agg("item")["item"]] for each in periods_of(bought))
    common = {pair for pair in combinations(bought["item"].unique(), 2) if count(before + after, pair) >= 20}
    expected = {(a, b): (count(after, [a, b]), count(before, [a, b])) for pair in common for a, b in (pair, pair[::-1])}
    rows = result.changes["antecedent", "consequent", "count", "other_count"].rows()
    assert expected and {(a, b): (here, there) for (a,), (b,), here, there in rows} == expected


def test_the_tables_are_the_same_from_loaded_sales_and_in_any_order(lines, result):
    shuffled = lines.sample(fraction=1, shuffle=True, seed=0)
    others = [
        pipeline.load(lines, **MONEY).compare(period=PERIOD),
        tuned(shuffled, IN_ARRAYS | {"lines_in_a_block": 500}, compare, **MONEY, period=PERIOD, threads=1),
    ]
    for other in others:
        for query in (f"FROM {table} ORDER BY ALL" for table in ("periods", "bridge", "movers", "changes")):
            assert_frame_equal(other.sql(query), result.sql(query), check_exact=True)


def test_without_money_customers_or_quantities_it_splits_what_it_can(lines):
    plain = products(lines).select("basket", "item", "day", "is_later")
    found = pipeline.compare(plain, basket="basket", item="item", date="day", period=PERIOD, exclude="i0")
    before, after = periods_of(plain.filter(pl.col("item") != "i0"))
    assert found.bridge.sort("step")["factor"].to_list() == ["visits", "units a visit"]
    assert found.bridge["effect"].sum() == pytest.approx(len(after) - len(before))
    assert found.periods.sort("first_day")["baskets"].to_list() == [
        each["basket"].n_unique() for each in (before, after)
    ]
    assert "Units sold" in repr(found) and "each line is one unit" in repr(found)


def test_returns_can_be_left_out(lines):
    found = pipeline.compare(lines, **MONEY, period=PERIOD, returns="drop")
    before, after = (each["amount"].sum() for each in periods_of(lines.filter(pl.col("quantity") > 0)))
    assert "returns" not in found.bridge["factor"] and found.bridge["effect"].sum() == pytest.approx(after - before)


def daily(first, last, shut=()):
    days = [first + timedelta(at) for at in range((last - first).days + 1)]
    rows = [(f"{day} {at}", "tea", day) for day in days if day not in shut for at in range(100)]
    return pl.DataFrame(rows, ["basket", "item", "date"], orient="row")


def test_months_are_those_of_the_calendar_and_unlike_periods_are_pointed_out():
    rows = daily(date(2023, 3, 1), date(2023, 9, 30), shut=[date(2023, 5, 1)])[:-99]
    found = pipeline.compare(rows, basket="basket", item="item", date="date", period="3 months")
    assert found.periods["last_day"].max() == date(2023, 9, 29)
    assert "left out as unfinished: it has 1 line, where 100 are usual" in repr(found)
    found = pipeline.compare(rows, period="3 months", as_of="2023-09-30")
    assert found.periods.sort("first_day").drop("period", "revenue").rows() == [
        (date(2023, 4, 1), date(2023, 6, 30), 90, 9000),
        (date(2023, 7, 1), date(2023, 9, 30), 92, 9101),
    ]
    assert "differ in trading days: 90 before, and 92 after" in repr(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "6 weeks"}, 'the sales start on 2023-01-01. Give --period "4 weeks" or less'),
        ({"period": "9999 years"}, "the sales start on 2023-01-01"),
        ({"period": "2 weeks", "as_of": "2023-03-10"}, "is after the sales end, on 2023-02-28"),
        ({"period": "1 day", "as_of": "2023-02-02"}, "No product was bought from 2023-02-01 to 2023-02-01"),
        ({"period": "1 week", "date": "none"}, "compare needs --date"),
        ({"period": "1 week", "window": "1 year"}, "Leave out --window"),
        ({}, "A source is for comparing periods"),
    ],
)
def test_periods_that_the_sales_cannot_give_are_refused(options, message):
    rows = daily(date(2023, 1, 1), date(2023, 2, 28), shut=[date(2023, 2, 1)])
    with pytest.raises(InputError, match=message):
        pipeline.compare(rows, **{"basket": "basket", "item": "item", "date": "date"} | options)


def test_the_report_and_the_export_of_nothing_but_periods(result):
    page = Page(result.report())
    assert page.sections == ["changes", "runs"] and "&lt;b&gt;" in page.body and "<b>hat" not in page.body
    for words in ("2024-02-26 to 2024-04-21", "price a unit", "New: 1 item"):
        assert words in page.text
    result.export("out")
    for table in ("periods", "bridge", "movers", "changes"):
        assert len(pl.read_parquet(f"out/latest/{table}.parquet")) == len(getattr(result, table))


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_job_watches_the_sales(is_loaded):
    header, *rows = SALES.read_text().splitlines(keepends=True)
    roles = 'source = "s.csv"\nbasket = "basket"\nitem = "product"\ndate = "date"\n'
    load, own = (f'[[step]]\ncommand = "load"\n{roles}', "") if is_loaded else ("", roles)
    job = write("job.toml", f'{load}[[step]]\ncommand = "compare"\nperiod = "1 week"\n{own}')
    for length in (600, 700):
        Path("s.csv").write_text(header + "".join(rows[:length]))
        assert [pipeline.run(job, if_changed=True).has_run for _ in range(2)] == [True, False]
