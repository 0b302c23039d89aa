"""A tree in SciPy's numbering: leaves are 0 to n - 1, and merge i makes node n + i. Nothing here recurses."""

from array import array
from dataclasses import dataclass

import numpy as np

from pipeline.matrix import Floats, Indices


@dataclass(frozen=True)
class Merges:
    """Each merge as any one point from either side."""

    left: Indices
    right: Indices
    heights: Floats


@dataclass(frozen=True)
class Tree:
    left: Indices
    right: Indices
    heights: Floats
    sizes: Indices

    @property
    def leaves(self) -> int:
        return len(self.heights) + 1


def from_merges(merges: Merges, leaves: int) -> Tree:
    """Number the nodes, in the order given. A merge of two points that are together already is dropped."""
    # Each set of points has a root among them, which knows the set's node. Plain arrays of numbers stay in the cache.
    parent, node, size = array("q", range(leaves)), array("q", range(leaves)), array("q", [1]) * leaves
    rows, made = array("q"), leaves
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
            parent[b], node[a], made = a, made, made + 1
    one, other, sizes, kept = np.array(rows, np.int64).reshape(-1, 4).T
    return Tree(np.minimum(one, other), np.maximum(one, other), merges.heights[kept], sizes.copy())


def clusters_at(tree: Tree, height: float) -> int:
    """How many clusters are left by the merges that are, with all beneath them, at or below the height.

    A merge that is lower than an earlier one is always built on it, so those merges are the first so many.
    """
    return tree.leaves - int((np.maximum.accumulate(tree.heights) <= height).sum())


def cut(tree: Tree, k: int) -> Indices:
    """Labels from 0, made by undoing the last k - 1 merges. Ties and inversions cannot change their number."""
    kept = tree.leaves - k
    above = np.arange(tree.leaves + kept)
    above[tree.left[:kept]] = above[tree.right[:kept]] = tree.leaves + np.arange(kept)
    is_root = above == np.arange(len(above))
    for _ in range(len(above).bit_length()):
        above = above[above]
    return np.take(is_root.cumsum() - 1, above[: tree.leaves])
