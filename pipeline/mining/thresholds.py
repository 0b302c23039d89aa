"""Thresholds as exact fractions. In floating point, 7 of 100 baskets would fall short of 0.07."""

from fractions import Fraction

from pipeline.options import RulesOptions
from pipeline.statements import Sql, cast, sql


def exact(value: float) -> Fraction:
    """The fraction that was meant: 7/100 for 0.07, and 5/6 for Python's 5 / 6."""
    simple = Fraction(value).limit_denominator(10**6)
    return simple if float(simple) == value else Fraction(repr(value)).limit_denominator(10**17)


def min_count(options: RulesOptions) -> Sql:
    """The baskets that an itemset needs, as an expression over `baskets`, the number that there are."""
    support, least = exact(options.thresholds.get("min_support", 0)), options.thresholds.get("min_count", 1)
    ceiling = "greatest(CAST((CAST(baskets AS HUGEINT) * $above + $below - 1) // $below AS BIGINT), $least)"
    return sql(ceiling, above=support.numerator, below=support.denominator, least=least)


def at_least(numerator: list[str], denominator: list[str], threshold: float) -> Sql:
    """Whether the product of some counts, over that of others, reaches the threshold. Integers only."""
    fraction = exact(threshold)
    # One count and a short decimal fit 64 bits, which is several times as fast as 128.
    kind = "BIGINT" if len(numerator) == 1 and fraction.denominator <= 10**6 else "HUGEINT"
    sides = ((fraction.denominator, numerator), (fraction.numerator, denominator))
    return Sql(" >= ".join(" * ".join([cast(factor, kind), *counts]) for factor, counts in sides))
