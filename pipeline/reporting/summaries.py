"""What each command says when it has finished."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import names
from pipeline.reporting import clusters, top_rules
from pipeline.reporting.plain import Grid, Summary, figure
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Run
from pipeline.results.workspace import Workspace
from pipeline.statements import Query, Sql, load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class _Finished:
    engine: DuckDB
    stored: Catalog
    run: Run

    def rows(self, query: Query) -> list[tuple[Any, ...]]:
        return self.engine.rows(query, is_shown=False)

    def headline(self, read: str, **tables: str | Sql) -> str:
        """What was read, and under a noun for each, how many rows some tables, or queries, have."""
        counts = [counted(self.run.outcome.rows_read, read)]
        for noun, table in tables.items():
            query = sql("SELECT count(*) FROM $table", table=table if isinstance(table, Sql) else self.stored[table])
            counts.append(counted(self.rows(query)[0][0], noun))
        return f"{', '.join(counts)}, in {self.run.seconds:.1f} s."


def summarise(workspace: Workspace, run: Run) -> Summary:
    """Made from the staged tables alone, so it tells of this run whatever has become of the database since."""
    finished = _Finished(workspace.engine, workspace.staged_only(run.options.name), run)
    parts = _SUMMARIES[run.options.command](finished)
    return [*parts[:1], *run.outcome.remarks, *parts[1:]]


def _rules(finished: _Finished) -> Summary:
    baskets = finished.stored.baskets(names(getattr(finished.run.options, "by", None)))
    items = sql("(SELECT DISTINCT item FROM $items)", items=finished.stored["items"])  # Each group has its own rows.
    headline = finished.headline("line", basket=baskets, item=items, itemset="_itemsets", rule="_rules")
    return [headline, *_left_out(finished.run), *top_rules.summarise(finished.engine, finished.stored)]


def _left_out(run: Run) -> Summary:
    skipped, without_item = run.outcome.rows_skipped, run.outcome.rows_without_item
    text = (
        f"{counted(skipped, 'line')} skipped for having no basket key; {counted(without_item, 'line')} without an item."
    )
    return [*_returned(run), *([text] if skipped or without_item else [])]


def _returned(run: Run) -> Summary:
    returned = run.outcome.rows_returned
    text = f"{counted(returned, 'return')} left out: lines with a negative quantity. To count them, add --returns keep."
    return [text] if returned else []


def _cluster(finished: _Finished) -> Summary:
    return [
        finished.headline("row", feature="scaling", cluster="clusters"),
        *clusters.summarise(finished.engine, finished.stored),
    ]


def _assign(finished: _Finished) -> Summary:
    query = load("reporting/assigned_clusters", assignments=finished.stored["assignments"], most=None)
    rows = [(str(cluster), f"{count:,}", figure(distance)) for cluster, count, distance in sorted(finished.rows(query))]
    return [
        finished.headline("row", assignment="assignments"),
        Grid("Assigned", ("cluster", "rows", "mean distance"), rows),
    ]


def _distances(finished: _Finished) -> Summary:
    query = load("reporting/closest_pairs", distances=finished.stored["distances"], most=5)
    rows = [(a, b, figure(distance)) for a, b, distance in finished.rows(query)]
    return [
        finished.headline("row", pair="distances"),
        Grid("The closest pairs", ("id_a", "id_b", "distance"), rows, words=[0, 1]),
    ]


def _customers(finished: _Finished) -> Summary:
    rows = [
        (name, *map(figure, rest))
        for name, *rest in finished.rows(load("reporting/customer_spread", customers=finished.stored["customers"]))
    ]
    grid = Grid("Per customer", ("", "lowest", "median", "mean", "highest"), rows, words=[0])
    return [finished.headline("line", customer="customers"), *_returned(finished.run), grid]


def _recommend(finished: _Finished) -> Summary:
    outcome = finished.run.outcome

    def named(item: str) -> str:
        return item if outcome.labels.get(item, item) == item else f"{outcome.labels[item]} ({item})"

    if outcome.answer is not None:
        cells = [
            (str(rank), item, f"{confidence:.1%}", f"{lift:,.2f}", rule)
            for _, rank, item, confidence, lift, _, _, rule in outcome.answer
        ]
        grid = Grid("Suggestions", ("rank", "item", "confidence", "lift", "rule"), cells, words=[1, 4])
        return [grid if cells else "No stored rule suggests anything for this basket."]
    query = load("reporting/top_suggestions", recommendations=finished.stored["recommendations"])
    rows = [(named(item), f"{baskets:,}", f"{confidence:.1%}") for item, baskets, confidence in finished.rows(query)]
    summary = [finished.headline("line", recommendation="recommendations"), *_left_out(finished.run)]
    grid = Grid("Suggested most often", ("item", "baskets", "mean confidence"), rows, words=[0])
    return [*summary, grid] if rows else summary


def _written(finished: _Finished) -> Summary:
    return [f"Wrote {output}." for output in [getattr(finished.run.options, "output", None)] if output]


_SUMMARIES: dict[str, Callable[[_Finished], Summary]] = {
    "rules": _rules,
    "recommend": _recommend,
    "cluster": _cluster,
    "cut": _cluster,
    "assign": _assign,
    "distances": _distances,
    "customers": _customers,
    "sql": _written,
    "report": _written,
}
