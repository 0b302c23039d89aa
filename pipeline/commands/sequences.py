"""The command `sequences`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.options.fields import option, or_none, whole
from pipeline.options.sales import (
    DEFAULT_COUNT,
    DEFAULT_MAX_ITEMSETS,
    LENGTH,
    DatedOptions,
    EngineOptions,
    ExcludeOptions,
    GroupedOptions,
    ItemOptions,
    days_in,
    support_of,
    thresholds,
)
from pipeline.reporting.terminal import sequences
from pipeline.results.runs import Outcome
from pipeline.sequencing import schema

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class SequencesOptions(GroupedOptions, ExcludeOptions, ItemOptions, DatedOptions, EngineOptions):
    """Find what customers buy next and how soon, and how many come back for each item."""

    command: ClassVar[str] = "sequences"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = 'sales.csv --customer customer --date date --item product --max-gap "30 days"'
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "date", "item")
    not_on_spark: ClassVar[tuple[str, ...]] = ("item_delimiter", *EngineOptions.not_on_spark)

    max_gap: str = option("30 days", or_none(LENGTH), "The longest time from one step to the next, or none.")
    max_span: str | None = option(
        None, or_none(LENGTH), "The longest time from the first step to the last. [default: no limit]"
    )
    max_length: int = option(2, whole(1, 50), "The most items in a sequence, over all its steps.")
    min_count: int | None = option(
        None, whole(1), f"The fewest customers that a sequence needs. [default: {DEFAULT_COUNT}]"
    )
    min_support: float | None = option(
        None, support_of("customers"), "The least share of customers that a sequence needs, in place of that default."
    )
    max_itemsets: int = option(
        DEFAULT_MAX_ITEMSETS, whole(1, 10**9), "Refuse a search that finds more sequences than this."
    )


def work(workspace: Workspace, options: SequencesOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.mining.tuning import Tuning
    from pipeline.sales.model import request_of
    from pipeline.sequencing.histories import TimeLimits
    from pipeline.sequencing.run import SequenceCriteria, stage_sequences

    lengths = {"gap": options.max_gap, "span": options.max_span}
    min_support, min_count = thresholds(
        options.min_support, options.min_count, prefers_count=not options.min_support, has_groups=bool(options.by)
    )
    criteria = SequenceCriteria(
        time_limits=TimeLimits(**{each: days_in(length) for each, length in lengths.items() if length}),
        max_length=options.max_length,
        min_support=min_support,
        min_count=min_count,
        max_sequences=options.max_itemsets,
    )
    tuning = tuning or Tuning()
    with engines.open_engine(workspace, options) as engine:
        request = request_of(workspace, engine, options, tuning).with_roles(category=None)
        return stage_sequences(request, criteria, tuning)


COMMAND = Command(
    SequencesOptions,
    work,
    sequences.summary,
    writes=(
        schema.SEQUENCES,
        schema.NEXT_PURCHASES,
        schema.REPURCHASES,
        schema.STORED_SEQUENCES,
        schema.STORED_SEQUENCE_ITEMS,
    ),
)
