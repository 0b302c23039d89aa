"""The best rules by lift, for the terminal and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.statements import Sql, load

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB

SIGNIFICANCE = 0.05


def best_rules(
    engine: DuckDB, rules: Sql, total: int, most: int, alike: Sql, *, is_beyond_chance: bool, per_consequent: int = 0
) -> list[int]:
    """Their ids, from the best. Of the rules that have the same values of `alike`, one stands for all.

    Unless they must be beyond chance, redundant rules are let in too, but last.
    """
    p_value = SIGNIFICANCE / max(total, 1) if is_beyond_chance else float("inf")
    values = {"p_value": p_value, "per_consequent": per_consequent or most, "most": most}
    # Rules are numbered by lift, so the first few are nearly always enough, and the rest need no p-value.
    for first in (30 * most, 1_000 * most, total):
        found = engine.rows(
            load("reporting/data/best_rules", rules=rules, alike=alike, first=first, **values), is_shown=False
        )
        if len(found) == most or first >= total:
            break
    return [rule_id for (rule_id,) in found]
