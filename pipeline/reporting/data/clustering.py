"""What the report reads about a clustering: its scores, the top of its tree, and a sample of its points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.clustering.model import ClusteringModel
from pipeline.clustering.stored import load_model, load_tree
from pipeline.clustering.tree import Tree
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.reporting.data import history
from pipeline.reporting.data.profiles import OF_CUSTOMERS, Profile, telling_features
from pipeline.reporting.data.profiles import profiles as largest_clusters
from pipeline.results.catalog import Catalog
from pipeline.statements import load, sql

TABLES = ("labels", "clusters", "centroids", "scores", "scaling", "points", "_clustering")
SHOWN_LEAVES, PLOTTED_POINTS, SHOWN_CLUSTERS, SHOWN_FEATURES = 60, 5_000, 30, 20
_LEAST_PER_CLUSTER = 5


@dataclass(frozen=True)
class Score:
    k: int
    wss: float
    bss: float
    tss: float
    silhouette: float | None
    is_chosen: bool


@dataclass(frozen=True)
class Clustered:
    """A clustering: where it is, and its totals."""

    engine: DuckDB
    stored: Catalog
    model: ClusteringModel
    rows: int
    scores: list[Score]
    # Those of the last `cluster`, `cut` or `segment`.
    options: dict[str, Any]
    # After `segment`, by cluster.
    names: dict[int, str]

    @property
    def noun(self) -> str:
        """What a row is."""
        is_of_customers = self.model.features and set(self.model.features) <= OF_CUSTOMERS.keys()
        return "customer" if self.names or is_of_customers else "row"

    @property
    def kind(self) -> str:
        return "segment" if self.names else "cluster"

    def name(self, cluster: int) -> str:
        return f"{cluster}. {self.names[cluster]}" if self.names else f"Cluster {cluster}"

    def caption(self, feature: str) -> str:
        return OF_CUSTOMERS[feature][0] if self.noun == "customer" and feature in OF_CUSTOMERS else feature

    @property
    def choice(self) -> str:
        """What chose k, out of several."""
        start = f"Of {self.scores[0].k} to {self.scores[-1].k} {self.kind}s, {self.chosen.k}"
        if self.names:
            return f"{start} was chosen by how stable and how separate the segments are."
        least = self.options.get("min_size")
        return f"{start} gave the best silhouette" + (f" with no cluster under --min-size {least}." if least else ".")

    @property
    def chosen(self) -> Score:
        return next(score for score in self.scores if score.is_chosen)


@dataclass(frozen=True)
class Node:
    height: float
    size: int
    # None above the cut, where a node holds several clusters.
    cluster: int | None
    # Only a single row has an id, and only a merge that is drawn has children.
    id: str | None = None
    children: tuple[int, ...] = ()


@dataclass(frozen=True)
class Crown:
    """The top of a tree, by ascending node number: children come before their parent, and the root is last."""

    nodes: dict[int, Node]
    # The height of a level line that makes the clusters. Ties and inversions can leave none.
    cut: float | None


@dataclass(frozen=True)
class Points:
    ids: list[str]
    clusters: Indices
    # One row per feature, in original units.
    values: Floats


@dataclass(frozen=True)
class Profiles:
    clusters: list[Profile]
    # The features to show, each with its mean over all rows.
    means: dict[str, float]


def read(engine: DuckDB, stored: Catalog) -> Clustered:
    tables = {table: stored.require(table, "cluster") for table in TABLES}
    (rows,) = engine.row(sql("SELECT sum(size) FROM $clusters", clusters=tables["clusters"]))
    query = sql("SELECT k, wss, bss, tss, silhouette, is_chosen FROM $scores ORDER BY k", scores=tables["scores"])
    scores = [Score(*row) for row in engine.rows(query)]
    options = history.options_of(history.behind(engine, stored), "cluster", "cut", "segment")
    names = engine.rows(sql("SELECT cluster, name FROM $all", all=stored["segments"])) if stored.has("segments") else []
    return Clustered(engine, stored, load_model(engine, stored), rows, scores, options, dict(names))


def profiles(found: Clustered, most_clusters: int, most_features: int) -> Profiles:
    largest = largest_clusters(found.engine, found.stored, found.model.features, most_clusters)
    query = load("reporting/data/feature_means", centroids=found.stored["centroids"], clusters=found.stored["clusters"])
    means = dict(found.engine.rows(query))
    return Profiles(largest, {each: means[each] for each in telling_features(largest, most_features)})


def typical_members(found: Clustered, numbers: Sequence[int], most: int) -> dict[int, list[str]]:
    query = load("reporting/data/typical_members", labels=found.stored["labels"], clusters=numbers, most=most)
    return dict(found.engine.rows(query))


def points(found: Clustered, most: int) -> Points:
    stored = found.stored
    query = load(
        "reporting/data/sampled_points",
        points=stored["points"],
        labels=stored["labels"],
        least=_LEAST_PER_CLUSTER,
        most=most,
    )
    rows = found.engine.frame(query)
    values = rows["features"].explode().to_numpy().reshape(len(rows), -1).T
    return Points(rows["id"].to_list(), rows["cluster"].to_numpy(), np.ascontiguousarray(values))


def crown(found: Clustered, most: int) -> Crown:
    """The last merges of the tree, down to at most so many branches."""
    if not found.stored.has("merges"):
        raise InputError("k-means leaves no tree to draw. Cluster with a --method such as ward.")
    tree = load_tree(found.engine, found.stored)
    n, kept = tree.leaves, tree.leaves - found.chosen.k
    steps = range(max(0, n - most), n - 1)
    children = {n + step: (int(tree.left[step]), int(tree.right[step])) for step in steps}
    numbers = sorted({2 * n - 2, *children, *(child for pair in children.values() for child in pair)})
    positions = _first_leaves(tree)[numbers].tolist()
    query = load(
        "reporting/data/leaves", points=found.stored["points"], labels=found.stored["labels"], positions=positions
    )
    leaves = {position: (row_id, cluster) for position, row_id, cluster in found.engine.rows(query)}
    nodes = {}
    for number, position in zip(numbers, positions, strict=True):
        (row_id, cluster), step = leaves[position], number - n
        if step < 0:
            nodes[number] = Node(0.0, 1, cluster, id=row_id)
        else:
            height, size = float(tree.heights[step]), int(tree.sizes[step])
            nodes[number] = Node(height, size, cluster if step < kept else None, children=children.get(number, ()))
    return Crown(nodes, _cut_height(tree, kept, found.options.get("height")))


def _first_leaves(tree: Tree) -> Indices:
    """One leaf beneath each node. Every pass doubles the distance covered, so a chain takes no longer than a bush."""
    below: Indices = np.concatenate([np.arange(tree.leaves), tree.left])
    for _ in range(len(below).bit_length()):
        below = below[below]
    return below


def _cut_height(tree: Tree, kept: int, asked: float | None) -> float | None:
    if kept == len(tree.heights):
        return None
    below, above = float(tree.heights[:kept].max(initial=0)), float(tree.heights[kept:].min())
    if asked is not None and below <= asked < above:
        return asked
    return (below + above) / 2 if below < above else None
