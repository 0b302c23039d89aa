"""Forecasts each item's trial rate: how fast the customers who have never had it will try it.

A trial is a customer's first purchase of an item. Each signal is an item's past trial rate, over a short time or a long
one. The forecast is their product, each raised to a power that says how far it is trusted. The powers start at
defaults, and Poisson regression moves them towards those that would have foretold the shop's earlier periods.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import IntArray
from pipeline.engines.duck import DuckDB
from pipeline.forecasting.regression import Cases, fit_regression
from pipeline.matrix import Floats
from pipeline.recommending.batches import Recipients
from pipeline.statements import sql

# Offers are made for a period of so many days. An earlier period is learnt from only if at least half of it is over.
PERIOD = 28
# In all signals but the last, a trial counts half after so many days. The last is the median of so many weeks.
_HALF_LIVES, _WEEKS = (2, 7, 28, 1000), 8
_DEFAULT_TRUST = np.array([0.3, 0.15, 0.2, 0.1, 0.25])
# The first so many signals see bursts, and the others steady sales.
_BURST_SIGNALS = 2
# The weeks before an item's first trial are left out of its median, but it has at least so many.
_LEAST_WEEKS = 3
# Up to so many earlier periods are learnt from, half a period apart. Each needs so many days of sales before it.
_EARLIER_PERIODS, _LEAST_DAYS = 8, 21
# Only so many leading items are learnt from, since only the order at the top matters.
_LEADING_ITEMS = 200
# This share of the leading items' mean is added to each signal, so that a few trials more or less count for little.
_SMOOTHING = 0.2
# A whole period counts as at most so many trials. Its season sways all of them at once, so more would prove no more.
_MOST_TRIALS = 500
# This share of the customers is added to those who never had an item, so that its trial rate is always finite.
_EXTRA_NON_BUYERS = 0.02


@dataclass(frozen=True)
class Trials:
    """What was tried when. A day is known by its age: 0 is the last day on which anything was tried."""

    # A row for each item id, and a column for each age.
    counts: csr_array
    # The customers who first came at each age.
    newcomers: Floats
    # The days from that last day to the one that offers are made on.
    quiet_days: int

    @property
    def days(self) -> int:
        return len(self.newcomers)

    def between(self, youngest: int, oldest: int) -> Floats:
        """Count each item's trials from one age up to, but not including, another."""
        ages = np.arange(self.days)
        return np.asarray(self.counts @ ((ages >= youngest) & (ages < oldest)).astype(float))

    def in_last(self, days: int) -> Floats:
        """Count each item's trials in so many days, up to the one that offers are made on."""
        return self.between(0, days - self.quiet_days)

    def non_buyers(self, age: int) -> Floats:
        """Give the share of the customers who had not tried each item by the end of that day."""
        return np.asarray(1 + _EXTRA_NON_BUYERS - self.between(age, self.days) / self.newcomers[age:].sum())

    def has_learnable_past(self, age: int) -> bool:
        return self.days - age > _LEAST_DAYS


class Trust(NamedTuple):
    """The power of each signal, and how many earlier periods it was learnt from."""

    powers: Floats = _DEFAULT_TRUST
    periods: int = 0

    @property
    def in_bursts(self) -> float:
        return float(self.powers[:_BURST_SIGNALS].sum())

    @property
    def in_steady_sales(self) -> float:
        return float(self.powers[_BURST_SIGNALS:].sum())


def count_trials(engine: DuckDB, customers: Recipients, item_columns: int) -> Trials:
    query = "SELECT item_id, days_since_first, CAST(count(*) AS DOUBLE) AS trials FROM $histories GROUP BY ALL"
    item_ids, days, counts = engine.arrays(sql(query, histories=customers.items)).values()
    (first_days,) = engine.arrays(sql("SELECT days_since_first FROM $table", table=customers.table)).values()
    quiet_days = int(days.min())
    newcomers = np.bincount(first_days - quiet_days).astype(float)
    matrix = csr_array((counts, (item_ids, days - quiet_days)), (item_columns, len(newcomers)))
    return Trials(matrix, newcomers, quiet_days)


def learn_trust(trials: Trials) -> Trust:
    ages = filter(trials.has_learnable_past, (PERIOD // 2 * count for count in range(1, _EARLIER_PERIODS + 1)))
    periods = [cases for age in ages if (cases := _earlier_period(trials, age)).outcome.any()]
    if not periods:
        return Trust()
    corrections, _ = fit_regression(periods, "poisson")
    # What suited one or two periods may be one promotion's doing, so it takes all of them to move the whole way.
    corrections *= len(periods) / _EARLIER_PERIODS
    # Rounding keeps the last bits of the arithmetic, which vary by machine, out of the offers.
    return Trust((_DEFAULT_TRUST + corrections).round(3), len(periods))


def forecast_rates(trials: Trials, trust: Trust, age: int = 0) -> Floats:
    """Forecast the trial rates after that day, by item id. They sum to 1, and are 0 for what nobody has tried."""
    logs, _ = _log_signals(trials, age)
    rates = np.exp((trust.powers[:, None] * logs).sum(axis=0)) * (trials.between(age, trials.days) > 0)
    return np.asarray(rates / rates.sum())


def best_first(rates: Floats) -> IntArray:
    """List the ids of the items that have a rate, from the highest. Ties go to the lower id."""
    return np.argsort(-rates, kind="stable")[: np.count_nonzero(rates)]


def _earlier_period(trials: Trials, age: int) -> Cases:
    """Set what was known of the leading items at the end of that day beside their trials in the period after it."""
    logs, leading = _log_signals(trials, age)
    length = min(age, PERIOD)
    tried = trials.between(age - length, age)[leading]
    expected = np.exp(_DEFAULT_TRUST @ logs[:, leading]) * trials.non_buyers(age)[leading]
    total = max(tried.sum(), 1)
    # Centred features leave the period's level to its intercept.
    features = logs[:, leading] - np.average(logs[:, leading], axis=1, weights=expected, keepdims=True)
    weight = min(1, _MOST_TRIALS * length / PERIOD / total)
    return Cases(features, np.log(expected * total / expected.sum()), tried, weight)


def _log_signals(trials: Trials, age: int) -> tuple[Floats, IntArray]:
    """Give the log of each signal for each item, at the end of that day, and the ids of the leading items."""
    days_before = np.arange(trials.days)[:, None] - age
    weeks = np.arange(np.clip((trials.days - age) // 7, 1, _WEEKS))
    decays = np.where(days_before >= 0, 0.5 ** (abs(days_before) / _HALF_LIVES), 0)
    sums = (trials.counts @ np.hstack([decays, days_before // 7 == weeks])).T
    # As shares of all trials, a busy time counts like a quiet one. A week when the shop was closed is left out.
    totals = sums.sum(axis=1, keepdims=True)
    shares = sums / np.where(totals > 0, totals, 1)
    decayed, weekly = np.split(shares, [len(_HALF_LIVES)])
    open_weeks = weekly[weekly.any(axis=1)]
    median = _median_week(open_weeks) if len(open_weeks) else decayed[-1]
    signals = np.vstack([decayed, median]) / trials.non_buyers(age)
    leading = best_first(signals[1:-1].max(axis=0))[:_LEADING_ITEMS]
    floors = _SMOOTHING * signals[:, leading].mean(axis=1, keepdims=True)
    return np.log(signals + np.where(floors > 0, floors, 1)), leading


def _median_week(weekly: Floats) -> Floats:
    """Give each item's median, from a row for each week, the latest first."""
    is_counted = np.logical_or.accumulate(weekly[::-1] > 0)[::-1]
    is_counted[:_LEAST_WEEKS] = True
    ordered, counts = np.sort(np.where(is_counted, weekly, np.inf), axis=0), is_counted.sum(axis=0)
    middles = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return np.asarray(middles.mean(axis=0))
