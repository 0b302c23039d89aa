"""The distances between the rows to cluster, which are either measured from their features or precomputed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.clustering.distances import Distance, euclidean, jaccard, matching
from pipeline.clustering.kernels import exact, products
from pipeline.matrix import Floats, Indices, Matrix

# With so few features, exact distances are quick enough for all the pairs of a tree.
_FEW_FEATURES = 8


@dataclass(frozen=True)
class Points:
    """Rows that have coordinates, and the distance by which to measure them."""

    points: Matrix
    distance: Distance
    # With fewer values than this to compare, as features times pairs, exact distances are quick enough too.
    min_values_for_products: int = 100_000_000

    @property
    def count(self) -> int:
        return int(self.points.shape[1])

    def submatrix(self, rows: Indices) -> Callable[[Indices], Floats]:
        """Returns a function that measures some of these rows, given by their places among them, to all of them."""
        subset = products.augment(self.points.take(rows, axis=1))
        return lambda places: self._cdist(subset.points.take(places, axis=1), subset)

    def upper_block(self, part: slice) -> Floats:
        """Returns the distances from each row of the slice to every row after the slice's first."""
        points, later = self.points[:, :], slice(part.start + 1, None)
        if len(points) <= _FEW_FEATURES or points.size * self.count < self.min_values_for_products:
            return exact.cdist(points[:, part], points[:, later], self.distance)
        return self._cdist(points[:, part], self._augmented[later])

    def nearest(self, rows: Indices) -> tuple[Indices, Floats]:
        """Finds which of these rows is nearest to every row, and its distance. A tie goes to the first."""
        return exact.nearest(self.points, self.points.take(rows, axis=1), self.distance)

    @cached_property
    def _augmented(self) -> products.AugmentedPoints:
        return products.augment(self.points[:, :])

    def _cdist(self, a: Floats, b: products.AugmentedPoints) -> Floats:
        if self.distance not in (euclidean, matching, jaccard):
            return exact.cdist(a, b.points, self.distance)
        squares = products.accurate_squares(a, b)
        if self.distance == euclidean:
            return np.sqrt(squares, out=squares)
        # Between binary points, a square is an exact count of the features that differ.
        if self.distance == matching:
            return squares / len(a)
        ones: Floats = a.sum(axis=0)[:, None] + b.points.sum(axis=0)
        return 2 * squares / np.clip(ones + squares, 1, None)


@dataclass(frozen=True)
class Precomputed:
    """Rows that have only a square matrix of distances. Its methods are those of `Points`."""

    distances: Floats

    @property
    def count(self) -> int:
        return len(self.distances)

    def submatrix(self, rows: Indices) -> Callable[[Indices], Floats]:
        return lambda places: self.distances[np.ix_(rows[places], rows)]

    def upper_block(self, part: slice) -> Floats:
        return self.distances[part, part.start + 1 :]

    def nearest(self, rows: Indices) -> tuple[Indices, Floats]:
        return self.distances[rows].argmin(axis=0), self.distances[rows].min(axis=0)


Pairwise = Points | Precomputed
