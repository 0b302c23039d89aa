"""The BG/NBD model of visits (Fader, Hardie and Lee, 2005).

Each customer visits at a steady rate, and may leave for good after any repeat visit. The rates follow a gamma
distribution (r, alpha), and the chances of leaving a beta distribution (a, b).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, expit, gammaln, hyp2f1

from pipeline.matrix import Floats

# Where nobody seems to leave, the likelihood has no peak: it only rises as `a` falls or `b` grows.
_LOG_BOUNDS = (-12, 12)


class Timing(NamedTuple):
    """All that the model knows of each customer. Times are counted from their first visit, in any one unit."""

    # The visits after the first.
    repeats: Floats
    last_visit: Floats
    age: Floats


class BgNbd(NamedTuple):
    r: float
    alpha: float
    a: float
    b: float

    def chance_of_buying(self, timing: Timing, horizon: float) -> Floats:
        """The chance that each customer has not left, and comes at least once within the horizon."""
        no_visit = (1 + horizon / (self.alpha + timing.age)) ** -(self.r + timing.repeats)
        return np.asarray(expit(-self._log_odds_of_having_left(timing)) * (1 - no_visit))

    def expected_visits(self, timing: Timing, horizon: float) -> Floats:
        """The paper's equation 10, after Euler's transformation, without which it overflows for frequent buyers."""
        r, alpha, a, b = self
        c, z = a + b + timing.repeats - 1, horizon / (alpha + timing.age + horizon)
        if_active = c / (a - 1) * (1 - (1 - z) ** (a - 1) * hyp2f1(a + b - 1 - r, a - 1, c, z))
        return np.asarray(expit(-self._log_odds_of_having_left(timing)) * if_active)

    def log_likelihood(self, timing: Timing) -> tuple[float, Floats]:
        """Give its mean over the customers, and the gradient of that by the four parameters."""
        r, alpha, a, b = self
        repeats, last_visit, age = timing
        log_odds = self._log_odds_of_having_left(timing)
        has_left, log_age = expit(log_odds), np.log(alpha + age)
        # The gamma functions are slow, so they are taken once for each number of repeats.
        shares = np.bincount(repeats.astype(int)) / len(repeats)
        x = np.arange(len(shares))
        by_repeats = gammaln(r + x) - gammaln(r) + gammaln(b + x) - gammaln(b) + gammaln(a + b) - gammaln(a + b + x)
        value = shares @ by_repeats + r * np.log(alpha) + np.mean(np.logaddexp(0, log_odds) - (r + repeats) * log_age)
        by_a_and_b = digamma(a + b) - shares @ digamma(a + b + x)
        log_time = has_left * np.log(alpha + last_visit) + (1 - has_left) * log_age
        gradient = (
            shares @ digamma(r + x) - digamma(r) + np.log(alpha) - log_time.mean(),
            r / alpha - np.mean((r + repeats) * (has_left / (alpha + last_visit) + (1 - has_left) / (alpha + age))),
            by_a_and_b + has_left.mean() / a,
            by_a_and_b + shares @ digamma(b + x) - digamma(b) - np.mean(has_left / (b + np.maximum(repeats - 1, 0))),
        )
        return float(value), np.array(gradient)

    def _log_odds_of_having_left(self, timing: Timing) -> Floats:
        r, alpha, a, b = self
        repeats, last_visit, age = timing
        silence = (r + repeats) * np.log((alpha + age) / (alpha + last_visit))
        return np.where(repeats > 0, np.log(a / (b + np.maximum(repeats - 1, 0))) + silence, -np.inf)


def fit_bgnbd(timing: Timing) -> BgNbd:
    """Find the parameters of greatest likelihood."""

    def loss(logs: Floats) -> tuple[float, Floats]:
        value, gradient = BgNbd(*np.exp(logs)).log_likelihood(timing)
        return -value, -gradient * np.exp(logs)

    start = np.log([0.5, 0.5 * (timing.age.mean() + 1) / (timing.repeats.mean() + 1), 0.5, 5])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[_LOG_BOUNDS] * 4, tol=1e-11)
    return BgNbd(*map(float, np.exp(best.x)))
