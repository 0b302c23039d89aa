"""Evaluates the distance expressions over many points, and finds repeated points, in Polars."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import polars as pl

from pipeline.clustering.distances import Distance, squared_euclidean
from pipeline.clustering.kernels.blocks import blocks, parallel_for, slices
from pipeline.matrix import Floats, Indices, Matrix

# These plans are a join and one expression, so optimising them only costs time.
_AS_WRITTEN = pl.QueryOptFlags.none()
# A query on thousands of features takes hundreds of megabytes. Squares add up, so they are taken so many at a time.
_FEATURES_PER_QUERY = 256


def cdist(a: Floats, b: Floats, distance: Distance = squared_euclidean) -> Floats:
    """Returns the distance of every point of `a`, by row, to every point of `b`, by column."""
    pairs = _frame(a, "a").lazy().join(_frame(b, "b").lazy(), how="cross", maintain_order="left_right")
    return _evaluate(pairs, distance, len(a)).to_numpy(writable=True).reshape(a.shape[1], b.shape[1])


def paired(a: Floats, in_a: Indices, b: Floats, in_b: Indices, distance: Distance = squared_euclidean) -> Floats:
    """Returns the distance of point `in_a[i]` of `a` to point `in_b[i]` of `b`, for each i."""
    distances = np.zeros(len(in_a))

    def measure(part: slice) -> None:
        left, right = a.take(in_a[part], axis=1), b.take(in_b[part], axis=1)
        # Often these are all points paired with themselves, and a query on many features is slow to start.
        if not np.array_equal(left[0], right[0]) or not np.array_equal(left, right):
            distances[part] = _elementwise(left, right, distance)

    parallel_for(measure, _query_blocks(len(in_a), len(a)))
    return distances


def squares_to_centroids(points: Matrix, centroids: Floats, labels: Indices) -> Floats:
    """Returns each point's squared distance to the centroid of its own cluster."""
    squares = np.zeros(len(labels))

    def measure(part: slice) -> None:
        block = points[:, part]
        for features in slices(len(block), _FEATURES_PER_QUERY):
            centres = centroids[features].take(labels[part], axis=1)
            squares[part] += _elementwise(block[features], centres, squared_euclidean)

    parallel_for(measure, _query_blocks(len(labels), len(points)))
    return squares


def nearest(points: Matrix, others: Floats, distance: Distance) -> tuple[Indices, Floats]:
    """Finds the nearest of the others to each point, and its distance, by brute force. A tie goes to the first."""
    indices, distances = np.empty(points.shape[1], np.intp), np.empty(points.shape[1])

    def measure(part: slice) -> None:
        block = cdist(points[:, part], others, distance)
        indices[part], distances[part] = block.argmin(axis=1), block.min(axis=1)

    parallel_for(measure, blocks(len(indices), others.shape[1]))
    return indices, distances


def ascending_order(points: Floats) -> Indices:
    """Sorts points by their first feature, then by their second, and so on. Equal points keep their order."""
    # Most often the first feature settles it, and a sort that need not be stable is several times as fast.
    order: Indices = points[0].argsort()
    if np.diff(points[0].take(order)).all():
        return order
    frame = _frame(points + 0.0, "a")  # Adding 0 turns -0.0 into 0.0.
    by_value = pl.arg_sort_by(frame.columns, maintain_order=True)
    return frame.select(by_value).to_series().to_numpy().astype(np.intp)


def unique_points(points: Floats) -> tuple[Indices, Indices]:
    """Groups equal points, in ascending order of value. Returns each group's first point, and each point's group."""
    order = ascending_order(points)
    is_new = np.zeros(len(order), bool)
    is_new[0] = True
    for feature in points:
        ordered = feature.take(order)
        is_new[1:] |= ordered[1:] != ordered[:-1]
    groups = np.empty(len(order), np.intp)
    groups[order] = is_new.cumsum() - 1
    return order[is_new], groups


def _query_blocks(count: int, features: int) -> Iterator[slice]:
    # Narrow blocks stay in the cache. Wide ones are larger, since a query takes longer to start for each feature.
    return blocks(count, max(features, min(4 * features, 100)))


def _elementwise(a: Floats, b: Floats, distance: Distance) -> Floats:
    return _evaluate(_frame(a, "a").hstack(_frame(b, "b")).lazy(), distance, len(a)).to_numpy()


def _evaluate(pairs: pl.LazyFrame, distance: Distance, features: int) -> pl.Series:
    query = pairs.select(_expression(distance, features))
    return query.collect(engine="streaming", optimizations=_AS_WRITTEN).to_series()


def _frame(points: Floats, side: str) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(f"{side}{at}", feature) for at, feature in enumerate(points)])


@lru_cache(64)
def _expression(distance: Distance, features: int) -> pl.Expr:
    return distance([f"a{at}" for at in range(features)], [f"b{at}" for at in range(features)])
