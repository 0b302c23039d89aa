"""Reads what customers buy next and what they come back for, and words it, for the terminal and the report alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.options.sales import days_in
from pipeline.reporting.data import items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.sequencing.schema import NEXT_PURCHASES, REPURCHASES
from pipeline.statements import sql
from pipeline.text import counted

TABLES = (NEXT_PURCHASES.name, REPURCHASES.name)


@dataclass(frozen=True)
class WhatFollows:
    """The first rows of `next_purchases` and `repurchases`."""

    # The columns of `leading_next.sql`, and those of `leading_repurchases.sql`.
    next_purchases: list[Record]
    repurchases: list[Record]
    # How many next purchases there are, how many have a proven order, and how many items anyone came back for.
    pair_count: int
    proven_count: int
    repeated_count: int
    captions: dict[str, str]
    # The most days from one purchase to the next, if there is a limit.
    gap: int | None

    @property
    def within(self) -> str:
        return f"within {counted(self.gap, 'day')}" if self.gap else "later"

    def overview(self) -> str:
        """Say how many pairs are beyond chance, and how many of those are in a definite order."""
        if not self.pair_count:
            return (
                f"Nothing stands out in what new buyers try {self.within}: given how many new items each customer "
                "tries, the season, and all that was searched, chance could explain it."
            )
        proven = f"The order is proven for {self.proven_count:,}." if self.proven_count else "No order is proven."
        return f"Beyond chance: {counted(self.pair_count, 'pair')} in which a first purchase follows another. {proven}"

    def cautions(self) -> list[str]:
        """Say what the figures mean, and how they may be used."""
        return [
            "Chance allows for how many new items each customer tries, and for what is in season.",
            "The next item is worth showing to new buyers of the first. But unless the order is proven, the two may "
            "just suit the same customers, or come into season in turn.",
        ]


def read_what_follows(
    analysis: StoredAnalysis,
    options: Mapping[str, Any],
    most_pairs: int,
    most_items: int,
    *,
    with_repeats: bool = False,
) -> WhatFollows:
    """`options` are those that `sequences` ran with."""
    path = "reporting/sequences/leading_next"
    pairs = analysis.records(analysis.query_over(NEXT_PURCHASES, path, most=most_pairs, with_repeats=with_repeats))
    again = analysis.query_over(REPURCHASES, "reporting/sequences/leading_repurchases", most=most_items)
    repurchases = analysis.records(again)
    codes = [*(code for row in pairs for code in (row.item, row.next_item)), *(row.item for row in repurchases)]
    limits = [days_in(length) for key in ("max_gap", "max_span") if (length := options.get(key)) and length != "none"]
    return WhatFollows(
        next_purchases=pairs,
        repurchases=repurchases,
        pair_count=analysis.count(NEXT_PURCHASES.name),
        proven_count=analysis.count(NEXT_PURCHASES.name, sql("ordering = 'proven'")),
        repeated_count=analysis.count(REPURCHASES.name, sql("repeat_share > 0")),
        captions=items.look_up(analysis, codes),
        gap=min(limits, default=None),
    )
