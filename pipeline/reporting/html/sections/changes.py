"""Gathers the report's section on what changed."""

from dataclasses import replace

from pipeline.reporting import change_wording as wording
from pipeline.reporting.data import changes
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.html.templates import SectionContent


def build(analysis: StoredAnalysis, most: int) -> SectionContent | None:
    if not analysis.stored.has("changes"):
        return None
    periods = changes.read_periods(analysis, most)
    found = changes.read_changes(analysis, most, most, with_repeats=True)
    if periods:
        periods = replace(
            periods, categories=_largest(periods.categories, most), continuing=_largest(periods.continuing, most)
        )
    return {"changes": found, "captions": changes.captions(analysis, found), "periods": periods, "wording": wording}


def _largest(movers: list[Record], most: int) -> list[Record]:
    return sorted(movers, key=lambda each: -abs(each.change))[:most]
