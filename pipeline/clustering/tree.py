"""A dendrogram in SciPy's numbering: leaves are 0 to n - 1, and merge i makes node n + i. Nothing here recurses."""

from array import array
from dataclasses import dataclass

import numpy as np

from pipeline.matrix import Floats, Indices


@dataclass(frozen=True)
class Merges:
    """Merges as a linkage finds them, before nodes are numbered: each side is named by any one of its points."""

    left: Indices
    right: Indices
    heights: Floats


@dataclass(frozen=True)
class Tree:
    """The four columns of SciPy's linkage matrix."""

    left: Indices
    right: Indices
    heights: Floats
    sizes: Indices

    @property
    def leaves(self) -> int:
        return len(self.heights) + 1

    def clusters_at(self, height: float) -> int:
        """Counts the clusters that are left by the merges that are, with all beneath them, at or below the height.

        A merge that is lower than an earlier one is always built on it, so those merges are the first so many.
        """
        return self.leaves - int((np.maximum.accumulate(self.heights) <= height).sum())

    def cut(self, k: int) -> Indices:
        """Labels the leaves from 0, by undoing the last k - 1 merges. Ties and inversions still give k clusters."""
        kept = self.leaves - k
        ancestor = np.arange(self.leaves + kept)
        ancestor[self.left[:kept]] = ancestor[self.right[:kept]] = self.leaves + np.arange(kept)
        is_root = ancestor == np.arange(len(ancestor))
        for _ in range(len(ancestor).bit_length()):
            ancestor = ancestor[ancestor]
        return np.take(is_root.cumsum() - 1, ancestor[: self.leaves])


def from_merges(merges: Merges, leaves: int) -> Tree:
    """Numbers the nodes in the order given, by union-find. A merge of points that are together already is dropped."""
    # Each set of points has a root among them, which knows the set's node. Plain arrays of numbers stay in the cache.
    parent, node, size = array("q", range(leaves)), array("q", range(leaves)), array("q", [1]) * leaves
    rows, next_node = array("q"), leaves
    for at, (a, b) in enumerate(zip(merges.left.tolist(), merges.right.tolist(), strict=True)):
        while (above := parent[a]) != a:
            a = above
        while (above := parent[b]) != b:
            b = above
        if a != b:
            if size[a] < size[b]:
                a, b = b, a
            size[a] += size[b]
            rows.extend((node[a], node[b], size[a], at))
            parent[b], node[a], next_node = a, next_node, next_node + 1
    one, other, sizes, kept = np.array(rows, np.int64).reshape(-1, 4).T
    return Tree(np.minimum(one, other), np.maximum(one, other), merges.heights[kept], sizes.copy())


def scramble(points: Indices) -> Indices:
    """Hashes the numbers of points, by Fibonacci hashing, for an order that looks random but is always the same."""
    return points.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
