"""Poisson and logistic regression with an offset, a ridge penalty, and an intercept for each period."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from pipeline.matrix import Floats

Family = Literal["poisson", "logistic"]
# These hold a small shop's coefficients near 0, and hardly touch a large one's.
_COEFFICIENT_PENALTY, _INTERCEPT_PENALTY = 10.0, 1.0
_MAX_STEPS, _TOLERANCE = 50, 1e-3
# A step is shortened if it would move any case by more, since Newton's method can overshoot from afar.
_LARGEST_MOVE = 3.0


class Cases(NamedTuple):
    """One period's customers, or items."""

    # A row for each feature.
    features: Floats
    # What is predicted before any correction: a log or, for a chance, log odds.
    offset: Floats
    outcome: Floats
    weight: float


def fit_regression(periods: Sequence[Cases], family: Family) -> tuple[Floats, Floats]:
    """Give the coefficients, and each period's intercept, by Newton's method."""
    period = np.arange(len(periods)).repeat([len(each.outcome) for each in periods])
    matrix = np.vstack([np.hstack([each.features for each in periods]), np.eye(len(periods))[:, period]])
    offset, outcome = np.hstack([each.offset for each in periods]), np.hstack([each.outcome for each in periods])
    weights, count = np.array([each.weight for each in periods])[period], len(periods[0].features)
    penalties = np.repeat([_COEFFICIENT_PENALTY, _INTERCEPT_PENALTY], [count, len(periods)])
    fitted, scores = np.zeros(len(matrix)), offset
    for _ in range(_MAX_STEPS):
        mean = expit(scores) if family == "logistic" else np.exp(scores)
        variance = mean * (1 - mean) if family == "logistic" else mean
        hessian = (matrix * (weights * variance)) @ matrix.T + np.diag(penalties)
        step = np.linalg.solve(hessian, matrix @ (weights * (outcome - mean)) - penalties * fitted)
        moves = step @ matrix
        largest = np.abs(moves).max()
        share = _LARGEST_MOVE / max(largest, _LARGEST_MOVE)
        fitted, scores = fitted + share * step, scores + share * moves
        if largest < _TOLERANCE:
            break
    return fitted[:count], fitted[count:]
