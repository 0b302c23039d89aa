"""Builds the summary of `forecast`."""

from pipeline.reporting.data import forecasts
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished

_SHOWN_CUSTOMERS = 8


def summary(finished: Finished) -> Summary:
    outlook = forecasts.read_outlook(finished, _SHOWN_CUSTOMERS)
    returned = forecasts.describe_cohorts(forecasts.read_cohorts(finished))
    return [
        finished.headline("line", customer=outlook.totals.customers),
        *outlook.overview(),
        *([outlook.customers()] if outlook.most_at_risk else []),
        outlook.trial(),
        *outlook.verdict(),
        *filter(None, [returned]),
        "Every customer is in the forecasts table, and every month in cohorts.",
    ]
