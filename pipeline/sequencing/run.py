"""Runs the steps of `sequences` in order, and stages its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.mining.output import sort_items
from pipeline.mining.tuning import Tuning
from pipeline.results.runs import Outcome
from pipeline.sales import fees
from pipeline.sales.items import notice_near_duplicates
from pipeline.sales.model import Request
from pipeline.sequencing import apriori, first_purchases, output
from pipeline.sequencing.histories import CustomerHistories, TimeLimits, lay_out
from pipeline.sequencing.limits import SequenceLimits
from pipeline.sequencing.next_purchases import next_purchases
from pipeline.sequencing.schema import NEXT_PURCHASES, REPURCHASES
from pipeline.statements import load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class SequenceCriteria:
    """Which sequences are wanted."""

    time_limits: TimeLimits
    max_length: int
    min_support: float | None
    min_count: int | None
    max_sequences: int


def stage_sequences(request: Request, criteria: SequenceCriteria, tuning: Tuning) -> Outcome:
    """Stage `sequences`, `next_purchases` and `repurchases`."""
    workspace, analysis, engine, local = request.workspace, request.analysis, request.engine, request.engine.local
    with request.open() as sales:
        baskets = sales.without_refunds().baskets()
    by, time_limits = baskets.keys.by, criteria.time_limits.for_length(criteria.max_length)
    with workspace.progress.step("histories") as step:
        histories = lay_out(engine, baskets, time_limits, tuning.visits_per_word)
        step.detail = counted(histories.visits.rows, "visit")
    with workspace.progress.step("level 1") as step:
        firsts = first_purchases.find(histories, baskets.numbering.names, criteria.min_support, criteria.min_count)
        frequent = local.view("frequent_items", sql("FROM $items WHERE count >= min_count", items=firsts.items))
        item_order = sort_items(local, firsts.items, frequent)
        query = load("sequencing/levels/items", item_order=item_order, items=firsts.items)
        first_level = local.create("sequences_1", query)
        step.detail = counted(first_level.rows, "item")
    limits = SequenceLimits(local, criteria.max_sequences, criteria.max_length, by, histories.groups)
    levels = apriori.frequent_sequences(histories, first_level, limits, tuning)
    with workspace.progress.step("tables"):
        output.stage(workspace, analysis, levels, firsts.items, item_order, by)
        workspace.stage(analysis, REPURCHASES, first_purchases.repurchases(firsts, by))
    engine.drop(*(tier.purchases for tier in histories.tiers))
    with workspace.progress.step("next purchases") as step:
        query = next_purchases(histories, firsts, first_level, by, tuning)
        step.detail = counted(workspace.stage(analysis, NEXT_PURCHASES, query), "pair")
    notice_near_duplicates(local, firsts.items)
    return baskets.outcome.with_remarks(
        *_remarks(histories, levels), *histories.remarks, *fees.remarks(local, firsts.items)
    )


def _remarks(histories: CustomerHistories, levels: Sequence[WorkingTable]) -> Iterator[str]:
    query = "SELECT count(DISTINCT customer), count(DISTINCT customer) FILTER (visits > 1) FROM $customers"
    customers, returning = histories.engine.local.row(sql(query, customers=histories.customers))
    start, end = histories.dates
    yield f"From {start} to {end}, {returning:,} of {counted(customers, 'customer')} came on more than one day."
    if not levels[0].rows:
        yield "No item has enough customers for a sequence. Lower --min-count or --min-support."
    elif histories.opening_days:
        opening = counted(histories.opening_days, "day")
        yield f"Nobody counts as a new buyer in the first {opening}, where every purchase looks like a first."
