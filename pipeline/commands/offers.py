"""`offers`"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.options.sales import SuggestingOptions
from pipeline.recommending.schema import OFFERS
from pipeline.reporting.terminal import suggestions
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class OffersOptions(SuggestingOptions):
    """Choose each customer's next best offers, from what they have bought."""

    command: ClassVar[str] = "offers"
    topic: ClassVar[str] = "Suggestions"
    example: ClassVar[str] = "sales.csv --basket basket --customer customer --date date --item product"

    def check_together(self) -> None:
        self.require("customer", "basket", "item", "date")


def work(workspace: Workspace, options: OffersOptions) -> Outcome:
    from pipeline.recommending.offers import offers
    from pipeline.sales.roles import sales_of

    return offers(workspace, source_of(options), sales_of(options), options.top, repeats=options.repeats)


COMMAND = Command(OffersOptions, work, suggestions.offers, writes=(OFFERS,))
