"""Measures how good a clustering is, by its sums of squares and its silhouette."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import blocks, parallel_map
from pipeline.clustering.kernels.centroids import cluster_means
from pipeline.clustering.kernels.pairwise import Pairwise
from pipeline.matrix import Floats, Indices, Matrix

# The silhouette needs all pairs, so with more rows than the first figure it comes from a sample of the second.
SILHOUETTE_EXACT, SILHOUETTE_SAMPLE = 5_000, 2_000
# The sample is measured against itself, and against at least this many members of each cluster.
_MIN_MEMBERS = 20


@dataclass(frozen=True)
class SumsOfSquares:
    """Each cluster's centroid, size, and sums of squares within and between, in the scaled space."""

    centroids: Floats
    sizes: Indices
    wss: Floats
    bss: Floats
    # For each point, its squared distance to its centroid.
    squares: Floats


def sums_of_squares(points: Matrix, labels: Indices) -> SumsOfSquares:
    sizes = np.bincount(labels)
    centroids = cluster_means(points, labels, len(sizes))
    squares = exact.squares_to_centroids(points, centroids, labels)
    grand_mean = cluster_means(centroids, np.zeros(len(sizes), np.intp), 1, sizes.astype(float))
    wss, bss = np.bincount(labels, squares).astype(float), sizes * exact.cdist(grand_mean, centroids)[0]
    return SumsOfSquares(centroids, sizes, wss, bss, squares)


def silhouettes(pairwise: Pairwise, labelings: Sequence[Indices], seed: int) -> list[float | None]:
    """Returns each labeling's mean silhouette, or None if it has one cluster. Distances are measured once for all."""
    count, random = pairwise.count, np.random.default_rng(seed)
    is_sampled = count > SILHOUETTE_EXACT
    sample = np.sort(random.choice(count, SILHOUETTE_SAMPLE, replace=False)) if is_sampled else np.arange(count)
    references = [_reference_rows(labels, sample, random) for labels in labelings]
    union = np.unique(np.concatenate(references))
    measure = pairwise.submatrix(union)

    def sum_widths(part: slice) -> Floats:
        distances, totals = measure(union.searchsorted(sample[part])), np.zeros(len(labelings))
        for at, (labels, rows) in enumerate(zip(labelings, references, strict=True)):
            to_references = distances.take(union.searchsorted(rows), axis=1)
            totals[at] = _silhouette_widths(to_references, labels[sample[part]], labels[rows]).sum()
        return totals

    means = (np.sum(list(parallel_map(sum_widths, blocks(len(sample), 8 * len(union)))), axis=0) / len(sample)).tolist()
    return [mean if labels.max() else None for mean, labels in zip(means, labelings, strict=True)]


def _reference_rows(labels: Indices, sample: Indices, random: np.random.Generator) -> Indices:
    """Returns the sample, and more rows of any cluster that it has too few of, in order of cluster."""
    sizes = np.bincount(labels)
    is_scarce = np.bincount(labels[sample], minlength=len(sizes)) < np.minimum(sizes, _MIN_MEMBERS)
    extra = random.permutation(np.flatnonzero(is_scarce[labels]))
    extra = extra[labels[extra].argsort(kind="stable")]
    rank = np.arange(len(extra)) - labels[extra].searchsorted(labels[extra])
    rows = np.union1d(sample, extra[rank < _MIN_MEMBERS])
    ordered: Indices = rows[labels[rows].argsort(kind="stable")]
    return ordered


def _silhouette_widths(distances: Floats, row_labels: Indices, column_labels: Indices) -> Floats:
    """Returns the silhouette width of each row of the distances, whose columns are in order of cluster."""
    sizes, rows = np.bincount(column_labels), np.arange(len(row_labels))
    if len(sizes) == 1:
        return np.zeros(len(rows))
    sums = np.add.reduceat(distances, sizes.cumsum() - sizes, axis=1)
    within = sums[rows, row_labels] / np.maximum(sizes[row_labels] - 1, 1)
    sums[rows, row_labels] = np.inf
    nearest_other = (sums / sizes).min(axis=1)
    larger = np.maximum(within, nearest_other)
    return np.where(sizes[row_labels] > 1, (nearest_other - within) / np.where(larger > 0, larger, 1), 0.0)
