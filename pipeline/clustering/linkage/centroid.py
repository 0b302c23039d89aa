"""Centroid linkage in linear memory.

A merge can bring a third cluster nearer, so merges must go one at a time, nearest pair first. A heap holds each
cluster's nearest neighbour as it was when last asked. Of any two clusters, the younger has seen the older, so the
nearest pair is never missed; an entry whose neighbour has since merged is asked again when it comes up.
"""

import heapq
import math
from typing import Any

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.distances import euclidean
from pipeline.clustering.neighbours import indexer, suits_a_tree
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats, Indices

# How many neighbours each of the first clusters remembers.
_KNOWN = 6
# A product with so many values takes as long as a search of a k-d tree.
_WORTH_A_TREE = 150_000


def centroid(points: Floats, weights: Floats) -> Merges:
    count = points.shape[1]
    clusters = _Clusters(points, weights)
    heap = [clusters.nearest(each) for each in range(count)]
    heapq.heapify(heap)
    pairs: list[tuple[int, int]] = []
    while len(pairs) < count - 1:
        _, a, b = heapq.heappop(heap)
        if clusters.is_alive[a] and clusters.is_alive[b]:
            pairs.append((a, b))
            a = clusters.merge(a, b)
        if clusters.is_alive[a] and len(pairs) < count - 1:
            heapq.heappush(heap, clusters.nearest(a))
    left, right = np.array(pairs).T
    centres, member = np.ascontiguousarray(clusters.centres.T), np.array(clusters.member)
    return Merges(member[left], member[right], space.paired(centres, left, centres, right, euclidean))


class _Clusters:
    """Every cluster there has been. A k-d tree cannot grow, so it holds the older ones, if it pays at all, and a matrix
    product proposes among the rest."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        width, count = points.shape
        self.centres = np.concatenate([points.T, np.zeros((count - 1, width))])
        self.sizes, self.member, self.is_alive = weights.tolist(), list(range(count)), bytearray([True]) * count
        self._gaps, self._known = indexer(points, euclidean)(points)(points, _KNOWN, np.inf)
        self._suits_a_tree = suits_a_tree(points)
        self._tree: Any = None
        self._arrange()

    def merge(self, a: int, b: int) -> int:
        new, size = len(self.sizes), self.sizes[a] + self.sizes[b]
        self.centres[new] = self.centres[a] + (self.centres[b] - self.centres[a]) * (self.sizes[b] / size)
        self.sizes.append(size)
        self.member.append(self.member[a])
        self.is_alive.append(True)
        for each in (a, b):
            self.is_alive[each] = False
            self._loose.remove(each)
        self._loose.add(new, self.centres[new])
        if self._loose.is_full:
            self._arrange()
        return new

    def nearest(self, of: int) -> tuple[float, int, int]:
        """The gap, the cluster, and its nearest neighbour among those that it has seen."""
        for at, other in enumerate(self._known[of].tolist() if of < len(self._known) else ()):
            if other != of and self.is_alive[other]:
                return float(self._gaps[of, at]), of, other
        centre, gap, other = self.centres[of], math.inf, of
        if len(near := self._loose.near(of, centre)):
            other = int(near[np.linalg.norm(self.centres[near] - centre, axis=1).argmin() if len(near) > 1 else 0])
            gap = math.dist(centre.tolist(), self.centres[other].tolist())
        gap, other = self._in_tree(of, gap, other) if self._tree else (gap, other)
        return gap, of, other

    def _in_tree(self, of: int, gap: float, other: int) -> tuple[float, int]:
        """The nearest in the tree, unless this other is nearer."""
        k = _KNOWN
        while True:
            gaps, places = self._tree.query(self.centres[of], k, distance_upper_bound=gap)
            for found, at in zip(gaps.tolist(), places.tolist(), strict=True):
                if found == math.inf:
                    return gap, other
                if (each := self._held[at]) != of and self.is_alive[each]:
                    return found, each
            k *= 4

    def _arrange(self) -> None:
        alive = np.flatnonzero(np.frombuffer(bytes(self.is_alive), bool))
        centres, self._tree = self.centres.take(alive, axis=0), None
        if self._suits_a_tree and centres.size + 2 * len(alive) > _WORTH_A_TREE:
            from scipy.spatial import cKDTree

            self._tree = cKDTree(centres, leafsize=24, balanced_tree=False, compact_nodes=False)
            self._held = alive.tolist()
            self._loose = _Loose(alive[:0], centres[:0], room=len(alive) // 16 + 1)
        else:
            self._loose = _Loose(alive, centres, room=len(alive) // 16 + 1)


class _Loose:
    """Clusters in a matrix, as `products` lifts them, about the origin. One that has gone is infinitely far."""

    def __init__(self, held: Indices, centres: Floats, room: int) -> None:
        lifted = products.lifted(centres.T, np.zeros((1, 1)))
        self._held, self._count, self._unit = np.pad(held, (0, room)), len(held), lifted.unit()
        self._places = dict(zip(held.tolist(), range(len(held)), strict=True))
        self._rows = np.pad(lifted.rows[:-1], ((0, 0), (0, room)))
        self._query = np.ones(len(self._rows))

    @property
    def is_full(self) -> bool:
        return self._count == len(self._held)

    def add(self, cluster: int, centre: Floats) -> None:
        self._places[cluster] = at = self._count
        self._held[at], self._rows[:-1, at], self._rows[-1, at] = cluster, centre, centre @ centre
        self._count += 1

    def remove(self, cluster: int) -> None:
        if cluster in self._places:
            self._rows[-1, self._places.pop(cluster)] = np.inf

    def near(self, of: int, centre: Floats) -> Indices:
        """Those that could be the nearest to this one."""
        if len(self._places) <= (of in self._places):
            return self._held[:0]
        np.multiply(centre, -2, out=self._query[:-1])
        # Each is the square, less the squared length of the centre.
        scores, length = self._query @ self._rows[:, : self._count], float(centre @ centre)
        if of in self._places:
            scores[self._places[of]] = np.inf
        least = float(scores[scores.argmin()])
        limit = least + 2 * self._unit * (3 * length + 2 * abs(least + length))
        return self._held[(scores <= limit).nonzero()[0]]
