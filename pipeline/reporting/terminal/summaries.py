"""Builds the summary that each command prints when it has finished."""

from dataclasses import dataclass
from typing import Any

from pipeline.findings.schema import HIGHLIGHTS, PAIRS
from pipeline.options.sales import SalesOptions
from pipeline.reporting.data import findings, others
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal import centroids
from pipeline.reporting.terminal import findings as grids
from pipeline.reporting.wording import format_number
from pipeline.results.runs import Run
from pipeline.statements import Sql, sql
from pipeline.text import counted

_SHOWN_FINDINGS, _SHOWN_PAIRS = 10, 5


@dataclass(frozen=True)
class Finished(StoredAnalysis):
    """A run that has finished, with the tables that it staged. Every summary is made from one."""

    run: Run

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        """Run a query that `--show-sql` leaves out, as it is no part of the command's work."""
        return self.engine.rows(query, is_shown=False)

    def headline(self, row_noun: str, **counts: int) -> str:
        """Say how many rows were read, how many baskets and how many of each of these nouns there are, and the time."""
        if self.run.outcome.baskets and row_noun != "basket":
            counts = {"basket": self.run.outcome.baskets} | counts
        counts = {row_noun: self.run.outcome.rows_read} | counts
        return f"{', '.join(counted(count, noun) for noun, count in counts.items())}, in {self.run.seconds:.1f} s."

    def sales_headline(self, **counts: int) -> Summary:
        """Give the headline of a run over sales, and how many lines were returns, had no basket key, or had no item."""
        summary, parts = [self.headline("line", **counts), *_returns(self.run)], []
        if skipped := self.run.outcome.rows_skipped:
            # With customers and no --basket, a basket is a customer's day.
            options = vars(self.run.options)
            lacking = "customer or no date" if options.get("customer") and not options.get("basket") else "basket key"
            parts.append(f"{counted(skipped, 'line')} skipped for having no {lacking}")
        if without_item := self.run.outcome.rows_without_item:
            parts.append(f"{counted(without_item, 'line')} without an item")
        return [*summary, "; ".join(parts) + "."] if parts else summary


def load_sales(finished: Finished) -> Summary:
    from pipeline.sales.loaded import description

    nouns = {"item": "sales_items", "customer": "_sales_customers", "store": "_sales_stores"}
    counts = {noun: finished.count(table) for noun, table in nouns.items() if finished.stored.has(table)}
    sales = description.read_description(finished.engine, finished.stored)
    assert sales
    counts = {"line": sales.lines, "basket": sales.baskets} | counts
    totals = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    summary: Summary = [f"{totals}, in {finished.run.seconds:.1f} s."]
    if skipped := finished.run.outcome.rows_skipped:
        summary.append(f"{counted(skipped, 'line')} with no basket key, which no analysis will count.")
    if without_item := finished.run.outcome.rows_without_item:
        summary.append(f"{counted(without_item, 'line')} without an item.")
    summary.append("Commands that are given no source now use these sales. For SQL, see sales_lines and sales_items.")
    return summary


def rules(finished: Finished) -> Summary:
    items, rules = finished.count("items", distinct="item"), finished.count("_rules")
    headline = finished.sales_headline(item=items, itemset=finished.count("_itemsets"), rule=rules)
    return headline + _highlights(finished, "rules") if rules else headline


def affinities(finished: Finished) -> Summary:
    items = finished.count("_pair_items", distinct="item")
    summary = finished.sales_headline(item=items, pair=finished.count("_pairs"))
    together, apart = finished.count("_pairs", sql("direction = 1")), finished.count("_pairs", sql("direction = -1"))
    if together or apart:
        count = finished.count("families", distinct="family")
        families = "1 family" if count == 1 else f"{count:,} families"
        summary.append(f"Beyond chance: {counted(together, 'pair')} together, {apart:,} kept apart, and {families}.")
    if together or not apart:
        summary += _highlights(finished, "pairs")
    if apart:
        summary += [
            grids.pairs_apart(findings.pairs_apart(finished, _SHOWN_PAIRS), finished.group_columns(PAIRS)),
            f"Such items are substitutes, or {findings.why_else_apart(vars(finished.run.options))}.",
        ]
    linked = finished.count("neighbours", sql("score IS NOT NULL"), distinct="item")
    return [
        *summary,
        f"The neighbours table lists what to show beside every item. {linked:,} have some that are bought with them.",
    ]


def _highlights(finished: Finished, table: str) -> Summary:
    """Tabulate the first highlights, or say why there are none. They were picked from `table`."""
    allowed_for = findings.chance_allows_for(vars(finished.run.options))
    if lists := findings.highlights(finished, _SHOWN_FINDINGS):
        has_money = finished.count("highlights", sql("revenue IS NOT NULL"))
        return [
            *(grids.highlights(title, rows, finished.group_columns(HIGHLIGHTS)) for title, rows in lists.items()),
            f"Adjusted lift: how many times as often the sides meet as they would by chance, given {allowed_for}.",
            *(["Excess: the part of the revenue that chance does not explain."] if has_money else []),
            f"The highlights table has {counted(finished.count('highlights'), 'row')}. "
            f"All the {table} are in the {table} table.",
        ]
    reason = f"given {allowed_for}, and all that was searched, chance could explain every finding"
    if isinstance(finished.run.options, SalesOptions) and finished.run.options.customer:
        reason += ", or too few customers are behind it"
    return [f"Nothing stands out: {reason}. The {table} table has them all."]


def _returns(run: Run) -> Summary:
    returned = run.outcome.rows_returned
    text = f"{counted(returned, 'return')} left out, for a quantity of 0 or less. To count them, add --returns keep."
    return [text] if returned else []


def cluster(finished: Finished) -> Summary:
    headline = finished.headline("row", feature=finished.count("scaling"), cluster=finished.count("clusters"))
    return [headline, *centroids.summarise(finished)]


def assign(finished: Finished) -> Summary:
    names = finished.run.outcome.labels
    rows = [
        (f"{cluster} {names.get(str(cluster), '')}".strip(), f"{size:,}", format_number(distance))
        for cluster, size, distance in sorted(others.assigned_clusters(finished))
    ]
    grid = Grid("Assigned", ("cluster", "rows", "mean distance"), rows, text_columns=[0] if names else [])
    return [finished.headline("row", assignment=finished.count("assignments")), grid]


def distances(finished: Finished) -> Summary:
    rows = others.closest_pairs(finished, _SHOWN_PAIRS)
    grid = Grid("The closest pairs", ("id_a", "id_b", "distance"), rows, text_columns=[0, 1])
    return [finished.headline("row", pair=finished.count("distances")), grid]


def customers(finished: Finished) -> Summary:
    rows = others.customer_spread(finished)
    grid = Grid("Per customer", ("", "lowest", "median", "mean", "highest"), rows, text_columns=[0])
    return [finished.headline("line", customer=finished.count("customers")), *_returns(finished.run), grid]
