"""Splits a change in revenue among its factors: customers, visits each, units a visit, and price a unit.

A factor's effect is its Shapley value: what changing it adds, averaged over every order in which the factors could
change. So no order is preferred, and the effects add up to the whole change.
"""

from collections.abc import Mapping
from fractions import Fraction
from itertools import permutations
from math import factorial, prod
from typing import NamedTuple


class Trade(NamedTuple):
    """The purchases of products in one period. A total that the sales cannot give is None."""

    customers: int | None
    visits: int
    units: Fraction
    amount: Fraction | None


class BridgeStep(NamedTuple):
    factor: str
    before: Fraction
    after: Fraction
    effect: Fraction


def split_change(before: Trade, after: Trade) -> list[BridgeStep]:
    """Give a step for each factor. Without an amount, it is the change in units that they add up to."""
    old, new = _factors(before), _factors(after)
    effects = dict.fromkeys(old, Fraction(0))
    for order in permutations(old):
        values = dict(old)
        for factor in order:
            total = prod(values.values())
            values[factor] = new[factor]
            effects[factor] += prod(values.values()) - total
    return [BridgeStep(each, old[each], new[each], effects[each] / factorial(len(old))) for each in old]


def _factors(trade: Trade) -> Mapping[str, Fraction]:
    factors = {"visits": Fraction(trade.visits)}
    if trade.customers:
        factors = {"customers": Fraction(trade.customers), "visits each": Fraction(trade.visits, trade.customers)}
    factors["units a visit"] = trade.units / trade.visits
    if trade.amount is not None:
        factors["price a unit"] = trade.amount / trade.units
    return factors
