"""`affinities`"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.findings import schema
from pipeline.mining.incremental.schema import kept_by
from pipeline.options.fields import COLUMN, option, whole
from pipeline.options.sales import DEFAULT_COUNT, MiningOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.mining.search import Tuning
    from pipeline.results.workspace import Workspace

_KEPT = kept_by("affinities")


@dataclass(frozen=True)
class AffinitiesOptions(MiningOptions):
    """Find what sells together, what is kept apart, and families of items."""

    command: ClassVar[str] = "affinities"

    min_count: int = option(DEFAULT_COUNT, whole(1), "The fewest baskets that a pair must meet in, or be expected to.")
    across: str | None = option(None, COLUMN, "Keep the pairs whose items differ in this column, such as a category.")
    within: str | None = option(None, COLUMN, "Keep the pairs whose items share this column.")
    max_pairs: int = option(50_000_000, whole(1, 10**9), "Refuse a search that finds more pairs than this.")

    def check_together(self) -> None:
        super().check_together()
        if self.across and self.within:
            raise InputError("Give --across or --within, not both.")
        if self.is_dataframe:
            raise InputError("`affinities` does not run on Spark. Give it the DataFrame's toArrow(), or files.")


def work(workspace: Workspace, options: AffinitiesOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.findings.affinities import Wanted, affinities
    from pipeline.mining.gathering import gathered
    from pipeline.mining.search import Tuning
    from pipeline.sources.shapes.sales import sales_of

    columns = replace(sales_of(options), category=options.across or options.within)
    wanted = Wanted(options.min_count, options.max_pairs, is_within=bool(options.within))
    source, kept, tuning = source_of(options), _KEPT if options.incremental else None, tuning or Tuning()
    with gathered(workspace, workspace.engine, source, columns, None, kept, tuning) as sold:
        affinities(workspace, options.name, sold, columns, wanted, tuning)
    return sold.outcome


COMMAND = Command(
    AffinitiesOptions,
    work,
    summaries.affinities,
    writes=(schema.PAIRS, schema.STORED_PAIRS, schema.STORED_PAIR_ITEMS, schema.HIGHLIGHTS, schema.FAMILIES, *_KEPT),
    outdates=_KEPT,
)
