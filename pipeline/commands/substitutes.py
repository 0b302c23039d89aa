"""The command `substitutes`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.options.fields import COLUMN, SWITCH, option, whole
from pipeline.options.sales import DatedOptions, ExcludeOptions, ItemOptions
from pipeline.recommending.schema import RANGE_REVIEW, SUBSTITUTES
from pipeline.reporting.terminal import substitutes
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class SubstitutesOptions(ExcludeOptions, ItemOptions, DatedOptions):
    """Find what each item's buyers take in its place, and what dropping it would risk."""

    command: ClassVar[str] = "substitutes"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = 'sales.csv --basket basket --customer customer --item product --amount "quantity * price"'
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "basket", "item")

    top: int = option(5, whole(1, 30), "The most substitutes to list for an item.")
    within: str | None = option(None, COLUMN, "Look only among the items that share this column, such as a category.")
    all_customers: bool = option(False, SWITCH, "Search every customer's baskets, though large sales then take longer.")


def work(workspace: Workspace, options: SubstitutesOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.recommending.substitutes.run import stage_substitutes
    from pipeline.sales.model import request_of

    request = request_of(workspace, workspace.engine, options, tuning).with_roles(category=options.within)
    return stage_substitutes(request, options.top, all_customers=options.all_customers)


COMMAND = Command(SubstitutesOptions, work, substitutes.summary, writes=(SUBSTITUTES, RANGE_REVIEW))
