"""The tables of `load` and `customers`."""

from pipeline.results.schema import Column, Table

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
