"""The table of `customers`."""

from pipeline.results.schema import Column, Table

CUSTOMERS = Table(
    "customers",
    "One row per customer who has a basket with a positive total.",
    ("customer",),
    {
        "customer": Column("VARCHAR", "The customer, as text."),
        "recency": Column("BIGINT", "Calendar days since their last such basket."),
        "frequency": Column("BIGINT", "How many such baskets they have."),
        "monetary": Column("DOUBLE", "The sum of all their lines, less refunds."),
    },
)
