"""The remarks that the summary makes about a clustering."""

import numpy as np
import polars as pl

from pipeline.clustering import scaling
from pipeline.clustering.fit import ClusteringResult
from pipeline.clustering.model import PRECOMPUTED, Dataset
from pipeline.clustering.partitioning.medoids import CLARA_SAMPLES
from pipeline.clustering.scores import SILHOUETTE_EXACT, SILHOUETTE_SAMPLE
from pipeline.text import counted, listed

# Spending typically has a skewness of 5 to 20, and an exponential distribution has 2.
_HIGH_SKEW = 3
_LOW_SILHOUETTE = 0.15
# Logarithms are slow to take, and have no far-off values to miss, so their skewness is of at most so many rows.
_LOG_SKEW_ROWS = 100_000


def on_result(dataset: Dataset, result: ClusteringResult) -> list[str]:
    """Says which figures are missing or come from samples, and warns of clusters that are no real groups."""
    model, sizes, remarks = dataset.model, np.bincount(result.labels), []
    if model.distance_name == PRECOMPUTED:
        remarks.append(
            "Centroids, sums of squares and `assign` need coordinates, which a table of distances does not have."
        )
    elif dataset.count > SILHOUETTE_EXACT:
        remarks.append(f"The silhouette is of a sample of {SILHOUETTE_SAMPLE:,} rows, drawn with seed {model.seed}.")
    if result.is_from_samples:
        remarks.append(
            f"All pairs of so many rows would not fit, so the medoids come from {CLARA_SAMPLES} samples. The labels "
            "and the loss are of every row."
        )
    if (singletons := int((sizes == 1).sum())) and len(sizes) * 2 < dataset.count:
        remedy = "Leave such rows out with --where, or give a range of --k with --min-size."
        remarks.append(f"{counted(singletons, 'cluster')} of just one row: an outlier, and no group. {remedy}")
    if (silhouette := result.silhouettes[result.chosen]) is not None and silhouette < _LOW_SILHOUETTE:
        remarks.append("The silhouette is near 0: these clusters divide the rows, but are no natural groups.")
    return remarks


def on_skew(dataset: Dataset) -> list[str]:
    """Suggests --scale log where it would take a feature's skew away. It does not for shares, or for rare flags."""
    if dataset.model.distance_name not in ("euclidean", "manhattan"):
        return []
    skewed = []
    for each, column in zip(dataset.model.scaling, map(pl.Series, dataset.values), strict=True):
        if each.method in ("zscore", "minmax", "none") and each.scale and (skew := column.skew() or 0) > _HIGH_SKEW:
            sample = column.gather_every(len(column) // _LOG_SKEW_ROWS + 1)
            log_skew = pl.select(scaling.scaled(pl.lit(sample), "log", 0, 1).skew()).item()
            if abs(log_skew) < min(_HIGH_SKEW, skew / 2):
                skewed.append(each.feature)
    if not skewed:
        return []
    return [f"Very skewed: {listed(skewed, 6)}. A few large values will dominate the clusters; try --scale log."]
