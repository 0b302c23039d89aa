"""`sales_items`: each item's baskets, money and days, made afresh or corrected by the baskets that changed."""

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.sales.layout import lists
from pipeline.sales.schema import LOAD
from pipeline.sales.stored.update import Update
from pipeline.statements import Sql, cast, joined, load, name, sql

# A whole name that is one of these is no product's. "Delivery van, red" is one.
_FEE = (
    r"(dotcom |standard |express |next day )?(postage( (and|&) pack(ag)?ing)?|p ?& ?p|carriage"
    r"|freight|shipping|delivery)( (and|&) handling)?( (fee|charge|cost)s?)?"
    r"|((service|bank|card|handling|booking|amazon|bag) )?(fee|charge|surcharge)s?|tips?|gratuity|discount|rounding"
)


def totals(engine: DuckDB, update: Update, blocks: Blocks) -> WorkingTable:
    """(item, baskets, amount, first_day, last_day)"""
    stored, columns, catalog = update.pieces, update.plan.memo.types, update.catalog
    is_sold = sql("NOT is_return" if "is_return" in columns else "true")

    def figures(pieces: Sql, sign: Sql, is_there: Sql, *, has_amounts: bool = "amount" in columns) -> Sql:
        day = name("day") if "day" in columns else cast(None, "DATE")
        values = {"amount": sql("unnest(amounts)" if has_amounts else "NULL"), "day": day, "is_there": is_there}
        return load(
            "sales/loaded/item_figures", pieces=pieces, spellings=stored.spellings, sign=sign, is_sold=is_sold, **values
        )

    if update.is_slight and stored.touched and catalog.has(LOAD.item_totals.name):
        change = sql("(CAST(is_now AS INTEGER) - CAST(was AS INTEGER))")
        terms = [
            figures(stored.touched, change, sql("is_now")),
            load("sales/loaded/changed_baskets", pieces=stored.touched, spellings=stored.spellings, is_sold=is_sold),
        ]
        if update.plan.removed:  # A first or last day may have gone, which only a look at all the lines can tell.
            terms.append(figures(stored.table, sql("1"), sql("true"), has_amounts=False))
        old = "SELECT item, baskets, amount FROM $old" if update.plan.removed else "SELECT * FROM $old"
        terms.append(sql(old, old=catalog[LOAD.item_totals.name]))
    else:
        terms = [figures(stored.table, sql("1"), sql("true")), _baskets(engine, update, is_sold, blocks)]
    parts = joined(" UNION ALL BY NAME ", (sql("(\n$term\n)", term=each) for each in terms))
    return engine.create("item_totals", load("sales/loaded/item_totals", terms=parts, spellings=stored.spellings))


def described(update: Update, item_totals: WorkingTable, item_facts: WorkingTable) -> Sql:
    """The rows of `sales_items`."""
    amount = sql("amount" if "amount" in update.plan.memo.types else "NULL")
    tables = {"totals": item_totals, "facts": item_facts, "spellings": update.pieces.spellings}
    return load("sales/loaded/sales_items", amount=amount, fee=_FEE, **tables)


def _baskets(engine: DuckDB, update: Update, is_sold: Sql, blocks: Blocks) -> Sql:
    """A query for (item, baskets), from all the lines."""
    stored = update.pieces
    query = "SELECT spelling, item, CAST(dense_rank() OVER (ORDER BY item) AS INTEGER) AS item_id FROM $all"
    codes = engine.create("codes", sql(query, all=stored.spellings))
    query = "SELECT basket_key, spellings FROM $pieces WHERE $is_sold AND basket_key IS NOT NULL"
    sold = engine.view("sold_pieces", sql(query, pieces=stored.table, is_sold=is_sold))
    baskets = lists.recoded(engine, sold, stored.split, codes, update.plan.memo.totals().lines, blocks)
    return load("sales/loaded/item_baskets", baskets=baskets, codes=codes)
