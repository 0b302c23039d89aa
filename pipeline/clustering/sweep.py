"""Nearest neighbours in many dimensions. Matrix products sweep over every pair, and rule out all but a few for each
query. The expression ranks those.

A pair's rank is its squared distance over the sum of its points' spans. Spans of a half give plain squares; others give
Ward's cost, or the order of Jaccard's distance.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.distances import squared_euclidean
from pipeline.matrix import Floats, Indices

# A tile has so many queries, and a batch of them goes to the expression together.
_QUERIES, _BATCH = 256, 16_384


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
        # In a fixed shuffle, the first few points are a fair sample, and soon give every query a tight limit.
        self._order = np.random.default_rng(0).permutation(points.shape[1])
        self._points, self._spans = points, np.full(points.shape[1], 0.5) if spans is None else spans
        self._lifted = products.lifted(points.take(self._order, axis=1))
        self._rows = np.vstack([self._lifted.rows, self._spans.take(self._order)])

    def nearest(
        self, queries: Floats, k: int, within: float = np.inf, spans: Floats | None = None
    ) -> tuple[Floats, Indices]:
        """For each query, by row, the ranks and the numbers of its k nearest points. Ties go to the lowest number."""
        count, k = queries.shape[1], min(k, len(self._order))
        spans = np.full(count, 0.5) if spans is None else spans
        ranks, found = np.full((count, k), np.inf), np.zeros((count, k), np.intp)
        for batch in space.slices(count, _BATCH):
            some, their_spans = queries[:, batch], spans[batch]
            parts = space.slices(len(their_spans), _QUERIES)
            proposed = space.in_parallel(partial(self._proposed, some, their_spans, k, within), parts, is_light=True)
            best, places = self._settled(some, their_spans, _joined(list(proposed)), k)
            ranks[batch][best.queries, places], found[batch][best.queries, places] = best.high, best.points
        return ranks, found

    def _proposed(self, queries: Floats, spans: Floats, k: int, within: float, part: slice) -> _Candidates:
        """Every point that could be among the k nearest, for a part of the queries."""
        lifted, own = products.lifted(queries[:, part], self._lifted.centre), spans[part]
        mirrored, errors, slack = lifted.mirrored().T, lifted.errors, 1 + 8 * lifted.unit
        width, count = max(products.TILE // len(own), 2 * k), len(self._order)
        start, stop = 0, min(count, max(32, 4 * k))
        highs = (mirrored @ self._rows[:-1, :stop] + errors[:, None]) / (own[:, None] + self._rows[-1, :stop])
        limits, kept = np.minimum(np.partition(highs, k - 1, axis=1)[:, k - 1] * slack, within), []
        while start < count:
            # With the limit in the product, a pair that could be within it comes out at or below 0.
            reach = limits * slack**2
            limited = np.column_stack([mirrored, -reach])
            limited[:, -2] -= 2 * errors + reach * own
            for first in range(start, stop, width):
                excess = limited @ self._rows[:, first : min(first + width, stop)]
                at, to = np.divmod(cells := np.flatnonzero(excess <= 0), excess.shape[1])
                span = own.take(at) + self._rows[-1].take(to + first)
                rank = (excess.take(cells) + 2 * errors.take(at)) / span + reach.take(at)
                error = 2 * errors.take(at) / span + reach.take(at) * (slack - 1)
                kept.append(_Candidates(at + part.start, self._order.take(to + first), rank - error, rank + error))
                if sum(len(each.points) for each in kept) > products.TILE + 8 * k * len(own):  # Many ties.
                    kept = [self._settled(queries, spans, _joined(kept), k)[0]]
            ordered, places = _ranked(_joined(kept))
            kth = ordered[np.flatnonzero(places == k - 1)]
            limits[kth.queries - part.start] = np.minimum(kth.high, limits[kth.queries - part.start])
            kept = [ordered[np.flatnonzero(ordered.low <= limits.take(ordered.queries - part.start))]]
            start, stop = stop, min(count, 4 * stop)
        return kept[0]

    def _settled(self, queries: Floats, spans: Floats, found: _Candidates, k: int) -> tuple[_Candidates, Indices]:
        """The k best of each query's candidates, with their true ranks, and their places."""
        found = found[found.points.argsort()]
        squares = space.paired(queries, found.queries, self._points, found.points, squared_euclidean)
        ranks = squares / (spans.take(found.queries) + self._spans.take(found.points))
        ordered, places = _ranked(_Candidates(found.queries, found.points, ranks, ranks), is_stable=True)
        return ordered[best := np.flatnonzero(places < k)], places.take(best)


def _joined(parts: list[_Candidates]) -> _Candidates:
    return _Candidates(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _ranked(found: _Candidates, *, is_stable: bool = False) -> tuple[_Candidates, Indices]:
    """By query and then by upper bound, with each one's place among its query's."""
    order = found.high.argsort(stable=is_stable)
    ordered = found[order.take(found.queries.take(order).astype(np.uint16).argsort(stable=True))]
    sizes = np.bincount(ordered.queries)
    return ordered, np.arange(len(order)) - (sizes.cumsum() - sizes).take(ordered.queries)
