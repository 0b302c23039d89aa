"""What each command says when it has finished."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pipeline.reporting.data import findings
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal import centroids
from pipeline.reporting.terminal import findings as grids
from pipeline.reporting.wording import figure
from pipeline.results.runs import Run
from pipeline.statements import Sql, load, sql
from pipeline.text import counted

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

_SHOWN = 10


@dataclass(frozen=True)
class Finished:
    engine: DuckDB
    stored: Catalog
    run: Run

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        return self.engine.rows(query, is_shown=False)

    def count(self, table: str) -> int:
        return int(self.rows(sql("SELECT count(*) FROM $table", table=self.stored[table]))[0][0])

    def headline(self, read: str, **counts: int) -> str:
        """What was read, the baskets in it, and then how many there are of each of these nouns."""
        if self.run.outcome.baskets and read != "basket":
            counts = {"basket": self.run.outcome.baskets} | counts
        parts = [counted(self.run.outcome.rows_read, read), *(counted(count, noun) for noun, count in counts.items())]
        return f"{', '.join(parts)}, in {self.run.seconds:.1f} s."


def load_sales(finished: Finished) -> Summary:
    from pipeline.sales.loaded import description

    nouns = {"item": "sales_items", "customer": "_sales_customers", "store": "_sales_stores"}
    counts = {noun: finished.count(table) for noun, table in nouns.items() if finished.stored.has(table)}
    sales = description.own(finished.engine, finished.stored)
    assert sales
    counts = {"line": sales.lines, "basket": sales.baskets} | counts
    held = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    summary: Summary = [f"{held}, in {finished.run.seconds:.1f} s."]
    if skipped := finished.run.outcome.rows_skipped:
        summary.append(f"{counted(skipped, 'line')} with no basket key, which no analysis will count.")
    if without_item := finished.run.outcome.rows_without_item:
        summary.append(f"{counted(without_item, 'line')} without an item.")
    return [
        *summary,
        "Commands that are given no source now use these sales. For SQL, see sales_lines and sales_items.",
    ]


def rules(finished: Finished) -> Summary:
    ((items,),) = finished.rows(sql("SELECT count(DISTINCT item) FROM $items", items=finished.stored["items"]))
    headline = finished.headline("line", item=items, itemset=finished.count("_itemsets"), rule=finished.count("_rules"))
    return [headline, *left_out(finished.run), *(_highlights(finished, "rules") if finished.count("_rules") else [])]


def affinities(finished: Finished) -> Summary:
    engine, stored = finished.engine, finished.stored
    together, apart = (findings.count(engine, stored, "_pairs", sql("direction = $way", way=way)) for way in (1, -1))
    ((items,),) = finished.rows(sql("SELECT count(DISTINCT item) FROM $items", items=stored["_pair_items"]))
    ((families,),) = finished.rows(sql("SELECT count(DISTINCT family) FROM $members", members=stored["families"]))
    summary: Summary = [finished.headline("line", item=items, pair=finished.count("_pairs")), *left_out(finished.run)]
    if together or apart:
        kin = "1 family" if families == 1 else f"{families:,} families"
        summary.append(f"Beyond chance: {counted(together, 'pair')} together, {apart:,} kept apart, and {kin}.")
    shown = _highlights(finished, "pairs") if together or not apart else []
    if apart:
        shown += [grids.apart(findings.apart(engine, stored, _SHOWN // 2)), findings.WHY_APART]
    query = "SELECT count(DISTINCT item) FILTER (score IS NOT NULL) FROM $neighbours"
    ((linked,),) = finished.rows(sql(query, neighbours=stored["neighbours"]))
    beside = (
        f"The neighbours table lists what to show beside every item. {linked:,} have some that are bought with them."
    )
    return [*summary, *shown, beside]


def compare(finished: Finished) -> Summary:
    engine, stored = finished.engine, finished.stored
    real = findings.count(engine, stored, "changes", sql("is_significant"))
    other = getattr(finished.run.options, "against", None) or "the other groups"
    summary: Summary = [finished.headline("basket", comparison=finished.count("changes"))]
    if not real:
        return [*summary, f"Against {other}, no rule differs by more than chance could explain."]
    grid = grids.changes(findings.changes(engine, stored, _SHOWN))
    note = "These are the surest, with each item once. The changes table has them all."
    return [*summary, f"Against {other}, {real:,} of them differ by more than chance.", grid, note]


def _highlights(finished: Finished, table: str) -> Summary:
    if (found := findings.highlights(finished.engine, finished.stored, _SHOWN)).rows:
        total = finished.count("highlights")
        return [
            grids.highlights(found),
            grids.KEY,
            f"The highlights table has {counted(total, 'row')}. All the {table} are in the {table} table.",
        ]
    few = ", or fewer than 10 customers are behind it" * bool(getattr(finished.run.options, "customer", None))
    return [f"{findings.NOTHING[:-1]}{few}. The {table} table has them all."]


def left_out(run: Run) -> Summary:
    skipped, without_item = run.outcome.rows_skipped, run.outcome.rows_without_item
    parts = [f"{counted(skipped, 'line')} skipped for having no basket key"] * bool(skipped)
    parts += [f"{counted(without_item, 'line')} without an item"] * bool(without_item)
    return [*_returned(run), *["; ".join(parts) + "."] * bool(parts)]


def _returned(run: Run) -> Summary:
    returned = run.outcome.rows_returned
    text = f"{counted(returned, 'return')} left out, for a quantity of 0 or less. To count them, add --returns keep."
    return [text] if returned else []


def cluster(finished: Finished) -> Summary:
    return [
        finished.headline("row", feature=finished.count("scaling"), cluster=finished.count("clusters")),
        *centroids.summarise(finished.engine, finished.stored),
    ]


def assign(finished: Finished) -> Summary:
    query = load("reporting/data/assigned_clusters", assignments=finished.stored["assignments"], most=None)
    names = finished.run.outcome.labels
    rows = [
        (f"{cluster} {names.get(str(cluster), '')}".strip(), f"{count:,}", figure(distance))
        for cluster, count, distance in sorted(finished.rows(query))
    ]
    return [
        finished.headline("row", assignment=finished.count("assignments")),
        Grid("Assigned", ("cluster", "rows", "mean distance"), rows, words=[0] * bool(names)),
    ]


def distances(finished: Finished) -> Summary:
    query = load("reporting/data/closest_pairs", distances=finished.stored["distances"], most=5)
    rows = [(a, b, figure(distance)) for a, b, distance in finished.rows(query)]
    return [
        finished.headline("row", pair=finished.count("distances")),
        Grid("The closest pairs", ("id_a", "id_b", "distance"), rows, words=[0, 1]),
    ]


def customers(finished: Finished) -> Summary:
    rows = [
        (name, *map(figure, rest))
        for name, *rest in finished.rows(load("reporting/data/customer_spread", customers=finished.stored["customers"]))
    ]
    grid = Grid("Per customer", ("", "lowest", "median", "mean", "highest"), rows, words=[0])
    return [finished.headline("line", customer=finished.count("customers")), *_returned(finished.run), grid]


def written(finished: Finished) -> Summary:
    return [f"Wrote {output}." for output in [getattr(finished.run.options, "output", None)] if output]
