"""`recommend`"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.mining.schema import RULES
from pipeline.options import fields
from pipeline.options.fields import (
    ITEM_LIST,
    Names,
    option,
    whole,
)
from pipeline.options.sales import BasketOptions
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class RecommendOptions(BasketOptions):
    """Suggest items for a table of baskets, or for one, from the stored rules."""

    command: ClassVar[str] = "recommend"

    items: Names = option(None, ITEM_LIST, "One basket's items. Its suggestions are printed, and not stored.")
    top: int = option(5, whole(1), "The most suggestions for a basket.")

    @property
    def is_stored(self) -> bool:
        return not self.items

    def check_together(self) -> None:
        super().check_together()
        if bool(self.items) == self.has_source:
            raise InputError("Give either a source of baskets, with --basket and --item, or one basket's --items.")


def work(workspace: Workspace, options: RecommendOptions) -> Outcome:
    from pipeline.recommending.recommend import for_baskets, for_one
    from pipeline.sources.shapes.sales import sales_of

    if options.items:
        return for_one(workspace, options.name, fields.names(options.items), options.top)
    return for_baskets(workspace, source_of(options), sales_of(options), options.top)


COMMAND = Command(RecommendOptions, work, summaries.recommend, writes=(RECOMMENDATIONS,), builds_on=(RULES,))
