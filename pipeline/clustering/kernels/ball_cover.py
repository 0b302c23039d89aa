"""A random ball cover: the points are grouped round random pivots, into balls of a few hundred."""

import numpy as np

from pipeline.clustering.kernels import products
from pipeline.clustering.kernels.blocks import parallel_map, slices
from pipeline.matrix import Floats, Indices

_POINTS_PER_BALL, _MAX_BALLS = 256, 1024


class BallCover:
    """By the triangle inequality, no member of a ball is nearer to a query than its centre is, less its radius."""

    def __init__(self, points: Floats) -> None:
        count = points.shape[1]
        pivots = np.random.default_rng(0).choice(count, min(count // _POINTS_PER_BALL + 1, _MAX_BALLS), replace=False)
        self._pivots = products.augment(_greedy_tour(points.take(pivots, axis=1)))
        balls = np.unique(self.nearest_pivots(points), return_inverse=True)[1]
        # The points, ball after ball, and where each ball starts.
        self.order, self.sizes = balls.argsort(stable=True), np.bincount(balls)
        self.starts = self.sizes.cumsum() - self.sizes
        members = points.T[self.order]
        centres = np.add.reduceat(members, self.starts) / self.sizes[:, None]
        members -= centres.repeat(self.sizes, axis=0)
        self._radii = np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", members, members), self.starts))
        self._centres = products.augment(centres.T)

    def nearest_pivots(self, points: Floats) -> Indices:
        """Returns each point's nearest pivot, by estimate. Pivots with close numbers lie close together."""

        def search(part: slice) -> Indices:
            tile = products.augment(points[:, part], self._pivots.centre)
            pivots: Indices = products.estimate_squares(tile, self._pivots).argmin(axis=1)
            return pivots

        parts = slices(points.shape[1], products.TILE // sum(self._pivots.points.shape) + 1)
        return np.concatenate(list(parallel_map(search, parts, is_light=True)))

    def squares(self, queries: Floats) -> tuple[Floats, Floats]:
        """Estimates the square from each query, by row, to each ball's centre, and bounds the least to any member."""
        augmented = products.augment(queries, self._centres.centre)
        squares = products.estimate_squares(augmented, self._centres)
        gaps = np.sqrt((squares - augmented.errors()[:, None]).clip(0)) * (1 - 1e-6) - self._radii
        return squares, gaps.clip(0) ** 2

    def take_members(self, balls: Indices, count: int) -> tuple[Indices, Indices]:
        """Takes these balls in order until they hold `count` points. Returns those points, and the remaining balls."""
        taken, remaining = np.split(balls, [self.sizes.take(balls).cumsum().searchsorted(count) + 1])
        sizes = self.sizes.take(taken)
        places = (self.starts.take(taken) - sizes.cumsum() + sizes).repeat(sizes) + np.arange(sizes.sum())
        return self.order.take(places), remaining


def _greedy_tour(points: Floats) -> Floats:
    """Reorders the points so that each is followed by the nearest of those that are left."""
    augmented, tour = products.augment(points), [0]
    squares = products.estimate_squares(augmented, augmented)
    while len(tour) < len(squares):
        squares[:, tour[-1]] = np.inf
        tour.append(int(squares[tour[-1]].argmin()))
    return points.take(tour, axis=1)
