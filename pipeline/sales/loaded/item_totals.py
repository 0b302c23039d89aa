"""Makes `sales_items`: each item's baskets, money and days, recomputed or else corrected by the touched baskets."""

from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales import fees
from pipeline.sales.blocks import Blocks
from pipeline.sales.layout import sets
from pipeline.sales.schema import LOAD
from pipeline.sales.stored.manifest import count_lines
from pipeline.sales.stored.update import StoreUpdate
from pipeline.statements import Sql, cast, joined, load, name, sql


def total_items(engine: DuckDB, update: StoreUpdate, blocks: Blocks) -> WorkingTable:
    """Create (item, baskets, amount, first_day, last_day), by adding up queries that each give some of those."""
    spellings, touched, columns = update.pieces.spellings, update.small_change, update.manifest.types
    is_sold = sql("NOT is_return" if "is_return" in columns else "true")
    all_pieces = sql("(SELECT *, 1 AS change, true AS is_stored FROM $pieces)", pieces=update.pieces.table)

    def amounts_and_days(rows: Sql, *, with_amounts: bool = True) -> Sql:
        return load(
            "sales/loaded/item_amounts_and_days",
            pieces=rows,
            spellings=spellings,
            amount=sql("unnest(amounts)" if with_amounts and "amount" in columns else "NULL"),
            day=name("day") if "day" in columns else cast(None, "DATE"),
            is_sold=is_sold,
        )

    if touched and update.catalog.has(LOAD.item_totals.name):
        old = update.catalog[LOAD.item_totals.name]
        basket_changes = """SELECT item,
                count(DISTINCT basket_key) FILTER (is_stored)
                - count(DISTINCT basket_key) FILTER (was_stored) AS baskets
            FROM (SELECT basket_key, was_stored, is_stored, unnest(spellings) AS spelling FROM $touched WHERE $is_sold)
            JOIN $spellings USING (spelling) GROUP BY item"""
        terms = [amounts_and_days(touched), sql(basket_changes, touched=touched, spellings=spellings, is_sold=is_sold)]
        if update.plan.removed:  # A first or last day may have gone, which only a look at all the lines can tell.
            terms.append(amounts_and_days(all_pieces, with_amounts=False))
            terms.append(sql("SELECT item, baskets, amount FROM $old", old=old))
        else:
            terms.append(sql("SELECT * FROM $old", old=old))
    else:
        terms = [amounts_and_days(all_pieces), _count_baskets(engine, update, is_sold, blocks)]
    union = joined(" UNION ALL BY NAME ", (sql("(\n$term\n)", term=each) for each in terms))
    return engine.create("item_totals", load("sales/loaded/item_totals", terms=union, spellings=spellings))


def sales_items(
    update: StoreUpdate, item_totals: WorkingTable, item_dimension: WorkingTable, included: Sequence[str]
) -> Sql:
    """Give the query for `sales_items`: the totals, with each item's label and category."""
    amount = sql("amount" if "amount" in update.manifest.types else "NULL")
    tables = {"totals": item_totals, "dimension": item_dimension, "spellings": update.pieces.spellings}
    return load("sales/loaded/sales_items", amount=amount, is_fee=fees.is_fee(included), **tables)


def _count_baskets(engine: DuckDB, update: StoreUpdate, is_sold: Sql, blocks: Blocks) -> Sql:
    """Give a query for (item, baskets), from all the lines."""
    pieces = update.pieces
    query = "SELECT spelling, item, CAST(dense_rank() OVER (ORDER BY item) AS INTEGER) AS item_id FROM $spellings"
    codes = engine.create("codes", sql(query, spellings=pieces.spellings))
    query = "SELECT basket_key, spellings FROM $pieces WHERE $is_sold AND basket_key IS NOT NULL"
    sold = sql(query, pieces=pieces.table, is_sold=is_sold)
    baskets = sets.baskets_from_pieces(engine, sold, pieces.split, codes, count_lines(update.manifest.stored), blocks)
    query = """SELECT item, baskets
        FROM (SELECT item_id, count(*) AS baskets FROM (SELECT unnest(item_ids) AS item_id FROM $baskets) GROUP BY ALL)
        JOIN (SELECT DISTINCT item_id, item FROM $codes) USING (item_id)"""
    return sql(query, baskets=baskets, codes=codes)
