"""Counts how each month's new customers came back."""

from datetime import date

from pipeline.forecasting.histories import CustomerDays
from pipeline.statements import Sql, as_table, cast, load, sql


def cohorts(days: CustomerDays, as_of: date, *, has_money: bool) -> Sql:
    """Give a query, in the local engine, for the table `cohorts`."""
    rows = [(str(day), str(day.replace(day=1))) for day in days.dates]
    months = days.engine.local.create("months", as_table(rows, day="DATE", month="DATE"))
    summed = days.engine.fetched(load("forecasting/cohort_months", days=days.table, months=months))
    amount = days.money.from_units(sql("coalesce(units, 0)")) if has_money else cast(None, "DOUBLE")
    return load("forecasting/cohorts", months=summed, as_of=cast(str(as_of), "DATE"), amount=amount)
