"""Gathers the section on substitutes: what is easy to replace, what is not, and the needs."""

from pipeline.reporting.data import substitutes
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent


def build(analysis: StoredAnalysis, most: int) -> SectionContent:
    within = analysis.options_of("substitutes").get("within")
    return {"review": substitutes.read_review(analysis, within, most, most, with_repeats=True)}
