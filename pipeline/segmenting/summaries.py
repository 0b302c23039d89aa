"""Summarises each segment's customers, in the figures that its name and its description are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.ids import Ids
from pipeline.matrix import Indices
from pipeline.segmenting.features import CustomerTotals
from pipeline.statements import load, sql


class CategoryShare(NamedTuple):
    """A category of --mix, with its share of a segment's spending and of everyone's."""

    value: str
    share: float
    overall: float

    @property
    def excess(self) -> float:
        return self.share - self.overall


class SegmentSummary(NamedTuple):
    """A segment's totals and medians, from `summaries.sql`. A rank is the share of all customers below the median."""

    cluster: int
    customers: int
    revenue: float
    recency: int
    frequency: int
    monetary: float
    one_time_share: float
    recency_rank: float
    frequency_rank: float
    monetary_rank: float
    # The mean spending of all customers.
    overall_mean: float
    categories: Sequence[CategoryShare] = ()


@dataclass(frozen=True)
class SegmentStatistics:
    # (id, cluster)
    members: WorkingTable
    # With --mix, its rows of `profiles`.
    profiles: WorkingTable | None
    # The segments that have any customers, in order of number.
    summaries: list[SegmentSummary]


def summarise(
    engine: DuckDB, totals: CustomerTotals, mix: str | None, ids: Ids, clusters: Indices
) -> SegmentStatistics:
    frame = pl.concat(pl.DataFrame({"id": block, "cluster": clusters[part]}) for part, block in ids)
    with engine.borrowing(frame.to_arrow()) as query:
        members = engine.create("segment_members", query)
    query = load("segmenting/summaries", customers=totals.customers, members=members)
    summaries = [SegmentSummary(*row) for row in engine.rows(query)]
    if not totals.spending:
        return SegmentStatistics(members, None, summaries)
    cells = "(SELECT customer, $mix AS attribute, category AS value, amount AS weight FROM $spending)"
    traits = sql(cells, mix=mix, spending=totals.spending)
    profiles = engine.create("mix_profiles", load("segmenting/profiles", traits=traits, members=members))
    shares = "SELECT value, share, overall_share FROM $profiles WHERE cluster = $cluster"
    for at, each in enumerate(summaries):
        rows = engine.rows(sql(shares, profiles=profiles, cluster=each.cluster))
        summaries[at] = each._replace(categories=[CategoryShare(*row) for row in rows])
    return SegmentStatistics(members, profiles, summaries)
