"""Each point's nearest centroid. It is always the one that the expression would choose."""

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.distances import squared_euclidean
from pipeline.matrix import Floats, Indices, Matrix

# The squares that come with the labels are right to this share of themselves, and exact where the two are as close.
TOLERANCE = 1e-7
# With this many centroids, it is quicker to search along each point's row than to compare whole rows of points.
_MANY = 32


def nearest(points: Matrix, centroids: Floats) -> tuple[Indices, Floats]:
    """Each point's nearest centroid, and its squared distance to it."""
    labels, best = np.empty(points.shape[1], np.intp), np.empty(points.shape[1])

    def measure(part: slice) -> None:
        labels[part], best[part], _ = two_nearest(points[:, part], centroids)

    space.for_each(measure, space.blocks(len(labels), max(centroids.shape)))
    return labels, best


def two_nearest(points: Floats, centroids: Floats) -> tuple[Indices, Floats, Floats]:
    """As `nearest`, and also the squared distance to the next nearest."""
    count, k, lifted = points.shape[1], centroids.shape[1], products.lifted(centroids)
    labels, (best, second, errors) = np.empty(count, np.intp), np.empty((3, count))
    for part in space.slices(count, max(512, products.TILE // (k + len(points)))):
        some = products.lifted(points[:, part], lifted.centre)
        squares = products.proposed(lifted, some) if k < _MANY else products.proposed(some, lifted).T
        labels[part], best[part], second[part] = _two_least(squares)
        errors[part] = some.errors()
    errors *= 2 / TOLERANCE
    is_close = (second < errors) | (second <= best + 4 * TOLERANCE * np.maximum(best, errors))
    rough = np.flatnonzero((best < errors) & ~is_close)
    best[rough] = space.paired(points, rough, centroids, labels[rough], squared_euclidean)
    close = np.flatnonzero(is_close)
    for rows in map(close.__getitem__, space.blocks(len(close), k)):
        squares = space.between(centroids, points.take(rows, axis=1), squared_euclidean)
        labels[rows], best[rows], second[rows] = _two_least(squares)
    return labels, best, second


def _two_least(squares: Floats) -> tuple[Indices, Floats, Floats]:
    """In each column: the place of the least, that value, and the next. It spoils the array."""
    k, columns = len(squares), np.arange(squares.shape[1])
    if not squares.flags.c_contiguous:
        labels = squares.T.argmin(axis=1)
        best, squares[labels, columns] = squares[labels, columns], np.inf
        return labels, best, squares[squares.T.argmin(axis=1), columns]
    best, countdown = squares.min(axis=0), np.arange(k, 0, -1, dtype=np.min_scalar_type(k))[:, None]
    labels = k - ((squares == best) * countdown).max(axis=0).astype(np.intp)
    squares.ravel()[labels * len(columns) + columns] = np.inf
    return labels, best, squares.min(axis=0)
