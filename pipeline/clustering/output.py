"""Stages the tables of a clustering."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
import pyarrow

from pipeline import matrix
from pipeline.clustering import numbering, schema, scores
from pipeline.clustering.fit import ClusteringResult
from pipeline.clustering.kernels.blocks import BLOCK_SIZE, slices
from pipeline.clustering.kernels.centroids import cluster_means
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel, Dataset
from pipeline.clustering.scores import SumsOfSquares
from pipeline.clustering.stored import load_centroids
from pipeline.ids import Ids
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.results import audits
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace

# Without a tree, `points` keeps at most this many rows, for charts. With one, it keeps them all.
MAX_POINTS = 100_000
_MAX_ROWS_PER_FRAME = 8_192  # A frame is one thread's share of the staging.
_DTYPES = {"INTEGER": pl.Int32, "BIGINT": pl.Int64, "DOUBLE": pl.Float64, "BOOLEAN": pl.Boolean, "VARCHAR": pl.String}


@dataclasses.dataclass(frozen=True)
class Stager:
    """Stages the tables of an analysis from rows that Python holds."""

    workspace: Workspace
    analysis: str

    def frame(self, table: Table, rows: pl.DataFrame | pyarrow.RecordBatchReader) -> None:
        with self.workspace.engine.borrowing(rows) as query:
            self.workspace.stage(self.analysis, table, query, is_shown=False)

    def stream(self, table: Table, frames: Iterable[pl.DataFrame]) -> None:
        """Stages a large table a frame at a time, without holding it whole."""
        batches = (batch for frame in frames for batch in frame.to_arrow().to_batches())
        first = next(batches)
        self.frame(table, pyarrow.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches)))

    def rows(self, table: Table, rows: Sequence[Sequence[object]]) -> None:
        """Stages a small table from tuples, whose values are in the order of its declared columns."""
        dtypes = {name: _DTYPES[column.kind] for name, column in table.columns.items()}
        self.frame(table, pl.DataFrame(rows, dtypes, orient="row"))

    def labels(self, table: Table, ids: Ids, clusters: Indices, squares: Floats | None) -> None:
        """Stages `labels` or `assignments`. `squares` are the rows' squared distances to their centroids."""

        def labels(part: slice, block: pl.Series) -> pl.DataFrame:
            distances = None if squares is None else np.sqrt(squares[part])
            return pl.DataFrame({"id": block, "cluster": clusters[part], "distance": distances})

        self.stream(table, itertools.starmap(labels, ids))


def stage_model(stager: Stager, dataset: Dataset, result: ClusteringResult, max_points: int = MAX_POINTS) -> None:
    """Stages what `cut` and `assign` build on: the settings, the scaling, the points, and any tree."""
    model, values, tree = dataset.model, dataset.values, result.tree
    stage_settings(stager, model)
    if tree or dataset.count <= max_points:
        rows = np.arange(dataset.count)
    else:
        rows = np.sort(np.random.default_rng(model.seed).choice(dataset.count, max_points, replace=False))
        if result.medoids:
            rows = np.union1d(rows, result.medoids[result.chosen].rows)
    ids = dataset.ids.take(rows)

    def points(part: slice) -> pl.DataFrame:
        cells = pl.Series(matrix.point_rows(values, rows[part]).ravel(), nan_to_null=model.distance_name == "gower")
        features = cells.reshape((len(rows[part]), len(values))).arr.to_list()
        return pl.DataFrame({"id": ids[part], "position": rows[part], "features": features})

    step = max(1, min(_MAX_ROWS_PER_FRAME, BLOCK_SIZE // len(values)))
    stager.stream(schema.POINTS, map(points, slices(len(rows), step)))
    if tree:
        merges = {"step": np.arange(1, tree.leaves), "left_node": tree.left, "right_node": tree.right}
        stager.frame(schema.MERGES, pl.DataFrame(merges | {"height": tree.heights, "size": tree.sizes}))


def stage_settings(stager: Stager, model: ClusteringModel) -> None:
    """Stages the two tables from which `load_model` makes the model again."""
    stager.rows(schema.SCALING, [dataclasses.astuple(each) for each in model.scaling])
    settings = {"method": model.method, "distance": model.distance_name, "seed": model.seed, "features": model.features}
    settings["kinds"] = json.dumps({"levels": model.levels, "asymmetric": model.asymmetric})
    stager.frame(schema.SETTINGS, pl.DataFrame([settings], schema_overrides={"features": pl.List(str)}))


def stage_clusters(stager: Stager, dataset: Dataset, result: ClusteringResult, numbers: Indices | None = None) -> None:
    """Stages the scores of every k, and the labels, clusters and centroids of the chosen one, and audits them.

    `numbers` gives each label's cluster number, from 0, where the caller has settled those.
    """
    with stager.workspace.progress.step("tables"):
        sums: list[Sequence[float | None]]
        if dataset.model.distance_name == PRECOMPUTED:
            _stage_labels_and_clusters(stager, dataset.ids, result, numbering.by_size(result.labels), None)
            stager.rows(schema.CENTROIDS, [])
            sums, checks = [(None, None, None, None) for _ in result.labelings], ["one_label_per_row"]
        else:
            sums = _stage_with_coordinates(stager, dataset, result, numbers)
            checks = ["one_label_per_row", "sums_of_squares_add_up"]
        rows = []
        for at, labels in enumerate(result.labelings):
            k, loss = int(labels.max()) + 1, result.medoids[at].loss if result.medoids else None
            stability = result.stabilities[at] if result.stabilities else None
            rows.append((k, *sums[at], result.silhouettes[at], at == result.chosen, loss, stability))
        stager.rows(schema.SCORES, rows)
        staged = stager.workspace.staged_only(stager.analysis)
        tables = {each: staged[each] for each in ("labels", "clusters", "centroids", "scores")}
        for audit in checks:
            audits.run(stager.workspace, audit, rows=dataset.count, **tables)


def fill_missing(points: Matrix, reference: Floats | None = None) -> Floats:
    """Replaces each missing value by its feature's mean, among the reference points or else among these."""
    values = points[:, :]
    means = np.nanmean(values if reference is None else reference, axis=1, keepdims=True)
    return np.where(np.isnan(values), means, values)


def _stage_with_coordinates(
    stager: Stager, dataset: Dataset, result: ClusteringResult, numbers: Indices | None
) -> list[Sequence[float | None]]:
    """Stages the chosen labels, clusters and centroids. Returns each k's WSS, BSS, TSS and within-cluster variation."""
    points = fill_missing(dataset.points) if dataset.model.distance_name == "gower" else dataset.points
    variances = np.array([pl.Series(feature - feature[0]).var(ddof=0) for feature in points], float)
    totals: list[Sequence[float | None]] = []
    for at, labels in enumerate(result.labelings):
        sums = scores.sums_of_squares(points, labels)
        totals.append((sums.wss.sum(), sums.bss.sum(), variances.sum() * dataset.count, 2 * sums.wss.sum()))
        if at == result.chosen:
            unscaled = _unscaled_centroids(dataset, labels, sums)
            if numbers is None:
                numbers = _cluster_numbers(stager, dataset.model, unscaled, labels)
            _stage_labels_and_clusters(stager, dataset.ids, result, numbers, sums)
            centroids = _centroid_table(dataset.model.features, numbers, unscaled, sums, np.sqrt(variances))
            stager.frame(schema.CENTROIDS, centroids)
    return totals


def _unscaled_centroids(dataset: Dataset, labels: Indices, sums: SumsOfSquares) -> Floats:
    """Returns each cluster's mean of the values that it has, in original units, or the overall mean if it has none."""
    k = len(sums.sizes)
    if dataset.model.distance_name != "gower":
        return sums.centroids if dataset.model.is_unscaled else cluster_means(dataset.values, labels, k)
    values = dataset.values[:, :]
    means = cluster_means(np.nan_to_num(values), labels, k)
    known_shares = cluster_means((~np.isnan(values)).astype(float), labels, k)
    return fill_missing(means / np.where(known_shares > 1e-12, known_shares, np.nan), values)


def _cluster_numbers(stager: Stager, model: ClusteringModel, unscaled: Floats, labels: Indices) -> Indices:
    """Numbers the clusters as the stored run did, if that had the same features and k, or else by size."""
    with stager.workspace.reading(stager.analysis) as stored:
        previous = load_centroids(stager.workspace.engine, stored, model.features, "value")
    if previous is None or previous.shape != unscaled.shape or unscaled.shape[1] > numbering.MAX_MATCHED_CLUSTERS:
        return numbering.by_size(labels)
    return numbering.by_previous(model.scale(unscaled)[:, :], model.scale(previous)[:, :])


def _stage_labels_and_clusters(
    stager: Stager, ids: Ids, result: ClusteringResult, numbers: Indices, sums: SumsOfSquares | None
) -> None:
    numbers = (numbers + 1).astype(np.int32)
    stager.labels(schema.LABELS, ids, numbers[result.labels], sums.squares if sums else None)
    clusters = {
        "cluster": numbers,
        "size": np.bincount(result.labels),
        "wss": sums.wss if sums else None,
        "bss": sums.bss if sums else None,
        "medoid": ids.take(result.medoids[result.chosen].rows) if result.medoids else None,
    }
    stager.frame(schema.CLUSTERS, pl.DataFrame(clusters).sort("cluster"))


def _centroid_table(
    features: list[str], numbers: Indices, unscaled: Floats, sums: SumsOfSquares, deviations: Floats
) -> pl.DataFrame:
    offsets = sums.centroids - np.average(sums.centroids, axis=1, weights=sums.sizes, keepdims=True)
    centroids = {
        "cluster": (numbers + 1).repeat(len(features)),
        "feature": features * len(numbers),
        "value": unscaled.T.ravel(),
        "scaled_value": sums.centroids.T.ravel(),
        "contrast": (offsets / np.where(deviations > 0, deviations, np.inf)[:, None]).T.ravel(),
    }
    return pl.DataFrame(centroids).sort("cluster", maintain_order=True)
