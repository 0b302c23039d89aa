"""What each segment's customers are like, in the figures that its name and its description are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.ids import Ids
from pipeline.matrix import Indices
from pipeline.segmenting.measuring import Bought
from pipeline.statements import load, sql


class Trait(NamedTuple):
    """A category of --mix, with its share of a segment's spending and of everyone's."""

    value: str
    share: float
    overall: float

    @property
    def excess(self) -> float:
        return self.share - self.overall


class Typical(NamedTuple):
    """A row of `segmenting/typical`, and with --mix every category."""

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
    overall_mean: float
    traits: Sequence[Trait] = ()


@dataclass(frozen=True)
class Figures:
    # (id, cluster)
    members: WorkingTable
    # With --mix, its rows of `profiles`.
    profiles: WorkingTable | None
    # Those that have any customers, in order of number.
    segments: list[Typical]


def of_segments(engine: DuckDB, found: Bought, mix: str | None, ids: Ids, clusters: Indices) -> Figures:
    frame = pl.concat(pl.DataFrame({"id": block, "cluster": clusters[at]}) for at, block in ids)
    with engine.borrowing(frame.to_arrow()) as query:
        members = engine.create("segment_members", query)
    query = load("segmenting/typical", customers=found.customers, labels=members)
    segments = [Typical(*row) for row in engine.rows(query)]
    if not found.spent:
        return Figures(members, None, segments)
    cells = "SELECT customer, $mix AS attribute, category AS value, amount AS weight FROM $spent"
    spending = sql(cells, mix=mix, spent=found.spent)
    profiles = engine.create("mix_profiles", load("segmenting/profiles", traits=spending, labels=members))
    shares = "SELECT value, share, overall_share FROM $profiles WHERE cluster = $cluster"
    for at, each in enumerate(segments):
        rows = engine.rows(sql(shares, profiles=profiles, cluster=each.cluster))
        segments[at] = each._replace(traits=[Trait(*row) for row in rows])
    return Figures(members, profiles, segments)
