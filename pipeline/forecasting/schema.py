"""The tables that `forecast` writes."""

from pipeline.results.schema import Column, Table

FORECASTS = Table(
    "forecasts",
    "One row per customer, with what they are expected to do within the horizon.",
    ("customer",),
    {
        "customer": Column("VARCHAR", "The customer, as text."),
        "chance": Column("DOUBLE", "The chance that they buy at all."),
        "visits": Column("DOUBLE", "The days on which they are expected to buy."),
        "amount": Column("DOUBLE", "What they are expected to spend, net of refunds. Null without --amount."),
        "usual_amount": Column("DOUBLE", "What they have usually spent in so long a time."),
        "at_risk": Column("DOUBLE", "Their usual amount less the expected one, or 0."),
        "usual_gap": Column("DOUBLE", "The mean number of days between their visits. Null after just one."),
        "days_silent": Column("BIGINT", "The days since their last visit."),
        "stopped": Column("VARCHAR[]", "What they bought regularly and no longer do, by the money that it took."),
    },
)
