"""Centroid linkage in linear memory.

A merge can bring a third cluster nearer, so merges must go one at a time, nearest pair first. A heap holds each
cluster's nearest neighbour as it was when last sought. Of any two clusters, the younger's search included the older, so
the nearest pair is never missed. An entry whose neighbour has since merged is sought again when it comes up.
"""

import heapq
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from pipeline.clustering.distances import euclidean
from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.neighbours import neighbour_lists, neighbour_search
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats, Indices

# So many neighbours of each point are found at the start.
_NEIGHBOURS = 6
# A product with so many values takes as long as a search of a k-d tree.
_MIN_VALUES_FOR_KD_TREE = 150_000
# The heap takes about so many entries at a time, as judged from one in so many.
_HEAP_SIZE, _SAMPLE_STEP = 1_024, 32
# Distances that differ by less than this share may be a tie.
_CLOSE_CALL = 1e-12

# A distance, a cluster, and its neighbour at that distance.
_Entry = tuple[float, int, int]


def centroid_linkage(
    points: Floats, sizes: Floats, use_kd_tree: bool, min_values_for_kd_tree: int = _MIN_VALUES_FOR_KD_TREE
) -> Merges:
    """Merges the clusters with the nearest centroids until one is left. `sizes` says how many rows each point is."""
    count = points.shape[1]
    clusters = _CentroidIndex(points, sizes, use_kd_tree, min_values_for_kd_tree)
    # Each cluster's entry waits in these arrays until its turn is near, which keeps the heap small.
    distances, neighbours = np.full(2 * count - 1, np.inf), np.zeros(2 * count - 1, np.intp)
    distances[:count], neighbours[:count] = clusters.first_neighbours()
    pairs: list[tuple[int, int]] = []
    while len(pairs) < count - 1:
        limit = _next_limit(distances[: count + len(pairs)])
        due = np.flatnonzero(distances[: count + len(pairs)] <= limit)
        heap = sorted(zip(distances[due].tolist(), due.tolist(), neighbours[due].tolist(), strict=True))
        distances[due] = np.inf
        clusters.search_ahead(heap[: 4 * _HEAP_SIZE])
        while heap:
            _, a, b = heapq.heappop(heap)
            if clusters.is_active[a] and clusters.is_active[b]:
                pairs.append((a, b))
                a, distances[b] = clusters.merge(a, b), np.inf
            if clusters.is_active[a] and len(pairs) < count - 1:
                if (entry := clusters.heap_entry(a))[0] <= limit:
                    heapq.heappush(heap, entry)
                else:
                    distances[a], _, neighbours[a] = entry
    left, right = np.array(pairs).T
    centres, member = np.ascontiguousarray(clusters.centres.T), np.array(clusters.member)
    return Merges(member[left], member[right], exact.paired(centres, left, centres, right, euclidean))


def _next_limit(distances: Floats) -> float:
    """Returns a finite distance that about a heap's worth of these are within."""
    sample = distances[::_SAMPLE_STEP]
    rank = min(_HEAP_SIZE // _SAMPLE_STEP, len(sample) - 1)
    return min(float(np.partition(sample, rank)[rank]), sys.float_info.max)


class _CentroidIndex:
    """Every cluster there has been, with a search for the nearest of those that are still active.

    A k-d tree cannot grow, so it holds the older clusters, if it pays at all, and a buffer holds the rest.
    """

    def __init__(self, points: Floats, sizes: Floats, use_kd_tree: bool, min_values_for_kd_tree: int) -> None:
        features, count = points.shape
        self.centres = np.concatenate([points.T, np.zeros((count - 1, features))])
        # `member` has one point of each cluster, by which a merge names it.
        self.member, self.is_active = list(range(count)), bytearray([True]) * count
        self.sizes = np.pad(sizes, (0, count - 1))
        found = neighbour_lists(neighbour_search(points, euclidean, use_kd_tree), points, _NEIGHBOURS)
        self._neighbour_distances, self._neighbours = found
        self._min_values_for_kd_tree = min_values_for_kd_tree if use_kd_tree else math.inf
        self._tree: Any = None
        self._in_tree: Indices = np.empty(0, np.intp)
        # For two clusters' centroid: the distance and number of its nearest in the tree, and the next distance.
        self._found_ahead: dict[tuple[int, int], tuple[float, int, float]] = {}
        self._rebuild()

    def first_neighbours(self) -> tuple[Floats, Indices]:
        """Returns each point's distance to its nearest other point, and that point."""
        points = np.arange(len(self._neighbours))
        other = points, np.where(self._neighbours[:, 0] == points, 1, 0)
        return self._neighbour_distances[other], self._neighbours[other]

    def merge(self, a: int, b: int) -> int:
        """Replaces two clusters by a new one, and returns its number."""
        new, size = len(self.member), self.sizes[a] + self.sizes[b]
        self.centres[new] = _between(self.centres[a], self.centres[b], self.sizes[b] / size)
        self.sizes[new] = size
        self.member.append(self.member[a])
        self.is_active.append(True)
        for each in (a, b):
            self.is_active[each] = False
            self._buffer.remove(each)
        self._buffer.add(new, self.centres[new])
        if found := self._found_ahead.get((a, b)):
            self._found_ahead[new, new] = found
        if self._buffer.is_full:
            self._rebuild()
        return new

    def heap_entry(self, cluster: int) -> _Entry:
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

    def search_ahead(self, entries: Sequence[_Entry]) -> None:
        """Searches the tree from each centroid that these entries are likely to need a neighbour for.

        A search from one point is mostly overhead, which a search from many shares.
        """
        if not self._tree:
            return
        # A cluster whose neighbour has gone stays where it is, as if it merged with itself.
        partners: dict[int, int] = {}
        for _, a, b in entries:
            if partners.get(b) != a:
                partners[a] = b if self.is_active[b] else a
        pairs = np.array(list(partners.items())).T
        sizes, ends = self.sizes.take(pairs), self.centres.take(pairs, axis=0)
        centres = _between(ends[0], ends[1], (sizes[1] / sizes.sum(axis=0))[:, None])
        distances, places = self._tree.query(centres, _NEIGHBOURS, workers=pl.thread_pool_size())
        others = self._in_tree.take(places[:, :-1], mode="clip")
        is_usable = np.frombuffer(self.is_active, bool).take(others) & (others != pairs[:, :, None]).all(axis=0)
        rows = np.flatnonzero(is_usable.any(axis=1))
        first = is_usable[rows].argmax(axis=1)
        found = distances[rows, first].tolist(), others[rows, first].tolist(), distances[rows, first + 1].tolist()
        self._found_ahead = dict(zip(zip(*pairs[:, rows].tolist(), strict=True), zip(*found, strict=True), strict=True))

    def _search_tree(self, cluster: int, limit: float) -> tuple[float, int] | None:
        """Returns the distance and number of the nearest active cluster in the tree, if one is within the limit."""
        if found := self._found_ahead.get((cluster, cluster)):
            distance, other, next_distance = found
            if distance > limit * (1 + _CLOSE_CALL):
                return None
            # Any tie is left to the search below, so that it is settled in one way only.
            if self.is_active[other] and distance < min(limit, next_distance) * (1 - _CLOSE_CALL):
                return distance, other
        k = _NEIGHBOURS
        while True:
            distances, places = self._tree.query(self.centres[cluster], k, distance_upper_bound=limit)
            for distance, at in zip(distances.tolist(), places.tolist(), strict=True):
                if distance == math.inf:
                    return None
                if (other := int(self._in_tree[at])) != cluster and self.is_active[other]:
                    return distance, other
            k *= 4

    def _rebuild(self) -> None:
        """Puts all the active clusters in a new tree or, if they are too few for one, in a new buffer."""
        active = np.flatnonzero(np.frombuffer(bytes(self.is_active), bool))
        centres, room, self._tree = self.centres.take(active, axis=0), len(active) // 16 + 1, None
        self._found_ahead = {}
        if centres.size + 2 * len(active) > self._min_values_for_kd_tree:
            from scipy.spatial import cKDTree

            self._tree = cKDTree(centres, leafsize=24, balanced_tree=False, compact_nodes=False)
            self._in_tree = active
            self._buffer = _CentroidBuffer(active[:0], centres[:0], room)
        else:
            self._buffer = _CentroidBuffer(active, centres, room)


def _between(a: Floats, b: Floats, share: Floats | float) -> Floats:
    return a + (b - a) * share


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
