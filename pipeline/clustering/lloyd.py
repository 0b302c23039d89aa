"""Lloyd's algorithm: assign each point to its nearest centroid, recompute the centroids, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.nearest import TOLERANCE, two_nearest
from pipeline.matrix import Floats, Indices, Matrix

# Bounds are trusted only by more than this share, which is well above their error.
_SAFETY = 4 * TOLERANCE


@dataclass(frozen=True)
class Fit:
    labels: Indices
    # Always the means of the labels.
    centroids: Floats
    passes: int
    has_converged: bool


def lloyd(
    points: Matrix,
    centroids: Floats,
    max_iterations: int,
    *,
    labels: Indices | None = None,
    weights: Floats | None = None,
    on_pass: Callable[[int, int], None] = lambda number, moved: None,
) -> Fit:
    """Start from the centroids of `labels`, or from any centroids."""
    count, k = points.shape[1], centroids.shape[1]
    labels = np.full(count, -1) if labels is None else labels.copy()
    bounds, sizes, is_exact = _Bounds(np.zeros(count), np.zeros(k)), np.zeros(k), True
    for number in range(1, max_iterations + 1):
        moves = _assign(points, centroids, labels, weights, bounds, is_first=number == 1)
        if not moves.count and is_exact and moves.tied is not None:
            labels[moves.tied] = _across(points.take([moves.tied], axis=1), labels[moves.tied], centroids)
            moves.count = 1
        on_pass(number, moves.count)
        if not moves.count and is_exact:
            return Fit(labels, centroids, number, has_converged=True)
        # Sums follow the points that move. That gathers rounding, so the last pass is from centroids made afresh.
        sizes += moves.sizes
        if is_exact := number == 1 or not moves.sums.any() or sizes.min() < 0.5:
            bounds.safe_until[_fill_empty(points, labels, k)] = 0
            updated, sizes = space.means(points, labels, k, weights), np.bincount(labels, weights, k).astype(float)
        else:
            updated = centroids + moves.sums / sizes
        steps = np.linalg.norm(updated - centroids, axis=0)
        bounds.drift += steps + _largest_other(steps)
        centroids = updated
    return Fit(labels, space.means(points, labels, k, weights), max_iterations, has_converged=not moves.count)


@dataclass
class _Bounds:
    """A point can change cluster only once the centroids have drifted by the gap between its nearest two (Hamerly)."""

    # For each point: the drift of its cluster at which it must be measured again.
    safe_until: Floats
    drift: Floats


@dataclass
class _Moves:
    """What a pass did to each cluster's size, and to its sum of offsets from its centroid."""

    sizes: Floats
    sums: Floats
    count: int = 0
    # A point that lies midway between two centroids.
    tied: int | None = None

    def plus(self, other: "_Moves") -> "_Moves":
        tied = self.tied if other.tied is None else other.tied
        return _Moves(self.sizes + other.sizes, self.sums + other.sums, self.count + other.count, tied)


def _assign(
    points: Matrix, centroids: Floats, labels: Indices, weights: Floats | None, bounds: _Bounds, *, is_first: bool
) -> _Moves:
    """One pass, which measures only the points whose gap is used up, and changes their labels in place."""
    k = centroids.shape[1]

    def measure(part: slice) -> _Moves:
        moves = _Moves(np.zeros(k), np.zeros(centroids.shape))
        if not len(rows := np.flatnonzero(bounds.safe_until[part] <= bounds.drift.take(labels[part]))):
            return moves
        block = points[:, part] if len(rows) == part.stop - part.start else _columns(points, part, rows)
        rows += part.start
        (closest, best, second), before = two_nearest(block, centroids), labels.take(rows)
        if (is_tied := (best == second) & (best > 0) & (before >= 0)).any():
            closest[is_tied], moves.tied = before[is_tied], int(rows[is_tied][0])
        bounds.safe_until[rows] = bounds.drift.take(closest) + np.sqrt(second) * (1 - _SAFETY) - np.sqrt(best)
        labels[rows], changed = closest, np.flatnonzero(closest != before)
        moves.count = len(changed)
        weight = None if weights is None else weights.take(rows[changed])
        for sign, side in () if is_first else ((1, closest[changed]), (-1, before[changed])):
            moves.sizes += sign * np.bincount(side, weight, k)
            moves.sums += sign * space.offsets(block.take(changed, axis=1), centroids, side, weight)
        return moves

    return reduce(_Moves.plus, space.in_parallel(measure, space.blocks(len(labels), max(k, len(points)) // 2)))


def _columns(points: Matrix, part: slice, rows: Indices) -> Floats:
    """Feature by feature, since NumPy would first copy the whole part."""
    return np.array([feature.take(rows) for feature in points[:, part]])


def _across(point: Floats, label: int, centroids: Floats) -> int:
    """When nothing else moves, a point midway between two centroids goes to the other.

    That lowers WSS. It also means that no point ends on a boundary, so `assign` gives every row its own label back.
    """
    squares = space.between(centroids, point, squared_euclidean)[:, 0]
    return int(((squares == squares.min()) & (np.arange(len(squares)) != label)).argmax())


def _fill_empty(points: Matrix, labels: Indices, k: int) -> list[int]:
    """Give each empty cluster the point that is then farthest from its centroid, and return those points."""
    taken = []
    for cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        taken.append(int(space.own(points, space.means(points, labels, k), labels).argmax()))
        labels[taken[-1]] = cluster
    return taken


def _largest_other(steps: Floats) -> Floats:
    runner_up, largest = np.sort(np.append(steps, 0.0))[-2:]
    return np.where(steps == largest, float(runner_up), float(largest))
