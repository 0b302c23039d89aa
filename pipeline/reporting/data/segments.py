"""Reads the segments, for the terminal and the report alike."""

from typing import Any, NamedTuple

from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.grid import Grid
from pipeline.statements import load, sql

_TRAITS_PER_SEGMENT = 3


class SegmentSet(NamedTuple):
    # The rows of `segments`.
    segments: list[Record]
    # The column of `--mix`.
    mix: str | None
    # Whether the segments are natural groups, in a sentence.
    verdict: str
    # The values of `--profile` that are commoner in a segment than chance explains.
    traits: Grid | None


def read_segments(analysis: StoredAnalysis) -> SegmentSet:
    from pipeline.segmenting import settings

    saved = settings.load(analysis.engine, analysis.stored)
    assert saved
    segments = analysis.read_table("segments", order_by="cluster")
    return SegmentSet(segments, saved.mix, saved.verdict, _notable_traits(analysis, saved.mix))


def read_traits(analysis: StoredAnalysis, mix: str | None) -> list[Record]:
    """Read all of `profiles`, from each attribute's commonest value. A row `is_notable` if it is beyond chance."""
    notable = _read_notable(analysis, mix, analysis.count("profiles"))
    keys = {(cluster, attribute, value) for _, attribute, value, *_, cluster in notable}
    query = "FROM $profiles ORDER BY attribute, overall_share DESC, value, cluster"
    rows = analysis.records(sql(query, profiles=analysis.stored["profiles"]))
    return [Record(**vars(row), is_notable=(row.cluster, row.attribute, row.value) in keys) for row in rows]


def _notable_traits(analysis: StoredAnalysis, mix: str | None) -> Grid | None:
    rows = [
        (segment, f"{attribute}: {value}", f"{share:.0%}", f"{overall:.0%}", f"{index:.0f}")
        for segment, attribute, value, share, overall, index, _ in _read_notable(analysis, mix, _TRAITS_PER_SEGMENT)
    ]
    columns = ("segment", "trait", "share", "overall", "index")
    return Grid("Who they are, beyond chance", columns, rows, text_columns=[0, 1]) if rows else None


def _read_notable(analysis: StoredAnalysis, mix: str | None, per_segment: int) -> list[tuple[Any, ...]]:
    from pipeline.findings.evidence import ERROR_RATE
    from pipeline.mining.output import fisher_test

    counts = load("reporting/segments/trait_counts", profiles=analysis.stored["profiles"], mix=mix)
    query = load(
        "reporting/segments/notable_traits",
        tested=fisher_test(sql("($counts)", counts=counts)),
        segments=analysis.stored["segments"],
        risk=ERROR_RATE,
        per_segment=per_segment,
    )
    return analysis.rows(query)
