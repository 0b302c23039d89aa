"""Gathers the section on sequences: what new buyers go on to try, and what customers come back for."""

from pipeline.reporting.data import sequences
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent


def build(analysis: StoredAnalysis, most: int) -> SectionContent:
    options = analysis.options_of("sequences")
    return {"found": sequences.read_what_follows(analysis, options, most, most, with_repeats=True)}
