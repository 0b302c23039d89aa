"""Highlights, pairs and changes as small tables, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pipeline.findings.schema import CHANGES, HIGHLIGHTS, PAIRS
from pipeline.reporting.data.groups import group_key
from pipeline.reporting.grid import Grid
from pipeline.results.schema import Table
from pipeline.statements import Value, load, sql
from pipeline.text import counted

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

NOTHING = (
    "Nothing stands out: given the sizes of the baskets and all that was searched, chance could explain every finding."
)
KEY = "Adjusted lift: how many times as often the sides meet as they would by chance, given the sizes of the baskets."


def count(engine: DuckDB, stored: Catalog, table: str, test: Value = True) -> int:
    query = sql("SELECT count(*) FROM $table WHERE $test", table=stored[table], test=test)
    return int(engine.rows(query, is_shown=False)[0][0])


def highlights(engine: DuckDB, stored: Catalog, most: int) -> Grid | None:
    """Groups take turns, and a set of items that stands out in several is shown once."""
    by, rows = _rows(engine, stored, HIGHLIGHTS, "leading_highlights", families=stored["families"], most=most)
    if not rows:
        return None
    has_revenue, has_customers = (any(row[at] is not None for row in rows) for at in (5, 6))
    cells = []
    for group, adjusted, lift, confidence, baskets, revenue, customers, rule, family, size, others in rows:
        figures = [f"{adjusted:,.2f}", f"{lift:,.2f}", f"{confidence:.1%}", f"{baskets:,}"]
        figures += [f"{customers or 0:,}"] * has_customers + [f"{revenue or 0:,.2f}"] * has_revenue
        words = f"{family} (a family of {size:,}), as in {rule}" if family else rule
        cells.append([*group, *figures, words + f", and in {counted(others, 'other group')}" * bool(others)])
    columns = ["adjusted lift", "lift", "confidence", "baskets", *["customers"] * has_customers]
    return _grid("Highlights", by, [*columns, *["revenue"] * has_revenue, "rule"], cells)


def apart(engine: DuckDB, stored: Catalog, most: int) -> Grid | None:
    """The pairs that are furthest below chance, each item once."""
    captions = load("reporting/data/captions", items=stored["_pair_items"])
    by, rows = _rows(engine, stored, PAIRS, "pairs_apart", captions=captions, most=200 * most)
    cells, seen = list[list[str]](), set[str]()
    for group, adjusted, baskets, expected, items, words in rows:
        if seen.isdisjoint(items) and len(cells) < most:
            seen.update(items)
            cells.append([*group, f"{adjusted:.2f}", f"{baskets:,}", f"{expected:,.0f}", words])
    return _grid("Kept apart", by, ["adjusted lift", "baskets", "expected", "pair"], cells) if cells else None


def changes(engine: DuckDB, stored: Catalog, most: int) -> Grid | None:
    """The surest changes, each item once."""
    by, rows = _rows(engine, stored, CHANGES, "leading_changes", most=500 * most)
    cells, seen = list[list[str]](), set[str]()
    for group, *counts, items, rule in rows:
        if seen.isdisjoint(items) and len(cells) < most:
            seen.update(items)
            sides = ((f"{both / left:.1%}", f"{both:,} of {left:,}") for both, left in (counts[:2], counts[2:]))
            cells.append([*group, *(cell for side in sides for cell in side), rule])
    columns = ["confidence", "baskets", "other side", "its baskets", "rule"]
    return _grid("Real changes", by, columns, cells) if cells else None


def _rows(
    engine: DuckDB, stored: Catalog, table: Table, statement: str, **values: Value
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The table's group columns, and rows that start with a list of their values."""
    by = table.groups_among(engine.columns(sql("FROM $table", table=stored[table.name])))
    query = load(f"reporting/data/{statement}", table=stored[table.name], group=group_key(by), **values)
    rows = engine.rows(query, is_shown=False)
    return by, [(["NULL" if each is None else each for each in group], *rest) for group, *rest in rows]


def _grid(title: str, by: Sequence[str], columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Grid:
    return Grid(title, [*by, *columns], rows, words=[*range(len(by)), len(by) + len(columns) - 1])
