"""Squared distances from a matrix product, as |a|² + |b|² - 2 a·b, many times as fast as the expression's cross join.

The product only proposes. For centred points, its rounding error is under `unit` (|a|² + |b|²). And as |b|² is at most
2 |a|² + 2 s, where s is the true square, it is under `unit` (3 |a|² + 2 s), which one far-off point cannot spoil for
the others. Whatever is closer than that goes to the expression.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.matrix import Floats

# Squares to hold at a time, so that they stay in the cache.
TILE = 130_000
# A square that is not settled is right to this share of itself.
TOLERANCE = 1e-10

_lock, _limit, _users = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Our own threads share the blocks. Those of BLAS would fight them, and could change the rounding."""
    with _lock:
        if not _users:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()


@dataclass(frozen=True)
class Lifted:
    points: Floats
    centre: Floats
    # The centred features, then each point's squared length, and then ones.
    rows: Floats

    def unit(self, precision: Any = float) -> float:
        return (2 * len(self.points) + 16) * float(np.finfo(precision).eps)

    def errors(self, precision: Any = float) -> Floats:
        """For each point, the part of the bound that does not grow with the square. The last term is for underflow."""
        lengths: Floats = self.rows[-2]
        return 3 * self.unit(precision) * (lengths + float(np.finfo(precision).tiny))

    def __getitem__(self, part: slice) -> "Lifted":
        return Lifted(self.points[:, part], self.centre, self.rows[:, part])

    def mirrored(self) -> Floats:
        """What to multiply other points' rows by."""
        return np.vstack([-2 * self.rows[:-2], self.rows[-1], self.rows[-2]])


def lifted(points: Floats, centre: Floats | None = None) -> Lifted:
    """The usual centre is a median that is one of the values, so that with whole numbers nothing is rounded at all."""
    if centre is None:
        some = np.sort(points[:, :: points.shape[1] // 32 + 1], axis=1)
        centre = some[:, [some.shape[1] // 2]]
    rows = np.empty((len(points) + 2, points.shape[1]))
    centred = np.subtract(points, centre, out=rows[:-2])
    np.einsum("ij,ij->j", centred, centred, out=rows[-2])
    rows[-1] = 1
    return Lifted(points, centre, rows)


def proposed(a: Lifted, b: Lifted) -> Floats:
    """For every point of `a`, by row, and every point of `b`, by column. They must have the same centre."""
    return a.mirrored().T @ b.rows if a.rows.size < b.rows.size else a.rows.T @ b.mirrored()


def squares(a: Floats, b: Lifted) -> Floats:
    """As proposed, with the expression's own wherever the error could pass the tolerance."""
    found = proposed(left := lifted(a, b.centre), b)
    close = np.flatnonzero(found < (2 * left.errors() / TOLERANCE)[:, None])
    if len(close) > found.size / 4 or 4 * b.unit() > TOLERANCE:
        return space.between(a, b.points, squared_euclidean)
    at, to = np.divmod(close, found.shape[1])
    found[at, to] = space.paired(a, at, b.points, to, squared_euclidean)
    return found
