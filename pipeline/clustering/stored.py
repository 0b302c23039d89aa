"""Reads a stored clustering back, so that `cut`, `assign` and the report need no source."""

import json
from collections.abc import Sequence

import numpy as np

from pipeline.clustering.model import ClusteringModel, FeatureScaling
from pipeline.clustering.tree import Tree
from pipeline.engines.duck import DuckDB
from pipeline.ids import Ids
from pipeline.matrix import Floats
from pipeline.results.catalog import Catalog
from pipeline.statements import Value, sql
from pipeline.text import fold


def load_model(engine: DuckDB, stored: Catalog) -> ClusteringModel:
    rows = engine.frame(sql("FROM $table", table=stored.require("scaling", "cluster"))).to_dicts()
    features = {row["feature"]: FeatureScaling(**row) for row in rows}
    (settings,) = engine.frame(sql("FROM $table", table=stored.require("_clustering", "cluster"))).to_dicts()
    # An earlier release may have stored no list, and then has the features in their order.
    scaling = [features[each] for each in settings.get("features") or features]
    kinds = json.loads(settings.get("kinds", "{}"))
    return ClusteringModel(settings["method"], settings["distance"], settings["seed"], scaling, **kinds)


def load_points(engine: DuckDB, stored: Catalog, condition: Value = True) -> tuple[Ids, Floats]:
    """Returns the ids of the stored points that meet the condition, and their features in original units."""
    query = "SELECT id, features FROM $points WHERE $condition ORDER BY position"
    rows = engine.frame(sql(query, points=stored.require("points", "cluster"), condition=condition))
    values = rows["features"].explode().to_numpy().reshape(len(rows), -1)
    return Ids(blocks=[rows["id"]]), np.ascontiguousarray(values.T)


def load_tree(engine: DuckDB, stored: Catalog) -> Tree:
    query = sql("SELECT left_node, right_node, height, size FROM $table ORDER BY step", table=stored["merges"])
    return Tree(*(column.to_numpy() for column in engine.frame(query)))


def load_centroids(engine: DuckDB, stored: Catalog, features: Sequence[str], column: str) -> Floats | None:
    """Returns a column of `centroids` as a matrix, in order of cluster, if it is stored for just these features."""
    if not stored.has("centroids"):
        return None
    rows = engine.frame(sql("FROM $table ORDER BY cluster", table=stored["centroids"]))
    parts = rows.partition_by("feature", as_dict=True)
    by_feature = {fold(feature): part[column].to_numpy() for (feature,), part in parts.items()}
    keys = list(map(fold, features))
    return np.array([by_feature[feature] for feature in keys]) if by_feature.keys() == set(keys) else None
