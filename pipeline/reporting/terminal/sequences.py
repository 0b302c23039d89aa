"""Builds the summary of `sequences`."""

from pipeline.reporting.data.sequences import WhatFollows, read_what_follows
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.findings import with_groups
from pipeline.reporting.terminal.summaries import Finished
from pipeline.reporting.wording import format_number
from pipeline.sequencing.schema import NEXT_PURCHASES, REPURCHASES, STORED_SEQUENCES

_SHOWN_PAIRS, _SHOWN_ITEMS = 10, 5


def summary(finished: Finished) -> Summary:
    found = read_what_follows(finished, vars(finished.run.options), _SHOWN_PAIRS, _SHOWN_ITEMS)
    items, sequences = finished.count(REPURCHASES.name, distinct="item"), finished.count(STORED_SEQUENCES.name)
    parts = [*finished.sales_headline(item=items, sequence=sequences), found.overview()]
    if found.next_purchases:
        parts += [_next_purchases(found, finished.group_columns(NEXT_PURCHASES)), *found.cautions()]
    elif sequences:
        parts.append("A longer --max-gap, or a broader --item, may show more.")
    if found.repurchases:
        parts.append(_repurchases(found, finished.group_columns(REPURCHASES)))
    else:
        parts.append("No customer bought any item on more than one day.")
    return [*parts, "Days are medians. The tables next_purchases, repurchases and sequences have every row."]


def _next_purchases(found: WhatFollows, by: list[str]) -> Grid:
    rows = found.next_purchases
    columns = {
        "customers": [f"{row.customers:,} of {row.new_buyers:,}" for row in rows],
        "by chance": [f"{row.expected:,.1f}" for row in rows],
        "days": [format_number(row.median_days) for row in rows],
        "other way": [f"{row.reverse_customers:,}" for row in rows],
        "order": [row.ordering for row in rows],
        "first -> next": [f"{found.captions[row.item]} -> {found.captions[row.next_item]}" for row in rows],
    }
    return with_groups(f"What new buyers go on to try {found.within}", by, rows, columns)


def _repurchases(found: WhatFollows, by: list[str]) -> Grid:
    rows = found.repurchases
    columns = {
        "customers": [f"{row.customers:,}" for row in rows],
        "came back": [f"{row.repeat_share:.0%}" for row in rows],
        "days": [format_number(row.median_days) for row in rows],
        "item": [found.captions[row.item] for row in rows],
    }
    return with_groups("What most customers come back for", by, rows, columns)
