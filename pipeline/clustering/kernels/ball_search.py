"""Finds exact nearest neighbours in many dimensions, by filtering and refining.

Balls that are too far from a query are skipped. Matrix products rule out all but a few points of the other balls, and
exact distances rank those few.

What is ranked is a pair's cost: its squared distance over the sum of its two points' divisors. Divisors of a half give
plain squares; others give Ward's criterion, or the order of Jaccard's distance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.ball_cover import BallCover
from pipeline.clustering.kernels.blocks import parallel_map, slices
from pipeline.clustering.kernels.products import AugmentedPoints
from pipeline.matrix import Floats, Indices

# So many queries are filtered together, and so many are refined together. `_rank` numbers them in 16 bits.
_QUERIES_PER_TILE, _QUERIES_PER_BATCH = 256, 16_384
# A query is first compared with at least so many points.
_FIRST_POINTS = 500
# No sum of products overflows single precision while the squares are under this.
_MAX_FLOAT32_SQUARE = 1e25


@dataclass(frozen=True)
class _CandidatePairs:
    """Pairs of a query and a point that may be among its nearest, with bounds on each pair's cost."""

    queries: Indices
    points: Indices
    low: Floats
    high: Floats

    def __getitem__(self, at: Indices) -> "_CandidatePairs":
        return _CandidatePairs(self.queries.take(at), self.points.take(at), self.low.take(at), self.high.take(at))


class BallIndex:
    def __init__(self, points: Floats, divisors: Floats | None = None) -> None:
        self._points, self._divisors = points, np.full(points.shape[1], 0.5) if divisors is None else divisors
        self._cover = cover = BallCover(points)
        self._max_divisors = np.maximum.reduceat(self._divisors.take(cover.order), cover.starts)
        augmented = products.augment(points)
        # There is a row for each point, so that those of any balls are quick to gather.
        self._centre, self._rows = augmented.centre, np.column_stack([augmented.rows.T, self._divisors])
        self._float32_rows = self._rows.astype(np.float32) if self._rows.max() < _MAX_FLOAT32_SQUARE else None

    def nearest(
        self, queries: Floats, k: int, max_cost: float = np.inf, divisors: Floats | None = None
    ) -> tuple[Floats, Indices]:
        """Returns the costs and indices of the k nearest points to each query, by row. A tie goes to the first."""
        count, k = queries.shape[1], min(k, len(self._divisors))
        divisors = np.full(count, 0.5) if divisors is None else divisors
        costs, neighbours = np.full((count, k), np.inf), np.zeros((count, k), np.intp)
        # Queries that are close together need much the same balls.
        order = self._cover.nearest_pivots(queries).argsort(stable=True)
        for part in slices(count, _QUERIES_PER_BATCH):
            rows = order[part]
            batch, batch_divisors = queries.take(rows, axis=1), divisors.take(rows)
            filter_tile = partial(self._filter, batch, batch_divisors, k, max_cost)
            tiles = parallel_map(filter_tile, slices(len(rows), _QUERIES_PER_TILE), is_light=True)
            best, ranks = self._refine(batch, batch_divisors, _concatenate(list(tiles)), k)
            costs[rows[best.queries], ranks], neighbours[rows[best.queries], ranks] = best.high, best.points
        return costs, neighbours

    def _filter(self, batch: Floats, batch_divisors: Floats, k: int, max_cost: float, part: slice) -> _CandidatePairs:
        """Finds every point that could be among the k nearest, for a part of the batch."""
        queries, divisors = products.augment(batch[:, part], self._centre), batch_divisors[part]
        to_centres, lower_bounds = self._cover.squares(queries.points)
        lower_bounds /= divisors[:, None] + self._max_divisors
        # The nearest balls go first, since they give every query a tight limit.
        beyond_nearest = (to_centres - to_centres.min(axis=1, keepdims=True)).min(axis=0)
        size = max(_FIRST_POINTS, k, self._cover.sizes[beyond_nearest == 0].sum())
        points, balls = self._cover.take_members(beyond_nearest.argsort(), size)
        if max_cost == np.inf:
            limits = self._first_limits(queries, divisors, k, points)
        else:
            limits = np.full(len(divisors), max_cost)
        kept = []
        while len(points):
            for pairs in self._pairs_within(queries, divisors, limits, points):
                kept.append(pairs)
                if sum(len(each.points) for each in kept) > products.TILE + 8 * k * len(divisors):
                    kept = [_prune(_concatenate(kept), limits, k)]
                    if len(kept[0].points) > products.TILE / 2:  # There are many ties.
                        kept = [self._refine(queries.points, divisors, kept[0], k)[0]]
            kept = [_prune(_concatenate(kept), limits, k)]
            is_in_reach = np.asarray((lower_bounds <= limits[:, None]).any(axis=0))
            size *= 5
            points, balls = self._cover.take_members(balls[is_in_reach[balls]], size)
        return replace(kept[0], queries=kept[0].queries + part.start)

    def _first_limits(self, queries: AugmentedPoints, divisors: Floats, k: int, points: Indices) -> Floats:
        """Returns a cost that k of these points are sure to be within: the kth of the best costs of many groups."""
        points = points[:: len(points) // max(2 * _FIRST_POINTS, 2 * k) + 1]
        groups = min(len(points), 4 * k)
        rows = self._rows[points[: len(points) // groups * groups]]
        multipliers = queries.multipliers()
        multipliers[-1] += queries.errors()
        highs = rows[:, :-1] @ multipliers / (rows[:, -1:] + divisors)
        kth: Floats = np.partition(highs.reshape(-1, groups, len(divisors)).min(axis=0), k - 1, axis=0)[k - 1]
        return kth * (1 + 8 * queries.roundoff())

    def _pairs_within(
        self, queries: AugmentedPoints, divisors: Floats, limits: Floats, points: Indices
    ) -> Iterator[_CandidatePairs]:
        """Yields, a tile at a time, those of these points that could be within each query's limit."""
        # Single precision is twice as fast, and will do where its errors are small beside the limits.
        use_float32 = (
            self._float32_rows is not None
            and max(queries.rows.max(), limits.max()) < _MAX_FLOAT32_SQUARE
            and (queries.errors(np.float32) > limits * divisors / 50).mean() < 0.02
        )
        rows: Any = self._float32_rows if use_float32 else self._rows
        errors, slack = 2 * queries.errors(rows.dtype), 16 * queries.roundoff(rows.dtype) * limits
        # With the limit in the product, a pair that could be within it comes out at or below 0.
        reach = limits + slack
        multipliers = np.column_stack([queries.multipliers().T, -reach])
        multipliers[:, -2] -= errors + reach * divisors
        multipliers = multipliers.astype(rows.dtype)
        for part in slices(len(points), 2 * products.TILE // len(divisors)):
            tile = points[part]
            excess = multipliers @ rows.take(tile, axis=0).T
            hits = np.flatnonzero(excess <= 0)
            query, in_tile = np.divmod(hits, len(tile))
            point = tile.take(in_tile)
            divisor = divisors.take(query) + self._divisors.take(point)
            error = errors.take(query) / divisor
            cost = excess.take(hits) / divisor + error + reach.take(query)
            error += slack.take(query)
            yield _CandidatePairs(query, point, cost - error, cost + error)

    def _refine(
        self, queries: Floats, divisors: Floats, pairs: _CandidatePairs, k: int
    ) -> tuple[_CandidatePairs, Indices]:
        """Measures the candidates exactly, and returns each query's k best, with their ranks."""
        pairs = pairs[pairs.points.argsort()]
        squares = exact.paired(queries, pairs.queries, self._points, pairs.points)
        costs = squares / (divisors.take(pairs.queries) + self._divisors.take(pairs.points))
        pairs, ranks = _rank(replace(pairs, low=costs, high=costs), is_stable=True)
        best = np.flatnonzero(ranks < k)
        return pairs[best], ranks.take(best)


def _concatenate(parts: list[_CandidatePairs]) -> _CandidatePairs:
    columns = zip(*((each.queries, each.points, each.low, each.high) for each in parts), strict=True)
    return _CandidatePairs(*map(np.concatenate, columns))


def _prune(pairs: _CandidatePairs, limits: Floats, k: int) -> _CandidatePairs:
    """Lowers each query's limit, in place, to its kth best upper bound, and keeps the pairs that may be within it."""
    pairs, ranks = _rank(pairs)
    kth = pairs[np.flatnonzero(ranks == k - 1)]
    limits[kth.queries] = np.minimum(kth.high, limits[kth.queries])
    return pairs[np.flatnonzero(pairs.low <= limits.take(pairs.queries))]


def _rank(pairs: _CandidatePairs, *, is_stable: bool = False) -> tuple[_CandidatePairs, Indices]:
    """Sorts the pairs by query and then by upper bound, and gives each one's rank among its query's, from 0."""
    order = pairs.high.argsort(stable=is_stable)
    pairs = pairs[order.take(pairs.queries.take(order).astype(np.uint16).argsort(stable=True))]
    sizes = np.bincount(pairs.queries)
    return pairs, np.arange(len(order)) - (sizes.cumsum() - sizes).take(pairs.queries)
