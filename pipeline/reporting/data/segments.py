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
    stability: float
    # Medians.
    recency: float
    frequency: float
    monetary: float


@dataclass(frozen=True)
class Segments:
    segments: list[Segment]
    mix: str | None
    verdict: str
    # From --profile.
    traits: Grid | None


def read(engine: DuckDB, stored: Catalog) -> Segments:
    from pipeline.segmenting import settings

    kept = settings.load(engine, stored)
    assert kept
    query = sql(
        "SELECT $columns FROM $all ORDER BY cluster", columns=list(map(name, Segment._fields)), all=stored["segments"]
    )
    found, mix = [Segment(*row) for row in engine.rows(query, is_shown=False)], kept.columns["category"]
    query = load("reporting/data/notable_traits", profiles=stored["profiles"], segments=stored["segments"], mix=mix)
    rows = [
        (segment, f"{attribute}: {value}", f"{share:.0%}", f"{overall:.0%}", f"{index:.0f}")
        for segment, attribute, value, share, overall, index in engine.rows(query, is_shown=False)
    ]
    traits = Grid("Who they are, beyond chance", ("segment", "trait", "share", "overall", "index"), rows, words=[0, 1])
    return Segments(found, mix, kept.verdict, traits if rows else None)
