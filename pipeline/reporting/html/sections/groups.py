"""The groups of `--by`, side by side."""

from dataclasses import dataclass

from pipeline.reporting.data import history
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.data.rules import Group, Mined, Rule
from pipeline.text import counted

SHOWN = 50


@dataclass(frozen=True)
class Compared:
    """Each list starts with the largest."""

    # Each with its first highlight.
    with_highlights: list[tuple[Group, Rule]]
    with_rules_only: list[Group]
    without_rules: list[Group]
    shown: int = SHOWN


def compared(mined: Mined) -> Compared:
    groups = rule_data.groups(mined)
    best = {rule.group: rule for rule in rule_data.details(mined, rule_data.highlighted(mined, 1, len(groups)))}
    return Compared(
        [(each, best[each.key]) for each in groups if each.key in best],
        [each for each in groups if each.rules and each.key not in best],
        [each for each in groups if not each.rules],
    )


def about_top(mined: Mined, runs: list[history.PastRun]) -> str:
    """What `--top` left out."""
    if not (top := history.options_of(runs, "rules").get("top")):
        return ""
    holder = "Each group has" if mined.by else "This analysis has"
    return f"{holder} only its {counted(top, 'commonest rule')}, so a stronger but rarer one is not here."
