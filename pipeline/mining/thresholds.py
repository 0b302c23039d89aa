"""Thresholds as exact fractions. In floating point, 7 of 100 baskets would fall short of 0.07."""

import math
from fractions import Fraction

from sqlglot import exp

from pipeline.options import RulesOptions
from pipeline.options.mining import DEFAULT_SUPPORT


def exact(value: float) -> Fraction:
    """The fraction that was meant: 7/100 for 0.07, and 5/6 for Python's 5 / 6."""
    simple = Fraction(value).limit_denominator(10**6)
    return simple if float(simple) == value else Fraction(repr(value)).limit_denominator(10**17)


def min_count(options: RulesOptions, baskets: int) -> int:
    support = options.min_support or (0 if options.min_count else DEFAULT_SUPPORT)
    return max(math.ceil(exact(support) * baskets), options.min_count or 1)


def at_least(numerator: list[str], denominator: list[str], threshold: float) -> exp.Expr:
    """Whether the product of some columns, over that of others, reaches the threshold. Integers only."""
    fraction = exact(threshold)
    return exp.GTE(this=_product(fraction.denominator, numerator), expression=_product(fraction.numerator, denominator))


def _product(factor: int, columns: list[str]) -> exp.Expr:
    product: exp.Expr = exp.cast(exp.convert(factor), "HUGEINT", dialect="duckdb")
    for column in columns:
        product = exp.Mul(this=product, expression=exp.maybe_parse(column))
    return product
