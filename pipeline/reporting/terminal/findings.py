"""Tabulates highlights and pairs kept apart. Each table starts with the columns of `--by`."""

from pipeline.reporting.data.analysis import Record
from pipeline.reporting.grid import Grid
from pipeline.text import counted, money


def highlights(title: str, rows: list[Record], by: list[str]) -> Grid:
    columns = {
        "adjusted lift": [f"{row.adjusted_lift:,.2f}" for row in rows],
        "lift": [f"{row.lift:,.2f}" for row in rows],
        "confidence": [f"{row.confidence:.1%}" for row in rows],
        "baskets": [f"{row.count:,}" for row in rows],
    }
    if any(row.customers is not None for row in rows):
        columns["customers"] = [f"{row.customers or 0:,}" for row in rows]
    if any(row.revenue is not None for row in rows):
        columns["revenue"] = [f"{row.revenue or 0:,.2f}" for row in rows]
        columns["excess"] = [money(row.excess_revenue or 0) for row in rows]
    columns["rule"] = [_describe(row) for row in rows]
    return with_groups(title, by, rows, columns)


def _describe(row: Record) -> str:
    text = f"{row.family_name} (a family of {row.family_size:,}), as in {row.rule}" if row.family_name else row.rule
    return f"{text}, and in {counted(row.other_groups, 'other group')}" if row.other_groups else text


def pairs_apart(rows: list[Record], by: list[str]) -> Grid:
    columns = {
        "adjusted lift": [f"{row.adjusted_lift:.2f}" for row in rows],
        "baskets": [f"{row.count:,}" for row in rows],
        "expected": [f"{row.expected:,.0f}" for row in rows],
        "pair": [row.pair for row in rows],
    }
    return with_groups("Kept apart", by, rows, columns)


def with_groups(title: str, by: list[str], findings: list[Record], columns: dict[str, list[str]]) -> Grid:
    """Put each finding's group before its cells. The last column holds words, and the others figures."""
    groups = [["NULL" if value is None else value for value in finding.group_key] for finding in findings]
    rows = [[*group, *cells] for group, *cells in zip(groups, *columns.values(), strict=True)]
    return Grid(title, [*by, *columns], rows, text_columns=[*range(len(by)), len(by) + len(columns) - 1])
