"""From labels to the tables that users read."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
import pyarrow

from pipeline import matrix
from pipeline.clustering import numbering, schema, scores, space
from pipeline.clustering.fit import Fitted
from pipeline.clustering.model import Model
from pipeline.clustering.stored import load_centroids
from pipeline.clustering.tree import Tree
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.results import audits
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.ids import Ids

# k-means keeps this many rows in `points`, for charts. A tree keeps them all.
SAMPLED_POINTS = 100_000
_ROWS_FOR_A_THREAD = 8_192


def stage_labels(
    workspace: Workspace, analysis: str, table: Table, ids: Ids, clusters: Indices, squares: Floats
) -> None:
    frames = (
        pl.DataFrame({"id": block, "cluster": clusters[at], "distance": np.sqrt(squares[at])}) for at, block in ids
    )
    _stage_frames(workspace, analysis, table, frames)


def stage_settings(workspace: Workspace, analysis: str, model: Model) -> None:
    _stage(workspace, analysis, schema.SCALING, pl.DataFrame(list(map(dataclasses.asdict, model.scaling))))
    settings = {"method": model.method, "distance": model.distance_name, "seed": model.seed, "features": model.features}
    _stage(workspace, analysis, schema.SETTINGS, pl.DataFrame([settings]))


def stage_model(workspace: Workspace, analysis: str, model: Model, ids: Ids, values: Matrix, tree: Tree | None) -> None:
    stage_settings(workspace, analysis, model)
    count = values.shape[1]
    if tree or count <= SAMPLED_POINTS:
        rows = np.arange(count)
    else:
        rows = np.sort(np.random.default_rng(model.seed).choice(count, SAMPLED_POINTS, replace=False))
    features = pl.Series(matrix.by_point(values, rows).ravel()).reshape((len(rows), len(values))).arr.to_list()
    points = pl.DataFrame({"id": ids.take(rows), "position": rows, "features": features})
    _stage_frames(workspace, analysis, schema.POINTS, points.iter_slices(_ROWS_FOR_A_THREAD))
    if tree:
        merges = {"step": rows[1:], "left_node": tree.left, "right_node": tree.right, "height": tree.heights}
        _stage(workspace, analysis, schema.MERGES, pl.DataFrame(merges | {"size": tree.sizes}))


def stage_clusters(
    workspace: Workspace, analysis: str, model: Model, ids: Ids, values: Matrix, points: Matrix, fitted: Fitted
) -> list[str]:
    """Score each labeling, and store the chosen one. Returns remarks for the summary."""
    count = points.shape[1]
    with workspace.progress.step("tables"):
        variances = np.array([pl.Series(feature - feature[0]).var(ddof=0) for feature in points], float)
        rows = []
        for at, (labels, silhouette) in enumerate(zip(fitted.labelings, fitted.silhouettes, strict=True)):
            spread, is_chosen = scores.spread(points, labels), at == fitted.chosen
            wss, bss = spread.wss.sum(), spread.bss.sum()
            rows.append((len(spread.sizes), wss, bss, variances.sum() * count, 2 * wss, silhouette, is_chosen))
            if is_chosen:
                _stage_chosen(workspace, analysis, model, ids, values, labels, spread, np.sqrt(variances))
        columns = list(schema.SCORES.columns)
        scored = pl.DataFrame(rows, columns, orient="row", schema_overrides={"silhouette": pl.Float64})
        _stage(workspace, analysis, schema.SCORES, scored)
        staged = workspace.staged_only(analysis)
        tables = {each: staged[each] for each in ("labels", "clusters", "centroids", "scores")}
        for audit in ("one_label_per_row", "sums_of_squares_add_up"):
            audits.run(workspace, audit, rows=count, **tables)
    if count > scores.SILHOUETTE_EXACT:
        return [f"The silhouette is of a sample of {scores.SILHOUETTE_SAMPLE:,} rows, drawn with seed {model.seed}."]
    return []


def _stage_chosen(
    workspace: Workspace,
    analysis: str,
    model: Model,
    ids: Ids,
    values: Matrix,
    labels: Indices,
    spread: scores.Spread,
    deviations: Floats,
) -> None:
    k, width = len(spread.sizes), len(model.features)
    originals = spread.centroids if model.is_unscaled else space.means(values, labels, k)
    numbers = (_numbers(workspace, analysis, model, originals, labels) + 1).astype(np.int32)
    stage_labels(workspace, analysis, schema.LABELS, ids, numbers[labels], spread.squares)
    clusters = pl.DataFrame({"cluster": numbers, "size": spread.sizes, "wss": spread.wss, "bss": spread.bss})
    _stage(workspace, analysis, schema.CLUSTERS, clusters.sort("cluster"))
    offsets = spread.centroids - np.average(spread.centroids, axis=1, weights=spread.sizes, keepdims=True)
    centroids = {
        "cluster": numbers.repeat(width),
        "feature": model.features * k,
        "value": originals.T.ravel(),
        "scaled_value": spread.centroids.T.ravel(),
        "contrast": (offsets / np.where(deviations > 0, deviations, np.inf)[:, None]).T.ravel(),
    }
    _stage(workspace, analysis, schema.CENTROIDS, pl.DataFrame(centroids).sort("cluster", maintain_order=True))


def _numbers(workspace: Workspace, analysis: str, model: Model, originals: Floats, labels: Indices) -> Indices:
    with workspace.reading(analysis) as stored:
        previous = load_centroids(workspace.engine, stored, model.features, "value")
    if previous is None or previous.shape != originals.shape or originals.shape[1] > numbering.MOST_TO_MATCH:
        return numbering.by_size(labels)
    return numbering.by_previous(model.scale(originals)[:, :], model.scale(previous)[:, :])


def _stage_frames(workspace: Workspace, analysis: str, table: Table, frames: Iterable[pl.DataFrame]) -> None:
    batches = (batch for frame in frames for batch in frame.to_arrow().to_batches())
    first = next(batches)
    stream = pyarrow.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))
    _stage(workspace, analysis, table, stream)


def _stage(workspace: Workspace, analysis: str, table: Table, rows: Any) -> None:
    with workspace.engine.borrowing(rows) as query:
        workspace.stage(analysis, table, query, is_shown=False)
