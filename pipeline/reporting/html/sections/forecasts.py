"""Gathers the section on forecasts: who is slipping away, how well the forecast did, and the cohorts."""

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent


def build(analysis: StoredAnalysis) -> SectionContent | None:
    return None
