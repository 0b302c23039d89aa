"""Gathers the section on forecasts: who is slipping away, how well the forecast did, and the cohorts."""

from pipeline.reporting.data import forecasts
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent

_SHOWN_COHORTS, _SHOWN_MONTHS = 24, 12


def build(analysis: StoredAnalysis, most: int) -> SectionContent | None:
    if not all(map(analysis.stored.has, forecasts.TABLES)):
        return None
    cohorts = forecasts.read_cohorts(analysis)
    # All of a cohort buy in its own month, so that one is not drawn.
    shown = [(first, later[:_SHOWN_MONTHS]) for first, *later in cohorts[-_SHOWN_COHORTS:]]
    months = max(len(later) for _, later in shown)
    is_whole = len(shown) == len(cohorts) and months == len(cohorts[0]) - 1
    return {
        "outlook": forecasts.read_outlook(analysis, most),
        "cohorts": shown,
        "months": months,
        "has_unfinished": any(not month.is_complete for first, later in shown for month in (first, *later)),
        "returned": forecasts.describe_cohorts(cohorts),
        "subset": None if is_whole else _describe_subset(len(shown), len(cohorts), months, len(cohorts[0]) - 1),
    }


def _describe_subset(shown: int, cohorts: int, months: int, all_months: int) -> str:
    which = "each cohort" if shown == cohorts else f"the latest {shown} of {cohorts:,} cohorts"
    return f"the first {months} of up to {all_months:,} months, for {which}."
