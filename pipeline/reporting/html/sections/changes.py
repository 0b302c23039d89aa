"""Gathers the report's section on what changed."""

from pipeline.reporting import change_wording as wording
from pipeline.reporting.data import changes
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent

_SHOWN_LINKS, _SHOWN_OTHERS, _SHOWN_MOVERS = 10, 5, 5


def build(analysis: StoredAnalysis) -> SectionContent | None:
    if not analysis.stored.has("changes"):
        return None
    found = changes.read_changes(analysis, _SHOWN_LINKS, _SHOWN_OTHERS)
    periods = changes.read_periods(analysis, _SHOWN_MOVERS)
    return {"changes": found, "captions": changes.captions(analysis, found), "periods": periods, "wording": wording}
