"""Suggestions, and how well they did, as small tables for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import joined
from pipeline.statements import load, sql
from pipeline.text import counted

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

_SURE = 0.05


class Trial(NamedTuple):
    """A row of `evaluation`."""

    method: str
    cases: int
    hit_rate: float
    # None if nothing was suggested.
    precision: float | None
    coverage: float
    hit_rate_low: float
    hit_rate_high: float
    precision_low: float | None
    precision_high: float | None
    p_value: float | None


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


def trials(engine: DuckDB, stored: Catalog) -> list[Trial]:
    """Ours, and then the baselines from the best."""
    query = "SELECT * FROM $table ORDER BY p_value IS NOT NULL, hit_rate DESC, method"
    return [Trial(*row) for row in engine.rows(sql(query, table=stored["evaluation"]), is_shown=False)]


def task(options: Mapping[str, Any]) -> str:
    """What `evaluate` counted as a hit."""
    if options["customer"]:
        kind = "offer" if options["repeats"] else "new item"
        return f"Each customer who came back got up to {counted(options['top'], kind)}. It is a hit if they bought any."
    return f"Each basket had one item hidden. It is a hit if {counted(options['top'], 'suggestion')} included that."


def verdict(tried: list[Trial]) -> str:
    """Each baseline has its own test, and the one with the most hits need not be the hardest to tell from ours."""
    ours, *baselines = tried
    mine = f"{ours.hit_rate:.1%}"
    unsure = [each for each in baselines if (each.p_value or 0) >= _SURE]
    if winners := [each for each in baselines if each not in unsure and each.hit_rate > ours.hit_rate]:
        best = winners[0]
        return f"A baseline wins: {best.method} hit {best.hit_rate:.1%}, and basketry {mine}. Use {best.method} here."
    if unsure:
        methods, theirs = joined([each.method for each in unsure]), joined([f"{it.hit_rate:.1%}" for it in unsure])
        return (
            f"basketry cannot be told apart from {methods} on these sales: {mine} against {theirs}, "
            "which chance could explain."
        )
    best = baselines[0]
    return f"basketry beats every baseline. The best of them is {best.method}: {mine} against {best.hit_rate:.1%}."
