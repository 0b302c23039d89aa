"""The command `affinities`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.findings import schema
from pipeline.mining.incremental.schema import kept_by
from pipeline.mining.schema import PAIR_BASKETS
from pipeline.options.fields import COLUMN, option, whole
from pipeline.options.sales import DEFAULT_COUNT, MiningOptions
from pipeline.recommending.schema import NEIGHBOURS, PAIR_BANDS, WEIGHTS
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace

_KEPT = kept_by("affinities")


@dataclass(frozen=True)
class AffinitiesOptions(MiningOptions):
    """Find what sells together, what is kept apart, families of items, and neighbours."""

    command: ClassVar[str] = "affinities"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = 'sales.csv --basket basket --item product --amount "quantity * price"'
    long_layout_only: ClassVar[tuple[str, ...]] = ("across", "within", *MiningOptions.long_layout_only)

    min_count: int = option(DEFAULT_COUNT, whole(1), "The fewest baskets that a pair must meet in, or be expected to.")
    across: str | None = option(None, COLUMN, "Keep the pairs whose items differ in this column, such as a category.")
    within: str | None = option(None, COLUMN, "Keep the pairs whose items share this column.")
    neighbours: int = option(10, whole(1, 100), "How many items to list beside each.")
    max_pairs: int = option(50_000_000, whole(1, 10**9), "Refuse a search that finds more pairs than this.")

    def check_together(self) -> None:
        super().check_together()
        if self.across and self.within:
            raise InputError("Give only one of --across and --within.")


def work(workspace: Workspace, options: AffinitiesOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.findings import affinities
    from pipeline.findings.changes.staleness import outdate_comparison
    from pipeline.mining import basket_storage
    from pipeline.mining.encoding import encoded_baskets
    from pipeline.mining.tuning import Tuning
    from pipeline.recommending import neighbours
    from pipeline.sales import fees
    from pipeline.sales.model import request_of

    outdate_comparison(workspace, options.name, options.command)
    category, tuning = options.across or options.within, tuning or Tuning()
    criteria = affinities.PairCriteria(options.min_count, options.max_pairs, bool(options.within) if category else None)
    with engines.open_engine(workspace, options) as engine:
        request = request_of(workspace, engine, options, tuning)
        guessed = None if category or options.category is not None else request.find_category()
        request = request.with_roles(category=category or request.roles.category or guessed)
        with encoded_baskets(request, None, _KEPT if options.incremental else None, tuning) as encoded:
            pairs = affinities.find_pairs(engine, encoded, criteria, tuning)
            neighbours.stage(
                workspace,
                engine,
                options.name,
                encoded,
                pairs,
                options.neighbours,
                prefers_own_category=not options.across,
            )
            remarks = affinities.stage(workspace, options.name, encoded, pairs)
            remarks += fees.remarks(engine.local, encoded.items)
            workspace.stage_all(options.name, encoded.to_keep)
    if not options.is_on_spark:
        basket_storage.stage(workspace, options.name, encoded, _KEPT, PAIR_BASKETS)
    if guessed:
        remarks.append(f"An item with too few neighbours gets the best sellers of its {guessed}.")
    return encoded.baskets.outcome.with_remarks(*remarks)


_FINDINGS = (schema.PAIRS, schema.STORED_PAIRS, schema.STORED_PAIR_ITEMS, schema.HIGHLIGHTS, schema.FAMILIES)
COMMAND = Command(
    AffinitiesOptions,
    work,
    summaries.affinities,
    writes=(*_FINDINGS, NEIGHBOURS, WEIGHTS, PAIR_BANDS, *PAIR_BASKETS, *_KEPT.tables),
    outdates=(PAIR_BANDS, *PAIR_BASKETS, *_KEPT.tables, *_KEPT.obsolete),
)
