"""What the summary should point out about a clustering."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.clustering import scaling
from pipeline.clustering.fit import Fitted
from pipeline.clustering.model import ClusteringModel
from pipeline.matrix import Matrix
from pipeline.text import counted, listed

# Spending typically has a skewness of 5 to 20, and an exponential distribution has 2.
_SKEWED = 3
_NEAR_ZERO = 0.15


def on_clusters(fitted: Fitted) -> list[str]:
    sizes, silhouette, remarks = np.bincount(fitted.labelings[fitted.chosen]), fitted.silhouettes[fitted.chosen], []
    if (lonely := int((sizes == 1).sum())) and len(sizes) * 2 < sizes.sum():
        remedy = "Leave such rows out with --where, or give a range of --k with --min-size."
        remarks.append(f"{counted(lonely, 'cluster')} of just one row: an outlier, and no group. {remedy}")
    if silhouette is not None and silhouette < _NEAR_ZERO:
        remarks.append("The silhouette is near 0: these clusters divide the rows, but are no natural groups.")
    return remarks


def on_features(model: ClusteringModel, values: Matrix) -> list[str]:
    """The logarithm is suggested only where it would take the skew away. It does not for shares, or for rare flags."""
    plain: Sequence[bool] = [each.method in ("zscore", "minmax", "none") and bool(each.scale) for each in model.scaling]
    if model.distance_name not in ("euclidean", "manhattan"):
        return []
    skewed = []
    for feature, column, is_plain in zip(model.features, map(pl.Series, values), plain, strict=True):
        if is_plain and (skew := column.skew() or 0) > _SKEWED:
            logged = pl.select(scaling.scaled(pl.lit(column), "log", 0, 1).skew()).item()
            skewed += [feature] * (abs(logged) < min(_SKEWED, skew / 2))
    text = f"Very skewed: {listed(skewed, 6)}. A few large values will dominate the clusters; try --scale log."
    return [text] if skewed else []
