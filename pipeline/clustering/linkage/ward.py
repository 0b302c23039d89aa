"""Ward linkage in linear memory, by rounds that merge all reciprocal nearest neighbours.

A merge never brings a third cluster nearer than it was to one of the two parts. So the pairs of a round can merge at
once, and a cluster keeps its nearest neighbour until that neighbour merges. A merge's cost is its squared height.
"""

import numpy as np

from pipeline.clustering.distances import euclidean
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.ball_search import BallIndex
from pipeline.clustering.kernels.blocks import blocks
from pipeline.clustering.kernels.neighbours import KDTreeSearch
from pipeline.clustering.tree import Merges, scramble
from pipeline.matrix import Floats, Indices

# With so few clusters to place, measuring them against all others is quicker than building a k-d tree.
_FEW_QUERIES = 30


def ward_linkage(points: Floats, sizes: Floats, use_kd_tree: bool) -> Merges:
    """Makes the merges that add least to WSS until one cluster is left. `sizes` says how many rows each point is."""
    count, centroids, sizes = len(sizes), points.copy(), sizes.copy()
    member, heights = np.arange(count), np.zeros(count)  # Of each cluster: one point, and its last merge's height.
    neighbour, cost, stale = np.zeros(count, np.intp), np.zeros(count), np.arange(count)
    rounds, cheapest_merges = [], _cheapest_by_kd_trees if use_kd_tree else _cheapest_by_ball_index
    while len(sizes) > 1:
        neighbour[stale], cost[stale] = cheapest_merges(centroids, sizes, stale)
        a, b = _reciprocal_pairs(neighbour, cost, member)
        # Rounding must not put a merge below one that it is built on.
        heights[a] = np.maximum.reduce([np.sqrt(cost[a]), heights[a], heights[b]])
        rounds.append((member[a], member[b], heights[a]))
        centroids[:, a] += (centroids[:, b] - centroids[:, a]) * (sizes[b] / (sizes[a] + sizes[b]))
        sizes[a] += sizes[b]
        has_merged, stays = np.zeros(len(sizes), bool), np.ones(len(sizes), bool)
        has_merged[a] = has_merged[b] = True
        stays[b] = False
        stale = np.flatnonzero((has_merged | has_merged[neighbour])[stays])
        neighbour = (stays.cumsum() - 1)[neighbour[stays]]
        centroids = centroids.compress(stays, axis=1)
        sizes, member, heights, cost = sizes[stays], member[stays], heights[stays], cost[stays]
    return Merges(*map(np.concatenate, zip(*rounds, strict=True)))


def _cheapest_by_ball_index(centroids: Floats, sizes: Floats, queries: Indices) -> tuple[Indices, Floats]:
    """Returns the cluster with which each query merges most cheaply, and the cost."""
    divisors = 0.5 / sizes
    index = BallIndex(centroids, divisors)
    costs, neighbours = index.nearest(centroids.take(queries, axis=1), 2, divisors=divisors[queries])
    # The nearest is usually the query itself.
    other = np.arange(len(queries)), np.where(neighbours[:, 0] == queries, 1, 0)
    return neighbours[other], costs[other]


def _cheapest_by_kd_trees(centroids: Floats, sizes: Floats, queries: Indices) -> tuple[Indices, Floats]:
    """Does what `_cheapest_by_ball_index` does, in few dimensions."""
    neighbour, cost = np.zeros(len(queries), np.intp), np.full(len(queries), np.inf)
    # Cost grows with size as well as with distance, so clusters of about one size are searched together.
    size_classes = np.log2(sizes).astype(np.intp) // 2 if len(queries) > _FEW_QUERIES else np.zeros(len(sizes), np.intp)
    for size_class in np.bincount(size_classes).argsort()[::-1]:
        if len(members := np.flatnonzero(size_classes == size_class)):
            _search_size_class(centroids, sizes, queries, members, neighbour, cost)
    squares = exact.paired(centroids, queries, centroids, neighbour)
    return neighbour, _ward_factor(sizes[queries], sizes[neighbour]) * squares


def _search_size_class(
    centroids: Floats, sizes: Floats, queries: Indices, members: Indices, neighbour: Indices, cost: Floats
) -> None:
    """Replaces each query's `neighbour` and `cost`, in place, by those of the best of these members, if it is cheaper.

    A k-d tree gives the nearest k. Any other member is at least as far as the last of them and at least as large as
    the smallest, which bounds its cost. Where that proves nothing, k grows, and in the end all are measured.
    """
    others, smallest = centroids.take(members, axis=1), sizes[members].min()
    unproven, k = np.arange(len(queries)), 3
    search = KDTreeSearch(others, euclidean) if len(queries) > _FEW_QUERIES else None
    while len(unproven):
        if k * 8 >= len(members):
            search = None
        is_proven = np.ones(len(unproven), bool)
        for part in blocks(len(unproven), 4 * k if search else len(members)):
            places, clusters = unproven[part], queries[unproven[part]]
            if search:
                distances, nearest = search(centroids.take(clusters, axis=1), k, np.inf)
                squares, candidates = distances**2, members[nearest]
            else:
                squares, candidates = exact.cdist(centroids.take(clusters, axis=1), others), members[None]
            factors = _ward_factor(sizes[clusters, None], sizes[candidates])
            costs = np.where(candidates == clusters[:, None], np.inf, squares * factors)
            best = np.arange(len(clusters)), costs.argmin(axis=1)
            is_better = costs[best] < cost[places]
            neighbour[places[is_better]] = np.broadcast_to(candidates, costs.shape)[best][is_better]
            cost[places[is_better]] = costs[best][is_better]
            if search:
                is_proven[part] = cost[places] <= _ward_factor(sizes[clusters], smallest) * squares[:, -1]
        unproven, k = unproven[~is_proven], k * 4


def _ward_factor(size_a: Floats, size_b: Floats) -> Floats:
    """Returns what the squared distance of two centroids is multiplied by, to give the cost of their merge."""
    return 2 * size_a * size_b / (size_a + size_b)


def _reciprocal_pairs(neighbour: Indices, cost: Floats, member: Indices) -> tuple[Indices, Indices]:
    """Returns disjoint pairs in which neither side has anything nearer.

    Where ties make pairs overlap, a fixed shuffle chooses. Taking the first would merge evenly spaced points one pair
    to a round.
    """
    a = np.flatnonzero(cost <= cost[neighbour])
    b, priority = neighbour[a], scramble(member[a])
    best = np.full(len(cost), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(best, a, priority)
    np.minimum.at(best, b, priority)
    wins = (best[a] == priority) & (best[b] == priority)
    return a[wins], b[wins]
