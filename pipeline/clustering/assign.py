"""The work of `assign`: gives new rows the labels of the stored clusters, and warns if the rows have drifted."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.clustering import schema
from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.centroids import nearest_centroid
from pipeline.clustering.kernels.neighbours import neighbour_search, suits_kd_tree
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel
from pipeline.clustering.output import Stager, fill_missing
from pipeline.clustering.stored import load_centroids, load_model, load_points
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.options.rows import BINARY_DISTANCES
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import FeatureColumns, read_features
from pipeline.sources.source import Source
from pipeline.statements import sql
from pipeline.text import counted, listed

# To detect drift, so many rows of each side are compared, or fewer if they would have over so many values.
_MAX_ROWS, _MAX_VALUES = 5_000, 2_000_000
# Beyond what chance allows, a feature's mean may move by so many standard deviations, and this share may be outliers.
_MAX_SHIFT, _MAX_OUTLIER_SHARE = 0.5, 0.05


@dataclass(frozen=True)
class StoredClustering:
    model: ClusteringModel
    # These are scaled, and in order of cluster.
    centroids: Floats
    # Each feature's mean over all the rows, in original units.
    means: list[float]
    # A scaled sample of the clustered rows, and the distance from their centroids beyond which 1% lay, as outliers.
    sample: Floats
    radius: float
    # The medoids or a tree's points, with their labels. A new row takes the nearest one's. k-means has none.
    exemplars: tuple[Floats, Indices] | None


def assign(workspace: Workspace, source: Source, id_column: str | None, missing: str | None) -> Outcome:
    with workspace.reading(source.schema) as catalog:
        stored = load_clustering(workspace.engine, catalog)
    model = stored.model
    column_of = {f"{column}={level}": column for column, levels in model.levels.items() for level in levels}
    columns = FeatureColumns(
        id=id_column,
        features=list(dict.fromkeys(column_of.get(each, each) for each in model.features)),
        missing=missing,
        means=stored.means,
        asymmetric=model.asymmetric,
        levels=model.levels,
        is_binary=model.distance_name in BINARY_DISTANCES,
        is_mixed=model.distance_name == "gower",
    )
    features = read_features(workspace, source, columns, may_use_disk=model.method == "kmeans")
    with workspace.progress.step("assign") as step, products.single_threaded():
        points = model.scale(features.values)
        labels = _nearest_labels(stored, points)
        stage_assignments(Stager(workspace, source.schema), stored, features.ids, points, labels)
        step.detail = counted(len(labels), "row")
    return features.outcome


def load_clustering(engine: DuckDB, stored: Catalog) -> StoredClustering:
    model = load_model(engine, stored)
    if model.distance_name == PRECOMPUTED:
        raise InputError(
            "These clusters are from --precomputed distances, and `assign` needs coordinates. Cluster the features."
        )
    centroids, unscaled = (load_centroids(engine, stored, model.features, each) for each in ("scaled_value", "value"))
    if centroids is None or unscaled is None or not stored.has("clusters"):
        raise InputError("The stored centroids are missing. Run `basketry cluster` again.")
    exemplars = None if model.method == "kmeans" else _load_exemplars(engine, stored, model)
    sizes = [size for (size,) in engine.rows(sql("SELECT size FROM $table ORDER BY cluster", table=stored["clusters"]))]
    means = np.average(unscaled, axis=1, weights=sizes).tolist()
    (radius,) = engine.row(sql("SELECT quantile_disc(distance, 0.99) FROM $labels", labels=stored["labels"]))
    # The sample is drawn without the features, which may be too wide to sort.
    drawn = "position IN (SELECT position FROM $points ORDER BY hash(position) LIMIT $rows)"
    condition = sql(drawn, points=stored["points"], rows=_sample_size(len(model.features)))
    sample = model.scale(load_points(engine, stored, condition)[1])[:, :]
    return StoredClustering(model, centroids, means, sample, radius, exemplars)


def stage_assignments(stager: Stager, stored: StoredClustering, ids: Ids, points: Matrix, labels: Indices) -> None:
    """Stages the labels, with each row's distance to its centroid."""
    complete = fill_missing(points, stored.sample) if stored.model.distance_name == "gower" else points
    squares = exact.squares_to_centroids(complete, stored.centroids, labels)
    stager.labels(schema.ASSIGNMENTS, ids, labels + 1, squares)
    if warning := _drift_warning(stored, points, squares):
        stager.workspace.progress.notice(warning)


def _nearest_labels(stored: StoredClustering, points: Matrix) -> Indices:
    if not stored.exemplars:
        return nearest_centroid(points, stored.centroids)[0]
    model, (exemplars, labels) = stored.model, stored.exemplars
    if model.method == "kmedoids" or model.distance_name == "gower":
        return labels[exact.nearest(points, exemplars, model.distance)[0]]
    search = neighbour_search(exemplars, model.distance, suits_kd_tree(exemplars, model.distance))
    return labels[search(points[:, :], 1, np.inf)[1][:, 0]]


def _load_exemplars(engine: DuckDB, stored: Catalog, model: ClusteringModel) -> tuple[Floats, Indices]:
    """Returns the medoids, or a tree's distinct points, scaled, with their labels from 0."""
    is_medoids = model.method == "kmedoids"
    condition = sql("id IN (SELECT medoid FROM $clusters)" if is_medoids else "true", clusters=stored["clusters"])
    points = model.scale(load_points(engine, stored, condition)[1])[:, :]
    query = "SELECT cluster - 1 FROM $points JOIN $labels USING (id) WHERE $condition ORDER BY position"
    labels = engine.frame(sql(query, points=stored["points"], labels=stored["labels"], condition=condition))
    rows = np.arange(len(labels)) if is_medoids else exact.unique_points(points)[0]
    return points.take(rows, axis=1), labels.to_series().to_numpy()[rows]


def _drift_warning(stored: StoredClustering, points: Matrix, squares: Floats) -> str | None:
    """Says how the points differ from the clustered ones, if they do. `squares` are those to their centroids."""
    count = len(squares)
    new = np.ma.masked_invalid(points.take(np.arange(0, count, count // _sample_size(len(points)) + 1), axis=1))
    old = np.ma.masked_invalid(stored.sample)
    standard_error, deviations = math.sqrt(1 / new.shape[1] + 1 / old.shape[1]), old.std(axis=1)
    shifts = ((new.mean(axis=1) - old.mean(axis=1)) / deviations.clip(1e-3 * deviations.max())).filled(0)
    moved = [at for at in np.argsort(-np.abs(shifts)) if abs(shifts[at]) > _MAX_SHIFT + 4 * standard_error]
    signs = [f"{stored.model.features[at]} is {'higher' if shifts[at] > 0 else 'lower'}" for at in moved]
    outliers = float((squares > (stored.radius * (1 + 1e-9)) ** 2).mean())
    far_outliers = (squares > (3 * stored.radius) ** 2 + 1e-12).mean()
    if outliers > _MAX_OUTLIER_SHARE + 1.5 * standard_error or far_outliers > _MAX_OUTLIER_SHARE:
        signs.insert(0, f"{outliers:.0%} of them lie further from their cluster's centre than nearly any of those did")
    if not signs:
        return None
    remedy = "Check their units and their period, or cluster again."
    return f"These rows are unlike those that were clustered: {listed(signs, 4)}. {remedy}"


def _sample_size(features: int) -> int:
    return min(_MAX_ROWS, _MAX_VALUES // features)
