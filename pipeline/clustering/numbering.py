"""Numbers the clusters: by falling size, or so as to keep the numbers of an earlier run."""

import numpy as np

from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import blocks
from pipeline.matrix import Floats, Indices

# Matching takes all pairs of clusters, and nobody follows so many by number.
MAX_MATCHED_CLUSTERS = 5_000


def by_size(labels: Indices) -> Indices:
    """Returns each cluster's new number, from 0. Of two as large, the one with the earlier row comes first."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    for part in blocks(len(labels), 1):
        np.minimum.at(first, labels[part], np.arange(part.start, part.stop))
    return np.lexsort((first, -sizes)).argsort()


def by_previous(centroids: Floats, previous: Floats) -> Indices:
    """Matches each cluster with an earlier one, so that centroids move least in all, and returns those numbers."""
    costs = exact.cdist(centroids, previous)
    nearest: Indices = costs.argmin(axis=1)
    if len(np.unique(nearest)) < len(nearest):
        from scipy.optimize import linear_sum_assignment

        nearest = linear_sum_assignment(costs)[1]
    return nearest
