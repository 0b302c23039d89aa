"""Reads how well each number of clusters fitted."""

from typing import NamedTuple

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.statements import sql


class ClusteringScore(NamedTuple):
    """A row of `scores`. The sums of squares are None where the rows have no coordinates."""

    k: int
    wss: float | None
    bss: float | None
    tss: float | None
    silhouette: float | None
    is_chosen: bool
    # None except after k-medoids.
    loss: float | None


def read_scores(analysis: StoredAnalysis) -> list[ClusteringScore]:
    query = "SELECT k, wss, bss, tss, silhouette, is_chosen, $loss FROM $scores ORDER BY k"
    rows = analysis.rows(sql(query, loss=analysis.column_or_null("scores", "loss"), scores=analysis.stored["scores"]))
    return [ClusteringScore(*row) for row in rows]
