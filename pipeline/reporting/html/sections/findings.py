"""Gathers the report's first sections: highlights, families, and pairs kept apart."""

from typing import Any

from pipeline.mining.output import stored_groups
from pipeline.mining.schema import PAIR_BASKETS, RULE_BASKETS, BasketTables
from pipeline.reporting.data import findings, items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.groups import group_key, group_title
from pipeline.reporting.data.loaded import item_money
from pipeline.reporting.data.rules import StoredRules
from pipeline.reporting.html.templates import SectionContent
from pipeline.statements import sql


def highlights(analysis: StoredAnalysis, rule_set: StoredRules | None, most: int) -> SectionContent:
    """Gather the highlights, which are from whichever of `rules` and `affinities` ran last."""
    commands = [run.command for run in analysis.past_runs if run.command in ("rules", "affinities")]
    if commands[-1:] == ["affinities"]:
        rule_set = None
    listing, options = None, analysis.options_of("rules", "affinities")
    if analysis.stored.has("highlights"):  # A database from an early release has none.
        lists = findings.highlights(analysis, most, with_repeats=True)
        rows = [row for each in lists.values() for row in each]
        listing = {**_listing(analysis, rows, analysis.count("highlights")), "lists": lists}
    return {
        "listing": listing,
        "rule_set": rule_set,
        "options": options,
        "customers": _customers(analysis, RULE_BASKETS if rule_set else PAIR_BASKETS, options),
        "allowed_for": findings.chance_allows_for(_allowances(analysis, "highlights", options)),
        "groups": _compare_groups(rule_set, most) if rule_set and rule_set.by else None,
    }


def families(analysis: StoredAnalysis, most: int) -> SectionContent | None:
    """Gather the families, each with its items' money. A group's family has none, as that money is of all groups."""
    every = findings.families(analysis) if analysis.stored.has("families") else []
    if not (rows := every[:most]):
        return None
    takings = None if rows[0].group_key else item_money(analysis)
    money = dict(analysis.rows(takings.query)) if takings else {}
    for row in rows:
        row.money = sum(money.get(item, 0) for item in row.items)
    return {**_listing(analysis, rows, len(every)), "takings": takings}


def pairs_apart(analysis: StoredAnalysis, most: int) -> SectionContent | None:
    if not analysis.stored.has("pairs"):
        return None
    rows = findings.pairs_apart(analysis, most, with_repeats=True)
    total = analysis.count("pairs", sql("relation = 'apart'"))
    options = analysis.options_of("affinities")
    why_else = findings.why_else_apart(_allowances(analysis, "pairs", options))
    return {"listing": _listing(analysis, rows, total), "within": options.get("within"), "why_else": why_else}


def _customers(analysis: StoredAnalysis, baskets: BasketTables, options: dict[str, Any]) -> dict[str, int]:
    """Count each group's customers, by its title, if the baskets were stored with them."""
    if not analysis.stored.has(baskets.view.name):
        return {}
    query = sql(
        "SELECT $group, count(DISTINCT $customer) FROM $baskets GROUP BY ALL",
        group=group_key(stored_groups(options.get("by") or [])),
        customer=analysis.column_or_null(baskets.view.name, "customer"),
        baskets=analysis.stored[baskets.view.name],
    )
    return {group_title(key): count for key, count in analysis.rows(query) if count}


def _allowances(analysis: StoredAnalysis, table: str, options: dict[str, Any]) -> dict[str, Any]:
    """Give the options that a table's tests took notice of. In 0.3.0, which lacks `excess_revenue`, it is none."""
    is_recent = analysis.stored.has(table) and analysis.column_or_null(table, "excess_revenue") != "NULL"
    return options if is_recent else {}


def _listing(analysis: StoredAnalysis, rows: list[Record], total: int) -> SectionContent:
    """Gather the first rows of a table that has `total` in all, with the captions of their items."""
    captions = items.look_up(analysis, (item for row in rows for item in row.items))
    return {"rows": rows, "total": total, "captions": captions}


def _compare_groups(rule_set: StoredRules, most: int) -> SectionContent:
    """List the groups of `--by`, from the largest, each with its first highlight if it has one."""
    groups = rule_set.groups()
    first_highlight = {rule.group: rule for rule in rule_set.highlights(len(groups), max_rank=1)}
    paired = [(group, first_highlight.get(tuple(group.group_key))) for group in groups]
    return {
        "rows": paired[:most],
        "total": len(groups),
        "with_rules_only": sum(bool(group.rules and not rule) for group, rule in paired),
        "without_rules": sum(not group.rules for group in groups),
    }
