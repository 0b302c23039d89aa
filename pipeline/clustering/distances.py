"""Distances, as Polars expressions. Each takes the coordinates of two points: column names, expressions or numbers.

frame.select(euclidean(["x", "y"], [0.0, 0.0]))

A null coordinate gives a null distance, except in `gower`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import polars as pl

Point = Sequence[str | float | pl.Expr]
Distance = Callable[[Point, Point], pl.Expr]


def squared_euclidean(a: Point, b: Point) -> pl.Expr:
    # Subtracting first keeps the digits of large values that lie close together; the dot-product form loses them.
    return _sum((x - y) ** 2 for x, y in _pairs(a, b))


def euclidean(a: Point, b: Point) -> pl.Expr:
    return squared_euclidean(a, b).sqrt()


def manhattan(a: Point, b: Point) -> pl.Expr:
    return _sum((x - y).abs() for x, y in _pairs(a, b))


def matching(a: Point, b: Point) -> pl.Expr:
    """Gives the share of binary features on which the points differ."""
    return manhattan(a, b) / len(a)


def jaccard(a: Point, b: Point) -> pl.Expr:
    """Gives the share that only one point has, of the binary features that either has. Empty points are 0 apart."""
    return manhattan(a, b) / _sum(x + y - x * y for x, y in _pairs(a, b)).clip(lower_bound=1.0)


def gower(a: Point, b: Point, *, asymmetric: Collection[int] = (), categories: Sequence[Sequence[int]] = ()) -> pl.Expr:
    """Gives the mean difference over the features that both points have. Scale numbers by `minmax` first.

    `categories` gives the places of each category's one-hot columns, which count as one feature. `asymmetric` gives
    those of the binary features that do not count where both points have 0. A null or a NaN is missing, and points
    with no feature in common are 1 apart.
    """
    pairs, one_hot = list(_pairs(a, b)), {at for places in categories for at in places}
    gaps = {at: (x - y).abs().fill_nan(None) for at, (x, y) in enumerate(pairs) if at not in one_hot}
    gaps |= {
        places[0]: (1 - _sum(pairs[at][0] * pairs[at][1] for at in places)).fill_nan(None) for places in categories
    }
    known = _sum(gap.is_not_null().cast(pl.Float64) for gap in gaps.values())
    both_lack = [(pairs[at][0] + pairs[at][1] == 0).fill_null(False).cast(pl.Float64) for at in asymmetric]
    counted = known - _sum(both_lack) if both_lack else known
    mean = _sum(gap.fill_null(0.0) for gap in gaps.values()) / counted.clip(lower_bound=1.0)
    return pl.when(known > 0).then(mean).otherwise(1.0).alias("distance")


DISTANCES: dict[str, Distance] = {each.__name__: each for each in (euclidean, manhattan, matching, jaccard)}


def _pairs(a: Point, b: Point) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    return zip(map(_coordinate, a), map(_coordinate, b), strict=True)


def _coordinate(value: str | float | pl.Expr) -> pl.Expr:
    if not isinstance(value, pl.Expr):
        value = pl.col(value) if isinstance(value, str) else pl.lit(value)
    return value.cast(pl.Float64)


def _sum(terms: Iterable[pl.Expr]) -> pl.Expr:
    """Sums the terms as a balanced tree, so that thousands of features make no deep expression. A null stays null."""
    level = list(terms)
    while len(level) > 1:
        level = [level[at] + level[at + 1] if at + 1 < len(level) else level[at] for at in range(0, len(level), 2)]
    return level[0].alias("distance")
