"""Works out, for each customer, what the classic models predict, and the features that may correct that.

Most features are the log of a ratio, such as of a customer's recent pace to their usual one. They then mean the same
early in the sales as late, and in any currency.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from pipeline.forecasting.bgnbd import BgNbd
from pipeline.forecasting.gamma_gamma import GammaGamma
from pipeline.forecasting.histories import MONTH, WEEK, History
from pipeline.matrix import Floats

# Nobody is taken to be surer than this to have left, or to come.
_LEAST_CHANCE = 1e-3


@dataclass(frozen=True)
class CustomerFeatures:
    history: History
    bgnbd: BgNbd
    gamma_gamma: GammaGamma

    @cached_property
    def bgnbd_visits(self) -> Floats:
        return self.bgnbd.expected_visits(self.history.timing, self.history.horizon)

    @cached_property
    def amount_per_visit(self) -> Floats:
        return self.gamma_gamma.amount_per_visit(self.history.visits, self.history.amount)

    @cached_property
    def visits_offset(self) -> Floats:
        return np.log(np.maximum(self.bgnbd_visits, _LEAST_CHANCE * self._rate * self.history.horizon))

    def for_visits(self) -> Floats:
        history = self.history
        still_active = self.visits_offset - np.log(self._rate * history.horizon)
        month_pace = self._recent_pace(history.month_repeats, MONTH, prior_visits=4)
        week_pace = self._recent_pace(history.week_repeats, WEEK, prior_visits=1)
        return np.array([still_active, self._relative_rate, self._lateness, month_pace, week_pace, self._overdue])

    def chance_offset(self, visits: Floats) -> Floats:
        """The log odds of any visit, where their number is negative binomial with this mean."""
        shape = self.bgnbd.r + self.history.visits - 1
        return np.asarray(logit(np.clip(1 - (1 + visits / shape) ** -shape, _LEAST_CHANCE, 1 - _LEAST_CHANCE)))

    def for_chance(self, offset: Floats) -> Floats:
        history = self.history
        missed_visits = np.log1p(history.days_silent * self._rate)
        # BG/NBD lets customers leave only on a repeat visit, but they also drift away as time passes.
        silence = np.log1p(history.days_silent / history.horizon)
        month_pace = self._recent_pace(history.month_repeats, MONTH, prior_visits=1)
        rest = [self._relative_rate, self._lateness, self._relative_spend, 1 / history.visits]
        return np.array([offset, missed_visits, silence, month_pace, *rest])

    def for_amount(self) -> Floats:
        history, usual = self.history, self.amount_per_visit
        weighted_visits = history.month_repeats + 0.5 ** (history.age / MONTH)
        recent = (np.maximum(history.month_amount, 0) + usual) / (weighted_visits + 1)
        return np.array([self._relative_spend, self._relative_spend / history.visits, np.log(recent / usual)])

    @cached_property
    def _rate(self) -> Floats:
        """Visits a day, if the customer has not left."""
        return (self.history.visits - 1 + self.bgnbd.r) / (self.history.age + self.bgnbd.alpha)

    @cached_property
    def _relative_rate(self) -> Floats:
        return np.log(self._rate * self.bgnbd.alpha / self.bgnbd.r)

    @cached_property
    def _relative_spend(self) -> Floats:
        return np.log(self.amount_per_visit / self.gamma_gamma.shop_mean)

    @cached_property
    def _lateness(self) -> Floats:
        """How late in the sales they were first seen. Such a customer may be new, or just a rare visitor."""
        return np.log((self.history.age + self.bgnbd.alpha) / (self.history.span + self.bgnbd.alpha))

    @cached_property
    def _overdue(self) -> Floats:
        """Near 0 until their silence is one that a steady buyer keeps only 1 time in 20, and then rising to a limit."""
        history, (r, alpha, *_) = self.history, self.bgnbd
        chance_of_silence = (1 - history.days_silent / (alpha + history.age)) ** (r + history.visits - 1)
        return 4 / (1 + 20 * chance_of_silence)

    def _recent_pace(self, weighted_repeats: Floats, half_life: int, prior_visits: int) -> Floats:
        """Their recent visits against those that their rate would give. `prior_visits` are added to both."""
        weighted_days = (1 - 0.5 ** (self.history.age / half_life)) / (1 - 0.5 ** (1 / half_life))
        return np.asarray(np.log((weighted_repeats + prior_visits) / (self._rate * weighted_days + prior_visits)))
