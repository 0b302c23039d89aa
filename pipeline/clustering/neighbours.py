"""Nearest neighbours: from a k-d tree where the points lie in few dimensions, and from matrix products where not."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from pipeline.clustering import sweep
from pipeline.clustering.distances import Distance, euclidean, jaccard, manhattan
from pipeline.matrix import Floats, Indices

# Takes queries, k and a limit. For each query, by row, it gives its k nearest points, nearest first, and their ranks.
# Those beyond the limit may come as infinite. Ranks are comparable with one another, but are not always distances.
Index = Callable[[Floats, int, float], tuple[Floats, Indices]]
Indexer = Callable[[Floats], Index]

# A tree is the quicker with so many points for each corner of their space.
_PER_CORNER = 150
_NARROW, _FEW, _PROBES, _NEAR = 5, 1_000, 64, 32


def indexer(points: Floats, distance: Distance) -> Indexer:
    """What indexes these points, or any like them."""
    if distance == manhattan or (distance == euclidean and suits_a_tree(points)):
        return partial(in_tree, power=1 if distance == manhattan else 2)
    # Between binary points, the square counts the features that differ. Over their ones, it ranks as Jaccard does.
    return partial(_in_sweeps, span=(lambda some: some.sum(axis=0) + 1e-100) if distance == jaccard else None)


def suits_a_tree(points: Floats) -> bool:
    """What counts is the dimension near each point, which is less than the features where those are related."""
    width, count = points.shape
    if width <= _NARROW or count <= _FEW or count >= _PER_CORNER << width:
        return True
    squares = sweep.Sweep(points).nearest(points[:, :: count // _PROBES], _NEAR + 1)[0]
    # In d dimensions, eight times the neighbours lie within the dth root of 8 times as far.
    growth = np.median(np.log(squares[:, _NEAR] + 1e-300) - np.log(squares[:, _NEAR // 8] + 1e-300)) / 2
    return bool(growth * np.log2(count / _PER_CORNER) > np.log(8))


def in_tree(points: Floats, power: int = 2) -> Index:
    from scipy.spatial import cKDTree  # It takes as long to load as a small tree does to build.

    # Fitting each box to its points is slow, and pays only with many features.
    tree = cKDTree(points.T, leafsize=24, balanced_tree=False, compact_nodes=len(points) > _NARROW)
    count = points.shape[1]

    def nearest(queries: Floats, k: int, within: float) -> tuple[Floats, Indices]:
        shape = queries.shape[1], min(k, count)
        workers = pl.thread_pool_size() if queries.size * k > 500 else 1
        ranks, found = tree.query(queries.T, shape[1], p=power, distance_upper_bound=within, workers=workers)
        return ranks.reshape(shape), np.minimum(found, count - 1).reshape(shape)

    return nearest


def _in_sweeps(points: Floats, span: Callable[[Floats], Floats] | None) -> Index:
    swept = sweep.Sweep(points, span(points) if span else None)

    def nearest(queries: Floats, k: int, within: float) -> tuple[Floats, Indices]:
        squares, found = swept.nearest(queries, k, within**2, span(queries) if span else None)
        return np.sqrt(squares), found

    return nearest
