"""Gathers the report's first sections: highlights, families, and pairs kept apart."""

from typing import Any

from pipeline.reporting.data import findings, items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.rules import StoredRules
from pipeline.reporting.html.templates import SectionContent
from pipeline.statements import sql

_SHOWN_HIGHLIGHTS, _SHOWN_FAMILIES, _SHOWN_PAIRS, _SHOWN_GROUPS = 10, 6, 6, 50


def highlights(analysis: StoredAnalysis, rule_set: StoredRules | None) -> SectionContent:
    """Gather the highlights, which are from whichever of `rules` and `affinities` ran last."""
    commands = [run.command for run in analysis.past_runs if run.command in ("rules", "affinities")]
    if commands[-1:] == ["affinities"]:
        rule_set = None
    listing, options = None, analysis.options_of("rules", "affinities")
    if analysis.stored.has("highlights"):  # A database from an early release has none.
        lists = findings.highlights(analysis, _SHOWN_HIGHLIGHTS)
        rows = [row for each in lists.values() for row in each]
        listing = {**_listing(analysis, rows, analysis.count("highlights")), "lists": lists}
    return {
        "listing": listing,
        "rule_set": rule_set,
        "options": options,
        "allowed_for": findings.chance_allows_for(_allowances(analysis, "highlights", options)),
        "groups": _compare_groups(rule_set) if rule_set and rule_set.by else None,
    }


def families(analysis: StoredAnalysis) -> SectionContent | None:
    rows = findings.families(analysis) if analysis.stored.has("families") else []
    return _listing(analysis, rows[:_SHOWN_FAMILIES], len(rows)) if rows else None


def pairs_apart(analysis: StoredAnalysis) -> SectionContent | None:
    if not analysis.stored.has("pairs"):
        return None
    rows, total = findings.pairs_apart(analysis, _SHOWN_PAIRS), analysis.count("pairs", sql("relation = 'apart'"))
    options = analysis.options_of("affinities")
    why_else = findings.why_else_apart(_allowances(analysis, "pairs", options))
    return {"listing": _listing(analysis, rows, total), "within": options.get("within"), "why_else": why_else}


def _allowances(analysis: StoredAnalysis, table: str, options: dict[str, Any]) -> dict[str, Any]:
    """Give the options that a table's tests took notice of. In 0.3.0, which lacks `excess_revenue`, it is none."""
    is_recent = analysis.stored.has(table) and analysis.column_or_null(table, "excess_revenue") != "NULL"
    return options if is_recent else {}


def _listing(analysis: StoredAnalysis, rows: list[Record], total: int) -> SectionContent:
    """Gather the first rows of a table that has `total` in all, with the captions of their items."""
    captions = items.look_up(analysis, (item for row in rows for item in row.items))
    return {"rows": rows, "total": total, "captions": captions}


def _compare_groups(rule_set: StoredRules) -> SectionContent:
    """Divide the groups of `--by` by what was found in them. Each list starts with the largest."""
    groups = rule_set.groups()
    first_highlight = {rule.group: rule for rule in rule_set.highlights(len(groups), max_rank=1)}
    paired = [(group, first_highlight.get(tuple(group.group_key))) for group in groups]
    return {
        "with_highlights": [(group, rule) for group, rule in paired if rule],
        "with_rules_only": [group for group, rule in paired if group.rules and not rule],
        "without_rules": [group for group in groups if not group.rules],
        "shown": _SHOWN_GROUPS,
    }
