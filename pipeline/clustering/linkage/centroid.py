"""Centroid linkage in linear memory.

A merge can bring a third cluster nearer, so merges must go one at a time, nearest pair first. A heap holds each
cluster's nearest neighbour as it was when last asked. Of any two clusters, the younger has seen the older, so the
nearest pair is never missed; an entry whose neighbour has since merged is asked again when it comes up.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from pipeline.clustering import space
from pipeline.clustering.distances import euclidean
from pipeline.clustering.neighbours import Index
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats

# How many clusters the smallest tree holds, and how many neighbours a cluster remembers.
_NEWEST, _KNOWN = 256, 6
# The largest tree is redone when this part of it is new.
_REBUILDS = 128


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


class _Tier(NamedTuple):
    held: Sequence[int]
    tree: cKDTree


class _Clusters:
    """Every cluster there has been. A k-d tree cannot grow, so there are three, of which the smaller hold the newer."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        count = points.shape[1]
        self.centres = np.concatenate([points.T, np.zeros((count - 1, len(points)))])
        self.sizes, self.member, self.is_alive = weights.tolist(), list(range(count)), [True] * count
        # The nearest few that each cluster saw when it last looked. One that has not looked knows only itself.
        self._known = np.arange(2 * count - 1, dtype=np.int32).repeat(_KNOWN).reshape(-1, _KNOWN)
        self._gaps = np.zeros(self._known.shape)
        gaps, known = Index(points, euclidean).nearest(points, _KNOWN)
        self._gaps[:count, : known.shape[1]], self._known[:count, : known.shape[1]] = gaps, known
        # The newest first. A tier that is empty is None.
        self._tiers = [None, None, self._tier(range(count))]

    def merge(self, a: int, b: int) -> int:
        new, size = len(self.sizes), self.sizes[a] + self.sizes[b]
        self.centres[new] = self.centres[a] + (self.centres[b] - self.centres[a]) * (self.sizes[b] / size)
        self.is_alive[a] = self.is_alive[b] = False
        self.sizes.append(size)
        self.member.append(self.member[a])
        self.is_alive.append(True)
        self._add(new)
        return new

    def nearest(self, of: int) -> tuple[float, int, int]:
        """The gap, the cluster, and its nearest neighbour among those that it has seen."""
        for at, other in enumerate(self._known[of].tolist()):
            if other != of and self.is_alive[other]:
                return float(self._gaps[of, at]), of, other
        for at, (gap, other) in enumerate(self._look(of)[:_KNOWN]):
            self._gaps[of, at], self._known[of, at] = gap, other
        return self.nearest(of)

    def _add(self, new: int) -> None:
        """A tier that overflows is emptied into the next. Among few clusters, the middle one has no room at all."""
        newest, _, oldest = self._tiers
        assert oldest
        held: Sequence[int] = range(newest.held[0] if newest else new, new + 1)
        if len(held) <= min(_NEWEST, 2 * math.sqrt(len(oldest.held))):
            self._tiers[0] = _Tier(held, _tree(self.centres[held[0] : new + 1], leafsize=len(held)))
            return
        for at, room in ((1, len(oldest.held) // _REBUILDS), (2, math.inf)):
            self._tiers[at - 1], tier = None, self._tiers[at]
            held = [each for each in (*(tier.held if tier else ()), *held) if self.is_alive[each]]
            if len(held) <= room:
                self._tiers[at] = self._tier(held)
                return

    def _look(self, of: int) -> list[tuple[float, int]]:
        """Some neighbours, nearest first, with none missing between them."""
        k = _KNOWN + 2
        while True:
            seen, horizon = [], math.inf
            for held, tree in filter(None, self._tiers):
                gaps, places = (each.tolist() for each in tree.query(self.centres[of], k))
                seen += [(gap, held[at]) for gap, at in zip(gaps, places, strict=True) if at < len(held)]
                horizon = min(horizon, gaps[-1])
            found = [(gap, other) for gap, other in seen if gap <= horizon and other != of and self.is_alive[other]]
            if found:
                return sorted(found)
            k *= 4

    def _tier(self, held: Sequence[int]) -> _Tier:
        return _Tier(held, _tree(self.centres.take(held, axis=0), leafsize=24))


def _tree(centres: Floats, leafsize: int) -> cKDTree:
    return cKDTree(centres, leafsize=leafsize, balanced_tree=False, compact_nodes=False)
