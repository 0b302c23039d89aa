"""Segments, as the terminal and the report show them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pipeline.reporting.grid import Grid
from pipeline.statements import load, name, sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog


class Segment(NamedTuple):
    cluster: int
    name: str
    description: str
    customers: int
    share: float
    revenue: float
    revenue_share: float | None
    # None if it has no customers.
    stability: float | None


@dataclass(frozen=True)
class Segments:
    segments: list[Segment]
    mix: str | None
    verdict: str
    # From --profile.
    traits: Grid | None


def read(engine: DuckDB, stored: Catalog) -> Segments:
    from pipeline.findings.evidence import RISK
    from pipeline.segmenting import settings

    kept = settings.load(engine, stored)
    assert kept
    query = sql(
        "SELECT $columns FROM $all ORDER BY cluster", columns=list(map(name, Segment._fields)), all=stored["segments"]
    )
    found, mix = [Segment(*row) for row in engine.rows(query, is_shown=False)], kept.mix
    counts = load("reporting/data/trait_counts", profiles=stored["profiles"], mix=mix)
    tested = load("mining/output/fisher", counted=sql("($counts)", counts=counts))
    query = load("reporting/data/notable_traits", tested=tested, segments=stored["segments"], risk=RISK)
    rows = [
        (segment, f"{attribute}: {value}", f"{share:.0%}", f"{overall:.0%}", f"{index:.0f}")
        for segment, attribute, value, share, overall, index in engine.rows(query, is_shown=False)
    ]
    traits = Grid("Who they are, beyond chance", ("segment", "trait", "share", "overall", "index"), rows, words=[0, 1])
    return Segments(found, mix, kept.verdict, traits if rows else None)
