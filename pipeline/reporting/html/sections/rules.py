"""The report's table of rules, and the charts and measures that explain it."""

from dataclasses import dataclass
from typing import Any

from pipeline.reporting.charts import network, rules
from pipeline.reporting.charts.base import Chart
from pipeline.reporting.data import history, items
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.data.rules import Mined, Rule
from pipeline.reporting.html.sections import groups, measures, rule_table

TABLE_RULES = 10_000


@dataclass(frozen=True)
class RulesSection:
    mined: Mined
    charts: dict[str, Chart]
    # The rule that the measures are explained with.
    example: Rule | None
    measures: list[measures.Measure]
    table: dict[str, Any]
    table_part: str
    top: str


def build(mined: Mined, runs: list[history.PastRun], room: float) -> RulesSection:
    """`room` is the share of the usual number of rules that the file can take."""
    strongest = rule_data.strongest(mined, rule_data.FEATURED_RULES)
    listed = rule_data.leading(mined, max(100, int(TABLE_RULES * room)))
    charts = [rules.items(mined, items.commonest(mined.engine, mined.stored, rule_data.SHOWN_ITEMS))]
    if listed:
        charts.append(rules.scatter(mined, rule_data.sample(mined, max(100, int(rule_data.PLOTTED_RULES * room)))))
    if strongest.rules:
        charts.append(network.network(mined, strongest))
    example = next(iter(strongest.rules + listed), None)
    return RulesSection(
        mined=mined,
        charts={chart.name: chart for chart in charts},
        example=example,
        measures=measures.explained(example, listed) if example else [],
        table=rule_table.packed(mined, listed),
        table_part=rule_table.part(mined, listed),
        top=groups.about_top(mined, runs),
    )
