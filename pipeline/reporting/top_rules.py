"""The few rules that are worth printing."""

from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.reporting.plain import Grid, Summary
from pipeline.results.catalog import Catalog
from pipeline.results.tables import group_columns
from pipeline.statements import leading, load, name, sql

SHOWN = 10
SIGNIFICANCE = 0.05


def summarise(engine: DuckDB, stored: Catalog) -> Summary:
    rules = stored["rules"]
    groups = group_columns(engine.columns(sql("FROM $rules", rules=rules)))
    ((total,),) = engine.rows(sql("SELECT count(*) FROM $rules", rules=stored["_rules"]), is_shown=False)
    if not total:
        return []

    def best(p_value: float) -> list[tuple[Any, ...]]:
        # Rules are numbered by lift, so the first few are nearly always enough, and the rest need no p-value.
        for first in (300, 10_000, total):
            query = load(
                "reporting/top_rules",
                rules=rules,
                groups=leading(map(name, groups)),
                p_value=p_value,
                first=first,
                most=SHOWN,
            )
            if len(rows := engine.rows(query, is_shown=False)) == SHOWN or first >= total:
                break
        return rows

    note = (
        f"Left out: redundant rules, those that chance explains (Bonferroni at {SIGNIFICANCE}), "
        "and the weaker direction of a pair. The rules table has them all."
    )
    if not (rows := best(SIGNIFICANCE / total)):
        rows = best(float("inf"))
        note = (
            "Caution: "
            f"no rule is both simpler than the rest and beyond chance (Bonferroni at {SIGNIFICANCE}), so these "
            "may be coincidence. A pair's two directions are shown once."
        )
    has_revenue = any(row[-2] is not None for row in rows)
    columns = [*groups, "lift", "confidence", "support", "baskets", *["revenue"] * has_revenue, "rule"]
    cells = []
    for *group, lift, confidence, support, count, revenue, rule in rows:
        figures = [f"{lift:,.2f}", f"{confidence:.1%}", f"{support:.2%}", f"{count:,}"]
        money = [f"{revenue:,.2f}"] if has_revenue else []
        cells.append([*("NULL" if each is None else str(each) for each in group), *figures, *money, rule])
    return [Grid("Top rules, by lift", columns, cells, words=[*range(len(groups)), len(columns) - 1]), note]
