"""Declares the tables that `load` and `customers` write."""

from typing import NamedTuple

from pipeline.results.schema import Column, Table
from pipeline.sales.stored.schema import LineStore, hidden_tables

CUSTOMERS = Table(
    "customers",
    "One row per customer who has bought something, even for nothing.",
    ("customer",),
    {
        "customer": Column("VARCHAR", "The customer, as text."),
        "recency": Column("BIGINT", "Calendar days since their last purchase."),
        "frequency": Column("BIGINT", "How many of their baskets hold a purchase."),
        "monetary": Column("DOUBLE", "The sum of all their lines, less refunds."),
    },
)


SALES_LINES = Table(
    "sales_lines",
    "One row per loaded sales line, returns included. The columns of --keep and of lookup tables follow these.",
    (),
    {
        "basket": Column("VARCHAR", "The basket's key, as text."),
        "item": Column("VARCHAR", "The item, as text."),
        "customer": Column("VARCHAR", "The customer, as text. Like any role, it is null if the sales have none."),
        "date": Column("DATE", "The calendar day."),
        "store": Column("VARCHAR", "Where it was sold. A store that the source gives as a number stays a number."),
        "quantity": Column("DOUBLE", "How much was sold."),
        "amount": Column("DOUBLE", "The line's money, with a minus sign on a refund."),
        "is_return": Column("BOOLEAN", "Its quantity is 0 or less."),
    },
)
SALES_ITEMS = Table(
    "sales_items",
    "One row per item of the loaded sales.",
    ("item",),
    {
        "item": Column("VARCHAR", "The item, as text."),
        "label": Column("VARCHAR", "Its commonest readable name; null without one."),
        "category": Column("VARCHAR", "Its commonest category; null without one."),
        "baskets": Column("BIGINT", "Baskets that hold it. A return is in none."),
        "amount": Column("DOUBLE", "The sum of its lines, less refunds."),
        "first_day": Column("DATE", "The first day on which it was sold."),
        "last_day": Column("DATE", "The last."),
        "is_fee": Column("BOOLEAN", "Its whole name says that it is postage, a fee, a tip, a discount or the like."),
    },
)


class LoadTables(NamedTuple):
    """The hidden tables that `load` keeps beside its `LineStore`."""

    # One row, with `loaded.description.LoadDescription` as JSON.
    description: Table
    # One row per code of a spelling, a customer or a store, with what it stands for and its lookup tables' columns.
    item_dimension: Table
    customer_dimension: Table
    store_dimension: Table
    # The figures of `sales_items`, exact, for the next load to correct.
    item_totals: Table


STORE = LineStore(*hidden_tables("sales", LineStore._fields))
LOAD = LoadTables(*hidden_tables("sales", LoadTables._fields))
DIMENSIONS = {"item": LOAD.item_dimension, "customer": LOAD.customer_dimension, "store": LOAD.store_dimension}
