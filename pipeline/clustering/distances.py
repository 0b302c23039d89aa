"""Distances, as Polars expressions. Each takes the coordinates of two points: column names, expressions or numbers.

frame.select(euclidean(["x", "y"], [0.0, 0.0]))

A null coordinate gives a null distance.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

Point = Sequence[str | float | pl.Expr]
Distance = Callable[[Point, Point], pl.Expr]


def squared_euclidean(a: Point, b: Point) -> pl.Expr:
    # Subtracting first keeps the digits of large values that lie close together; the dot-product form loses them.
    return _total((x - y) ** 2 for x, y in _pairs(a, b))


def euclidean(a: Point, b: Point) -> pl.Expr:
    return squared_euclidean(a, b).sqrt()


def manhattan(a: Point, b: Point) -> pl.Expr:
    return _total((x - y).abs() for x, y in _pairs(a, b))


def matching(a: Point, b: Point) -> pl.Expr:
    """The share of binary features on which the points differ."""
    return manhattan(a, b) / len(a)


def jaccard(a: Point, b: Point) -> pl.Expr:
    """Of the binary features that either point has, the share that only one has. Two empty points are 0 apart."""
    return manhattan(a, b) / _total(x + y - x * y for x, y in _pairs(a, b)).clip(lower_bound=1.0)


DISTANCES: dict[str, Distance] = {each.__name__: each for each in (euclidean, manhattan, matching, jaccard)}


def _pairs(a: Point, b: Point) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    return zip(map(_coordinate, a), map(_coordinate, b), strict=True)


def _coordinate(value: str | float | pl.Expr) -> pl.Expr:
    if not isinstance(value, pl.Expr):
        value = pl.col(value) if isinstance(value, str) else pl.lit(value)
    return value.cast(pl.Float64)


def _total(terms: Iterable[pl.Expr]) -> pl.Expr:
    """Summed as a balanced tree, so that thousands of features make no deep expression, and a null stays null."""
    level = list(terms)
    while len(level) > 1:
        level = [level[at] + level[at + 1] if at + 1 < len(level) else level[at] for at in range(0, len(level), 2)]
    return level[0].alias("distance")
