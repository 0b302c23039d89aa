"""Agglomerative clustering. Each linkage's module gives the merges, and `build_tree` makes them into a tree."""

from dataclasses import replace

import numpy as np
import polars as pl

from pipeline.clustering.distances import DISTANCES
from pipeline.clustering.kernels.exact import ascending_order, unique_points
from pipeline.clustering.kernels.neighbours import suits_kd_tree
from pipeline.clustering.kernels.pairwise import Pairwise, Points, Precomputed
from pipeline.clustering.linkage.centroid import centroid_linkage
from pipeline.clustering.linkage.nn_chain import nn_chain
from pipeline.clustering.linkage.single import single_linkage
from pipeline.clustering.linkage.ward import ward_linkage
from pipeline.clustering.tree import Merges, Tree, from_merges
from pipeline.matrix import Floats

# Gower's distance is not among these. It need not obey the triangle inequality, so no index can find its neighbours.
_METRICS = tuple(DISTANCES.values())


# Polars' own chunks of a cross join are too large for the cache.
@pl.Config(streaming_chunk_size=32_768, apply_on_context_enter=True)
def build_tree(pairwise: Pairwise, method: str, memory: int, use_kd_tree: bool | None = None) -> Tree:
    """Builds the tree of all the rows. Unless `use_kd_tree` says so, the points decide how neighbours are found."""
    if isinstance(pairwise, Points):
        # Repeated rows merge first, at height 0, and then count as one point of greater weight. The points are put in
        # order of their values, so that ties are settled in the same way whatever the order of the rows.
        points = pairwise.points[:, :]
        firsts, groups = unique_points(points)
        # The points are held about four times over, which leaves less room for their distances.
        pairwise, memory = replace(pairwise, points=points.take(firsts, axis=1)), memory - 4 * points.nbytes
    else:
        firsts = groups = np.arange(pairwise.count)
    repeats = np.flatnonzero(firsts[groups] != np.arange(len(groups)))
    left, right, heights = firsts[groups[repeats]], repeats, np.zeros(len(repeats))
    if len(firsts) > 1:
        merges = _merge_distinct(pairwise, np.bincount(groups).astype(float), method, memory, use_kd_tree)
        # Centroid linkage has inversions, so its merges stay in the order in which they were made.
        order = np.arange(len(merges.heights)) if method == "centroid" else ascending_order(merges.heights[None])
        left, right = np.append(left, firsts[merges.left[order]]), np.append(right, firsts[merges.right[order]])
        heights = np.append(heights, merges.heights[order])
    return from_merges(Merges(left, right, heights), len(groups))


def _merge_distinct(pairwise: Pairwise, sizes: Floats, method: str, memory: int, use_kd_tree: bool | None) -> Merges:
    if isinstance(pairwise, Precomputed) or method in ("complete", "average") or pairwise.distance not in _METRICS:
        return nn_chain(pairwise, sizes, method, memory)
    points = pairwise.points[:, :]
    if method != "single":
        # Centroids are weighted means. Near the origin they keep more of their digits, and distances are the same.
        points = points - np.median(points, axis=1, keepdims=True)
    if use_kd_tree is None:
        use_kd_tree = suits_kd_tree(points, pairwise.distance)
    if method == "single":
        return single_linkage(points, pairwise.distance, use_kd_tree)
    if method == "ward":
        return ward_linkage(points, sizes, use_kd_tree)
    return centroid_linkage(points, sizes, use_kd_tree)
