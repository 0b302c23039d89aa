"""A stored clustering, read back, so that `cut`, `assign` and the report need no source."""

import json
from collections.abc import Sequence

import numpy as np

from pipeline.clustering.model import ClusteringModel, Feature
from pipeline.clustering.tree import Tree
from pipeline.engines.duck import DuckDB
from pipeline.ids import Ids
from pipeline.matrix import Floats
from pipeline.results.catalog import Catalog
from pipeline.statements import Value, sql
from pipeline.text import fold


def load_model(engine: DuckDB, stored: Catalog) -> ClusteringModel:
    rows = engine.frame(sql("FROM $table", table=stored.require("scaling", "cluster"))).to_dicts()
    features = {row["feature"]: Feature(**row) for row in rows}
    (settings,) = engine.frame(sql("FROM $table", table=stored.require("_clustering", "cluster"))).to_dicts()
    # An earlier release may have stored no list, and then has the features in their order.
    scaling = [features[each] for each in settings.get("features") or features]
    kinds = json.loads(settings.get("kinds", "{}"))
    return ClusteringModel(settings["method"], settings["distance"], settings["seed"], scaling, **kinds)


def load_points(engine: DuckDB, stored: Catalog, most: int | None = None, test: Value = True) -> tuple[Ids, Floats]:
    """The stored points' ids, and their features in original units. With `most`, a sample of so many."""
    table = stored.require("points", "cluster")
    if most:
        # The sample is drawn without the features, which may be too wide to sort.
        drawn = "position IN (SELECT position FROM $table WHERE $test ORDER BY hash(position) LIMIT $most)"
        test = sql(drawn, table=table, test=test, most=most)
    rows = engine.frame(sql("SELECT id, features FROM $table WHERE $test ORDER BY position", table=table, test=test))
    values = rows["features"].explode().to_numpy().reshape(len(rows), -1)
    return Ids(blocks=[rows["id"]]), np.ascontiguousarray(values.T)


def load_tree(engine: DuckDB, stored: Catalog) -> Tree:
    query = sql("SELECT left_node, right_node, height, size FROM $table ORDER BY step", table=stored["merges"])
    return Tree(*(column.to_numpy() for column in engine.frame(query)))


def load_centroids(engine: DuckDB, stored: Catalog, features: Sequence[str], column: str) -> Floats | None:
    """The stored centroids in order of cluster, if there are any, and they have just these features."""
    if not stored.has("centroids"):
        return None
    rows = engine.frame(sql("FROM $table ORDER BY cluster", table=stored["centroids"]))
    parts = rows.partition_by("feature", as_dict=True)
    by_feature = {fold(feature): part[column].to_numpy() for (feature,), part in parts.items()}
    wanted = list(map(fold, features))
    return np.array([by_feature[feature] for feature in wanted]) if by_feature.keys() == set(wanted) else None
