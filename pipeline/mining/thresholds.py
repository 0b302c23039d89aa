"""Thresholds as exact fractions. In floating point, 7 of 100 baskets would fall short of 0.07."""

from fractions import Fraction

from pipeline.engines import Engine, WorkingTable
from pipeline.statements import Sql, cast, joined, sql


def min_counts(engine: Engine, items: WorkingTable, min_support: float | None, min_count: int | None) -> WorkingTable:
    """Create (group_key, min_count): how many baskets an itemset needs in each group."""
    query = "SELECT group_key, $needed AS min_count FROM $items GROUP BY group_key, baskets"
    return engine.create("min_counts", sql(query, needed=baskets_needed(min_support, min_count), items=items))


def baskets_needed(min_support: float | None, min_count: int | None) -> Sql:
    """An expression for the count that meets both thresholds, where the column `baskets` is how many there are."""
    support = _as_fraction(min_support or 0)
    rounded_up = "(CAST(baskets AS HUGEINT) * $numerator + $denominator - 1) // $denominator"
    by_support = sql(rounded_up, numerator=support.numerator, denominator=support.denominator)
    return sql("greatest(CAST($by_support AS BIGINT), $min_count)", by_support=by_support, min_count=min_count or 1)


def ratio_reaches(numerator: list[Sql], denominator: list[Sql], threshold: float) -> Sql:
    """A test, in whole numbers alone, that the product of some counts over that of others reaches the threshold."""
    fraction = _as_fraction(threshold)
    # One count and a short decimal fit 64 bits, which is several times as fast as 128.
    kind = "BIGINT" if len(numerator) == 1 and fraction.denominator <= 10**6 else "HUGEINT"
    sides = ((fraction.denominator, numerator), (fraction.numerator, denominator))
    return joined(" >= ", (joined(" * ", [cast(factor, kind), *counts]) for factor, counts in sides))


def _as_fraction(value: float) -> Fraction:
    """The fraction that was meant: 7/100 for 0.07, and 5/6 for Python's 5 / 6."""
    simple = Fraction(value).limit_denominator(10**6)
    return simple if float(simple) == value else Fraction(repr(value)).limit_denominator(10**17)
