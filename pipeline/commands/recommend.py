"""The command `recommend`: its options, and the choice between going by rules and by the weights of `affinities`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.mining.schema import RULES
from pipeline.options import fields
from pipeline.options.fields import ITEM_LIST, ITEMS, Names, choice, option, whole
from pipeline.options.sales import BasketOptions, ExcludeOptions
from pipeline.recommending.schema import RECOMMENDATIONS, WEIGHTS
from pipeline.reporting.terminal import suggestions
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class RecommendOptions(ExcludeOptions, BasketOptions):
    """Suggest items for a table of baskets, or for one, from what affinities or rules found."""

    command: ClassVar[str] = "recommend"
    topic: ClassVar[str] = "Suggestions"
    example: ClassVar[str] = "--items Pasta,Eggs"

    items: Names = option(None, ITEM_LIST, "One basket's items. Its suggestions are printed, and not stored.")
    top: int = option(5, whole(1), "The most suggestions for a basket.")
    exclude: Names = option(None, ITEMS, "Never suggest this item. Repeat for several.")
    using: str | None = option(
        None, choice("affinities", "rules"), "Whose results to go by. [default: the later run's]"
    )

    @property
    def is_stored(self) -> bool:
        return not self.items

    @property
    def uses_loaded_sales(self) -> bool:
        return not (self.items or self.has_source)

    def check_together(self) -> None:
        super().check_together()
        if self.items and self.has_source:
            raise InputError("Give either a source of baskets, with --basket and --item, or one basket's --items.")


def _is_by_weights(workspace: Workspace, options: RecommendOptions) -> bool:
    """Say whether to go by `affinities`: if `--using` says so, or else if it ran later than `rules`."""
    from pipeline.results.database import key_of

    if options.using:
        return options.using == "affinities"
    versions = workspace.versions()
    rules_version, weights_version = (versions.get(key_of(options.name, each.name), (0,)) for each in (RULES, WEIGHTS))
    return weights_version > rules_version


def mined_item(workspace: Workspace, options: RecommendOptions) -> str | None:
    """Find the `--item` of the run that `recommend` goes by. It is None unless that run used the loaded sales."""
    last = workspace.last_run(options.name, "affinities" if _is_by_weights(workspace, options) else "rules")
    return json.loads(last.parameters).get("item") if last and last.load_id else None


def work(workspace: Workspace, options: RecommendOptions) -> Outcome:
    # SciPy and pyarrow are slow to load. Only the weights need the first, and only with a source do they need both.
    if not _is_by_weights(workspace, options):
        from pipeline.recommending.by_rules import recommend_for_baskets, recommend_for_items
    elif options.items:
        from pipeline.recommending.recommender import recommend_for_items
    else:
        from pipeline.recommending.by_weights import recommend_for_baskets

    if options.items:
        items, excluded, included = map(fields.names, (options.items, options.exclude, options.include))
        return recommend_for_items(workspace, options.name, items, options.top, excluded, included)
    from pipeline.sales.model import request_of

    request = request_of(workspace, workspace.engine, options).with_roles(label=(), category=None, amount=None)
    return recommend_for_baskets(request, options.top)


COMMAND = Command(RecommendOptions, work, suggestions.recommend, writes=(RECOMMENDATIONS,), builds_on=(RULES, WEIGHTS))
