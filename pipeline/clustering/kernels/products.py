"""Estimates squared distances by a matrix product, as |a|² + |b|² - 2 a·b, many times as fast as Polars' cross join.

For centred points, the rounding error is under u (|a|² + |b|²), where u is `roundoff`. And as |b|² is at most
2 |a|² + 2 s, where s is the true square, it is under u (3 |a|² + 2 s), which one far-off point cannot spoil for the
others. Any decision that so much error could change is left to the exact expression.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from pipeline.clustering.kernels import exact
from pipeline.matrix import Floats

# Squares to hold at a time, so that they stay in the cache.
TILE = 130_000
# The greatest relative error of `accurate_squares`.
_TOLERANCE = 1e-10

# BLAS's limit is for the whole process, so it holds from the first caller's entry to the last one's exit.
_lock, _blas_limit, _callers = threading.Lock(), ExitStack(), 0


@contextmanager
def single_threaded() -> Iterator[None]:
    """Limits BLAS to one thread. Its own would fight those that share the blocks, and could change the rounding."""
    global _callers
    with _lock:
        if not _callers:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _blas_limit.close()


@dataclass(frozen=True)
class AugmentedPoints:
    """Points with two more coordinates, so that one matrix product gives their squared distances."""

    points: Floats
    centre: Floats
    # The centred features, then each point's squared length, and then ones.
    rows: Floats

    def __getitem__(self, part: slice) -> "AugmentedPoints":
        return AugmentedPoints(self.points[:, part], self.centre, self.rows[:, part])

    def multipliers(self) -> Floats:
        """Returns what to multiply other points' `rows` by: (-2 a, 1, |a|²), to go with their (b, |b|², 1)."""
        return np.vstack([-2 * self.rows[:-2], self.rows[-1], self.rows[-2]])

    def roundoff(self, precision: DTypeLike = float) -> float:
        """Bounds the relative rounding error of one dot product."""
        return (2 * len(self.points) + 16) * float(np.finfo(precision).eps)

    def errors(self, precision: DTypeLike = float) -> Floats:
        """Returns each point's part of the error bound, 3 u |a|², with a little more for underflow."""
        squared_lengths: Floats = self.rows[-2]
        return 3 * self.roundoff(precision) * (squared_lengths + float(np.finfo(precision).tiny))


def augment(points: Floats, centre: Floats | None = None) -> AugmentedPoints:
    """Centres and augments points. The default centre is a median among the values, so whole numbers stay exact."""
    if centre is None:
        sample = np.sort(points[:, :: points.shape[1] // 32 + 1], axis=1)
        centre = sample[:, [sample.shape[1] // 2]]
    rows = np.empty((len(points) + 2, points.shape[1]))
    centred = np.subtract(points, centre, out=rows[:-2])
    np.einsum("ij,ij->j", centred, centred, out=rows[-2])
    rows[-1] = 1
    return AugmentedPoints(points, centre, rows)


def estimate_squares(a: AugmentedPoints, b: AugmentedPoints) -> Floats:
    """Estimates the square from each point of `a`, by row, to each of `b`, by column. They must share a centre."""
    return a.multipliers().T @ b.rows if a.rows.size < b.rows.size else a.rows.T @ b.multipliers()


def accurate_squares(a: Floats, b: AugmentedPoints) -> Floats:
    """Estimates the squares, and replaces by exact ones those whose error could pass the tolerance."""
    left = augment(a, b.centre)
    squares = estimate_squares(left, b)
    doubtful = np.flatnonzero(squares < (2 * left.errors() / _TOLERANCE)[:, None])
    if len(doubtful) > squares.size / 4 or 4 * b.roundoff() > _TOLERANCE:
        return exact.cdist(a, b.points)
    in_a, in_b = np.divmod(doubtful, squares.shape[1])
    squares[in_a, in_b] = exact.paired(a, in_a, b.points, in_b)
    return squares
