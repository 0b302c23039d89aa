"""Centroid linkage in linear memory.

A merge can bring a third cluster nearer, so merges must go one at a time, nearest pair first. A heap holds each
cluster's nearest neighbour as it was when last sought. Of any two clusters, the younger's search included the older, so
the nearest pair is never missed. An entry whose neighbour has since merged is sought again when it comes up.
"""

import heapq
import math
from typing import Any

import numpy as np

from pipeline.clustering.distances import euclidean
from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.neighbours import neighbour_search
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats, Indices

# So many neighbours of each point are found at the start.
_NEIGHBOURS = 6
# A product with so many values takes as long as a search of a k-d tree.
_MIN_VALUES_FOR_KD_TREE = 150_000


def centroid_linkage(
    points: Floats, sizes: Floats, use_kd_tree: bool, min_values_for_kd_tree: int = _MIN_VALUES_FOR_KD_TREE
) -> Merges:
    """Merges the clusters with the nearest centroids until one is left. `sizes` says how many rows each point is."""
    count = points.shape[1]
    clusters = _CentroidIndex(points, sizes, use_kd_tree, min_values_for_kd_tree)
    heap = [clusters.heap_entry(each) for each in range(count)]
    heapq.heapify(heap)
    pairs: list[tuple[int, int]] = []
    while len(pairs) < count - 1:
        _, a, b = heapq.heappop(heap)
        if clusters.is_active[a] and clusters.is_active[b]:
            pairs.append((a, b))
            a = clusters.merge(a, b)
        if clusters.is_active[a] and len(pairs) < count - 1:
            heapq.heappush(heap, clusters.heap_entry(a))
    left, right = np.array(pairs).T
    centres, member = np.ascontiguousarray(clusters.centres.T), np.array(clusters.member)
    return Merges(member[left], member[right], exact.paired(centres, left, centres, right, euclidean))


class _CentroidIndex:
    """Every cluster there has been, with a search for the nearest of those that are still active.

    A k-d tree cannot grow, so it holds the older clusters, if it pays at all, and a buffer holds the rest.
    """

    def __init__(self, points: Floats, sizes: Floats, use_kd_tree: bool, min_values_for_kd_tree: int) -> None:
        features, count = points.shape
        self.centres = np.concatenate([points.T, np.zeros((count - 1, features))])
        # `member` has one point of each cluster, by which a merge names it.
        self.sizes, self.member, self.is_active = sizes.tolist(), list(range(count)), bytearray([True]) * count
        found = neighbour_search(points, euclidean, use_kd_tree)(points, _NEIGHBOURS, np.inf)
        self._neighbour_distances, self._neighbours = found
        self._min_values_for_kd_tree = min_values_for_kd_tree if use_kd_tree else math.inf
        self._tree: Any = None
        self._rebuild()

    def merge(self, a: int, b: int) -> int:
        """Replaces two clusters by a new one, and returns its number."""
        new, size = len(self.sizes), self.sizes[a] + self.sizes[b]
        self.centres[new] = self.centres[a] + (self.centres[b] - self.centres[a]) * (self.sizes[b] / size)
        self.sizes.append(size)
        self.member.append(self.member[a])
        self.is_active.append(True)
        for each in (a, b):
            self.is_active[each] = False
            self._buffer.remove(each)
        self._buffer.add(new, self.centres[new])
        if self._buffer.is_full:
            self._rebuild()
        return new

    def heap_entry(self, cluster: int) -> tuple[float, int, int]:
        """Finds a cluster's nearest active neighbour, and returns their distance and both their numbers."""
        if cluster < len(self._neighbours):
            for at, other in enumerate(self._neighbours[cluster].tolist()):
                if other != cluster and self.is_active[other]:
                    return float(self._neighbour_distances[cluster, at]), cluster, other
        centre, distance, other = self.centres[cluster], math.inf, cluster
        if len(near := self._buffer.candidates(cluster, centre)):
            other = int(near[np.linalg.norm(self.centres[near] - centre, axis=1).argmin() if len(near) > 1 else 0])
            distance = math.dist(centre.tolist(), self.centres[other].tolist())
        if self._tree and (nearer := self._search_tree(cluster, distance)):
            distance, other = nearer
        return distance, cluster, other

    def _search_tree(self, cluster: int, limit: float) -> tuple[float, int] | None:
        """Returns the distance and number of the nearest active cluster in the tree, if one is within the limit."""
        k = _NEIGHBOURS
        while True:
            distances, places = self._tree.query(self.centres[cluster], k, distance_upper_bound=limit)
            for distance, at in zip(distances.tolist(), places.tolist(), strict=True):
                if distance == math.inf:
                    return None
                if (other := self._in_tree[at]) != cluster and self.is_active[other]:
                    return distance, other
            k *= 4

    def _rebuild(self) -> None:
        """Puts all the active clusters in a new tree or, if they are too few for one, in a new buffer."""
        active = np.flatnonzero(np.frombuffer(bytes(self.is_active), bool))
        centres, room, self._tree = self.centres.take(active, axis=0), len(active) // 16 + 1, None
        if centres.size + 2 * len(active) > self._min_values_for_kd_tree:
            from scipy.spatial import cKDTree

            self._tree = cKDTree(centres, leafsize=24, balanced_tree=False, compact_nodes=False)
            self._in_tree = active.tolist()
            self._buffer = _CentroidBuffer(active[:0], centres[:0], room)
        else:
            self._buffer = _CentroidBuffer(active, centres, room)


class _CentroidBuffer:
    """Holds centroids as the columns of a matrix, so that one product searches them all.

    The last row has their squared lengths. A centroid is removed by making its length infinite.
    """

    def __init__(self, clusters: Indices, centres: Floats, room: int) -> None:
        augmented = products.augment(centres.T, np.zeros((1, 1)))
        self._clusters, self._count, self._roundoff = np.pad(clusters, (0, room)), len(clusters), augmented.roundoff()
        self._places = dict(zip(clusters.tolist(), range(len(clusters)), strict=True))
        self._rows = np.pad(augmented.rows[:-1], ((0, 0), (0, room)))
        self._query = np.ones(len(self._rows))

    @property
    def is_full(self) -> bool:
        return self._count == len(self._clusters)

    def add(self, cluster: int, centre: Floats) -> None:
        self._places[cluster] = at = self._count
        self._clusters[at], self._rows[:-1, at], self._rows[-1, at] = cluster, centre, centre @ centre
        self._count += 1

    def remove(self, cluster: int) -> None:
        if cluster in self._places:
            self._rows[-1, self._places.pop(cluster)] = np.inf

    def candidates(self, cluster: int, centre: Floats) -> Indices:
        """Returns the other clusters that could be the nearest to this one, given the product's rounding error."""
        is_buffered = cluster in self._places
        if len(self._places) == (1 if is_buffered else 0):
            return self._clusters[:0]
        np.multiply(centre, -2, out=self._query[:-1])
        # Each score is the squared distance, less the squared length of the centre.
        scores, length = self._query @ self._rows[:, : self._count], float(centre @ centre)
        if is_buffered:
            scores[self._places[cluster]] = np.inf
        least = float(scores[scores.argmin()])
        limit = least + 2 * self._roundoff * (3 * length + 2 * abs(least + length))
        return self._clusters[(scores <= limit).nonzero()[0]]
