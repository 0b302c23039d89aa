"""Chooses how money is added up. It is exact to 8 places, so that a sum is the same in any order, as no double's is."""

from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.statements import Sql, load, sql

# An amount that is off a whole number of cents by less than this many is that number, to 8 places.
_ROUNDING_ERROR = 4e-7
# A double holds every whole number up to the first of these. Any sum of units must stay below the second, which is a
# tenth of what 64 bits hold, since a hierarchy can count a line several times.
_MOST_UNITS, _MOST_UNITS_IN_ALL = 1e15, 9e17


@dataclass(frozen=True)
class Money:
    """Amounts as whole numbers of their last place or, with no `places`, as decimals, which are far slower."""

    places: int | None = None

    def units(self, amount: Sql) -> Sql:
        """Give SQL for an amount that is ready to be added up. A missing one is 0."""
        if self.places is None:
            return sql("CAST(coalesce($amount, 0) AS DECIMAL(28, 8))", amount=amount)
        template = "CAST(round(CAST(coalesce($amount, 0) AS DOUBLE) * $scale) AS BIGINT)"
        return sql(template, amount=amount, scale=10**self.places)

    def from_units(self, total: Sql) -> Sql:
        """Give SQL for a sum of units as a decimal."""
        if self.places is None:
            return total
        return sql(
            "CAST($total AS DECIMAL(20, 0)) * $unit", total=total, unit=Sql(f"{10**-self.places:.{self.places}f}")
        )


class Survey(NamedTuple):
    """What the amounts are like."""

    missing: int
    largest: float
    # The quickest way that holds them all.
    money: Money


def survey(engine: Engine, lines: Sql) -> Survey:
    """Look at the `amount` of each of a query's lines."""
    missing, largest, total, off_cents = engine.row(load("sales/amounts", lines=lines))
    places = 2 if off_cents < _ROUNDING_ERROR else 8
    fits = largest * 10**places < _MOST_UNITS and total * 10**places < _MOST_UNITS_IN_ALL
    return Survey(missing, largest, Money(places if fits else None))
