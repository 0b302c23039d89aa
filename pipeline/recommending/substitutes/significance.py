"""Tests of counts against chance."""

import math

import numpy as np

from pipeline.matrix import Flags, Floats

_TINY = 1e-12


def deviation(count: Floats, expected: Floats, variance: Floats) -> Floats:
    """Say how far each count is from what was expected, as a normal deviate.

    It is the signed root of a Poisson count's deviance, for a count of this variance. Unlike the difference over the
    standard deviation, it does not overrate a few cases where hardly any were expected.
    """
    variance = np.maximum(variance, _TINY)
    ratio = np.maximum(1 + (count - expected) / variance, _TINY)
    deviance = 2 * variance * (ratio * np.log(ratio) - ratio + 1)
    return np.asarray(np.sign(count - expected) * np.sqrt(np.maximum(deviance, 0)))


def upper_tail(deviations: Floats) -> Floats:
    """Give the chance of a normal deviate above each. SciPy's function takes longer to import than this does to run."""
    return np.array([math.erfc(each) / 2 for each in (deviations / math.sqrt(2)).tolist()])


def benjamini_hochberg(p_values: Floats, tests: int, rate: float) -> Flags:
    """Mark the discoveries that hold the false discovery rate. Those of the `tests` that are not given have failed."""
    ordered = np.sort(p_values)
    passed = ordered[ordered * tests <= rate * np.arange(1, len(ordered) + 1)]
    return p_values <= float(passed.max(initial=-1))
