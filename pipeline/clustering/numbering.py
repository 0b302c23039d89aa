"""Cluster numbers: by falling size, unless there is an earlier run's to keep."""

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.matrix import Floats, Indices

# Matching takes all pairs of clusters, and nobody follows so many by number.
MOST_TO_MATCH = 5_000


def by_size(labels: Indices) -> Indices:
    """Each cluster's new number, from 0. Of two as large, the one with the earlier row comes first."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    for part in space.blocks(len(labels), 1):
        np.minimum.at(first, labels[part], np.arange(part.start, part.stop))
    return np.lexsort((first, -sizes)).argsort()


def by_previous(centroids: Floats, previous: Floats) -> Indices:
    """For each cluster, the earlier one that it takes its number from, so that centroids move least in all."""
    costs = space.between(centroids, previous, squared_euclidean)
    nearest: Indices = costs.argmin(axis=1)
    if len(np.unique(nearest)) < len(nearest):
        from scipy.optimize import linear_sum_assignment

        nearest = linear_sum_assignment(costs)[1]
    return nearest
