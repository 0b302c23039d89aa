"""Evaluating the distance expressions over many points.

Points are arrays with a row for each feature and a column for each point, which Polars takes without a copy.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
import polars as pl

from pipeline.clustering.distances import Distance
from pipeline.matrix import Floats, Indices, Matrix

# Distances to hold at a time: enough to hide the cost of starting a query, and few enough to stay in the cache.
BLOCK = 2_000_000
# These plans are a join and one expression, so optimising them only costs time.
_AS_WRITTEN = pl.QueryOptFlags.none()
# Polars has threads of its own, and each further block would take more memory than --memory-limit has set aside.
_MOST_BLOCKS_AT_ONCE = 2

T = TypeVar("T")


@dataclass(frozen=True)
class Points:
    """Rows whose distances are worked out from their features."""

    points: Matrix
    distance: Distance

    @property
    def count(self) -> int:
        return int(self.points.shape[1])

    def among(self, rows: Indices) -> Callable[[Indices], Floats]:
        """From some of these rows, by their places among them, to all of them."""
        chosen = self.points.take(rows, axis=1)
        return lambda places: between(chosen.take(places, axis=1), chosen, self.distance)

    def upper_rows(self, band: slice) -> Iterator[tuple[int, Floats]]:
        return upper_rows(self.points[:, :], band, self.distance)


@dataclass(frozen=True)
class Given:
    """Rows that are known only by their distances, as a square matrix."""

    distances: Floats

    @property
    def count(self) -> int:
        return len(self.distances)

    def among(self, rows: Indices) -> Callable[[Indices], Floats]:
        return lambda places: self.distances[np.ix_(rows[places], rows)]

    def upper_rows(self, band: slice) -> Iterator[tuple[int, Floats]]:
        return ((at, self.distances[at, at + 1 :]) for at in range(*band.indices(self.count)))


Pairs = Points | Given


def between(a: Floats, b: Floats, distance: Distance) -> Floats:
    """The distance of every point of `a`, by row, to every point of `b`, by column."""
    pairs = _frame(a, "a").lazy().join(_frame(b, "b").lazy(), how="cross", maintain_order="left_right")
    found = pairs.select(_expression(distance, len(a))).collect(engine="streaming", optimizations=_AS_WRITTEN)
    return found.to_series().to_numpy(writable=True).reshape(a.shape[1], b.shape[1])


def paired(a: Floats, at: Indices, b: Floats, to: Indices, distance: Distance) -> Floats:
    """The distance of point `at[i]` of `a` to point `to[i]` of `b`, for each i."""
    found = np.empty(len(at))

    def measure(part: slice) -> None:
        found[part] = _pairwise(a.take(at[part], axis=1), b.take(to[part], axis=1), distance)

    for_each(measure, blocks(len(at), 4 * len(a)))
    return found


def blocks(count: int, each: int) -> Iterator[slice]:
    """Slices of `count` things that cost `each` values apiece."""
    step = max(1, BLOCK // max(each, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def in_parallel(work: Callable[[slice], T], parts: Iterable[slice]) -> Iterator[T]:
    """The results of some blocks, in order. While Polars measures one, NumPy keeps the books of another."""
    parts = list(parts)
    if (workers := min(len(parts), pl.thread_pool_size(), _MOST_BLOCKS_AT_ONCE)) < 2:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, parts)


def for_each(work: Callable[[slice], None], parts: Iterable[slice]) -> None:
    list(in_parallel(work, parts))


def bands(count: int) -> Iterator[slice]:
    """Slices of the points, each of which makes about a block of pairs with the points after it."""
    start = 0
    while start < count - 1:
        stop = min(count - 1, start + max(1, BLOCK // (count - start)))
        yield slice(start, stop)
        start = stop


def upper_rows(points: Floats, band: slice, distance: Distance) -> Iterator[tuple[int, Floats]]:
    """The number of each point of the band, and its distances to the points after it."""
    for offset, row in enumerate(between(points[:, band], points[:, band.start + 1 :], distance)):
        yield band.start + offset, row[offset:]


def own(points: Matrix, centroids: Floats, labels: Indices, distance: Distance) -> Floats:
    """Each point's distance to its own centroid."""
    found = np.empty(len(labels))

    def measure(part: slice) -> None:
        found[part] = _pairwise(points[:, part], centroids.take(labels[part], axis=1), distance)

    for_each(measure, blocks(len(labels), 4 * len(points)))
    return found


def means(points: Matrix, labels: Indices, k: int, weights: Floats | None = None) -> Floats:
    """Each cluster's centroid. Sums are taken from one of its members, so large values keep their digits."""
    parts, member = list(blocks(len(labels), 4 * len(points))), np.zeros(k, np.intp)
    for part in parts:
        member[labels[part]] = np.arange(part.start, part.stop)
    anchors = points.take(member, axis=1)

    def total(part: slice) -> Floats:
        return offsets(points[:, part], anchors, labels[part], None if weights is None else weights[part])

    sums = sum(in_parallel(total, parts), np.zeros(anchors.shape))
    return anchors + sums / np.maximum(np.bincount(labels, weights, k), 1e-300)


def offsets(points: Floats, centres: Floats, labels: Indices, weights: Floats | None) -> Floats:
    """For each cluster, the sum of its points' offsets from its centre."""
    gaps = points - centres.take(labels, axis=1)
    weighted = gaps if weights is None else gaps * weights
    return np.array([np.bincount(labels, feature, centres.shape[1]) for feature in weighted], float)


def distinct(points: Floats) -> tuple[Indices, Indices]:
    """The first of each set of equal points, in ascending order of their values; and each point's set."""
    frame = _frame(points + 0.0, "a")  # Adding 0 turns -0.0 into 0.0.
    by_value = pl.arg_sort_by(frame.columns, maintain_order=True)
    order = frame.select(by_value).to_series().to_numpy().astype(np.intp)
    is_new = np.zeros(len(order), bool)
    is_new[0] = True
    for feature in points:
        ordered = feature.take(order)
        is_new[1:] |= ordered[1:] != ordered[:-1]
    sets = np.empty(len(order), np.intp)
    sets[order] = is_new.cumsum() - 1
    return order[is_new], sets


def _pairwise(a: Floats, b: Floats, distance: Distance) -> Floats:
    pairs = _frame(a, "a").hstack(_frame(b, "b")).lazy()
    found = pairs.select(_expression(distance, len(a))).collect(engine="streaming", optimizations=_AS_WRITTEN)
    return found.to_series().to_numpy()


def _frame(points: Floats, side: str) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(f"{side}{at}", feature) for at, feature in enumerate(points)])


@cache
def _expression(distance: Distance, features: int) -> pl.Expr:
    return distance([f"a{at}" for at in range(features)], [f"b{at}" for at in range(features)])
