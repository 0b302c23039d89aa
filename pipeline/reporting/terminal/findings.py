"""Tabulates highlights, pairs kept apart and changes. Each table starts with the columns of `--by`."""

from collections.abc import Sequence

from pipeline.reporting.data.findings import Finding, Highlight, NegativePair, RuleChange
from pipeline.reporting.grid import Grid
from pipeline.text import counted


def highlights(rows: list[Highlight], by: list[str]) -> Grid:
    columns = {
        "adjusted lift": [f"{row.adjusted_lift:,.2f}" for row in rows],
        "lift": [f"{row.lift:,.2f}" for row in rows],
        "confidence": [f"{row.confidence:.1%}" for row in rows],
        "baskets": [f"{row.baskets:,}" for row in rows],
    }
    if any(row.customers is not None for row in rows):
        columns["customers"] = [f"{row.customers or 0:,}" for row in rows]
    if any(row.revenue is not None for row in rows):
        columns["revenue"] = [f"{row.revenue or 0:,.2f}" for row in rows]
    columns["rule"] = [_describe(row) for row in rows]
    return _grid("Highlights", by, rows, columns)


def _describe(row: Highlight) -> str:
    text = f"{row.family} (a family of {row.family_size:,}), as in {row.rule}" if row.family else row.rule
    return f"{text}, and in {counted(row.other_groups, 'other group')}" if row.other_groups else text


def negative_pairs(rows: list[NegativePair], by: list[str]) -> Grid:
    columns = {
        "adjusted lift": [f"{row.adjusted_lift:.2f}" for row in rows],
        "baskets": [f"{row.baskets:,}" for row in rows],
        "expected": [f"{row.expected:,.0f}" for row in rows],
        "pair": [row.pair for row in rows],
    }
    return _grid("Kept apart", by, rows, columns)


def changes(rows: list[RuleChange], by: list[str]) -> Grid:
    columns = {
        "confidence": [f"{row.baskets / row.antecedent_baskets:.1%}" for row in rows],
        "baskets": [f"{row.baskets:,} of {row.antecedent_baskets:,}" for row in rows],
        "other side": [f"{row.other_baskets / row.other_antecedent_baskets:.1%}" for row in rows],
        "its baskets": [f"{row.other_baskets:,} of {row.other_antecedent_baskets:,}" for row in rows],
        "rule": [row.rule for row in rows],
    }
    return _grid("Real changes", by, rows, columns)


def _grid(title: str, by: list[str], findings: Sequence[Finding], columns: dict[str, list[str]]) -> Grid:
    """Put each finding's group before its cells. The last column holds words, and the others figures."""
    rows = [
        [*("NULL" if value is None else value for value in finding.group), *(each[at] for each in columns.values())]
        for at, finding in enumerate(findings)
    ]
    return Grid(title, [*by, *columns], rows, text_columns=[*range(len(by)), len(by) + len(columns) - 1])
