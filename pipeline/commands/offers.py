"""The command `offers`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.options.sales import SuggestingOptions
from pipeline.recommending.schema import OFFERS
from pipeline.reporting.terminal import suggestions
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class OffersOptions(SuggestingOptions):
    """Choose each customer's next best offers, from what they have bought."""

    command: ClassVar[str] = "offers"
    topic: ClassVar[str] = "Suggestions"
    example: ClassVar[str] = "sales.csv --basket basket --customer customer --date date --item product"
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "basket", "item", "date")


def work(workspace: Workspace, options: OffersOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.recommending.offers import stage_offers
    from pipeline.sales.model import request_of

    request = request_of(workspace, workspace.engine, options, tuning).with_roles(category=None)
    return stage_offers(request, options.top, repeats=options.repeats)


COMMAND = Command(OffersOptions, work, suggestions.offers, writes=(OFFERS,))
