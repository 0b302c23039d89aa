"""Suggestions, and how well they did, as small tables for the terminal and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.reporting.grid import Grid
from pipeline.statements import load, sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

_SURE = 0.05


def caption(item: str, label: str | None) -> str:
    return item if label in (None, item) else f"{label} ({item})"


def commonest(engine: DuckDB, stored: Catalog, table: str, title: str, cases: str) -> Grid | None:
    """The items that `recommendations` or `offers` has most often. An earlier release stored no labels."""
    columns = engine.columns(sql("FROM $table", table=stored[table]))
    query = load(
        "reporting/data/top_suggestions", table=stored[table], label=sql("label" if "label" in columns else "NULL")
    )
    rows = [(caption(item, label), f"{count:,}") for item, label, count in engine.rows(query, is_shown=False)]
    return Grid(title, ("item", cases), rows, words=[0]) if rows else None


def evaluation(engine: DuckDB, stored: Catalog) -> tuple[Grid, str]:
    """The methods' figures, and the verdict."""
    query = "SELECT * FROM $table ORDER BY p_value IS NOT NULL, hit_rate DESC, method"
    ours, best, *_ = rows = engine.rows(sql(query, table=stored["evaluation"]), is_shown=False)
    cells = [
        (
            method,
            f"{hits:.1%}",
            f"{low:.1%} to {high:.1%}",
            f"{right:.1%}",
            f"{least:.1%} to {most:.1%}",
            f"{coverage:.1%}",
        )
        for method, _, hits, right, coverage, low, high, least, most, _ in rows
    ]
    columns = ("method", "hit rate", "95% interval", "precision", "95% interval", "coverage")
    figures = f"{ours[2]:.1%} against {best[2]:.1%}"
    if best[-1] >= _SURE:
        verdict = f"basketry and {best[0]} cannot be told apart on these sales: {figures}, which chance could explain."
    elif best[2] > ours[2]:
        verdict = f"A baseline wins: {best[0]} hit {best[2]:.1%}, and basketry {ours[2]:.1%}. Use {best[0]} here."
    else:
        verdict = f"basketry beats every baseline. The best of them is {best[0]}: {figures}."
    return Grid("How often suggestions came true", columns, cells, words=[0]), verdict
