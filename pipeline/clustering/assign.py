"""`assign`: the stored clusters' labels, for new rows."""

import numpy as np

from pipeline.clustering import neighbours, output, products, schema, space
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.model import Model
from pipeline.clustering.nearest import nearest
from pipeline.clustering.stored import load_centroids, load_model, load_points
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.options.rows import BINARY_DISTANCES
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import Measured, read_features
from pipeline.sources.source import Source
from pipeline.statements import sql
from pipeline.text import counted


def assign(workspace: Workspace, source: Source, id_column: str | None, missing: str) -> Outcome:
    engine = workspace.engine
    with workspace.reading(source.analysis) as stored:
        model = load_model(engine, stored)
        centroids, originals = (
            load_centroids(engine, stored, model.features, each) for each in ("scaled_value", "value")
        )
        if centroids is None or originals is None or not stored.has("clusters"):
            raise InputError("The stored centroids are missing. Run `basketry cluster` again.")
        sizes = [
            size for (size,) in engine.rows(sql("SELECT size FROM $table ORDER BY cluster", table=stored["clusters"]))
        ]
        leaves = None if model.method == "kmeans" else _leaves(engine, stored, model)
    means, is_binary = np.average(originals, axis=1, weights=sizes).tolist(), model.distance_name in BINARY_DISTANCES
    columns = Measured(id_column, model.features, missing, means=means)
    rows = read_features(workspace, source, columns, is_binary=is_binary, may_spool=not leaves)
    with workspace.progress.step("assign") as step, products.single_threaded():
        points = model.scale(rows.values)
        if leaves:
            index = neighbours.indexer(leaves[0], model.distance)(leaves[0])
            labels = leaves[1][index(points[:, :], 1, np.inf)[1][:, 0]]
        else:
            labels = nearest(points, centroids)[0]
        squares = space.own(points, centroids, labels, squared_euclidean)
        output.stage_labels(workspace, source.analysis, schema.ASSIGNMENTS, rows.ids, labels + 1, squares)
        step.detail = counted(len(labels), "row")
    return rows.outcome


def _leaves(engine: DuckDB, stored: Catalog, model: Model) -> tuple[Floats, Indices]:
    """A stored tree's distinct points, scaled, and their labels from 0."""
    points = model.scale(load_points(engine, stored)[1])[:, :]
    query = sql(
        "SELECT cluster - 1 FROM $points JOIN $labels USING (id) ORDER BY position",
        points=stored["points"],
        labels=stored["labels"],
    )
    firsts = space.distinct(points)[0]
    return points.take(firsts, axis=1), engine.frame(query).to_series().to_numpy()[firsts]
