"""Gathers the section on substitutes: what is easy to replace, what is not, and the needs."""

from pipeline.reporting.data import substitutes
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent

_SHOWN_ITEMS, _SHOWN_NEEDS = 8, 6


def build(analysis: StoredAnalysis) -> SectionContent:
    within = analysis.options_of("substitutes").get("within")
    return {"review": substitutes.read_review(analysis, within, _SHOWN_ITEMS, _SHOWN_NEEDS)}
