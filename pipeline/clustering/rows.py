"""The rows to cluster, as what measures any two of them: their features and a distance, or distances that are given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.distances import Distance, euclidean, jaccard, matching
from pipeline.matrix import Floats, Indices, Matrix

# With so few features, or so few values to compare, the expression is quick enough for all the pairs of a tree.
_NARROW, _LITTLE = 8, 100_000_000


@dataclass(frozen=True)
class Points:
    points: Matrix
    distance: Distance

    @property
    def count(self) -> int:
        return int(self.points.shape[1])

    def among(self, rows: Indices) -> Callable[[Indices], Floats]:
        """From some of these rows, by their places among them, to all of them."""
        chosen = products.lifted(self.points.take(rows, axis=1))
        return lambda places: self._between(chosen.points.take(places, axis=1), chosen)

    def after(self, band: slice) -> Floats:
        """From each row of the band to every row after the band's first."""
        points, later = self.points[:, :], slice(band.start + 1, None)
        if len(points) <= _NARROW or points.size * self.count < _LITTLE:
            return space.between(points[:, band], points[:, later], self.distance)
        return self._between(points[:, band], self._lifted[later])

    def nearest(self, rows: Indices) -> tuple[Indices, Floats]:
        """For every row, the first of these that is nearest to it, by its place among them, and how near."""
        return space.closest(self.points, self.points.take(rows, axis=1), self.distance)

    @cached_property
    def _lifted(self) -> products.Lifted:
        return products.lifted(self.points[:, :])

    def _between(self, a: Floats, b: products.Lifted) -> Floats:
        """Between binary points, a square is an exact count of the features that differ."""
        if self.distance not in (euclidean, matching, jaccard):
            return space.between(a, b.points, self.distance)
        squares = products.squares(a, b)
        if self.distance == euclidean:
            return np.sqrt(squares, out=squares)
        if self.distance == matching:
            return squares / len(a)
        ones: Floats = a.sum(axis=0)[:, None] + b.points.sum(axis=0)
        return 2 * squares / np.clip(ones + squares, 1, None)


@dataclass(frozen=True)
class Given:
    # A square matrix.
    distances: Floats

    @property
    def count(self) -> int:
        return len(self.distances)

    def among(self, rows: Indices) -> Callable[[Indices], Floats]:
        return lambda places: self.distances[np.ix_(rows[places], rows)]

    def after(self, band: slice) -> Floats:
        return self.distances[band, band.start + 1 :]

    def nearest(self, rows: Indices) -> tuple[Indices, Floats]:
        return self.distances[rows].argmin(axis=0), self.distances[rows].min(axis=0)


Pairs = Points | Given
