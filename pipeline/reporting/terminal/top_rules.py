"""The few rules that are worth printing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.mining.schema import group_columns
from pipeline.reporting.data.best import SIGNIFICANCE, best_rules
from pipeline.reporting.grid import Grid, Summary
from pipeline.statements import leading, load, name, sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

SHOWN = 10


def summarise(engine: DuckDB, stored: Catalog) -> Summary:
    rules = stored["rules"]
    groups = group_columns(engine.columns(sql("FROM $rules", rules=rules)))
    ((total,),) = engine.rows(sql("SELECT count(*) FROM $rules", rules=stored["_rules"]), is_shown=False)
    if not total:
        return []
    by = leading(map(name, groups))
    # Of two rules that swap the same sides, the more confident comes first, and stands for both.
    alike = sql("$by least(antecedent, consequent), greatest(antecedent, consequent)", by=by)
    note = (
        f"Left out: redundant rules, those that chance explains (Bonferroni at {SIGNIFICANCE}), "
        "and the weaker direction of a pair. The rules table has them all."
    )
    if not (ids := best_rules(engine, rules, total, SHOWN, alike, is_beyond_chance=True)):
        ids = best_rules(engine, rules, total, SHOWN, alike, is_beyond_chance=False)
        note = (
            "Caution: "
            f"no rule is both simpler than the rest and beyond chance (Bonferroni at {SIGNIFICANCE}), so these "
            "may be coincidence. A pair's two directions are shown once."
        )
    rows = engine.rows(load("reporting/terminal/top_rules", rules=rules, groups=by, ids=ids), is_shown=False)
    has_revenue = any(row[-2] is not None for row in rows)
    columns = [*groups, "lift", "confidence", "support", "baskets", *["revenue"] * has_revenue, "rule"]
    cells = []
    for *group, lift, confidence, support, count, revenue, rule in rows:
        figures = [f"{lift:,.2f}", f"{confidence:.1%}", f"{support:.2%}", f"{count:,}"]
        money = [f"{revenue:,.2f}"] if has_revenue else []
        cells.append([*("NULL" if each is None else str(each) for each in group), *figures, *money, rule])
    return [Grid("Top rules, by lift", columns, cells, words=[*range(len(groups)), len(columns) - 1]), note]
