"""Learns from a shop's earlier periods how to correct BG/NBD and Gamma-Gamma, and forecasts with the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pipeline.arrays import IntArray
from pipeline.forecasting.bgnbd import BgNbd, fit_bgnbd
from pipeline.forecasting.features import CustomerFeatures
from pipeline.forecasting.gamma_gamma import GammaGamma, fit_gamma_gamma
from pipeline.forecasting.histories import Actuals, CustomerDays, History, histories_at
from pipeline.forecasting.regression import Cases, Family, fit_regression
from pipeline.forecasting.seasons import YEAR, Season, season_ahead
from pipeline.matrix import Floats
from pipeline.threads import ordered_map

# The few parameters are learnt from at most so many customers. More would hardly change them.
LEARNT_CUSTOMERS = 25_000
# It learns from at most so many periods, whose cuts are at least so many days apart.
_MAX_PERIODS, _LEAST_DAYS_APART = 4, 14
# Each period counts this much beside the next.
_EARLIER_WEIGHT = 0.6
# One year cannot tell a season from a trend or a launch, so until there are two, the season counts only this much.
_SEASON_WEIGHT = 0.5
# With so many days to learn from, half of a correction is applied. Spending is the noisiest, and needs most.
_HALF_TRUST_DAYS = {"visits": 36, "chance": 9, "amount": 270}
# When learning, spending is capped at so many times what was expected, so that no one order decides the result.
_LARGEST_SURPRISE = 20
_CUSTOMERS_AT_A_TIME = 50_000


class Forecast(NamedTuple):
    chance: Floats
    visits: Floats
    amount: Floats


class Correction(NamedTuple):
    """What to add to a log, or to log odds."""

    coefficients: Floats
    intercept: float

    def of(self, features: Floats) -> Floats:
        return np.asarray(self.coefficients @ features + self.intercept)

    def moved(self, by: float) -> "Correction":
        return Correction(self.coefficients, self.intercept + by)


@dataclass(frozen=True)
class Forecaster:
    bgnbd: BgNbd
    gamma_gamma: GammaGamma
    visits: Correction
    chance: Correction
    amount: Correction

    def forecast(self, history: History, threads: int) -> tuple[Forecast, Forecast]:
        """Give our forecast, and that of BG/NBD and Gamma-Gamma alone."""
        parts = (history[at : at + _CUSTOMERS_AT_A_TIME] for at in range(0, len(history), _CUSTOMERS_AT_A_TIME))
        ours, classic = np.concatenate(list(ordered_map(self._forecast_part, parts, threads)), axis=-1)
        return Forecast(*ours), Forecast(*classic)

    def _forecast_part(self, history: History) -> Floats:
        features = CustomerFeatures(history, self.bgnbd, self.gamma_gamma)
        visits = np.exp(features.visits_offset + self.visits.of(features.for_visits()))
        offset = features.chance_offset(visits)
        chance = expit(offset + self.chance.of(features.for_chance(offset)))
        amount = visits * features.amount_per_visit * np.exp(self.amount.of(features.for_amount()))
        # Whoever buys makes at least one visit, and at most one a day.
        ours = [chance, np.clip(visits, chance, chance * history.horizon), amount]
        classic_chance = self.bgnbd.chance_of_buying(history.timing, history.horizon)
        classic = [classic_chance, features.bgnbd_visits, features.bgnbd_visits * features.amount_per_visit]
        return np.array([ours, classic])


def learn(days: CustomerDays, history: History) -> Forecaster:
    """Learn from the days up to the history's cut, and no later ones."""
    sample, is_whole = history[_sampled_rows(len(history))], len(history) <= LEARNT_CUSTOMERS
    bgnbd, gamma_gamma = fit_bgnbd(sample.timing), fit_gamma_gamma(sample.visits, sample.amount)
    # With little history, the periods are shorter than the horizon. BG/NBD then carries the result to its length.
    length = min(history.horizon, (history.span + 1) // 2)
    cuts = _earlier_cuts(history.cut, history.span, length)
    earlier = histories_at(days, cuts, length, None if is_whole else sample.customer_id)
    periods = [(CustomerFeatures(past, bgnbd, gamma_gamma), actuals) for past, actuals in earlier]
    learnt_days = (history.cut - cuts[-1]).days
    forecaster = Forecaster(bgnbd, gamma_gamma, *_learn_corrections(periods, learnt_days))
    if learnt_days < YEAR <= history.span + 1:
        return _with_season(forecaster, sample, season_ahead(days, history))
    return forecaster


def _with_season(forecaster: Forecaster, sample: History, season: Season) -> Forecaster:
    """Move the shop's totals from what the latest periods suggest, towards what the same days were like a year ago."""
    ours, classic = forecaster.forecast(sample, threads=1)
    visits = np.log(ours.visits.sum() / classic.visits.sum())
    amount_per_visit = np.log(ours.amount.sum() / classic.amount.sum()) - visits
    return replace(
        forecaster,
        visits=forecaster.visits.moved(_SEASON_WEIGHT * (season.visits - visits)),
        amount=forecaster.amount.moved(_SEASON_WEIGHT * (season.amount_per_visit - amount_per_visit)),
    )


def _sampled_rows(count: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(count)[:LEARNT_CUSTOMERS])


def _earlier_cuts(cut: date, span: int, length: int) -> list[date]:
    """Spread the periods, latest first, over the last year or the second half of the sales, whichever is shorter."""
    furthest = max(length, min(YEAR, span // 2))
    count = min(_MAX_PERIODS, 1 + (furthest - length) // _LEAST_DAYS_APART)
    return [cut - timedelta(round(back)) for back in np.linspace(length, furthest, count)]


def _learn_corrections(periods: Sequence[tuple[CustomerFeatures, Actuals]], learnt_days: int) -> list[Correction]:
    """Learn the corrections of visits, chance and amount. The last two build on the first."""
    weights = _EARLIER_WEIGHT ** np.arange(len(periods))

    def correction(target: str, coefficients: Floats, intercepts: Floats) -> Correction:
        # A period's intercept is how busy the whole shop was. The best guide to that is the same days a year ago.
        intercept = intercepts[-1] if learnt_days == YEAR else np.average(intercepts, weights=weights)
        trust = learnt_days / (learnt_days + _HALF_TRUST_DAYS[target])
        return Correction(trust * coefficients, float(trust * intercept))

    def regress(cases: list[tuple[Floats, Floats, Floats]], family: Family) -> tuple[Floats, Floats]:
        return fit_regression([Cases(*each, weight) for each, weight in zip(cases, weights, strict=True)], family)

    visit_cases = [(features.for_visits(), features.visits_offset, actuals.visits) for features, actuals in periods]
    coefficients, intercepts = regress(visit_cases, "poisson")
    chance_cases, amount_cases = [], []
    for (features, actuals), (matrix, offset, _), intercept in zip(periods, visit_cases, intercepts, strict=True):
        visits = np.exp(offset + coefficients @ matrix + intercept)
        log_odds = features.chance_offset(visits)
        chance_cases.append((features.for_chance(log_odds), log_odds, np.sign(actuals.visits)))
        # Spending is measured in the customer's own usual visits, so that large and small customers count alike.
        spent = np.clip(actuals.amount / features.amount_per_visit, 0, _LARGEST_SURPRISE * (visits + 1))
        amount_cases.append((features.for_amount(), np.log(visits), spent))
    return [
        correction("visits", coefficients, intercepts),
        correction("chance", *regress(chance_cases, "logistic")),
        correction("amount", *regress(amount_cases, "poisson")),
    ]
