"""A dendrogram in SciPy's numbering: leaves are 0 to n - 1, and merge i makes node n + i. Nothing here recurses."""

from dataclasses import dataclass

import numpy as np

from pipeline.matrix import Floats, Indices

# So many merges are numbered together. The fewer they are, the fewer of them share a cluster.
_MERGES_PER_BATCH = 4_096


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
        while not np.array_equal(ancestor, above := ancestor.take(ancestor)):
            ancestor = above
        return np.take(is_root.cumsum() - 1, ancestor[: self.leaves])


def from_merges(merges: Merges, leaves: int, merges_per_batch: int = _MERGES_PER_BATCH) -> Tree:
    """Numbers the nodes in the order given, by union-find. A merge of points that are together already is dropped."""
    count = len(merges.heights)
    sets, uses = _DisjointSets(leaves, count), np.zeros(leaves, np.intp)
    for start in range(0, count, merges_per_batch):
        steps = np.arange(start, min(start + merges_per_batch, count))
        roots = sets.find(np.array([merges.left[steps], merges.right[steps]]))
        # A merge whose clusters are in no other merge of the batch need not wait its turn.
        np.add.at(uses, roots.ravel(), 1)
        is_alone = uses.take(roots).max(axis=0) == 1
        uses[roots] = 0
        sets.join_at_once(steps[is_alone], *roots.compress(is_alone, axis=1))
        sets.join_in_turn(steps[~is_alone], *roots.compress(~is_alone, axis=1))
    is_kept = sets.merged_sizes > 0
    numbers = np.append(np.arange(leaves), leaves - 1 + is_kept.cumsum())
    one, other = numbers.take(sets.children.compress(is_kept, axis=1))
    return Tree(np.minimum(one, other), np.maximum(one, other), merges.heights[is_kept], sets.merged_sizes[is_kept])


class _DisjointSets:
    """Union-find by size, which records the two nodes that each step joins. Step i makes node `leaves` + i."""

    def __init__(self, leaves: int, steps: int) -> None:
        # Each set of points has a root among them, which knows the set's node and size.
        self._parent, self._node, self._size = np.arange(leaves), np.arange(leaves), np.ones(leaves, np.intp)
        # A step that joins nothing leaves its size at 0.
        self.children, self.merged_sizes = np.zeros((2, steps), np.intp), np.zeros(steps, np.intp)

    def find(self, points: Indices) -> Indices:
        while not np.array_equal(points, above := self._parent.take(points)):
            points = above
        return points

    def join_at_once(self, steps: Indices, a: Indices, b: Indices) -> None:
        """Joins pairs of roots that all differ."""
        size_a, size_b = self._size.take(a), self._size.take(b)
        a, b = np.where(size_a < size_b, (b, a), (a, b))
        self.children[:, steps] = self._node.take(a), self._node.take(b)
        self.merged_sizes[steps] = self._size[a] = size_a + size_b
        self._parent[b], self._node[a] = a, len(self._parent) + steps

    def join_in_turn(self, steps: Indices, left: Indices, right: Indices) -> None:
        """Joins the sets of any pairs of points."""
        # Python reads one number from a memoryview far faster than from an array.
        arrays = self._parent, self._node, self._size, self.merged_sizes, *self.children
        (parent, node, size, merged_sizes, one, other), leaves = (each.data for each in arrays), len(self._parent)
        for step, a, b in zip(steps.tolist(), left.tolist(), right.tolist(), strict=True):
            while (above := parent[a]) != a:
                a = above
            while (above := parent[b]) != b:
                b = above
            if a != b:
                if size[a] < size[b]:
                    a, b = b, a
                one[step], other[step] = node[a], node[b]
                merged_sizes[step] = size[a] = size[a] + size[b]
                parent[b], node[a] = a, leaves + step


def scramble(points: Indices) -> Indices:
    """Hashes the numbers of points, by Fibonacci hashing, for an order that looks random but is always the same."""
    return points.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
