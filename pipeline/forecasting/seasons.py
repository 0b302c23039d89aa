"""Measures how busy the days of the horizon were a year ago, beside the rest of the sales."""

from datetime import date
from typing import NamedTuple

import numpy as np

from pipeline.forecasting.histories import CustomerDays, History
from pipeline.matrix import Floats
from pipeline.statements import cast, sql

# Whole weeks, so that the days of the week match.
YEAR = 364
_ROUNDS = 5


class Season(NamedTuple):
    """Each is the log of a ratio, so it is 0 on ordinary days."""

    visits: float
    amount_per_visit: float


def season_ahead(days: CustomerDays, history: History) -> Season:
    """Give the season of the horizon after a history's cut. The history must cover a year."""
    length = history.span + 1
    visits, units = _daily_totals(days, history.cut, length)
    ahead = slice(length - YEAR, length - YEAR + history.horizon)
    pace = _daily_pace(visits, history)
    has_money = units[ahead].sum() > 0 and units.sum() > 0 and visits[ahead].any()
    per_visit = units[ahead].sum() / visits[ahead].sum() / (units.sum() / visits.sum()) if has_money else 1
    return Season(float(np.log(pace[ahead].mean() / pace.mean())), float(np.log(per_visit)))


def _daily_totals(days: CustomerDays, cut: date, length: int) -> tuple[Floats, Floats]:
    """Give the visits and the money of each of so many days, up to the cut."""
    query = "SELECT day, count(*) FILTER (is_visit) AS visits, sum(units) AS units FROM $days GROUP BY day"
    summed = days.engine.fetched(sql(query, days=days.table))
    query = """SELECT $cut - day AS days_ago, CAST(visits AS DOUBLE) AS visits, CAST(units AS DOUBLE) AS units
        FROM ($summed) WHERE day <= $cut"""
    totals = days.engine.local.arrays(sql(query, cut=cast(str(cut), "DATE"), summed=summed))
    daily = np.zeros((2, length))
    daily[:, length - 1 - totals["days_ago"]] = totals["visits"], totals["units"]
    return daily[0], daily[1]


def _daily_pace(visits: Floats, history: History) -> Floats:
    """Give how keenly customers came on each day, by fitting each day's pace and each customer's rate in turn.

    A customer counts only between their first visit and their last, so that to gain or lose customers is no season.
    """
    length = len(visits)
    first, last = ((history.span - each).astype(int) for each in (history.age, history.days_silent))
    between = visits - np.bincount(first, minlength=length) - np.bincount(last[last > first], minlength=length)
    has_any = history.visits > 2
    start, end, own_visits = first[has_any] + 1, last[has_any], history.visits[has_any] - 2
    pace = np.ones(length)
    for _ in range(_ROUNDS):
        elapsed = np.concatenate([[0], pace.cumsum()])
        rates = own_visits / (elapsed[end] - elapsed[start])
        expected = (np.bincount(start, rates, length) - np.bincount(end, rates, length)).cumsum()
        # One visit is added to both, so that a day of which nothing is known is an ordinary one.
        pace = (between + 1) / (expected + 1)
    return pace
