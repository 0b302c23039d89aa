"""The report's section on rules."""

from dataclasses import dataclass
from typing import Any

from pipeline.reporting.charts import network, rules
from pipeline.reporting.charts.base import Chart
from pipeline.reporting.data import findings
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.data.rules import Group, Mined, Rule, Strongest
from pipeline.reporting.grid import Grid
from pipeline.reporting.html.sections import measures, rule_table
from pipeline.reporting.wording import figure, percent

TABLE_RULES, _SHOWN_GROUPS, _FINDINGS, _HIGHLIGHTS = 10_000, 30, 3, 10


@dataclass(frozen=True)
class RulesSection:
    mined: Mined
    groups: int
    group_grid: Grid | None
    highlights: Grid | None
    strongest: Strongest
    findings: list[Rule]
    charts: dict[str, Chart]
    # The rule that the measures are explained with.
    example: Rule | None
    measures: list[measures.Measure]
    table: dict[str, Any]
    table_part: str


def build(mined: Mined, room: float) -> RulesSection:
    """`room` is the share of the usual number of rules that the file can take."""
    strongest = rule_data.strongest(mined, rule_data.FEATURED_RULES)
    listed = rule_data.leading(mined, max(100, int(TABLE_RULES * room)))
    groups = rule_data.groups(mined)
    charts = [rules.items(mined, rule_data.commonest(mined, rule_data.SHOWN_ITEMS))]
    if listed:
        charts.append(rules.scatter(mined, rule_data.sample(mined, max(100, int(rule_data.PLOTTED_RULES * room)))))
    if strongest.rules:
        charts.append(network.network(mined, strongest))
    example = next(iter(strongest.rules + listed), None)
    return RulesSection(
        mined=mined,
        groups=len(groups),
        group_grid=_group_grid(mined, groups) if groups else None,
        highlights=findings.highlights(mined.engine, mined.stored, _HIGHLIGHTS) if strongest.are_highlights else None,
        strongest=strongest,
        findings=strongest.rules[:_FINDINGS] if strongest.are_highlights else [],
        charts={chart.name: chart for chart in charts},
        example=example,
        measures=measures.explained(example, listed) if example else [],
        table=rule_table.packed(mined, listed),
        table_part=rule_table.part(mined, listed),
    )


def _group_grid(mined: Mined, groups: list[Group]) -> Grid:
    shown = groups[:_SHOWN_GROUPS]
    ids = rule_data.highlighted(mined, 1, len(groups))
    best = {rule.group: rule for rule in rule_data.details(mined, ids)}
    rows = []
    for group in shown:
        rule = best.get(group.key)
        cells = [rule.text, figure(rule.adjusted_lift, 3), percent(rule.confidence)] if rule else ["None", "", ""]
        rows.append([*map(rule_data.group_value, group.key), f"{group.baskets:,}", f"{group.rules:,}", *cells])
    title = "The groups" if shown == groups else f"The {len(shown)} largest of {len(groups):,} groups"
    columns = [*mined.by, "Baskets", "Rules", "First highlight", "Adjusted lift", "Confidence"]
    return Grid(title, columns, rows, words=[*range(len(mined.by)), len(mined.by) + 2])
