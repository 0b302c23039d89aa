"""The five linkages. Each takes distinct points, and gives its merges as a point from either side, and a height."""

import numpy as np
import polars as pl

from pipeline.clustering import space, tree
from pipeline.clustering.distances import DISTANCES, Distance
from pipeline.clustering.linkage import centroid, single, ward
from pipeline.clustering.linkage.all_pairs import all_pairs
from pipeline.clustering.rows import Given, Points
from pipeline.clustering.tree import Merges, Tree
from pipeline.matrix import Floats


# Polars' own chunks of a cross join are too large for the cache.
@pl.Config(streaming_chunk_size=32_768, apply_on_context_enter=True)
def build(points: Floats, method: str, distance: Distance, memory: int) -> Tree:
    # Repeated rows merge first, at height 0, and then count as one point of greater weight. The points are put in
    # order of their values, so that ties are settled in the same way whatever the order of the rows.
    firsts, sets = space.distinct(points)
    repeats = np.flatnonzero(firsts[sets] != np.arange(len(sets)))
    left, right, heights = firsts[sets[repeats]], repeats, np.zeros(len(repeats))
    if len(firsts) > 1:
        merges = _merges(points.take(firsts, axis=1), np.bincount(sets).astype(float), method, distance, memory)
        order = np.arange(len(merges.heights)) if method == "centroid" else merges.heights.argsort(kind="stable")
        left, right = np.append(left, firsts[merges.left[order]]), np.append(right, firsts[merges.right[order]])
        heights = np.append(heights, merges.heights[order])
    return tree.from_merges(Merges(left, right, heights), len(sets))


def from_distances(given: Given, method: str, memory: int) -> Tree:
    if given.count < 2:
        return tree.from_merges(Merges(np.zeros(0, int), np.zeros(0, int), np.zeros(0)), given.count)
    merges = all_pairs(given, np.ones(given.count), method, memory)
    order = merges.heights.argsort(kind="stable")
    return tree.from_merges(Merges(merges.left[order], merges.right[order], merges.heights[order]), given.count)


def _merges(points: Floats, sizes: Floats, method: str, distance: Distance, memory: int) -> Merges:
    # Gower's distance need not obey the triangle inequality, so no index can find its neighbours.
    if method in ("complete", "average") or distance not in DISTANCES.values():
        return all_pairs(Points(points, distance), sizes, method, memory)
    if method == "single":
        return single.single(points, distance)
    # Centroids are weighted means. Near the origin they keep more of their digits, and distances are the same.
    centred = points - np.median(points, axis=1, keepdims=True)
    return ward.ward(centred, sizes) if method == "ward" else centroid.centroid(centred, sizes)
