"""Narrows the search for each group's shortest edge to another group, to the points near the borders between them.

Groups are numbered from 0, and `limits` has the longest edge that is of use to each. Both functions mark at least the
two ends of every edge that is some group's shortest, and within its limit.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.distances import Distance, euclidean
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import BLOCK_SIZE
from pipeline.matrix import Flags, Floats, Indices

# A cell has up to so many points of one group.
_CELL_SIZE = 32
# Boxes are split no further once there are so many close pairs of them for each cell. They then rule out too little.
_MAX_PAIRS_PER_CELL = 12
# Projection compares every two groups, so it is for at most so many, and only if one group's projections fit in memory.
_MAX_GROUPS = 500
# Bounds are trusted only by more than this share of the lengths that they come from, and by more than underflow.
_SAFETY, _UNDERFLOW = 1e-9, 1e-140


@dataclass(frozen=True)
class _Cells:
    """Runs of points that are of one group and lie close together, each with its group, first point and box."""

    groups: Indices
    firsts: Indices
    lows: Floats
    highs: Floats
    # Each point's cell.
    of_point: Indices


def borders_by_boxes(points: Floats, groups: Indices, limits: Floats, distance: Distance, order: Indices) -> Flags:
    """Follows the close pairs of ever smaller boxes, as a dual-tree search does. It suits few dimensions.

    `order` is that of a k-d tree's leaves. The distance must be no less than the Euclidean one.
    """
    cells, limits = _cut_into_cells(points, groups, order), limits.copy()
    count = len(cells.groups)
    # Box i is the `width` cells from cell i * width. At first there is one box, paired with itself.
    width = 2 ** count.bit_length()
    a: Indices = np.zeros(1, np.intp)
    b = a
    while width > 1 and len(a) <= _MAX_PAIRS_PER_CELL * count:
        width //= 2
        a, b = _close_pairs(cells, width, *_split_pairs(a, b, boxes=math.ceil(count / width)), limits)
        # Any two points of different groups give both groups a limit.
        ends = cells.firsts.take([a * width, b * width])
        ends = ends.compress(groups.take(ends[0]) != groups.take(ends[1]), axis=1)
        lengths = exact.paired(points, ends[0], points, ends[1], distance)
        np.minimum.at(limits, groups.take(ends).ravel(), np.tile(lengths, 2))
    return np.isin(np.arange(count) // width, np.append(a, b)).take(cells.of_point)


def _cut_into_cells(points: Floats, groups: Indices, order: Indices) -> _Cells:
    places, starts = _sort_by_group(groups.take(order))
    rows = order.take(places)
    cuts = np.flatnonzero((np.arange(len(rows)) - starts[:-1].repeat(np.diff(starts))) % _CELL_SIZE == 0)
    # Back in the tree's order, a run of cells lies close together whatever their groups.
    by_place, members = places.take(cuts).argsort(), points.take(rows, axis=1)
    lows, highs = (each.reduceat(members, cuts, axis=1).take(by_place, axis=1) for each in (np.minimum, np.maximum))
    firsts, of_point = rows.take(cuts).take(by_place), np.empty(len(rows), np.intp)
    of_point[rows] = by_place.argsort().repeat(np.diff(cuts, append=len(rows)))
    return _Cells(groups.take(firsts), firsts, lows, highs, of_point)


def _split_pairs(a: Indices, b: Indices, boxes: int) -> tuple[Indices, Indices]:
    """Replaces each pair of boxes by the pairs of their halves, of which there are `boxes` in all."""
    a, b = np.add.outer([0, 0, 1, 1], 2 * a).ravel(), np.add.outer([0, 1, 0, 1], 2 * b).ravel()
    is_pair = (a <= b) & (b < boxes)
    return a[is_pair], b[is_pair]


def _close_pairs(cells: _Cells, width: int, a: Indices, b: Indices, limits: Floats) -> tuple[Indices, Indices]:
    """Keeps the pairs of boxes that have more than one group, and are within the limit of one of those."""
    cuts = np.arange(0, len(cells.groups), width)
    least, most = np.minimum.reduceat(cells.groups, cuts), np.maximum.reduceat(cells.groups, cuts)
    is_mixed = (least.take(a) != most.take(b)) | (most.take(a) != least.take(b))
    a, b, squares = a[is_mixed], b[is_mixed], np.zeros(is_mixed.sum())
    for lows, highs in zip(cells.lows, cells.highs, strict=True):
        low, high = np.minimum.reduceat(lows, cuts), np.maximum.reduceat(highs, cuts)
        squares += np.maximum(low.take(a) - high.take(b), low.take(b) - high.take(a)).clip(0) ** 2
    reach = np.maximum.reduceat(limits.take(cells.groups), cuts) * (1 + _SAFETY) + _UNDERFLOW
    is_close = np.sqrt(squares) <= np.maximum(reach.take(a), reach.take(b))
    return a[is_close], b[is_close]


def borders_by_projection(points: Floats, groups: Indices, limits: Floats) -> Flags:
    """Projects each two groups onto the line through their means, which brings no points further apart.

    It suits many dimensions, where a group is narrow along any one line. The distance is Euclidean.
    """
    if len(limits) > _MAX_GROUPS or len(limits) * np.bincount(groups).max() > max(points.size, BLOCK_SIZE):
        return np.ones(len(groups), bool)
    order, starts = _sort_by_group(groups)
    members = np.split(order, starts[1:-1])
    means = np.array([points.take(rows, axis=1).mean(axis=1) for rows in members])

    def project(group: int) -> tuple[Floats, Floats]:
        """Returns the distance to each group's mean, and how far each member, by column, lies towards it."""
        spans = np.linalg.norm(means - means[group], axis=1)
        directions = (means - means[group]) / spans.clip(_UNDERFLOW)[:, None]
        return spans, directions @ (points.take(members[group], axis=1) - means[group, :, None])

    # For each group, by row, and each other: how far it reaches towards the other, and with which point.
    spans, reach, tips = np.empty((len(means),) * 2), np.empty((len(means),) * 2), np.empty((len(means),) * 2, np.intp)
    for group, rows in enumerate(members):
        spans[group], projections = project(group)
        reach[group], tips[group] = projections.max(axis=1), rows[projections.argmax(axis=1)]
    lengths = exact.paired(points, tips.ravel(), points, tips.T.ravel(), euclidean).reshape(spans.shape)
    np.fill_diagonal(lengths, np.inf)
    limits, diameter = np.minimum(limits, lengths.min(axis=1)), np.linalg.norm(np.ptp(points, axis=1))
    thresholds = spans - reach.T - np.maximum(limits, limits[:, None]) - _SAFETY * diameter - _UNDERFLOW
    np.fill_diagonal(thresholds, np.inf)
    is_on_border = np.empty(len(groups), bool)
    for group, rows in enumerate(members):
        is_on_border[rows] = (project(group)[1] >= thresholds[group, :, None]).any(axis=0)
    return is_on_border


def _sort_by_group(groups: Indices) -> tuple[Indices, Indices]:
    """Returns a stable order by group, and the bounds of each group's run in it."""
    sizes = np.bincount(groups)
    # NumPy sorts small types by radix.
    return groups.astype(np.min_scalar_type(len(sizes))).argsort(stable=True), np.append(0, sizes.cumsum())
