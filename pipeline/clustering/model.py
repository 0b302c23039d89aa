"""What a clustering remembers, so that `cut` and `assign` need no source: its settings, scaling and points."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline import matrix
from pipeline.clustering import scaling
from pipeline.clustering.distances import DISTANCES, Distance
from pipeline.clustering.tree import Tree
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats, Matrix
from pipeline.options.clustering import BINARY_DISTANCES, FeatureOptions
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import fold
from pipeline.sources.shapes.features import Features, read_features
from pipeline.statements import sql
from pipeline.text import listed


@dataclass(frozen=True)
class Model:
    method: str
    distance_name: str
    seed: int
    # The `scaling` table: feature, method, center, scale.
    scaling: pl.DataFrame

    @property
    def features(self) -> list[str]:
        return self.scaling["feature"].to_list()

    @property
    def distance(self) -> Distance:
        return DISTANCES[self.distance_name]

    def scale(self, values: Matrix) -> Matrix:
        def scaled(feature: int, column: Floats) -> Floats:
            expression = scaling.scaled("x", *self.scaling.row(feature)[1:])
            return pl.DataFrame({"x": column}).select(expression).to_series().to_numpy()

        return values if self.is_unscaled else matrix.converted(values, scaled)

    @property
    def is_unscaled(self) -> bool:
        return bool(self.scaling["method"][0] == "none")


def read_scaled(
    workspace: Workspace, options: FeatureOptions, method: str, seed: int, labels: str | None
) -> tuple[Features, Model, Matrix]:
    """The source's rows, the model that is fitted to them, and their points in its scaled space."""
    is_binary, may_spool = options.distance in BINARY_DISTANCES, method == "kmeans"
    rows = read_features(workspace, options, options.features, is_binary=is_binary, may_spool=may_spool, labels=labels)
    fitted = _fit_scaling(rows.names, rows.values, "none" if is_binary else options.scale)
    if constant := fitted.filter(scale=0)["feature"].to_list():
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    model = Model(method, options.distance, seed, fitted)
    return rows, model, model.scale(rows.values)


def _fit_scaling(features: list[str], values: Matrix, method: str) -> pl.DataFrame:
    center, scale = scaling.parameters("x", method)
    found = [
        pl.LazyFrame({"x": each}).select(center=center, scale=scale).collect(engine="in-memory") for each in values
    ]
    return pl.concat(found).select(feature=pl.Series(features), method=pl.lit(method), center="center", scale="scale")


def load_model(engine: DuckDB, stored: Catalog) -> Model:
    table = stored.require("scaling", "cluster")
    settings = sql("SELECT method, distance, seed FROM $table", table=stored.require("_clustering", "cluster"))
    method, distance, seed = engine.row(settings)
    fitted = engine.frame(sql("SELECT feature, method, center, scale FROM $table", table=table))
    return Model(method, distance, seed, fitted)


def load_points(engine: DuckDB, stored: Catalog, model: Model) -> Floats:
    """The stored points' features in original units. Their ids go into the working table `ids`."""
    table = stored.require("points", "cluster")
    engine.create("ids", sql("SELECT id FROM $table ORDER BY position", table=table))
    features = engine.frame(sql("SELECT features FROM $table ORDER BY position", table=table))["features"]
    return np.ascontiguousarray(features.explode().to_numpy().reshape(-1, len(model.features)).T)


def load_tree(engine: DuckDB, stored: Catalog) -> Tree:
    query = sql("SELECT left_node, right_node, height, size FROM $table ORDER BY step", table=stored["merges"])
    return Tree(*(column.to_numpy() for column in engine.frame(query)))


def load_centroids(engine: DuckDB, stored: Catalog, features: list[str], column: str) -> Floats | None:
    """The stored centroids in order of cluster, if there are any, and they have just these features."""
    if not stored.has("centroids"):
        return None
    rows = engine.frame(sql("FROM $table ORDER BY cluster", table=stored["centroids"]))
    parts = rows.partition_by("feature", as_dict=True)
    by_feature = {fold(feature): part[column].to_numpy() for (feature,), part in parts.items()}
    wanted = list(map(fold, features))
    return np.array([by_feature[feature] for feature in wanted]) if by_feature.keys() == set(wanted) else None
