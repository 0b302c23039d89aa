"""Reads the substitutes and the range review, and words them, for the terminal and the report alike."""

from dataclasses import dataclass

from pipeline.recommending.schema import RANGE_REVIEW, SUBSTITUTES
from pipeline.reporting.data import items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.wording import shorten
from pipeline.statements import Sql, Value, load, sql
from pipeline.text import counted, money

TABLES = (SUBSTITUTES.name, RANGE_REVIEW.name)
# An item is easy to replace if this share of its sales is covered.
_WELL_COVERED = 0.5


@dataclass(frozen=True)
class RangeReview:
    """The first rows of the range review. Their sales are revenue or, with no amounts, baskets."""

    # The columns of `totals.sql`.
    totals: Record
    # The well covered items with the most covered sales, and any with the most at risk: see `leading_items.sql`.
    best_covered: list[Record]
    most_at_risk: list[Record]
    # The columns of `leading_needs.sql`.
    needs: list[Record]
    captions: dict[str, str]
    # The column of `--within`, if it was given.
    within: str | None

    @property
    def measure(self) -> str:
        return "revenue" if self.totals.has_revenue else "baskets"

    def figure(self, sales: float) -> str:
        return money(sales) if self.totals.has_revenue else f"{sales:,.0f}"

    def overview(self) -> str:
        """Say how much of the range has a substitute, and how much could not be tested."""
        totals, whole = self.totals, "the revenue" if self.totals.has_revenue else "the purchases"
        found = "No two items share more buyers than chance would give them, apart from any that are bought together."
        if totals.replaceable:
            found = (
                f"{totals.replaceable:,} of {counted(totals.item_count, 'item')}, with {totals.replaceable_share:.0%} "
                f"of {whole}, have a substitute. They form {counted(totals.needs, 'need')}."
            )
        if not totals.untested:
            return found
        untested = f"{counted(totals.untested, 'item')}, with {totals.untested_share:.0%} of {whole}"
        return f"{found} Too few buyers to tell: {untested}."

    def cautions(self, *, names_options: bool = True) -> list[str]:
        """Say how the figures may and may not be used."""
        remedy = " To limit that, add --within and a column of categories." if names_options else ""
        return [
            "This describes past buying. It is no trial of what people do when an item has gone.",
            "Each figure is for dropping that item alone. The items of a need cover each other, so keep at least one.",
            f"Only items with the same {shorten(self.within)} were compared."
            if self.within
            else f"A shared taste can pass for a substitute.{remedy}",
        ]


def read_review(
    analysis: StoredAnalysis, within: str | None, most_items: int, most_needs: int, *, with_repeats: bool = False
) -> RangeReview:
    tables = {"review": analysis.stored[RANGE_REVIEW.name], "substitutes": analysis.stored[SUBSTITUTES.name]}

    def leading(figure: Sql, is_listed: Sql) -> list[Record]:
        values: dict[str, Value] = {"figure": figure, "is_listed": is_listed, "with_repeats": with_repeats, **tables}
        return analysis.records(load("reporting/substitutes/leading_items", most=most_items, **values))

    is_well_covered = sql("covered_share >= $least", least=_WELL_COVERED)
    best_covered = leading(sql("sales * covered_share"), is_well_covered)
    most_at_risk = leading(sql("sales * (1 - covered_share)"), sql("is_tested AND NOT $test", test=is_well_covered))
    needs = analysis.records(load("reporting/substitutes/leading_needs", most=most_needs, **tables))
    (totals,) = analysis.records(load("reporting/substitutes/totals", **tables))
    codes = [code for row in (*best_covered, *most_at_risk) for code in (row.item, row.substitute) if code]
    captions = items.look_up(analysis, [*codes, *(code for need in needs for code in need.items)])
    return RangeReview(totals, best_covered, most_at_risk, needs, captions, within)
