"""The rules as the page's script takes them: each item and group once, and a short list of numbers for each rule."""

import math
from typing import Any

from pipeline.reporting.data.groups import group_title
from pipeline.reporting.data.rules import Mined, Rule
from pipeline.reporting.wording import clipped, joined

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


def packed(mined: Mined, rules: list[Rule]) -> dict[str, Any]:
    used = {item for rule in rules for item in (*rule.antecedent, *rule.consequent)}
    items = {item: at for at, item in enumerate(sorted(used, key=lambda item: (item.caption.casefold(), item.item)))}
    groups = {key: at for at, key in enumerate(dict.fromkeys(rule.group for rule in rules))}
    return {
        "items": [[item.caption, clipped(item.item)] for item in items],
        "groups": list(map(group_title, groups)) if mined.by else [],
        "fields": ["id", "group", "antecedent", "consequent", "count", "revenue", "is_redundant", *_MEASURES],
        "rows": [
            [
                rule.rule_id,
                groups[rule.group],
                [items[item] for item in rule.antecedent],
                [items[item] for item in rule.consequent],
                rule.count,
                _number(rule.revenue, 15),
                int(rule.is_redundant),
                *(_number(getattr(rule, measure), 8) for measure in _MEASURES),
            ]
            for rule in rules
        ],
        "has_revenue": any(rule.revenue is not None for rule in rules),
        "is_partial": len(rules) < mined.rules,
    }


def part(mined: Mined, rules: list[Rule]) -> str:
    if len(rules) == mined.rules:
        return ""
    redundant = sum(rule.is_redundant for rule in rules)
    measures = ["lift", "support", "confidence", *["revenue"] * any(rule.revenue is not None for rule in rules)]
    leaders = f"the highest by {joined(measures)}{', from each group in turn' * bool(mined.by)}"
    if len(rules) - redundant == mined.rules - mined.redundant:
        which = f"all {len(rules) - redundant:,} that are not redundant and, of the rest, {leaders}"
    else:
        which = f"of the {mined.rules - mined.redundant:,} that are not redundant, {leaders}"
    return (
        f"{len(rules):,} of {mined.rules:,} rules: {which}. "
        "Search and filters see only these; the database's rules table has them all."
    )


def _number(value: float | None, digits: int) -> float | str | None:
    """JSON has no infinity, so it goes as the text that JavaScript's Number() reads."""
    if value is None or math.isnan(value):
        return None
    return float(f"{value:.{digits}g}") if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"
