"""Nearest neighbours: from a k-d tree where the distance allows one, and by measuring every pair where it does not."""

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from pipeline.clustering import space
from pipeline.clustering.distances import Distance, euclidean, manhattan, matching
from pipeline.matrix import Floats, Indices

# The Minkowski power that ranks neighbours as each distance does.
_POWERS: dict[Distance, int] = {euclidean: 2, manhattan: 1, matching: 1}


class Index:
    """Answers with ranks that are comparable with one another, but are not always the distances themselves."""

    def __init__(self, points: Floats, distance: Distance) -> None:
        self._points, self._distance = points, distance
        self.size = points.shape[1]
        self._tree = cKDTree(points.T, leafsize=24, balanced_tree=False) if distance in _POWERS else None

    def nearest(self, queries: Floats, k: int, within: float = np.inf) -> tuple[Floats, Indices]:
        """For each query, by row, its k nearest points, nearest first. Those beyond `within` may come as infinite."""
        k, count = min(k, self.size), queries.shape[1]
        if self._tree is not None:
            workers = pl.thread_pool_size() if count * k * len(queries) > 500 else 1
            ranks, found = self._tree.query(
                queries.T, k, p=_POWERS[self._distance], distance_upper_bound=within, workers=workers
            )
            return ranks.reshape(count, k), np.minimum(found, self.size - 1).reshape(count, k)
        ranks, found = np.empty((count, k)), np.empty((count, k), np.intp)
        for part in space.blocks(count, self.size):
            measured = space.between(queries[:, part], self._points, self._distance)
            some = measured.argpartition(k - 1, axis=1)[:, :k]
            order = np.take_along_axis(measured, some, 1).argsort(axis=1, kind="stable")
            found[part] = np.take_along_axis(some, order, 1)
            ranks[part] = np.take_along_axis(measured, found[part], 1)
        return ranks, found
