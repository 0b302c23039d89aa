"""The Gamma-Gamma model of what a customer spends on a visit (Fader, Hardie and Lee, 2005).

It comes to a weighted mean of the customer's own visits and the shop's average one.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from pipeline.matrix import Floats

# Where every visit costs the same, the likelihood has no peak.
_LOG_BOUNDS = (-7, 7)


class GammaGamma(NamedTuple):
    shop_mean: float
    # The shop's mean counts as so many of the customer's own visits.
    prior_visits: float

    def amount_per_visit(self, visits: Floats, amount: Floats) -> Floats:
        return (np.maximum(amount, 0) + self.prior_visits * self.shop_mean) / (visits + self.prior_visits)


def fit_gamma_gamma(visits: Floats, amount: Floats) -> GammaGamma:
    """Find the parameters of greatest likelihood, from the customers whose total is above 0."""
    visits, amount = visits[amount > 0], amount[amount > 0]
    if not len(amount):
        return GammaGamma(1, 1)
    scale = amount.sum() / visits.sum()
    totals, shares = amount / scale, np.bincount(visits.astype(int))[1:] / len(visits)
    counts, weighted_logs = np.arange(1, len(shares) + 1), np.mean(visits * np.log(totals))

    def loss(logs: Floats) -> float:
        # The shop's mean is finite only if q is above 1.
        p, q, gamma = np.exp(logs) + np.array([0, 1, 0])
        by_visits = shares @ (gammaln(p * counts + q) - gammaln(p * counts)) - gammaln(q) + q * np.log(gamma)
        return -float(by_visits + p * weighted_logs - np.mean((p * visits + q) * np.log(gamma + totals)))

    p, q_less_1, gamma = np.exp(minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[_LOG_BOUNDS] * 3).x)
    return GammaGamma(float(scale * p * gamma / q_less_1), float(q_less_1 / p))
