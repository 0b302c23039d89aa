"""Sums the sales to each customer's days, and those to what is known of each customer on a given day, a cut."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

import numpy as np

from pipeline.arrays import IntArray, sort_pairs
from pipeline.engines import Engine, WorkingTable
from pipeline.engines.spool import as_working_table
from pipeline.errors import InputError
from pipeline.forecasting.bgnbd import Timing
from pipeline.matrix import Floats
from pipeline.sales import accounts
from pipeline.sales.model import Sales
from pipeline.sales.money import Money
from pipeline.statements import Sql, aliased, as_table, cast, load, name, sql
from pipeline.text import counted, listed

# In the weighted sums, a day counts half after so many days.
WEEK, MONTH = 7, 30
# The weight of the cut's own day. Weights are whole numbers.
_FULL_WEIGHT = 2**20
# What a customer usually spends is measured over so many days, or over the horizon if that is longer.
_USUAL_DAYS = 365


@dataclass(frozen=True)
class CustomerDays:
    engine: Engine
    # In the local engine: (customer, first_day, customer_id). The ids run from 0, in the order of the keys as text.
    customers: WorkingTable
    # (customer_id, first_day, day, is_visit, units), where `units` is the day's money, net of refunds.
    table: WorkingTable
    money: Money
    # The days that have any sales, in order.
    dates: Sequence[date]
    remarks: Sequence[str]


@dataclass(frozen=True)
class History:
    """The customers who had bought by a cut, in order of id. A visit is a day with a purchase."""

    cut: date
    horizon: int
    # The days from the shop's first sale to the cut.
    span: int

    customer_id: IntArray
    # The days since their first visit, and since their last.
    age: Floats
    days_silent: Floats
    visits: Floats
    amount: Floats
    # Their visits after the first, and their spending, with each day's weight halving every week or month.
    week_repeats: Floats
    month_repeats: Floats
    month_amount: Floats
    # What they did in a horizon's time, on average, since their first visit or over the last year.
    usual_visits: Floats
    usual_amount: Floats
    # In the horizon up to the cut.
    last_visits: Floats
    last_amount: Floats

    def __len__(self) -> int:
        return len(self.customer_id)

    def __getitem__(self, rows: slice | IntArray) -> "History":
        values: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        return History(**{key: each[rows] if np.ndim(each) else each for key, each in values.items()})

    @property
    def timing(self) -> Timing:
        return Timing(self.visits - 1, self.age - self.days_silent, self.age)


@dataclass(frozen=True)
class Actuals:
    """What the customers of a history did in the horizon after its cut."""

    visits: Floats
    amount: Floats


def sum_days(sales: Sales) -> CustomerDays:
    """Number the customers, and sum their visits to days. Shared accounts are left out."""
    engine, local, visits, money = sales.engine, sales.engine.local, sales.visits.table, sales.lines.money
    totals = local.create("account_totals", engine.fetched(load("forecasting/customers", visits=visits)))
    shared = accounts.shared_among(local, totals)
    query = """SELECT customer, first_day,
        CAST(row_number() OVER (ORDER BY CAST(customer AS VARCHAR)) - 1 AS INTEGER) AS customer_id
        FROM $totals WHERE baskets > 0 AND $known IS NOT NULL"""
    customers = local.create("numbered_customers", sql(query, totals=totals, known=accounts.known_customer(shared)))
    if not customers.rows:
        raise InputError(f"No customer has bought anything up to {sales.period.as_of}. Check --amount and --as-of.")
    query = load("forecasting/customer_days", visits=visits, customers=customers, units=money.units(name("amount")))
    table = engine.create("customer_days", query)
    remarks = []
    if shared:
        remarks.append(f"Left out as shared accounts, having too many baskets for one customer: {listed(shared, 5)}.")
    if returners := totals.rows - customers.rows - len(shared):
        remarks.append(f"{counted(returners, 'customer')} left out for having nothing but returns and refunds.")
    (first_day,) = local.row(sql("SELECT min(first_day) FROM $customers", customers=customers))
    dates = [day for day in sales.period.days if first_day <= day <= sales.period.as_of]
    return CustomerDays(engine, customers, table, money, dates, remarks)


def histories_at(
    days: CustomerDays, cuts: Sequence[date], horizon: int, among: IntArray | None = None
) -> list[tuple[History, Actuals]]:
    """Give the history at each cut, and what followed it, for all customers or those with these ids."""
    engine, local, table = days.engine, days.engine.local, Sql(days.table)
    if among is not None:
        chosen = as_working_table(local, "chosen_customers", {"customer_id": among})
        table = sql("(SELECT * FROM $days SEMI JOIN $chosen USING (customer_id))", days=table, chosen=chosen)
    calendar = local.create("calendar", _calendar(days.dates, cuts, horizon))
    values = {"horizon": horizon, "usual_days": max(_USUAL_DAYS, horizon), "full_weight": _FULL_WEIGHT}
    summed = engine.fetched(load("forecasting/histories", days=table, calendar=calendar, **values))
    # As doubles, which NumPy takes far faster than wide integers or decimals.
    figures = [aliased(cast(name(each), "DOUBLE"), each) for each in list(local.columns(summed))[2:]]
    query = "SELECT list_position([$cuts], CAST(cut AS VARCHAR)) - 1 AS at, customer_id, $figures FROM ($summed)"
    columns = local.arrays(sql(query, cuts=list(map(str, cuts)), figures=figures, summed=summed))
    positions, customer_ids = columns.pop("at"), columns["customer_id"]

    def at_cut(position: int) -> dict[str, Any]:
        (rows,) = (positions == position).nonzero()
        _, rows = sort_pairs(customer_ids.take(rows), rows.astype(np.int32))
        return {key: each.take(rows) for key, each in columns.items()}

    return [_history(at_cut(position), days, cut, horizon) for position, cut in enumerate(cuts)]


def _calendar(dates: Sequence[date], cuts: Sequence[date], horizon: int) -> Sql:
    """Give a row for each cut and each day up to the end of its horizon."""

    def weight(days_ago: int, half_life: int) -> int:
        return round(_FULL_WEIGHT * 0.5 ** (days_ago / half_life)) if days_ago >= 0 else 0

    rows = [
        (str(cut), str(day), days_ago, weight(days_ago, WEEK), weight(days_ago, MONTH))
        for cut in cuts
        for day in dates
        if (days_ago := (cut - day).days) >= -horizon
    ]
    return as_table(rows, cut="DATE", day="DATE", days_ago="INTEGER", week_weight="INTEGER", month_weight="INTEGER")


def _history(sums: dict[str, Any], days: CustomerDays, cut: date, horizon: int) -> tuple[History, Actuals]:
    """Make one cut's columns of `histories.sql` into plain days, visits and money."""
    for column in ("amount", "month_amount", "repeat_amount", "last_amount", "next_amount"):
        sums[column] /= 10 ** (days.money.places or 0)
    for column in ("week_repeats", "month_repeats"):
        sums[column] /= _FULL_WEIGHT
    # A newcomer's first days are not scaled up to a whole horizon.
    observed_days = np.clip(sums["age"], horizon, max(_USUAL_DAYS, horizon))
    for figure in ("visits", "amount"):
        sums[f"usual_{figure}"] = np.maximum(sums.pop(f"repeat_{figure}"), 0) * horizon / observed_days
    actuals = Actuals(sums.pop("next_visits"), sums.pop("next_amount"))
    return History(cut, horizon, (cut - days.dates[0]).days, **sums), actuals
