"""From labels to the tables that users read."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow

from pipeline import matrix
from pipeline.clustering import numbering, schema, scores, space
from pipeline.clustering.fit import Fitted
from pipeline.clustering.model import ClusteringModel
from pipeline.clustering.stored import load_centroids
from pipeline.ids import Ids
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.results import audits
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace

# k-means keeps this many rows in `points`, for charts. A tree keeps them all.
SAMPLED_POINTS = 100_000
_ROWS_FOR_A_THREAD = 8_192
_KINDS = {"INTEGER": pl.Int32, "BIGINT": pl.Int64, "DOUBLE": pl.Float64, "BOOLEAN": pl.Boolean, "VARCHAR": pl.String}


def stage_labels(
    workspace: Workspace, analysis: str, table: Table, ids: Ids, clusters: Indices, squares: Floats | None
) -> None:
    frames = (
        pl.DataFrame(
            {"id": block, "cluster": clusters[at], "distance": None if squares is None else np.sqrt(squares[at])}
        )
        for at, block in ids
    )
    _stage_frames(workspace, analysis, table, frames)


def stage_settings(workspace: Workspace, analysis: str, model: ClusteringModel) -> None:
    features = [dataclasses.astuple(each) for each in model.scaling]
    stage_rows(workspace, analysis, schema.SCALING, features)
    settings = {"method": model.method, "distance": model.distance_name, "seed": model.seed, "features": model.features}
    settings["kinds"] = json.dumps({"levels": model.levels, "asymmetric": model.asymmetric})
    _stage(workspace, analysis, schema.SETTINGS, pl.DataFrame([settings], schema_overrides={"features": pl.List(str)}))


def stage_model(
    workspace: Workspace,
    analysis: str,
    model: ClusteringModel,
    ids: Ids,
    values: Matrix,
    fitted: Fitted,
    most: int = SAMPLED_POINTS,
) -> None:
    stage_settings(workspace, analysis, model)
    count, tree = values.shape[1], fitted.tree
    if tree or count <= most:
        rows = np.arange(count)
    else:
        rows = np.sort(np.random.default_rng(model.seed).choice(count, most, replace=False))
        rows = np.union1d(rows, fitted.medoids[fitted.chosen].rows) if fitted.medoids else rows
    kept = ids.take(rows)

    def points(part: slice) -> pl.DataFrame:
        cells = pl.Series(matrix.by_point(values, rows[part]).ravel(), nan_to_null=model.distance_name == "gower")
        features = cells.reshape((len(rows[part]), len(values))).arr.to_list()
        return pl.DataFrame({"id": kept[part], "position": rows[part], "features": features})

    step = max(1, min(_ROWS_FOR_A_THREAD, space.BLOCK // len(values)))
    _stage_frames(workspace, analysis, schema.POINTS, map(points, space.slices(len(rows), step)))
    if tree:
        merges = {"step": rows[1:], "left_node": tree.left, "right_node": tree.right, "height": tree.heights}
        _stage(workspace, analysis, schema.MERGES, pl.DataFrame(merges | {"size": tree.sizes}))


def stage_clusters(
    workspace: Workspace,
    analysis: str,
    model: ClusteringModel,
    ids: Ids,
    values: Matrix,
    points: Matrix,
    fitted: Fitted,
    *,
    numbers: Indices | None = None,
    stabilities: Sequence[float] = (),
) -> list[str]:
    """Score each labeling, and store the chosen one, by these numbers from 0 if any. Returns remarks."""
    count, points = points.shape[1], filled(points) if model.distance_name == "gower" else points
    with workspace.progress.step("tables"):
        variances = np.array([pl.Series(feature - feature[0]).var(ddof=0) for feature in points], float)
        rows = []
        for at, labels in enumerate(fitted.labelings):
            spread = scores.spread(points, labels)
            wss, bss, stability = spread.wss.sum(), spread.bss.sum(), stabilities[at] if stabilities else None
            rows.append(
                (len(spread.sizes), wss, bss, variances.sum() * count, 2 * wss, *_judged(fitted, at), stability)
            )
            if at == fitted.chosen:
                originals = _originals(model, values, labels, spread)
                numbers = _numbers(workspace, analysis, model, originals, labels) if numbers is None else numbers
                _stage_members(workspace, analysis, ids, fitted, numbers, spread)
                _stage_centroids(workspace, analysis, model, numbers, originals, spread, np.sqrt(variances))
        stage_rows(workspace, analysis, schema.SCORES, rows)
        _audit(workspace, analysis, count, "one_label_per_row", "sums_of_squares_add_up")
    if count > scores.SILHOUETTE_EXACT:
        return [f"The silhouette is of a sample of {scores.SILHOUETTE_SAMPLE:,} rows, drawn with seed {model.seed}."]
    return []


def stage_without_coordinates(workspace: Workspace, analysis: str, ids: Ids, fitted: Fitted) -> list[str]:
    labels = fitted.labelings[fitted.chosen]
    with workspace.progress.step("tables"):
        _stage_members(workspace, analysis, ids, fitted, numbering.by_size(labels), None)
        rows = [(each.max() + 1, *[None] * 4, *_judged(fitted, at), None) for at, each in enumerate(fitted.labelings)]
        stage_rows(workspace, analysis, schema.SCORES, rows)
        stage_rows(workspace, analysis, schema.CENTROIDS, [])
        _audit(workspace, analysis, len(labels), "one_label_per_row")
    return ["Centroids, sums of squares and `assign` need coordinates, which a table of distances does not have."]


def stage_rows(workspace: Workspace, analysis: str, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    kinds = {name: _KINDS[column.kind] for name, column in table.columns.items()}
    _stage(workspace, analysis, table, pl.DataFrame(rows, kinds, orient="row"))


def filled(points: Matrix, like: Floats | None = None) -> Floats:
    """With a feature's mean, here or in `like`, in place of each missing value."""
    values = points[:, :]
    return np.where(np.isnan(values), np.nanmean(values if like is None else like, axis=1, keepdims=True), values)


def _judged(fitted: Fitted, at: int) -> tuple[float | None, bool, float | None]:
    return fitted.silhouettes[at], at == fitted.chosen, fitted.medoids[at].loss if fitted.medoids else None


def _audit(workspace: Workspace, analysis: str, count: int, *names: str) -> None:
    staged = workspace.staged_only(analysis)
    for audit in names:
        audits.run(
            workspace,
            audit,
            rows=count,
            **{each: staged[each] for each in ("labels", "clusters", "centroids", "scores")},
        )


def _originals(model: ClusteringModel, values: Matrix, labels: Indices, spread: scores.Spread) -> Floats:
    """Each cluster's mean of the values that it has, or the overall mean if it has none."""
    k = len(spread.sizes)
    if model.distance_name != "gower":
        return spread.centroids if model.is_unscaled else space.means(values, labels, k)
    is_known = ~np.isnan(values[:, :])
    sums, shares = (space.means(each, labels, k) for each in (np.nan_to_num(values[:, :]), is_known.astype(float)))
    return filled(sums / np.where(shares > 1e-12, shares, np.nan), values[:, :])


def _stage_members(
    workspace: Workspace, analysis: str, ids: Ids, fitted: Fitted, numbers: Indices, spread: scores.Spread | None
) -> None:
    labels, numbers = fitted.labelings[fitted.chosen], (numbers + 1).astype(np.int32)
    stage_labels(workspace, analysis, schema.LABELS, ids, numbers[labels], spread.squares if spread else None)
    clusters = {
        "cluster": numbers,
        "size": np.bincount(labels),
        "wss": spread.wss if spread else None,
        "bss": spread.bss if spread else None,
        "medoid": ids.take(fitted.medoids[fitted.chosen].rows) if fitted.medoids else None,
    }
    _stage(workspace, analysis, schema.CLUSTERS, pl.DataFrame(clusters).sort("cluster"))


def _stage_centroids(
    workspace: Workspace,
    analysis: str,
    model: ClusteringModel,
    numbers: Indices,
    originals: Floats,
    spread: scores.Spread,
    deviations: Floats,
) -> None:
    offsets = spread.centroids - np.average(spread.centroids, axis=1, weights=spread.sizes, keepdims=True)
    centroids = {
        "cluster": (numbers + 1).repeat(len(model.features)),
        "feature": model.features * len(numbers),
        "value": originals.T.ravel(),
        "scaled_value": spread.centroids.T.ravel(),
        "contrast": (offsets / np.where(deviations > 0, deviations, np.inf)[:, None]).T.ravel(),
    }
    _stage(workspace, analysis, schema.CENTROIDS, pl.DataFrame(centroids).sort("cluster", maintain_order=True))


def _numbers(
    workspace: Workspace, analysis: str, model: ClusteringModel, originals: Floats, labels: Indices
) -> Indices:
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
