"""`forecast`, against plain loops, and on made-up shops whose future is known."""

from collections import defaultdict
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.forecasting import learning, stopped
from tests.forecasting.shops import ROLES, on_day, shop, with_items
from tests.reporting.test_report import Page

SALES = shop(customers=400, days=420)
END = on_day(419)


def trial_of(result, method="basketry"):
    return result.forecast_trials.row(by_predicate=pl.col("method") == method, named=True)


def totals(sales, customers, after, days):
    """Give each customer's visits and spending in so many days after a given one."""
    part = sales.filter(pl.col("d").is_between(after + timedelta(1), after + timedelta(days)))
    summed = part.group_by(customer=pl.col("c").cast(pl.String)).agg(pl.n_unique("d"), pl.sum("money"))
    return customers.to_frame().join(summed, on="customer", how="left", maintain_order="left").fill_null(0)[:, 1:]


@pytest.fixture(scope="module")
def result():
    return pipeline.forecast(SALES, **ROLES)


def test_each_customer_s_own_figures_are_those_of_a_plain_loop(result):
    visits = {str(who): sorted(own.select("d", "money").rows()) for (who,), own in SALES.group_by("c")}
    assert result.forecasts["customer"].to_list() == sorted(visits)
    for row in result.forecasts.iter_rows(named=True):
        (first, _), *repeats = own = visits[row["customer"]]
        in_last_year = [money for day, money in repeats if (END - day).days < 365]
        scale = 90 / np.clip((END - first).days, 90, 365)
        assert row["days_silent"] == (END - own[-1][0]).days and row["stopped"] is None
        assert row["usual_gap"] == (pytest.approx((own[-1][0] - first).days / len(repeats)) if repeats else None)
        assert row["usual_visits"] == pytest.approx(len(in_last_year) * scale)
        assert row["usual_amount"] == pytest.approx(sum(in_last_year) * scale)
        assert row["at_risk"] == pytest.approx(max(row["usual_amount"] - row["amount"], 0))
        assert 0 < row["chance"] < 1 and row["chance"] <= row["visits"] <= 90 and row["amount"] > 0


def test_cohorts_are_those_of_a_plain_loop(result):
    first_days = dict(SALES.group_by("c").agg(pl.min("d")).rows())
    cells = defaultdict(list)
    for who, day, money in SALES.rows():
        cohort = first_days[who].replace(day=1)
        cells[cohort, 12 * (day.year - cohort.year) + day.month - cohort.month].append((who, money))
    assert set(cells) <= set(result.cohorts.select("cohort", "age").rows())
    for cohort, age, customers, active, amount, is_complete, is_first in result.cohorts.rows():
        assert (customers, active) == tuple(len({who for who, _ in cells[cohort, each]}) for each in (0, age))
        assert amount == pytest.approx(sum(money for _, money in cells[cohort, age]))
        # The sales end on 24 February of their second year.
        assert (is_first, is_complete) == (cohort.month == 1, cohort.month + age < 14)


@pytest.mark.parametrize("days", [420, 520])
def test_the_trial_is_a_forecast_from_sales_that_end_before_the_hidden_days(days, monkeypatch):
    """So nothing can have leaked. The longer sales reach a year back for the season. Both are learnt from a sample."""
    monkeypatch.setattr(learning, "LEARNT_CUSTOMERS", 300)
    sales, cut = shop(customers=400, days=days, joining_days=days), on_day(days - 91)
    tried = pipeline.forecast(sales, **ROLES)
    earlier = pipeline.forecast(sales.filter(pl.col("d") <= cut), as_of=cut, **ROLES).forecasts
    visits, amount = totals(sales, earlier["customer"], cut, 90)
    lost = (earlier["usual_amount"] - amount).clip(0)
    expected = {
        "cases": len(earlier),
        "brier": ((earlier["chance"] - (visits > 0)) ** 2).mean(),
        "visits_rmse": ((earlier["visits"] - visits) ** 2).mean() ** 0.5,
        "amount_rmse": ((earlier["amount"] - amount) ** 2).mean() ** 0.5,
        "amount_bias": earlier["amount"].sum() / amount.sum() - 1,
        "loss_caught": lost[earlier["at_risk"].arg_sort(descending=True)[: len(lost) // 10]].sum() / lost.sum(),
    }
    assert {key: trial_of(tried)[key] for key in expected} == pytest.approx(expected)
    _, before = totals(sales, earlier["customer"], cut - timedelta(90), 90)
    assert trial_of(tried, "same as last period")["amount_rmse"] == pytest.approx(
        ((before - amount) ** 2).mean() ** 0.5
    )


@pytest.mark.parametrize("habits", [{}, {"lifetime": 1e6}, {"joining_days": 300, "gap": 10}])
def test_chances_and_totals_come_true(habits):
    """These customers drift away at any time, which BG/NBD does not expect, so its chances are too high."""
    result = pipeline.forecast(shop(1, 6000, **habits), horizon="60 days", **ROLES)
    ours, classic = trial_of(result), trial_of(result, "BG/NBD")
    assert ours["calibration_gap"] < max(0.05, 0.6 * classic["calibration_gap"]) and abs(ours["amount_bias"]) < 0.06
    assert ours["visits_rmse"] < 1.01 * classic["visits_rmse"] and "far too" not in repr(result)


def test_a_season_is_allowed_for_once_it_has_been_seen():
    def tried(days):
        sales = shop(2, 1000, days, lifetime=3000, season=lambda day: 1 + (day % 364 >= 300))
        return pipeline.forecast(sales, horizon="60 days", **ROLES)

    first, second = tried(364), tried(728)
    assert "the total was far too low" in repr(first)
    assert trial_of(second, "BG/NBD")["amount_bias"] + 0.1 < trial_of(second)["amount_bias"] < 0


def test_the_same_sales_in_another_form_give_the_same_tables(result):
    """They are shuffled, each visit is split in two, a purchase is refunded, and a line has no customer."""
    cents = (pl.col("money") * 100).round()
    halves = [SALES.with_columns(money=half / 100, quantity=1) for half in (cents // 2, cents - cents // 2)]
    more = [SALES[:1].with_columns(money=pl.lit(each * 9.5), quantity=each) for each in (1, -1)]
    lines = pl.concat([*halves, *more, more[0].with_columns(c=None)], how="vertical_relaxed")
    other = pipeline.forecast(lines.sample(fraction=1, shuffle=True, seed=0), **ROLES)
    for table in ("forecasts", "forecast_trials", "cohorts"):
        assert_frame_equal(getattr(other, table), getattr(result, table))


def test_without_money_visits_are_at_risk(result):
    plain = pipeline.forecast(SALES, customer="c", date="d")
    assert plain.forecasts["at_risk"].is_null().all() and plain.cohorts["amount"].is_null().all()
    assert "visits at risk" in repr(plain) and "spend" not in repr(plain)
    assert plain.forecasts["visits"].to_numpy() == pytest.approx(result.forecasts["visits"].to_numpy(), abs=0.02)


def test_what_was_stopped_is_found_and_little_else(monkeypatch):
    """Ten customers give up two items. Everyone else goes on as before, but the shop stops selling item 3."""
    monkeypatch.setattr(stopped, "_LINES_AT_A_TIME", 20_000)
    visits = shop(3, 400, 364, gap=7, lifetime=1e6, joining_days=1)
    weekly = [(who, on_day(day)) for who in range(10) for day in range(0, 250, 7)]
    habits = [(*visit, money, item) for visit in weekly for item, money in (("tea", 2.0), ("wine", 9.0))]
    lines = with_items(visits).filter((pl.col("item") != "item 3") | (pl.col("d") < on_day(200)))
    lines = pl.concat([lines, pl.DataFrame(habits, lines.schema, orient="row")])
    others = visits.filter(pl.col("c") >= 10).gather_every(9)
    lines = pl.concat([lines, *(others.with_columns(item=pl.lit(item)) for item in ("tea", "wine"))])
    lists = dict(pipeline.forecast(lines, item="item", **ROLES).forecasts.select("customer", "stopped").rows())
    for who in range(10):
        assert [item for item in lists.pop(str(who)) if item in ("tea", "wine")] == ["wine", "tea"]
    assert np.mean([bool(each) for each in lists.values()]) < 0.1
    assert not any("item 3" in each for each in lists.values())


@pytest.mark.parametrize(
    ("sales", "options", "message"),
    [
        (SALES, {"horizon": "1 year"}, 'too little history.*try --horizon "210 days"'),
        (SALES.filter(pl.col("c") < 15), {}, "customers had bought on more than one day, and it takes 20"),
        (SALES, {"as_of": on_day(600)}, "have none to try a forecast on"),
        (SALES, {"horizon": "soon"}, "--horizon"),
        (SALES, {"customer": "none"}, "forecast needs --customer"),
    ],
)
def test_it_does_not_guess(sales, options, message):
    with pytest.raises(InputError, match=message):
        pipeline.forecast(sales, **ROLES | options)


def test_the_report_and_the_exports(tmp_path):
    lines = with_items(SALES).with_columns(c="<b>" + pl.col("c").cast(pl.String))
    result = pipeline.forecast(lines, item="item", db="shop.duckdb", **ROLES)
    page = Page(pipeline.report(db="shop.duckdb", output=tmp_path / "report.html"))
    top = result.forecasts.sort("at_risk").row(-1, named=True)
    assert f"puts {result.forecasts['at_risk'].sum():,.0f} at risk" in page.text
    assert top["customer"] in page.text and top["customer"] not in page.body
    assert "Jan 2023 †" in page.text and "* The month is unfinished" in page.text

    pipeline.sql("FROM forecasts", db="shop.duckdb", output="forecasts.csv")
    saved = pl.read_csv("forecasts.csv")
    assert saved["at_risk"].to_list() == pytest.approx(result.forecasts["at_risk"].to_list())
