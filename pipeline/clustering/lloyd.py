"""Lloyd's algorithm: assign each point to its nearest centroid, recompute the centroids, and repeat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.space import Floats, Indices

# Bounds are trusted only by more than this share, which is far above their rounding error.
_SAFETY = 1e-9


@dataclass(frozen=True)
class Fit:
    labels: Indices
    # Always the means of the labels.
    centroids: Floats
    passes: int
    has_converged: bool


def lloyd(
    points: Floats,
    centroids: Floats,
    max_iterations: int,
    *,
    labels: Indices | None = None,
    weights: Floats | None = None,
    on_pass: Callable[[int, int], None] = lambda number, moved: None,
) -> Fit:
    """Start from the centroids of `labels`, or from any centroids.

    A point can change cluster only once the centroids have drifted by the gap between its nearest two (Hamerly), so
    each pass measures only the points whose gap is used up. Sums are kept up to date from the points that move.
    """
    count, k = points.shape[1], centroids.shape[1]
    labels = np.full(count, -1) if labels is None else labels.copy()
    safe_until, drift = np.zeros(count), np.zeros(k)
    sizes, is_exact, moved = np.zeros(k), True, 0
    for number in range(1, max_iterations + 1):
        rows = np.flatnonzero(safe_until <= drift.take(labels))
        doubtful = points if len(rows) == count else points.take(rows, axis=1)
        closest, best, second = two_nearest(doubtful, centroids)
        before = labels.take(rows)
        if (is_tied := (best == second) & (before >= 0)).any():
            closest[is_tied] = (
                before[is_tied]
                if (closest != before)[~is_tied].any()
                else _break_tie(doubtful[:, is_tied], before[is_tied], centroids)
            )
        safe_until[rows] = drift.take(closest) + np.sqrt(second) * (1 - _SAFETY) - np.sqrt(best)
        changed = np.flatnonzero(closest != before)
        labels[rows], moved = closest, len(changed)
        on_pass(number, moved)
        if not moved and is_exact:
            return Fit(labels, centroids, number, has_converged=True)
        weight = np.ones(moved) if weights is None else weights.take(rows[changed])
        is_exact = number == 1 or not moved or moved * 10 > count
        if not is_exact:
            sizes += np.bincount(closest[changed], weight, k) - np.bincount(before[changed], weight, k)
        if is_exact := is_exact or sizes.min() < 0.5:
            safe_until[_fill_empty(points, labels, centroids)] = 0
            updated, sizes = space.means(points, labels, k, weights), np.bincount(labels, weights, k).astype(float)
        else:
            updated = (
                centroids
                + _pull(doubtful.take(changed, axis=1), weight, before[changed], closest[changed], centroids) / sizes
            )
        steps = np.linalg.norm(updated - centroids, axis=0)
        drift += steps + _largest_other(steps)
        centroids = updated
    return Fit(labels, space.means(points, labels, k, weights), max_iterations, has_converged=not moved)


def nearest(points: Floats, centroids: Floats) -> tuple[Indices, Floats]:
    """Each point's nearest centroid, and its squared distance to it."""
    found = [_least(squares) for squares in _squares(points, centroids)]
    return np.concatenate([labels for labels, _ in found]), np.concatenate([best for _, best in found])


def two_nearest(points: Floats, centroids: Floats) -> tuple[Indices, Floats, Floats]:
    """As `nearest`, and also the squared distance to the next nearest."""
    found = [(np.empty(0, np.intp), np.empty(0), np.empty(0))]
    for squares in _squares(points, centroids):
        labels, best = _least(squares)
        squares[labels, np.arange(len(labels))] = np.inf
        found.append((labels, best, squares.min(axis=0)))
    labels, best, second = map(np.concatenate, zip(*found, strict=True))
    return labels, best, second


def _squares(points: Floats, centroids: Floats) -> Iterator[Floats]:
    for part in space.blocks(points.shape[1], centroids.shape[1]):
        yield space.between(centroids, points[:, part], squared_euclidean)


def _least(squares: Floats) -> tuple[NDArray[np.intp], Floats]:
    """As argmin down the columns, but along whole rows, which is several times as fast."""
    best, k = squares.min(axis=0), len(squares)
    countdown = np.arange(k, 0, -1, dtype=np.min_scalar_type(k))[:, None]
    return k - ((squares == best) * countdown).max(axis=0).astype(np.intp), best


def _pull(points: Floats, weights: Floats, old: Indices, new: Indices, centroids: Floats) -> Floats:
    """How the points that moved change each cluster's sum, measured from its centroid."""
    k = centroids.shape[1]
    return np.array(
        [
            np.bincount(new, (feature - centre.take(new)) * weights, k)
            - np.bincount(old, (feature - centre.take(old)) * weights, k)
            for feature, centre in zip(points, centroids, strict=True)
        ]
    )


def _break_tie(points: Floats, labels: Indices, centroids: Floats) -> Indices:
    """When nothing else moves, send one point that lies midway between two centroids across, with its copies.

    That lowers WSS. It also means that no point ends on a boundary, so `assign` gives every row its own label back.
    """
    squares = space.between(centroids, points[:, :1], squared_euclidean)[:, 0]
    is_other = (squares == squares.min()) & (np.arange(len(squares)) != labels[0])
    return np.where((points == points[:, :1]).all(axis=0), is_other.argmax(), labels)


def _fill_empty(points: Floats, labels: Indices, centroids: Floats) -> list[int]:
    """Give each empty cluster the point that is farthest from its centroid, with its copies. Returns those points."""
    k, taken = centroids.shape[1], list[int]()
    if not len(empty := np.flatnonzero(np.bincount(labels, minlength=k) == 0)):
        return taken
    squares = space.paired(points, np.arange(len(labels)), centroids, labels, squared_euclidean)
    for cluster in empty:
        while not (labels == cluster).any():
            farthest = int(squares.argmax())
            is_copy = (points == points[:, [farthest]]).all(axis=0) & (labels == labels[farthest])
            squares[is_copy] = -1
            if is_copy.sum() < (labels == labels[farthest]).sum():
                labels[is_copy] = cluster
                taken += np.flatnonzero(is_copy).tolist()
    return taken


def _largest_other(steps: Floats) -> Floats:
    runner_up, largest = np.sort(np.append(steps, 0.0))[-2:]
    return np.where(steps == largest, float(runner_up), float(largest))
