"""Thresholds as exact fractions. In floating point, 7 of 100 baskets would fall short of 0.07."""

from fractions import Fraction

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.search import Criteria
from pipeline.statements import Sql, cast, joined, sql


def exact(value: float) -> Fraction:
    """The fraction that was meant: 7/100 for 0.07, and 5/6 for Python's 5 / 6."""
    simple = Fraction(value).limit_denominator(10**6)
    return simple if float(simple) == value else Fraction(repr(value)).limit_denominator(10**17)


def of_groups(engine: Engine, items: WorkingTable, criteria: Criteria) -> WorkingTable:
    """(group_key, min_count)"""
    query = "SELECT group_key, $min_count AS min_count FROM $items GROUP BY group_key, baskets"
    return engine.create("thresholds", sql(query, min_count=min_count(criteria), items=items))


def min_count(criteria: Criteria) -> Sql:
    """The baskets that an itemset needs, as an expression over `baskets`, the number that there are."""
    support, least = exact(criteria.min_support or 0), criteria.min_count or 1
    ceiling = "greatest(CAST((CAST(baskets AS HUGEINT) * $above + $below - 1) // $below AS BIGINT), $least)"
    return sql(ceiling, above=support.numerator, below=support.denominator, least=least)


def at_least(numerator: list[Sql], denominator: list[Sql], threshold: float) -> Sql:
    """Whether the product of some counts, over that of others, reaches the threshold. Integers only."""
    fraction = exact(threshold)
    # One count and a short decimal fit 64 bits, which is several times as fast as 128.
    kind = "BIGINT" if len(numerator) == 1 and fraction.denominator <= 10**6 else "HUGEINT"
    sides = ((fraction.denominator, numerator), (fraction.numerator, denominator))
    return joined(" >= ", (joined(" * ", [cast(factor, kind), *counts]) for factor, counts in sides))
