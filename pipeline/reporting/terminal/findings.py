"""Highlights, pairs kept apart and changes, as small tables."""

from collections.abc import Sequence
from typing import Any

from pipeline.reporting.data.findings import Apart, Change, Found, Highlight
from pipeline.reporting.grid import Grid
from pipeline.text import counted

KEY = "Adjusted lift: how many times as often the sides meet as they would by chance, given the sizes of the baskets."


def highlights(found: Found[Highlight]) -> Grid:
    has_revenue = any(it.revenue is not None for it in found.rows)
    has_customers = any(it.customers is not None for it in found.rows)
    cells = []
    for it in found.rows:
        figures = [f"{it.adjusted_lift:,.2f}", f"{it.lift:,.2f}", f"{it.confidence:.1%}", f"{it.baskets:,}"]
        figures += [f"{it.customers or 0:,}"] * has_customers + [f"{it.revenue or 0:,.2f}"] * has_revenue
        words = f"{it.family} (a family of {it.family_size:,}), as in {it.rule}" if it.family else it.rule
        cells.append([*figures, words + f", and in {counted(it.others, 'other group')}" * bool(it.others)])
    columns = ["adjusted lift", "lift", "confidence", "baskets", *["customers"] * has_customers]
    return _grid("Highlights", found, [*columns, *["revenue"] * has_revenue, "rule"], cells)


def apart(found: Found[Apart]) -> Grid:
    cells = [[f"{it.adjusted_lift:.2f}", f"{it.baskets:,}", f"{it.expected:,.0f}", it.pair] for it in found.rows]
    return _grid("Kept apart", found, ["adjusted lift", "baskets", "expected", "pair"], cells)


def changes(found: Found[Change]) -> Grid:
    cells = [
        [*_side(it.baskets, it.antecedent_baskets), *_side(it.other_baskets, it.other_antecedent_baskets), it.rule]
        for it in found.rows
    ]
    return _grid("Real changes", found, ["confidence", "baskets", "other side", "its baskets", "rule"], cells)


def _side(both: int, left: int) -> tuple[str, str]:
    return f"{both / left:.1%}", f"{both:,} of {left:,}"


def _grid(title: str, found: Found[Any], columns: Sequence[str], cells: Sequence[Sequence[str]]) -> Grid:
    rows = [
        [*("NULL" if value is None else value for value in it.group), *row]
        for it, row in zip(found.rows, cells, strict=True)
    ]
    return Grid(title, [*found.by, *columns], rows, words=[*range(len(found.by)), len(found.by) + len(columns) - 1])
