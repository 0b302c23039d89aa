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
        "amount": Column("DOUBLE", "What they are expected to spend, net of refunds. Money is null without --amount."),
        "usual_visits": Column(
            "DOUBLE", "Their visits in so long a time, on average over the last year. Their very first is left out."
        ),
        "usual_amount": Column("DOUBLE", "What they spent in so long a time, measured in the same way."),
        "at_risk": Column("DOUBLE", "Their usual amount less the expected one, or 0."),
        "usual_gap": Column("DOUBLE", "The mean number of days between their visits. Null after just one."),
        "days_silent": Column("BIGINT", "The days since their last visit."),
        "stopped": Column(
            "VARCHAR[]", "What they bought regularly and no longer do, from the most money. Null with no items."
        ),
    },
)
FORECAST_TRIALS = Table(
    "forecast_trials",
    "One row per way of forecasting, as it did on the last horizon when that was hidden from it.",
    ("method",),
    {
        "method": Column("VARCHAR", "basketry, BG/NBD or same as last period."),
        "cases": Column("BIGINT", "The customers that it was tried on: all who had bought before the hidden days."),
        "auc": Column("DOUBLE", "How often it ranks one who came above one who did not. Null if all or none came."),
        "brier": Column("DOUBLE", "The mean squared error of its chances."),
        "visits_rmse": Column("DOUBLE", "The root mean squared error of a customer's visits."),
        "amount_rmse": Column("DOUBLE", "That of their spending."),
        "amount_bias": Column("DOUBLE", "How far its total spending was above the true one, as a share of that."),
        "calibration_gap": Column("DOUBLE", "The largest gap between chance and outcome in any tenth, by chance."),
        "loss_caught": Column(
            "DOUBLE", "Of all the usual spending that was lost, the share of its tenth most at risk."
        ),
        "first_day": Column("DATE", "The first hidden day."),
        "last_day": Column("DATE", "The last. The forecasts are for as many days after it."),
    },
)
COHORTS = Table(
    "cohorts",
    "One row per month of first purchase, and month since then.",
    ("cohort", "age"),
    {
        "cohort": Column("DATE", "The first day of the month in which these customers first bought."),
        "age": Column("BIGINT", "The months since then, from 0."),
        "customers": Column("BIGINT", "The customers in the cohort."),
        "active": Column("BIGINT", "Those who bought in this month."),
        "amount": Column("DOUBLE", "What the cohort spent in this month, net of refunds."),
        "is_complete": Column("BOOLEAN", "False if the sales end before this month does."),
        "is_first": Column("BOOLEAN", "True for the earliest cohort, which holds the shop's old customers too."),
    },
)
