"""`assign`: the stored clusters' labels, for new rows."""

from dataclasses import dataclass

import numpy as np

from pipeline.clustering import drift, neighbours, output, products, schema, space
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel
from pipeline.clustering.nearest import nearest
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
from pipeline.text import counted


@dataclass(frozen=True)
class Stored:
    model: ClusteringModel
    # In order of cluster: scaled, and in original units.
    centroids: Floats
    originals: Floats
    sizes: list[int]
    usual: drift.Usual
    # A tree's distinct points or the medoids, scaled, and their labels from 0. After k-means, none.
    examples: tuple[Floats, Indices] | None


def assign(workspace: Workspace, source: Source, id_column: str | None, missing: str | None) -> Outcome:
    with workspace.reading(source.schema) as catalog:
        stored = loaded(workspace.engine, catalog)
    model, is_mixed = stored.model, stored.model.distance_name == "gower"
    means = np.average(stored.originals, axis=1, weights=stored.sizes).tolist()
    column_of = {f"{column}={level}": column for column, levels in model.levels.items() for level in levels}
    features = list(dict.fromkeys(column_of.get(each, each) for each in model.features))
    columns = FeatureColumns(id_column, features, missing, None, means, (), model.asymmetric, model.levels, is_mixed)
    is_binary = model.distance_name in BINARY_DISTANCES
    rows = read_features(workspace, source, columns, is_binary=is_binary, may_spool=not stored.examples)
    with workspace.progress.step("assign") as step, products.single_threaded():
        points = model.scale(rows.values)
        if not stored.examples:
            labels = nearest(points, stored.centroids)[0]
        elif is_mixed or model.method == "kmedoids":
            labels = stored.examples[1][space.closest(points, stored.examples[0], model.distance)[0]]
        else:
            index = neighbours.indexer(stored.examples[0], model.distance)(stored.examples[0])
            labels = stored.examples[1][index(points[:, :], 1, np.inf)[1][:, 0]]
        stage(workspace, source.schema, stored, rows.ids, points, labels)
        step.detail = counted(len(labels), "row")
    return rows.outcome


def loaded(engine: DuckDB, stored: Catalog) -> Stored:
    model = load_model(engine, stored)
    if model.distance_name == PRECOMPUTED:
        raise InputError(
            "These clusters are from --precomputed distances, and `assign` needs coordinates. Cluster the features."
        )
    centroids, originals = (load_centroids(engine, stored, model.features, each) for each in ("scaled_value", "value"))
    if centroids is None or originals is None or not stored.has("clusters"):
        raise InputError("The stored centroids are missing. Run `basketry cluster` again.")
    query = sql("SELECT size FROM $table ORDER BY cluster", table=stored["clusters"])
    examples = None if model.method == "kmeans" else _examples(engine, stored, model)
    sizes = [size for (size,) in engine.rows(query)]
    return Stored(model, centroids, originals, sizes, drift.usual(engine, stored, model), examples)


def stage(workspace: Workspace, analysis: str, stored: Stored, ids: Ids, points: Matrix, labels: Indices) -> None:
    whole = output.filled(points, stored.usual.points) if stored.model.distance_name == "gower" else points
    squares = space.own(whole, stored.centroids, labels)
    output.stage_labels(workspace, analysis, schema.ASSIGNMENTS, ids, labels + 1, squares)
    if notice := drift.notice(stored.usual, points, squares):
        workspace.progress.notice(notice)


def _examples(engine: DuckDB, stored: Catalog, model: ClusteringModel) -> tuple[Floats, Indices]:
    is_medoid = model.method == "kmedoids"
    test = sql("id IN (SELECT medoid FROM $clusters)" if is_medoid else "true", clusters=stored["clusters"])
    points = model.scale(load_points(engine, stored, test=test)[1])[:, :]
    query = "SELECT cluster - 1 FROM $points JOIN $labels USING (id) WHERE $test ORDER BY position"
    labels = (
        engine.frame(sql(query, points=stored["points"], labels=stored["labels"], test=test)).to_series().to_numpy()
    )
    firsts = np.arange(len(labels)) if is_medoid else space.distinct(points)[0]
    return points.take(firsts, axis=1), labels[firsts]
