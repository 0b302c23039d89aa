"""Centroid linkage in linear memory.

A merge can bring a third cluster nearer, so merges must go one at a time, nearest pair first. A heap holds each
cluster's nearest neighbour as it was when last asked. Of any two clusters, the younger has seen the older, so the
nearest pair is never missed; an entry whose neighbour has since merged is asked again when it comes up.
"""

import heapq
import math

import numpy as np
from scipy.spatial import cKDTree

from pipeline.clustering import space
from pipeline.clustering.distances import euclidean
from pipeline.clustering.neighbours import Index
from pipeline.clustering.tree import Merges
from pipeline.sources.matrix import Floats


def centroid(points: Floats, weights: Floats) -> Merges:
    count = points.shape[1]
    clusters = _Clusters(points, weights)
    reach, found = Index(points, euclidean).nearest(points, 2)
    # Points so close that they round to the same place may come before the point itself.
    others = np.where(found[:, 1] == np.arange(count), found[:, 0], found[:, 1])
    heap = list(zip(reach[:, 1].tolist(), range(count), others.tolist(), strict=True))
    heapq.heapify(heap)
    pairs: list[tuple[int, int]] = []
    while len(pairs) < count - 1:
        _, a, b = heapq.heappop(heap)
        if clusters.is_alive[a] and clusters.is_alive[b]:
            pairs.append((a, b))
            a = clusters.merge(a, b)
        if clusters.is_alive[a] and len(pairs) < count - 1:
            gap, b = clusters.nearest(a)
            heapq.heappush(heap, (gap, a, b))
    left, right = np.array(pairs).T
    centres, member = np.ascontiguousarray(clusters.centres.T), np.array(clusters.member)
    return Merges(member[left], member[right], space.paired(centres, left, centres, right, euclidean))


class _Clusters:
    """Every cluster there has been. The older are in one k-d tree, and the newest in one that is cheap to redo."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        count = points.shape[1]
        self.centres = np.concatenate([points.T, np.zeros((count - 1, len(points)))])
        self.sizes, self.member, self.is_alive = weights.tolist(), list(range(count)), [True] * count
        self._newest = range(0)
        self._rebuild(range(count))

    def merge(self, a: int, b: int) -> int:
        new, size = len(self.sizes), self.sizes[a] + self.sizes[b]
        self.centres[new] = self.centres[a] + (self.centres[b] - self.centres[a]) * (self.sizes[b] / size)
        self.is_alive[a] = self.is_alive[b] = False
        self.sizes.append(size)
        self.member.append(self.member[a])
        self.is_alive.append(True)
        newest = range(self._newest.start, new + 1)
        if len(newest) > 2 * math.sqrt(len(self._older)):
            self._rebuild([each for each in (*self._older, *newest) if self.is_alive[each]])
        else:
            self._newest = newest
            self._newest_tree = _tree(self.centres[newest.start : newest.stop], leafsize=len(newest))
        return new

    def nearest(self, of: int) -> tuple[float, int]:
        older = self._search(self._older_tree, self._older, of)
        return min(older, self._search(self._newest_tree, self._newest, of)) if self._newest else older

    def _search(self, tree: cKDTree, held: range | list[int], of: int) -> tuple[float, int]:
        k = 4
        while True:
            reach, found = tree.query(self.centres[of], k)
            for gap, at in zip(reach.tolist(), found.tolist(), strict=True):
                if at == len(held):
                    return math.inf, of
                if held[at] != of and self.is_alive[held[at]]:
                    return gap, held[at]
            k *= 4

    def _rebuild(self, alive: range | list[int]) -> None:
        self._older, self._older_tree = alive, _tree(self.centres[np.array(alive)], leafsize=24)
        self._newest = range(len(self.sizes), len(self.sizes))


def _tree(centres: Floats, leafsize: int) -> cKDTree:
    return cKDTree(centres, leafsize=leafsize, balanced_tree=False, compact_nodes=False)
