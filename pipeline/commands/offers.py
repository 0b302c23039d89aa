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
    from pipeline.recommending.offers.run import OfferPlan, stage_offers
    from pipeline.sales.model import request_of

    request = request_of(workspace, workspace.engine, options, tuning)
    if options.category is None:
        request = request.with_roles(category=request.find_category())
    return stage_offers(request, OfferPlan(options.top, options.repeats, options.new, options.cap))


COMMAND = Command(OffersOptions, work, suggestions.offers, writes=(OFFERS,))
