"""Computes the centroids of clusters, and finds each point's nearest: always the one that exact distances choose."""

import numpy as np

from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.blocks import blocks, parallel_for, parallel_map, slices
from pipeline.matrix import Floats, Indices, Matrix

# The greatest relative error of the squares that come with the labels. Two as close as this are measured again.
TOLERANCE = 1e-7
# With this many centroids, it is quicker to search along each point's row than to compare whole rows of points.
_MANY_CENTROIDS = 32


def cluster_means(points: Matrix, labels: Indices, k: int, weights: Floats | None = None) -> Floats:
    """Returns each cluster's centroid. Sums are taken from one of its members, so large values keep their digits."""
    parts, member = list(blocks(len(labels), 4 * len(points))), np.zeros(k, np.intp)
    for part in parts:
        member[labels[part]] = np.arange(part.start, part.stop)
    anchors = points.take(member, axis=1)

    def block_sums(part: slice) -> Floats:
        return sum_offsets(points[:, part], anchors, labels[part], None if weights is None else weights[part])

    sums = sum(parallel_map(block_sums, parts), np.zeros(anchors.shape))
    return anchors + sums / np.maximum(np.bincount(labels, weights, k), 1e-300)


def sum_offsets(points: Floats, centres: Floats, labels: Indices, weights: Floats | None) -> Floats:
    """Sums, for each cluster, its points' offsets from its centre."""
    offsets = points - centres.take(labels, axis=1)
    weighted = offsets if weights is None else offsets * weights
    return np.array([np.bincount(labels, feature, centres.shape[1]) for feature in weighted], float)


def nearest_centroid(points: Matrix, centroids: Floats) -> tuple[Indices, Floats]:
    """Returns each point's nearest centroid, and its squared distance to it."""
    labels, squares = np.empty(points.shape[1], np.intp), np.empty(points.shape[1])

    def measure(part: slice) -> None:
        labels[part], squares[part], _ = two_nearest(points[:, part], centroids)

    parallel_for(measure, blocks(len(labels), max(centroids.shape)))
    return labels, squares


def two_nearest(points: Floats, centroids: Floats) -> tuple[Indices, Floats, Floats]:
    """Returns each point's nearest centroid, and its squared distances to that and to the second nearest."""
    count, k, augmented = points.shape[1], centroids.shape[1], products.augment(centroids)
    labels, (best, second, errors) = np.empty(count, np.intp), np.empty((3, count))
    for part in slices(count, max(512, products.TILE // (k + len(points)))):
        tile = products.augment(points[:, part], augmented.centre)
        if k < _MANY_CENTROIDS:
            squares = products.estimate_squares(augmented, tile)
        else:
            squares = products.estimate_squares(tile, augmented).T
        labels[part], best[part], second[part] = _two_smallest(squares)
        errors[part] = tile.errors()
    # An estimate below this could be wrong by more than the tolerance.
    errors *= 2 / TOLERANCE
    is_near_tie = (second < errors) | (second <= best + 4 * TOLERANCE * np.maximum(best, errors))
    if len(inaccurate := np.flatnonzero((best < errors) & ~is_near_tie)):
        best[inaccurate] = exact.paired(points, inaccurate, centroids, labels[inaccurate])
    near_ties = np.flatnonzero(is_near_tie)
    for part in blocks(len(near_ties), k):
        rows = near_ties[part]
        labels[rows], best[rows], second[rows] = _two_smallest(exact.cdist(centroids, points.take(rows, axis=1)))
    return labels, best, second


def _two_smallest(squares: Floats) -> tuple[Indices, Floats, Floats]:
    """Returns the row of each column's smallest value, that value, and the next smallest. It overwrites the array."""
    k, columns = len(squares), np.arange(squares.shape[1])
    if not squares.flags.c_contiguous:
        labels = squares.T.argmin(axis=1)
        best, squares[labels, columns] = squares[labels, columns], np.inf
        return labels, best, squares[squares.T.argmin(axis=1), columns]
    # This is `argmin(axis=0)`, in steps that each run along whole rows.
    best, countdown = squares.min(axis=0), np.arange(k, 0, -1, dtype=np.min_scalar_type(k))[:, None]
    labels = k - ((squares == best) * countdown).max(axis=0).astype(np.intp)
    squares.ravel()[labels * len(columns) + columns] = np.inf
    return labels, best, squares.min(axis=0)
