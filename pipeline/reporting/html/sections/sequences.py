"""Gathers the section on sequences: what new buyers go on to try, and what customers come back for."""

from pipeline.reporting.data import sequences
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent

_SHOWN_PAIRS, _SHOWN_ITEMS = 15, 10


def build(analysis: StoredAnalysis) -> SectionContent:
    return {
        "found": sequences.read_what_follows(analysis, analysis.options_of("sequences"), _SHOWN_PAIRS, _SHOWN_ITEMS)
    }
