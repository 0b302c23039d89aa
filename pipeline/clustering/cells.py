"""Points in cells of a few hundred. No member of a cell is nearer than its centre is, less its radius."""

import numpy as np

from pipeline.clustering import products, space
from pipeline.matrix import Floats, Indices

_SIZE, _MOST = 256, 1024


class Cells:
    def __init__(self, points: Floats) -> None:
        count = points.shape[1]
        pivots = np.random.default_rng(0).choice(count, min(count // _SIZE + 1, _MOST), replace=False)
        self._pivots = products.lifted(_along_a_path(points.take(pivots, axis=1)))
        cells = np.unique(self._homes(points), return_inverse=True)[1]
        # The points, cell after cell, and where each cell starts.
        self.order, self.sizes = cells.argsort(stable=True), np.bincount(cells)
        self.starts = self.sizes.cumsum() - self.sizes
        members = points.T[self.order]
        centres = np.add.reduceat(members, self.starts) / self.sizes[:, None]
        members -= centres.repeat(self.sizes, axis=0)
        self._radii = np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", members, members), self.starts))
        self._centres = products.lifted(centres.T)

    def sorted(self, queries: Floats) -> Indices:
        """An order in which queries that are close together need much the same cells."""
        return self._homes(queries).argsort(stable=True)

    def squares(self, queries: Floats) -> tuple[Floats, Floats]:
        """For each query, by row, and each cell: about the square to its centre, and the least to any member."""
        lifted = products.lifted(queries, self._centres.centre)
        squares = products.proposed(lifted, self._centres)
        gaps = np.sqrt((squares - lifted.errors()[:, None]).clip(0)) * (1 - 1e-6) - self._radii
        return squares, gaps.clip(0) ** 2

    def first(self, cells: Indices, count: int) -> tuple[Indices, Indices]:
        """The members of the first of these cells that have so many, and the cells that are left."""
        taken, left = np.split(cells, [self.sizes.take(cells).cumsum().searchsorted(count) + 1])
        sizes = self.sizes.take(taken)
        places = (self.starts.take(taken) - sizes.cumsum() + sizes).repeat(sizes) + np.arange(sizes.sum())
        return self.order.take(places), left

    def _homes(self, points: Floats) -> Indices:
        """Each point's nearest pivot, or one that is as near as makes no odds."""

        def homes(part: slice) -> Indices:
            lifted = products.lifted(points[:, part], self._pivots.centre)
            found: Indices = products.proposed(lifted, self._pivots).argmin(axis=1)
            return found

        parts = space.slices(points.shape[1], products.TILE // sum(self._pivots.points.shape) + 1)
        return np.concatenate(list(space.in_parallel(homes, parts, is_light=True)))


def _along_a_path(points: Floats) -> Floats:
    """Each is followed by the nearest of those that are left."""
    lifted, path = products.lifted(points), [0]
    squares = products.proposed(lifted, lifted)
    while len(path) < len(squares):
        squares[:, path[-1]] = np.inf
        path.append(int(squares[path[-1]].argmin()))
    return points.take(path, axis=1)
