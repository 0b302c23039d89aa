"""Finds nearest neighbours: in SciPy's k-d tree if the points lie in few dimensions, and in a ball cover if not."""

from collections.abc import Callable

import numpy as np
import polars as pl

from pipeline.clustering.distances import Distance, euclidean, jaccard, manhattan
from pipeline.clustering.kernels.ball_search import BallIndex
from pipeline.clustering.kernels.blocks import blocks, parallel_for
from pipeline.matrix import Floats, Indices

# Takes queries, k and a limit. For each query, by row, it gives the distances and indices of its k nearest points,
# nearest first. Those beyond the limit may come as infinite. A binary distance comes as another with the same order.
NeighbourSearch = Callable[[Floats, int, float], tuple[Floats, Indices]]

# With so few features, or so few points, a k-d tree is always quick enough.
_FEW_FEATURES, _FEW_POINTS = 5, 1_000
# In d dimensions, it is the quicker with so many points for each of the 2**d orthants.
_POINTS_PER_ORTHANT = 150
# The intrinsic dimension is estimated at so many points, from so many neighbours of each.
_PROBES, _PROBE_NEIGHBOURS = 64, 32


def suits_kd_tree(points: Floats, distance: Distance) -> bool:
    """Says whether to use a k-d tree. That depends on the intrinsic dimension, which related features lower."""
    if distance != euclidean:
        return distance == manhattan
    features, count = points.shape
    if features <= _FEW_FEATURES or count <= _FEW_POINTS or count >= _POINTS_PER_ORTHANT << features:
        return True
    squares = BallIndex(points).nearest(points[:, :: count // _PROBES], _PROBE_NEIGHBOURS + 1)[0]
    # In d dimensions, eight times the neighbours lie within the dth root of 8 times as far.
    far, near = squares[:, _PROBE_NEIGHBOURS], squares[:, _PROBE_NEIGHBOURS // 8]
    growth = np.median(np.log(far + 1e-300) - np.log(near + 1e-300)) / 2
    return bool(growth * np.log2(count / _POINTS_PER_ORTHANT) > np.log(8))


class KDTreeSearch:
    """A `NeighbourSearch` in a k-d tree of the points, for Euclidean or Manhattan distance."""

    def __init__(self, points: Floats, distance: Distance) -> None:
        from scipy.spatial import cKDTree  # It takes as long to load as a small tree does to build.

        # Fitting each box to its points is slow, and pays only with many features.
        self._tree = cKDTree(points.T, leafsize=24, balanced_tree=False, compact_nodes=len(points) > _FEW_FEATURES)
        self._power = 1 if distance == manhattan else 2
        # The points, leaf after leaf.
        self.order: Indices = self._tree.indices

    def __call__(self, queries: Floats, k: int, limit: float) -> tuple[Floats, Indices]:
        shape = queries.shape[1], min(k, self._tree.n)
        workers = pl.thread_pool_size() if queries.size * k > 500 else 1
        distances, indices = self._tree.query(
            queries.T, shape[1], p=self._power, distance_upper_bound=limit, workers=workers
        )
        return distances.reshape(shape), np.minimum(indices, self._tree.n - 1, out=indices).reshape(shape)


def ball_search(points: Floats, distance: Distance) -> NeighbourSearch:
    """Indexes the points in a ball cover, for Euclidean or a binary distance."""

    def divisors(side: Floats) -> Floats | None:
        # Between binary points, the square counts the features that differ. Over their ones, it ranks as Jaccard does.
        return side.sum(axis=0) + 1e-100 if distance == jaccard else None

    index = BallIndex(points, divisors(points))

    def search(queries: Floats, k: int, limit: float) -> tuple[Floats, Indices]:
        costs, indices = index.nearest(queries, k, limit**2, divisors(queries))
        return np.sqrt(costs), indices

    return search


def neighbour_search(points: Floats, distance: Distance, use_kd_tree: bool) -> NeighbourSearch:
    return KDTreeSearch(points, distance) if use_kd_tree else ball_search(points, distance)


def neighbour_lists(search: NeighbourSearch, points: Floats, k: int) -> tuple[Floats, Indices]:
    """Returns the distances and indices of the k nearest to each of the search's own points, itself included."""
    count = points.shape[1]
    distances, neighbours = np.empty((count, min(k, count))), np.empty((count, min(k, count)), np.int32)
    # In a tree's own order, each query finds most of what it needs in the cache.
    order = search.order if isinstance(search, KDTreeSearch) else np.arange(count)

    def fill(part: slice) -> None:
        rows = order[part]
        distances[rows], neighbours[rows] = search(points.take(rows, axis=1), k, np.inf)

    parallel_for(fill, blocks(count, 4 * k))
    return distances, neighbours
