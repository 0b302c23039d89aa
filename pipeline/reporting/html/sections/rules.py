"""Gathers the table of rules, and the charts and measures that explain it."""

import math
from typing import Any

from pipeline.reporting.charts import network
from pipeline.reporting.charts import rules as rule_charts
from pipeline.reporting.data.groups import GroupKey, group_title
from pipeline.reporting.data.rules import Rule, StoredRules
from pipeline.reporting.html.sections.measures import explain
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.limits import ReportLimits
from pipeline.reporting.wording import join_words, shorten

_MEASURES = (
    "support",
    "confidence",
    "lift",
    "adjusted_lift",
    "leverage",
    "conviction",
    "jaccard",
    "kulczynski",
    "p_value",
)


def build(rule_set: StoredRules, limits: ReportLimits) -> SectionContent:
    strongest, selection = network.strongest_rules(rule_set)
    tabled = rule_set.best(limits.table_rules)
    charts = [rule_charts.items(rule_set)]
    if tabled:
        charts.append(rule_charts.scatter(rule_set, limits.plotted_rules))
    if strongest:
        charts.append(network.network(rule_set, strongest, selection))
    # The rule that the measures are explained with.
    example = next(iter(strongest + tabled), None)
    return {
        "rule_set": rule_set,
        "charts": {chart.name: chart for chart in charts},
        "example": example,
        "measures": list(explain(example, tabled)) if example else [],
        "tabled": tabled,
        "table": _encode_table(rule_set, tabled),
        "subset": _describe_subset(rule_set, tabled),
    }


def _encode_table(rule_set: StoredRules, rules: list[Rule]) -> dict[str, Any]:
    """Make the JSON that `table.js` reads. Each item and group is listed once, so a rule is only a list of numbers."""
    used = {item for rule in rules for item in rule.items}
    items = {item: at for at, item in enumerate(sorted(used, key=lambda item: (item.caption.casefold(), item.code)))}
    groups = {key: at for at, key in enumerate(dict.fromkeys(rule.group for rule in rules))}
    sizes, highlights = {rule.group: rule.baskets for rule in rules}, rule_set.highlight_ids()
    return {
        "items": [[item.caption, shorten(item.code)] for item in items],
        "groups": list(map(group_title, groups)) if rule_set.by else [],
        "baskets": [sizes[group] for group in groups],
        "unproven_groups": [] if highlights is None else _unproven(rule_set, groups),
        "fields": [
            "id",
            "group",
            "antecedent",
            "consequent",
            "count",
            "revenue",
            "is_redundant",
            "is_highlight",
            *_MEASURES,
        ],
        "rows": [
            [
                rule.rule_id,
                groups[rule.group],
                [items[item] for item in rule.antecedent],
                [items[item] for item in rule.consequent],
                rule.count,
                _json_number(rule.revenue, 15),
                int(rule.is_redundant),
                int(rule.rule_id in (highlights or ())),
                *(_json_number(getattr(rule, measure), 8) for measure in _MEASURES),
            ]
            for rule in rules
        ],
        "has_revenue": any(rule.revenue is not None for rule in rules),
        "is_partial": len(rules) < rule_set.rule_count,
    }


def _unproven(rule_set: StoredRules, groups: dict[GroupKey, int]) -> list[int]:
    """Give the numbers of the groups that have no highlight, and so no rule that is shown to be beyond chance."""
    proven = {rule.group for rule in rule_set.highlights(len(rule_set.groups()), max_rank=1)}
    return [at for group, at in groups.items() if group not in proven]


def _describe_subset(rule_set: StoredRules, rules: list[Rule]) -> str:
    """Say which rules the table has, unless it has them all."""
    if len(rules) == rule_set.rule_count:
        return ""
    measures = ["lift", "support", "confidence"]
    if any(rule.revenue is not None for rule in rules):
        measures.append("revenue")
    leaders = f"the highest by {join_words(measures)}"
    if rule_set.by:
        leaders += ", from each group in turn"
    non_redundant = rule_set.rule_count - rule_set.redundant_count
    if sum(not rule.is_redundant for rule in rules) == non_redundant:
        which = f"all {non_redundant:,} that are not redundant and, of the rest, {leaders}"
    else:
        which = f"of the {non_redundant:,} that are not redundant, {leaders}"
    return f"{len(rules):,} of {rule_set.rule_count:,} rules: {which}. Search and filters see only these."


def _json_number(value: float | None, digits: int) -> float | str | None:
    """Round a measure. JSON has no infinity, so that goes as the text that JavaScript's Number() reads."""
    if value is None or math.isnan(value):
        return None
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return float(f"{value:.{digits}g}")
