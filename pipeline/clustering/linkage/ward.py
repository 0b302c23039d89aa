"""Ward linkage in linear memory, by rounds that merge all clusters that are each other's nearest neighbours.

A merge never brings a third cluster nearer than it was to one of the two parts. So the pairs of a round can merge at
once, and a cluster keeps its nearest neighbour until that neighbour merges.
"""

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import euclidean, squared_euclidean
from pipeline.clustering.neighbours import Index
from pipeline.clustering.space import Floats, Indices
from pipeline.clustering.tree import Merges

# With so few clusters to place, measuring them against all others is quicker than building a k-d tree.
_FEW = 60


def ward(centroids: Floats, sizes: Floats) -> Merges:
    count = len(sizes)
    member, formed = np.arange(count), np.zeros(count)
    neighbour, cost, stale = np.zeros(count, np.intp), np.zeros(count), np.arange(count)
    rounds = []
    while len(sizes) > 1:
        neighbour[stale], cost[stale] = _nearest(centroids, sizes, stale)
        a, b = _disjoint_pairs(neighbour, cost, member)
        # Rounding must not put a merge below one that it is built on.
        formed[a] = np.maximum.reduce([np.sqrt(cost[a]), formed[a], formed[b]])
        rounds.append((member[a], member[b], formed[a]))
        centroids[:, a] += (centroids[:, b] - centroids[:, a]) * (sizes[b] / (sizes[a] + sizes[b]))
        sizes[a] += sizes[b]
        has_merged, stays = np.zeros(len(sizes), bool), np.ones(len(sizes), bool)
        has_merged[a] = has_merged[b] = True
        stays[b] = False
        stale = np.flatnonzero((has_merged | has_merged[neighbour])[stays])
        neighbour = (stays.cumsum() - 1)[neighbour[stays]]
        centroids, sizes, member, formed, cost = (
            centroids.compress(stays, axis=1),
            sizes[stays],
            member[stays],
            formed[stays],
            cost[stays],
        )
    return Merges(*map(np.concatenate, zip(*rounds, strict=True)))


def _nearest(centroids: Floats, sizes: Floats, rows: Indices) -> tuple[Indices, Floats]:
    """The cheapest merge of each of these clusters, and its squared height.

    A k-d tree proposes the nearest few centroids. Any other is at least as far as the last of them and at least as
    large as the smallest cluster, which bounds its cost. Where that proves nothing, more are proposed.
    """
    neighbour, cost = np.zeros(len(rows), np.intp), np.zeros(len(rows))
    unproven, proposals, smallest = np.arange(len(rows)), 4, sizes.min()
    index = Index(centroids, euclidean) if len(rows) > _FEW else None
    while index and len(unproven) > _FEW // 4 and proposals * 40 < len(sizes):
        left = []
        for part in space.blocks(len(unproven), 4 * proposals):
            places, at = unproven[part], rows[unproven[part]]
            reach, found = index.nearest(centroids.take(at, axis=1), proposals)
            factors = _factor(sizes[at, None], sizes[found])
            best = np.where(found == at[:, None], np.inf, factors * reach**2).argmin(axis=1)
            neighbour[places] = chosen = found[np.arange(len(at)), best]
            cost[places] = _factor(sizes[at], sizes[chosen]) * space.paired(
                centroids, at, centroids, chosen, squared_euclidean
            )
            left.append(places[cost[places] > _factor(sizes[at], smallest) * reach[:, -1] ** 2 * (1 + 1e-14)])
        unproven, proposals = np.concatenate(left), proposals * 4
    for part in space.blocks(len(unproven), len(sizes)):
        places, at = unproven[part], rows[unproven[part]]
        costs = space.between(centroids.take(at, axis=1), centroids, squared_euclidean)
        costs *= _factor(sizes[at, None], sizes)
        costs[np.arange(len(at)), at] = np.inf
        neighbour[places], cost[places] = costs.argmin(axis=1), costs.min(axis=1)
    return neighbour, cost


def _factor(a: Floats, b: Floats) -> Floats:
    """Turns the squared distance of two centroids into Ward's squared height."""
    return 2 * a * b / (a + b)


def _disjoint_pairs(neighbour: Indices, cost: Floats, member: Indices) -> tuple[Indices, Indices]:
    """Pairs in which neither side has anything nearer. Where ties make them overlap, a fixed shuffle chooses.

    Taking the first would merge evenly spaced points one pair to a round.
    """
    a = np.flatnonzero(cost <= cost[neighbour])
    b = neighbour[a]
    priority = member[a].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    best = np.full(len(cost), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(best, a, priority)
    np.minimum.at(best, b, priority)
    wins = (best[a] == priority) & (best[b] == priority)
    return a[wins], b[wins]
