"""Reads the size of the loaded sales, their dates, and their takings over time."""

from dataclasses import dataclass
from datetime import date, timedelta

from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.sales import window
from pipeline.sales.loaded.description import LoadDescription, read_description
from pipeline.sales.schema import DIMENSIONS, SALES_ITEMS, STORE
from pipeline.statements import cast, load, name
from pipeline.text import counted, money


@dataclass(frozen=True)
class Trading:
    sales: LoadDescription
    # The rows of `days.sql`.
    days: list[Record]
    # How many items, customers and stores there are, by noun, for those that the sales have.
    counts: dict[str, int]
    # The first day and the last, apart from any that look mistyped. None without dates.
    span: tuple[date, date] | None

    @property
    def day_count(self) -> int:
        return (self.span[1] - self.span[0]).days + 1 if self.span else 0

    @property
    def has_money(self) -> bool:
        return "amount" in self.sales.roles

    def size(self) -> str:
        counts = {"line": self.sales.lines, "basket": self.sales.baskets} | self.counts
        dates = f", from {self.span[0]} to {self.span[1]}" if self.span else ""
        return f"{', '.join(counted(count, noun) for noun, count in counts.items())}{dates}."

    def takings(self) -> str | None:
        if not self.has_money:
            return None
        total = sum(day.takings or 0 for day in self.days)
        net = " after refunds" if self.sales.returns else ""
        return f"They took {money(total)}{net}, or {money(total / max(1, self.sales.baskets))} a basket."

    def by_period(self, length: int) -> list[tuple[date, float]]:
        """Add up the takings, or else the lines, in whole periods of so many days, which end with the sales."""
        assert self.span
        last, totals = self.span[1], [0.0] * (self.day_count // length)
        for each in self.days:
            if each.day and 0 <= (age := (last - each.day).days // length) < len(totals):
                totals[age] += (each.takings or 0) if self.has_money else each.lines
        return [(last - timedelta(age * length), total) for age, total in enumerate(totals)][::-1]


def read_trading(analysis: StoredAnalysis) -> Trading | None:
    """Read the sales that were loaded under the analysis's own name, if any were."""
    stored = analysis.stored
    if not (stored.has(STORE.pieces.name) and (sales := read_description(analysis.engine, stored))):
        return None
    day = name("day") if "date" in sales.roles else cast(None, "DATE")
    amounts = name("amounts") if "amount" in sales.roles else cast(None, "DOUBLE[]")
    days = analysis.records(load("reporting/overview/days", pieces=stored[STORE.pieces.name], day=day, amounts=amounts))
    tables = {"item": SALES_ITEMS, "customer": DIMENSIONS["customer"], "store": DIMENSIONS["store"]}
    counts = {noun: analysis.count(each.name) for noun, each in tables.items() if noun in sales.roles}
    span = None
    if lines := {each.day: each.lines for each in days if each.day}:
        period = window.period_from_counts(window.Window(needs_last_day=False), dict(lines))
        span = window.start_of(lines), period.as_of
    return Trading(sales, days, counts, span)
