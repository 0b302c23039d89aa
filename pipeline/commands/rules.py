"""The command `rules`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.findings.schema import FAMILIES, HIGHLIGHTS
from pipeline.mining import schema
from pipeline.mining.incremental.schema import kept_by
from pipeline.options import fields
from pipeline.options.fields import COLUMNS, ITEMS, TABLE, Names, number, option, whole
from pipeline.options.sales import (
    DEFAULT_COUNT,
    DEFAULT_MAX_ITEMSETS,
    DEFAULT_SUPPORT,
    MiningOptions,
    support_of,
    thresholds,
)
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import Dialect, parse_source

if TYPE_CHECKING:
    from pipeline.mining.search import Criteria
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace

_KEPT = kept_by("rules")


@dataclass(frozen=True)
class RulesOptions(MiningOptions):
    """Find association rules in a table of sales."""

    command: ClassVar[str] = "rules"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = "sales.csv --basket basket --item product --min-confidence 0.5"

    min_support: float | None = option(
        None,
        support_of("baskets"),
        f"The least share of baskets that an itemset needs. [default: {DEFAULT_SUPPORT}]",
    )
    min_count: int | None = option(
        None, whole(1), f"The fewest baskets that an itemset needs. [default: {DEFAULT_COUNT} with --by or --top]"
    )
    min_confidence: float = option(
        0.25, number("from 0 to 1 (0.5 is 50%)", min=0, max=1), "The least confidence that a rule needs."
    )
    min_lift: float | None = option(
        None, number("from 0 to 1e12", min=0, max=1e12), "The least lift that a rule needs."
    )
    max_length: int | None = option(None, whole(1), "The most items in an itemset. [default: no limit]")
    max_consequent: int = option(1, whole(0), "The most items on a rule's right side; 0 for any number.")
    max_itemsets: int = option(
        DEFAULT_MAX_ITEMSETS, whole(1, 10**9), "Refuse a search that finds more itemsets, or rules, than this."
    )
    hierarchy: Any = option(None, TABLE, "A table of items and their groups, to find rules across levels.")
    levels: Names = option(None, COLUMNS, "The columns of --hierarchy that are groups, nearest first. [default: all]")
    top: int | None = option(None, whole(1), "Find the N rules of highest support, with no support to guess.")
    antecedent: Names = option(None, ITEMS, "Keep rules with this item on the left. Repeat for any of several.")
    consequent: Names = option(None, ITEMS, "Keep rules with this item on the right. Repeat for any of several.")

    def check_together(self) -> None:
        super().check_together()
        if self.levels and self.hierarchy is None:
            raise InputError("--levels names columns of a table of product groups. Give that table as --hierarchy.")


def work(workspace: Workspace, options: RulesOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.findings import rule_findings
    from pipeline.findings.changes.staleness import outdate_comparison
    from pipeline.mining import basket_storage, explain
    from pipeline.mining.encoding import encoded_baskets
    from pipeline.mining.mine import mine
    from pipeline.mining.tuning import Tuning
    from pipeline.sales import fees
    from pipeline.sales.hierarchy import load_hierarchy
    from pipeline.sales.model import request_of

    outdate_comparison(workspace, options.name, options.command)
    criteria, tuning, hierarchy = _criteria(options), tuning or Tuning(), None
    if options.hierarchy is not None:
        source = parse_source(options.hierarchy, dialect=Dialect(options.encoding))
        hierarchy = load_hierarchy(workspace, source, fields.names(options.levels))
    with engines.open_engine(workspace, options) as engine:
        request = request_of(workspace, engine, options, tuning)
        if options.category is None:
            request = request.with_roles(category=request.find_category(only_if_joined=True))
        kept = _KEPT if options.incremental else None
        with encoded_baskets(request, hierarchy.table if hierarchy else None, kept, tuning) as encoded:
            result = mine(request, encoded, criteria, hierarchy, tuning)
            remarks = explain.remarks(engine, result, request.selection)
            if explain.is_too_strict(engine, result):
                # These thresholds give rules wherever two items share a basket, and cannot explode.
                command = fields.as_command(
                    options, min_support=None, min_count=1, min_confidence=0, min_lift=None, max_length=2, top=2000
                )
                remarks.append(f"This will find some: {command}")
            remarks += fees.remarks(engine.local, encoded.items)
            rule_findings.stage(workspace, engine, options.name, result)
            workspace.stage_all(options.name, encoded.to_keep)
    if not options.is_on_spark:  # On a cluster the baskets stay where they are, and so are no part of the result.
        basket_storage.stage_for_rules(workspace, options.name, encoded, _KEPT)
    outcome = encoded.baskets.outcome.with_remarks(*remarks)
    if criteria.min_count and not options.min_count:
        default = f"An itemset needs at least {DEFAULT_COUNT} baskets, the default --min-count with --by or --top."
        outcome = replace(outcome, remarks=[default, *outcome.remarks])
    return outcome


def _criteria(options: RulesOptions) -> Criteria:
    from pipeline.mining.search import Criteria

    min_support, min_count = thresholds(
        options.min_support, options.min_count, prefers_count=bool(options.top), has_groups=bool(options.by)
    )
    sides = {"antecedent": options.antecedent, "consequent": options.consequent}
    return Criteria(
        min_support=min_support,
        min_count=min_count,
        min_confidence=options.min_confidence,
        min_lift=options.min_lift,
        max_length=options.max_length,
        max_consequent=options.max_consequent,
        max_itemsets=options.max_itemsets,
        top=options.top,
        targets={side: fields.names(items) for side, items in sides.items() if items},
    )


_OPTIONAL = (schema.TRANSACTIONS, *schema.RULE_BASKETS, schema.ITEM_GROUPS, schema.BANDS, *_KEPT.tables)
_ALWAYS = (schema.ITEMS, schema.ITEMSETS, schema.RULES, schema.STORED_ITEMSETS, schema.STORED_RULES)
COMMAND = Command(
    RulesOptions,
    work,
    summaries.rules,
    writes=(*_ALWAYS, HIGHLIGHTS, FAMILIES, *_OPTIONAL),
    outdates=(*_OPTIONAL, *_KEPT.obsolete, RECOMMENDATIONS),
)
