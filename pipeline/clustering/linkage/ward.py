"""Ward linkage in linear memory, by rounds that merge all clusters that are each other's nearest neighbours.

A merge never brings a third cluster nearer than it was to one of the two parts. So the pairs of a round can merge at
once, and a cluster keeps its nearest neighbour until that neighbour merges.
"""

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.neighbours import in_tree, suits_a_tree
from pipeline.clustering.sweep import Sweep
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats, Indices

# With so few clusters to place, measuring them against all others is quicker than building a k-d tree.
_FEW = 30


def ward(centroids: Floats, sizes: Floats) -> Merges:
    count = len(sizes)
    member, formed = np.arange(count), np.zeros(count)
    neighbour, cost, stale = np.zeros(count, np.intp), np.zeros(count), np.arange(count)
    rounds, nearest = [], _nearest_in_trees if suits_a_tree(centroids) else _nearest_in_sweeps
    while len(sizes) > 1:
        neighbour[stale], cost[stale] = nearest(centroids, sizes, stale)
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
        centroids = centroids.compress(stays, axis=1)
        sizes, member, formed, cost = sizes[stays], member[stays], formed[stays], cost[stays]
    return Merges(*map(np.concatenate, zip(*rounds, strict=True)))


def _nearest_in_sweeps(centroids: Floats, sizes: Floats, rows: Indices) -> tuple[Indices, Floats]:
    """The cheapest merge of each of these clusters, and its squared height."""
    spans = 0.5 / sizes
    costs, found = Sweep(centroids, spans).nearest(centroids.take(rows, axis=1), 2, spans=spans[rows])
    other = np.arange(len(rows)), (found[:, 0] == rows).astype(np.intp)
    return found[other], costs[other]


def _nearest_in_trees(centroids: Floats, sizes: Floats, rows: Indices) -> tuple[Indices, Floats]:
    neighbour, cost = np.zeros(len(rows), np.intp), np.full(len(rows), np.inf)
    # Cost grows with size as well as with distance, so clusters of about one size are searched together.
    bands = np.log2(sizes).astype(np.intp) // 2 if len(rows) > _FEW else np.zeros(len(sizes), np.intp)
    for band in np.bincount(bands).argsort()[::-1]:
        if len(members := np.flatnonzero(bands == band)):
            _improve(centroids, sizes, rows, members, neighbour, cost)
    squares = space.paired(centroids, rows, centroids, neighbour, squared_euclidean)
    return neighbour, _factor(sizes[rows], sizes[neighbour]) * squares


def _improve(
    centroids: Floats, sizes: Floats, rows: Indices, members: Indices, neighbour: Indices, cost: Floats
) -> None:
    """Replace each row's neighbour by the best of these members, where that costs less.

    A k-d tree proposes the nearest few. Any other member is at least as far as the last of them and at least as large
    as the smallest, which bounds its cost. Where that proves nothing, more are proposed, and in the end all.
    """
    others, smallest = centroids.take(members, axis=1), sizes[members].min()
    unproven, proposals = np.arange(len(rows)), 3
    index = in_tree(others) if len(rows) > _FEW else None
    while len(unproven):
        is_proposing, left = index and proposals * 8 < len(members), []
        for part in space.blocks(len(unproven), 4 * proposals if is_proposing else len(members)):
            places, at = unproven[part], rows[unproven[part]]
            if index and is_proposing:
                reach, found = index(centroids.take(at, axis=1), proposals, np.inf)
                squares, found = reach**2, members[found]
            else:
                squares, found = space.between(centroids.take(at, axis=1), others, squared_euclidean), members[None]
            costs = np.where(found == at[:, None], np.inf, squares * _factor(sizes[at, None], sizes[found]))
            best = np.arange(len(at)), costs.argmin(axis=1)
            is_better = costs[best] < cost[places]
            neighbour[places[is_better]] = np.broadcast_to(found, costs.shape)[best][is_better]
            cost[places[is_better]] = costs[best][is_better]
            left.append(places[cost[places] > _factor(sizes[at], smallest) * squares[:, -1]])
        unproven, proposals = np.concatenate(left) if is_proposing else unproven[:0], proposals * 4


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
