"""From labels to the tables that users read. The rows' ids wait, in order, in the working table `ids`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from pipeline.clustering import numbering, scores, space
from pipeline.clustering.model import Model, load_centroids
from pipeline.clustering.tree import Tree
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.results import audits
from pipeline.results.workspace import Workspace
from pipeline.statements import load

# k-means keeps this many rows in `points`, for charts. A tree keeps them all.
SAMPLED_POINTS = 100_000


def stage_frame(workspace: Workspace, schema: str, table: str, columns: Any, through: str | None = None) -> None:
    """`through` is a query in `sql/clustering/` that makes the table from the frame's `$rows`."""
    with workspace.engine.borrowing(pl.DataFrame(columns)) as rows:
        workspace.stage(schema, table, load(f"clustering/{through}", rows=rows) if through else rows, is_shown=False)


def stage_labels(workspace: Workspace, schema: str, table: str, clusters: Indices, squares: Floats) -> None:
    stage_frame(workspace, schema, table, {"cluster": clusters, "square": squares}, through="labels")


def stage_model(workspace: Workspace, schema: str, model: Model, values: Matrix, tree: Tree | None) -> None:
    stage_frame(workspace, schema, "scaling", model.scaling)
    settings = {"method": [model.method], "distance": [model.distance_name], "seed": [model.seed]}
    stage_frame(workspace, schema, "_clustering", settings)
    count = values.shape[1]
    if tree or count <= SAMPLED_POINTS:
        rows = np.arange(count)
    else:
        rows = np.sort(np.random.default_rng(model.seed).choice(count, SAMPLED_POINTS, replace=False))
    features = pl.Series(values.take(rows, axis=1).T.ravel()).reshape((len(rows), len(values))).arr.to_list()
    stage_frame(workspace, schema, "points", {"position": rows, "features": features}, through="points")
    if tree:
        nodes = {"left_node": tree.left, "right_node": tree.right}
        stage_frame(
            workspace, schema, "merges", {"step": rows[1:], **nodes, "height": tree.heights, "size": tree.sizes}
        )


def stage_clusters(
    workspace: Workspace, schema: str, model: Model, values: Matrix, points: Matrix, labelings: Sequence[Indices]
) -> list[str]:
    """Score each labeling, and store the one with the best silhouette. Returns remarks for the summary."""
    count = points.shape[1]
    with workspace.progress.step("scores"):
        silhouettes = scores.silhouettes(points, labelings, model.distance, model.seed)
        chosen = int(np.argmax([-np.inf if each is None else each for each in silhouettes]))
        variances = np.array([pl.Series(feature - feature[0]).var(ddof=0) for feature in points], float)
        sums = []
        for at, labels in enumerate(labelings):
            spread = scores.spread(points, labels)
            sums.append(
                {"k": len(spread.sizes), "wss": spread.wss.sum(), "bss": spread.bss.sum(), "is_chosen": at == chosen}
            )
            if at == chosen:
                best = spread
    with workspace.progress.step("tables"):
        scored = pl.DataFrame(sums).with_columns(
            tss=variances.sum() * count, silhouette=pl.Series(silhouettes, dtype=pl.Float64)
        )
        stage_frame(workspace, schema, "scores", scored, through="scores")
        _stage_chosen(workspace, schema, model, values, labelings[chosen], best, np.sqrt(variances))
        audits.run(workspace, schema, "one_label_per_row", "sums_of_squares_add_up", rows=count)
    if count > scores.SILHOUETTE_EXACT:
        return [f"The silhouette is of a sample of {scores.SILHOUETTE_SAMPLE:,} rows, drawn with seed {model.seed}."]
    return []


def _stage_chosen(
    workspace: Workspace,
    schema: str,
    model: Model,
    values: Matrix,
    labels: Indices,
    spread: scores.Spread,
    deviations: Floats,
) -> None:
    k, width = len(spread.sizes), len(model.features)
    originals = spread.centroids if model.is_unscaled else space.means(values, labels, k)
    numbers = (_numbers(workspace, schema, model, originals, labels) + 1).astype(np.int32)
    stage_labels(workspace, schema, "labels", numbers[labels], spread.squares)
    clusters = pl.DataFrame({"cluster": numbers, "size": spread.sizes, "wss": spread.wss, "bss": spread.bss})
    stage_frame(workspace, schema, "clusters", clusters.sort("cluster"))
    offsets = spread.centroids - np.average(spread.centroids, axis=1, weights=spread.sizes, keepdims=True)
    centroids = {
        "cluster": numbers.repeat(width),
        "feature": model.features * k,
        "value": originals.T.ravel(),
        "scaled_value": spread.centroids.T.ravel(),
        "contrast": (offsets / np.where(deviations > 0, deviations, np.inf)[:, None]).T.ravel(),
    }
    stage_frame(workspace, schema, "centroids", pl.DataFrame(centroids).sort("cluster", maintain_order=True))


def _numbers(workspace: Workspace, schema: str, model: Model, originals: Floats, labels: Indices) -> Indices:
    with workspace.reading(schema) as stored:
        previous = load_centroids(workspace.engine, stored, model.features, "value")
    if previous is None or previous.shape != originals.shape or originals.shape[1] > numbering.MOST_TO_MATCH:
        return numbering.by_size(labels)
    return numbering.by_previous(model.scale(originals)[:, :], model.scale(previous)[:, :])
