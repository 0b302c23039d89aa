"""Nearest neighbours in many dimensions. Matrix products sweep over the pairs, and rule out all but a few for each
query. The expression ranks those. Points are kept in cells, and a cell that is too far away is not swept at all.

A pair's rank is its squared distance over the sum of its points' spans. Spans of a half give plain squares; others give
Ward's cost, or the order of Jaccard's distance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.cells import Cells
from pipeline.clustering.distances import squared_euclidean
from pipeline.matrix import Floats, Indices

# A tile has so many queries, and a batch of them goes to the expression together.
_QUERIES, _BATCH = 256, 16_384
# The points that a query meets first.
_FIRST = 500
# No sum of products overflows single precision while the squares are under this.
_LARGEST_NARROW = 1e25


@dataclass(frozen=True)
class _Candidates:
    queries: Indices
    points: Indices
    # The bounds of each one's rank.
    low: Floats
    high: Floats

    def __getitem__(self, places: Indices) -> "_Candidates":
        return _Candidates(*(each.take(places) for each in vars(self).values()))


class Sweep:
    def __init__(self, points: Floats, spans: Floats | None = None) -> None:
        self._points, self._spans = points, np.full(points.shape[1], 0.5) if spans is None else spans
        self._cells = cells = Cells(points)
        self._widest = np.maximum.reduceat(self._spans.take(cells.order), cells.starts)
        lifted = products.lifted(points)
        # A row for each point, so that those of any cells are quick to gather.
        self._centre, self._rows = lifted.centre, np.column_stack([lifted.rows.T, self._spans])
        self._narrow_rows = self._rows.astype(np.float32) if self._rows.max() < _LARGEST_NARROW else None

    def nearest(
        self, queries: Floats, k: int, within: float = np.inf, spans: Floats | None = None
    ) -> tuple[Floats, Indices]:
        """For each query, by row, the ranks and the numbers of its k nearest points. Ties go to the lowest number."""
        count, k = queries.shape[1], min(k, len(self._spans))
        spans = np.full(count, 0.5) if spans is None else spans
        ranks, found = np.full((count, k), np.inf), np.zeros((count, k), np.intp)
        for batch in map(self._cells.sorted(queries).__getitem__, space.slices(count, _BATCH)):
            some, their_spans = queries.take(batch, axis=1), spans.take(batch)
            parts = space.slices(len(batch), _QUERIES)
            proposed = space.in_parallel(partial(self._proposed, some, their_spans, k, within), parts, is_light=True)
            best, places = self._settled(some, their_spans, _joined(list(proposed)), k)
            ranks[batch[best.queries], places], found[batch[best.queries], places] = best.high, best.points
        return ranks, found

    def _proposed(self, queries: Floats, spans: Floats, k: int, within: float, part: slice) -> _Candidates:
        """Every point that could be among the k nearest, for a part of the queries."""
        lifted, own = products.lifted(queries[:, part], self._centre), spans[part]
        to_centres, floors = self._cells.squares(lifted.points)
        floors /= own[:, None] + self._widest
        # The nearest cells go first, since they give every query a tight limit.
        beyond = (to_centres - to_centres.min(axis=1, keepdims=True)).min(axis=0)
        waiting, size = beyond.argsort(), max(_FIRST, k, self._cells.sizes[beyond == 0].sum())
        points, waiting = self._cells.first(waiting, size)
        limits = self._first_limits(lifted, own, k, points) if within == np.inf else np.full(len(own), within)
        kept = []
        while len(points):
            for found in self._within(lifted, own, limits, points):
                kept.append(found)
                if sum(len(each.points) for each in kept) > products.TILE + 8 * k * len(own):
                    kept = [_tightened(_joined(kept), limits, k)]
                    if len(kept[0].points) > products.TILE / 2:  # There are many ties.
                        kept = [self._settled(lifted.points, own, kept[0], k)[0]]
            kept = [_tightened(_joined(kept), limits, k)]
            is_in_reach = np.asarray((floors <= limits[:, None]).any(axis=0))
            points, waiting = self._cells.first(waiting[is_in_reach[waiting]], size := 5 * size)
        return replace(kept[0], queries=kept[0].queries + part.start)

    def _first_limits(self, queries: products.Lifted, spans: Floats, k: int, points: Indices) -> Floats:
        """A rank that k of these points are sure to be within: the kth among the best of each of many sets."""
        points = points[:: len(points) // max(2 * _FIRST, 2 * k) + 1]
        sets = min(len(points), 4 * k)
        some = self._rows[points[: len(points) // sets * sets]]
        mirrored = queries.mirrored()
        mirrored[-1] += queries.errors()
        highs = some[:, :-1] @ mirrored / (some[:, -1:] + spans)
        kth: Floats = np.partition(highs.reshape(-1, sets, len(spans)).min(axis=0), k - 1, axis=0)[k - 1]
        return kth * (1 + 8 * queries.unit())

    def _within(
        self, queries: products.Lifted, spans: Floats, limits: Floats, points: Indices
    ) -> Iterator[_Candidates]:
        """Of these points, those that could be within each query's limit, a tile at a time."""
        # Single precision is twice as fast, and will do where its errors are small beside the limits.
        is_coarse = self._narrow_rows is not None and max(queries.rows.max(), limits.max()) < _LARGEST_NARROW
        is_coarse = is_coarse and (queries.errors(np.float32) > limits * spans / 50).mean() < 0.02
        rows: Any = self._narrow_rows if is_coarse else self._rows
        errors, slack = 2 * queries.errors(rows.dtype), 16 * queries.unit(rows.dtype) * limits
        # With the limit in the product, a pair that could be within it comes out at or below 0.
        reach = limits + slack
        limited = np.column_stack([queries.mirrored().T, -reach])
        limited[:, -2] -= errors + reach * spans
        limited = limited.astype(rows.dtype)
        for tile in map(points.__getitem__, space.slices(len(points), 2 * products.TILE // len(spans))):
            excess = limited @ rows.take(tile, axis=0).T
            at, to = np.divmod(cells := np.flatnonzero(excess <= 0), len(tile))
            span = spans.take(at) + self._spans.take(found := tile.take(to))
            error = errors.take(at) / span
            rank = excess.take(cells) / span + error + reach.take(at)
            error += slack.take(at)
            yield _Candidates(at, found, rank - error, rank + error)

    def _settled(self, queries: Floats, spans: Floats, found: _Candidates, k: int) -> tuple[_Candidates, Indices]:
        """The k best of each query's candidates, with their true ranks, and their places."""
        found = found[found.points.argsort()]
        squares = space.paired(queries, found.queries, self._points, found.points, squared_euclidean)
        ranks = squares / (spans.take(found.queries) + self._spans.take(found.points))
        ordered, places = _ranked(_Candidates(found.queries, found.points, ranks, ranks), is_stable=True)
        return ordered[best := np.flatnonzero(places < k)], places.take(best)


def _joined(parts: list[_Candidates]) -> _Candidates:
    return _Candidates(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _tightened(found: _Candidates, limits: Floats, k: int) -> _Candidates:
    """Lower each query's limit to its kth best bound, and keep the candidates that could still be within it."""
    ordered, places = _ranked(found)
    kth = ordered[np.flatnonzero(places == k - 1)]
    limits[kth.queries] = np.minimum(kth.high, limits[kth.queries])
    return ordered[np.flatnonzero(ordered.low <= limits.take(ordered.queries))]


def _ranked(found: _Candidates, *, is_stable: bool = False) -> tuple[_Candidates, Indices]:
    """By query and then by upper bound, with each one's place among its query's."""
    order = found.high.argsort(stable=is_stable)
    ordered = found[order.take(found.queries.take(order).astype(np.uint16).argsort(stable=True))]
    sizes = np.bincount(ordered.queries)
    return ordered, np.arange(len(order)) - (sizes.cumsum() - sizes).take(ordered.queries)
