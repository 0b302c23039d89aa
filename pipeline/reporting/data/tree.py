"""Reads the top of a hierarchical clustering's tree, for the dendrogram."""

from typing import NamedTuple

import numpy as np

from pipeline.clustering.stored import load_tree
from pipeline.clustering.tree import Tree
from pipeline.errors import InputError
from pipeline.matrix import Indices
from pipeline.reporting.data.clustering import COMMANDS, ClusterSet
from pipeline.statements import sql


class TreeNode(NamedTuple):
    height: float
    size: int
    # None above the cut, where a node holds several clusters.
    cluster: int | None
    # Only a single row has an id, and only a merge that is drawn has children.
    id: str | None = None
    children: tuple[int, ...] = ()


class TruncatedTree(NamedTuple):
    # By ascending number: children come before their parent, and the root is last.
    nodes: dict[int, TreeNode]
    # The height of a level line that makes the clusters. Ties and inversions can leave none.
    cut: float | None


def read_tree(clusters: ClusterSet, most: int) -> TruncatedTree:
    """Read the last merges of the tree, down to at most so many branches."""
    engine, stored = clusters.analysis.engine, clusters.analysis.stored
    if not stored.has("merges"):
        raise InputError("k-means leaves no tree to draw. Cluster with a --method such as ward.")
    tree = load_tree(engine, stored)
    # As in SciPy, nodes 0 to n - 1 are the rows, and each step of merging makes node n + step.
    n, steps_below_cut = tree.leaves, tree.leaves - clusters.chosen.k
    children = {n + step: (int(tree.left[step]), int(tree.right[step])) for step in range(max(0, n - most), n - 1)}
    numbers = sorted({2 * n - 2, *children, *(child for pair in children.values() for child in pair)})
    positions = _first_leaves(tree)[numbers].tolist()
    query = "SELECT position, id, cluster FROM $points JOIN $labels USING (id) WHERE position IN ($positions)"
    rows = engine.rows(sql(query, points=stored["points"], labels=stored["labels"], positions=positions))
    leaves = {position: (row_id, cluster) for position, row_id, cluster in rows}
    nodes = {}
    for number, position in zip(numbers, positions, strict=True):
        (row_id, cluster), step = leaves[position], number - n
        if step < 0:
            nodes[number] = TreeNode(0.0, 1, cluster, id=row_id)
        else:
            cluster = cluster if step < steps_below_cut else None
            height, size = float(tree.heights[step]), int(tree.sizes[step])
            nodes[number] = TreeNode(height, size, cluster, children=children.get(number, ()))
    asked = clusters.analysis.options_of(*COMMANDS).get("height")
    return TruncatedTree(nodes, _cut_height(tree, steps_below_cut, asked))


def _first_leaves(tree: Tree) -> Indices:
    """Find one leaf beneath each node, by pointer jumping, so that a deep tree takes no longer than a balanced one."""
    below: Indices = np.concatenate([np.arange(tree.leaves), tree.left])
    for _ in range(len(below).bit_length()):
        below = below[below]
    return below


def _cut_height(tree: Tree, steps_below_cut: int, asked: float | None) -> float | None:
    """Find a height with just these merges beneath it: that of `--height` if it will do, or else the midpoint."""
    if steps_below_cut == len(tree.heights):
        return None
    below, above = float(tree.heights[:steps_below_cut].max(initial=0)), float(tree.heights[steps_below_cut:].min())
    if asked is not None and below <= asked < above:
        return asked
    return (below + above) / 2 if below < above else None
