"""Evaluating the distance expressions over many points.

Points are arrays with a row for each feature and a column for each point, which Polars takes without a copy.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
import polars as pl

from pipeline.clustering.distances import Distance, squared_euclidean
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.threads import mapped

# Distances to hold at a time: enough to hide the cost of starting a query, and few enough to stay in the cache.
BLOCK = 2_000_000
# These plans are a join and one expression, so optimising them only costs time.
_AS_WRITTEN = pl.QueryOptFlags.none()
# Polars has threads of its own, and each further block would take more memory than --memory-limit has set aside.
_MOST_BLOCKS_AT_ONCE = 2
# Work on tiles holds little. More threads than this would only wait for Python.
_MOST_TILES_AT_ONCE = 8
# A query on thousands of features takes hundreds of megabytes. Squares add up, so they are taken so many at a time.
_WIDEST = 256

Part = TypeVar("Part")
T = TypeVar("T")


def between(a: Floats, b: Floats, distance: Distance) -> Floats:
    """The distance of every point of `a`, by row, to every point of `b`, by column."""
    pairs = _frame(a, "a").lazy().join(_frame(b, "b").lazy(), how="cross", maintain_order="left_right")
    found = pairs.select(_expression(distance, len(a))).collect(engine="streaming", optimizations=_AS_WRITTEN)
    return found.to_series().to_numpy(writable=True).reshape(a.shape[1], b.shape[1])


def paired(a: Floats, at: Indices, b: Floats, to: Indices, distance: Distance) -> Floats:
    """The distance of point `at[i]` of `a` to point `to[i]` of `b`, for each i."""
    found = np.zeros(len(at))

    def measure(part: slice) -> None:
        left, right = a.take(at[part], axis=1), b.take(to[part], axis=1)
        # Often these are all points paired with themselves, and a query on many features is slow to start.
        if not np.array_equal(left[0], right[0]) or not np.array_equal(left, right):
            found[part] = _pairwise(left, right, distance)

    for_each(measure, _of_points(len(at), len(a)))
    return found


def blocks(count: int, each: int) -> Iterator[slice]:
    """Slices of `count` things that cost `each` values apiece."""
    return slices(count, max(1, BLOCK // max(each, 1)))


def slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def in_parallel(work: Callable[[Part], T], parts: Iterable[Part], *, is_light: bool = False) -> Iterator[T]:
    """The results of some blocks, in order. While Polars measures one, NumPy keeps the books of another."""
    parts, most = list(parts), _MOST_TILES_AT_ONCE if is_light else _MOST_BLOCKS_AT_ONCE
    return mapped(work, parts, min(len(parts), pl.thread_pool_size(), most))


def for_each(work: Callable[[slice], None], parts: Iterable[slice]) -> None:
    list(in_parallel(work, parts))


def bands(count: int) -> Iterator[slice]:
    """Slices of the points, each of which makes about a block of pairs with the points after it."""
    start = 0
    while start < count - 1:
        stop = min(count - 1, start + max(1, BLOCK // (count - start)))
        yield slice(start, stop)
        start = stop


def own(points: Matrix, centroids: Floats, labels: Indices) -> Floats:
    """Each point's squared distance to its own centroid."""
    found = np.zeros(len(labels))

    def measure(part: slice) -> None:
        block = points[:, part]
        for some in slices(len(block), _WIDEST):
            found[part] += _pairwise(block[some], centroids[some].take(labels[part], axis=1), squared_euclidean)

    for_each(measure, _of_points(len(labels), len(points)))
    return found


def closest(points: Matrix, others: Floats, distance: Distance) -> tuple[Indices, Floats]:
    """For each point, the first of the others that is nearest to it, and how near. Every pair is measured."""
    places, found = np.empty(points.shape[1], np.intp), np.empty(points.shape[1])

    def measure(part: slice) -> None:
        measured = between(points[:, part], others, distance)
        places[part], found[part] = measured.argmin(axis=1), measured.min(axis=1)

    for_each(measure, blocks(len(places), others.shape[1]))
    return places, found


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


def _of_points(count: int, features: int) -> Iterator[slice]:
    """Narrow blocks stay in the cache. Wide ones are larger, since a query takes longer to start for each feature."""
    return blocks(count, max(features, min(4 * features, 100)))


def _pairwise(a: Floats, b: Floats, distance: Distance) -> Floats:
    pairs = _frame(a, "a").hstack(_frame(b, "b")).lazy()
    found = pairs.select(_expression(distance, len(a))).collect(engine="streaming", optimizations=_AS_WRITTEN)
    return found.to_series().to_numpy()


def _frame(points: Floats, side: str) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(f"{side}{at}", feature) for at, feature in enumerate(points)])


@lru_cache(64)
def _expression(distance: Distance, features: int) -> pl.Expr:
    return distance([f"a{at}" for at in range(features)], [f"b{at}" for at in range(features)])
