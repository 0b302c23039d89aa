"""Gathers the table of rules, and the charts and measures that explain it."""

from pipeline.reporting.charts import network, rules
from pipeline.reporting.data.rules import StoredRules
from pipeline.reporting.html.sections import measures, rule_table
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.limits import ReportLimits


def build(rule_set: StoredRules, limits: ReportLimits) -> SectionContent:
    strongest, selection = network.strongest_rules(rule_set)
    tabled = rule_set.best(limits.table_rules)
    charts = [rules.items(rule_set)]
    if tabled:
        charts.append(rules.scatter(rule_set, limits.plotted_rules))
    if strongest:
        charts.append(network.network(rule_set, strongest, selection))
    # The rule that the measures are explained with.
    example = next(iter(strongest + tabled), None)
    return {
        "rule_set": rule_set,
        "charts": {chart.name: chart for chart in charts},
        "example": example,
        "measures": measures.explain(example, tabled) if example else [],
        "table": rule_table.encode(rule_set, tabled),
        "subset": rule_table.describe_subset(rule_set, tabled),
    }
