"""Finds the loaded sales that an analysis was made from, and the money of its items."""

from typing import NamedTuple

from pipeline.recommending.schema import RANGE_REVIEW
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.results.database import HISTORY
from pipeline.sales.schema import SALES_ITEMS
from pipeline.statements import Sql, name, sql


class ItemMoney(NamedTuple):
    # (item, money)
    query: Sql
    item_count: int
    total: float
    # Which sales the money is of.
    basis: str


def loaded_sales(analysis: StoredAnalysis, run: Record) -> StoredAnalysis | None:
    """Give the analysis that holds the loaded sales that a run used, unless it named a source of its own."""
    if not run.load_id:
        return None
    runs = name(analysis.stored.catalog, *HISTORY)
    rows = analysis.rows(sql("SELECT name FROM $runs WHERE run_id = $load", runs=runs, load=run.load_id))
    return analysis.sibling(rows[0][0]) if rows else None


def item_money(analysis: StoredAnalysis) -> ItemMoney | None:
    """Find each item's money, in the loaded sales or else in the range review. No other result stores it."""
    loads = filter(None, (loaded_sales(analysis, run) for run in reversed(analysis.past_runs)))
    sources = [(each, SALES_ITEMS.name, "amount", "all the loaded sales, less refunds") for each in loads][:1]
    sources.append((analysis, RANGE_REVIEW.name, "revenue", "the sales that were searched for substitutes"))
    for holder, table, column, basis in sources:
        if not holder.stored.has(table):
            continue
        template = "SELECT item, $column AS money FROM $table WHERE $column IS NOT NULL"
        query = sql(template, column=name(column), table=holder.stored[table])
        count, total = analysis.engine.row(sql("SELECT count(*), fsum(money) FROM ($all)", all=query))
        if count:
            return ItemMoney(query, count, total, basis)
    return None
