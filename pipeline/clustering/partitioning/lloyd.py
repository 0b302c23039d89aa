"""Lloyd's algorithm: assign each point to its nearest centroid, recompute the centroids, and repeat.

Hamerly's bounds spare most of the work: a point can change cluster only once the centroids have drifted by the gap
between its nearest two, so it is not measured again until then.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import blocks, parallel_map
from pipeline.clustering.kernels.centroids import TOLERANCE, cluster_means, sum_offsets, two_nearest
from pipeline.matrix import Floats, Indices, Matrix

# Bounds are trusted only by more than this share, which is well above their error.
_SAFETY = 4 * TOLERANCE
# The end is far off while a pass moves this share of as many points as the last, and this share of all the points.
_SLOW_DECLINE, _MANY_MOVES = 0.8, 1e-4


@dataclass(frozen=True)
class KMeansFit:
    labels: Indices
    # These are always the means of the labels, even without convergence.
    centroids: Floats
    passes: int
    has_converged: bool
    # It counts as converged because passes gained next to nothing, though points were still moving.
    has_stalled: bool = False
    # This is measured only on a coreset, where it ranks the starts.
    wss: float = np.inf


@dataclass
class _HamerlyBounds:
    # For each point: the drift of its cluster at which it must be measured again.
    safe_until: Floats
    # For each cluster: how far its centroid, and the fastest other one, have moved in all.
    drift: Floats


@dataclass
class _Moves:
    """What a pass did to each cluster's size, and to its sum of offsets from its centroid."""

    sizes: Floats
    sums: Floats
    count: int = 0
    # Only the first pass gives this, since it measures every point.
    wss: float = 0
    # A point that lies midway between two centroids.
    tied: int | None = None

    def __add__(self, other: "_Moves") -> "_Moves":
        tied = self.tied if other.tied is None else other.tied
        count, wss = self.count + other.count, self.wss + other.wss
        return _Moves(self.sizes + other.sizes, self.sums + other.sums, count, wss, tied)


def lloyd(
    points: Matrix,
    centroids: Floats,
    max_iterations: int,
    *,
    labels: Indices | None = None,
    weights: Floats | None = None,
    min_gain: float = 0,
    on_pass: Callable[[int, int], None] = lambda number, moved: None,
) -> KMeansFit:
    """Iterates from these centroids until no point moves. If `labels` are given, the centroids must be their means.

    It also stops if the end is far off, and moving the centroids lowers WSS by under the share `min_gain`.
    """
    count, k = points.shape[1], centroids.shape[1]
    labels = np.full(count, -1) if labels is None else labels.copy()
    bounds, sizes, is_fresh = _HamerlyBounds(np.zeros(count), np.zeros(k)), np.zeros(k), True
    first_wss, last_moved = 0.0, count
    for number in range(1, max_iterations + 1):
        moves = _assignment_step(points, centroids, labels, weights, bounds, is_first=number == 1)
        if not moves.count and is_fresh and moves.tied is not None:
            labels[moves.tied] = _break_tie(points.take([moves.tied], axis=1), labels[moves.tied], centroids)
            moves.count = 1
        on_pass(number, moves.count)
        if not moves.count and is_fresh:
            return KMeansFit(labels, centroids, number, has_converged=True)
        # Sums follow the points that move. That gathers rounding, so the last pass is from centroids made afresh.
        sizes += moves.sizes
        is_fresh = number == 1 or not moves.sums.any() or sizes.min() < 0.5
        if is_fresh:
            bounds.safe_until[_fill_empty_clusters(points, labels, k)] = 0
            updated, sizes = cluster_means(points, labels, k, weights), np.bincount(labels, weights, k).astype(float)
        else:
            updated = centroids + moves.sums / sizes
        steps = np.linalg.norm(updated - centroids, axis=0)
        bounds.drift += steps + _max_of_others(steps)
        centroids, first_wss = updated, moves.wss if number == 1 else first_wss
        is_far_off = number > 1 and moves.count > max(_SLOW_DECLINE * last_moved, _MANY_MOVES * count)
        if is_far_off and sizes @ steps**2 < min_gain * first_wss:
            return KMeansFit(labels, cluster_means(points, labels, k, weights), number, True, has_stalled=True)
        last_moved = moves.count
    return KMeansFit(labels, cluster_means(points, labels, k, weights), max_iterations, has_converged=not moves.count)


def _assignment_step(
    points: Matrix, centroids: Floats, labels: Indices, weights: Floats | None, bounds: _HamerlyBounds, is_first: bool
) -> _Moves:
    """Measures the points whose bounds have run out, and updates their labels and bounds in place."""
    k = centroids.shape[1]

    def assign_block(part: slice) -> _Moves:
        moves = _Moves(np.zeros(k), np.zeros(centroids.shape))
        rows = np.flatnonzero(bounds.safe_until[part] <= bounds.drift.take(labels[part]))
        if not len(rows):
            return moves
        block = points[:, part]
        if len(rows) < block.shape[1]:
            # This goes feature by feature, since NumPy would first copy the whole block.
            block = np.array([feature.take(rows) for feature in block])
        rows += part.start
        (closest, best, second), before = two_nearest(block, centroids), labels.take(rows)
        if (is_tied := (best == second) & (best > 0) & (before >= 0)).any():
            closest[is_tied], moves.tied = before[is_tied], int(rows[is_tied][0])
        bounds.safe_until[rows] = bounds.drift.take(closest) + np.sqrt(second) * (1 - _SAFETY) - np.sqrt(best)
        labels[rows], changed = closest, np.flatnonzero(closest != before)
        moves.count = len(changed)
        if is_first:
            moves.wss = float(best.sum() if weights is None else best @ weights[part])
        else:
            weight = None if weights is None else weights.take(rows[changed])
            for sign, clusters in ((1, closest[changed]), (-1, before[changed])):
                moves.sizes += sign * np.bincount(clusters, weight, k)
                moves.sums += sign * sum_offsets(block.take(changed, axis=1), centroids, clusters, weight)
        return moves

    return reduce(_Moves.__add__, parallel_map(assign_block, blocks(len(labels), max(k, len(points)) // 2)))


def _break_tie(point: Floats, label: int, centroids: Floats) -> int:
    """Returns the other centroid of a point that is midway between two. The point goes there when nothing else moves.

    That lowers WSS. It also means that no point ends on a boundary, so `assign` gives every row its own label back.
    """
    squares = exact.cdist(centroids, point)[:, 0]
    return int(((squares == squares.min()) & (np.arange(len(squares)) != label)).argmax())


def _fill_empty_clusters(points: Matrix, labels: Indices, k: int) -> list[int]:
    """Gives each empty cluster the point that is then farthest from its centroid, and returns those points."""
    moved = []
    for cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        moved.append(int(exact.squares_to_centroids(points, cluster_means(points, labels, k), labels).argmax()))
        labels[moved[-1]] = cluster
    return moved


def _max_of_others(steps: Floats) -> Floats:
    runner_up, largest = np.sort(np.append(steps, 0.0))[-2:]
    return np.where(steps == largest, float(runner_up), float(largest))
