"""Reads what the report and the charts show of a clustering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.clustering.model import ClusteringModel
from pipeline.clustering.stored import load_model
from pipeline.matrix import Floats, Indices
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.profiles import RFM_HEADINGS
from pipeline.statements import load, sql
from pipeline.text import counted

TABLES = ("labels", "clusters", "centroids", "scores", "scaling", "points", "_clustering")
# The commands that make a clustering.
COMMANDS = ("cluster", "cut", "segment")
_MIN_SAMPLED_PER_CLUSTER = 5


class PointSample(NamedTuple):
    ids: list[str]
    clusters: Indices
    # One row per feature, in original units.
    values: Floats


@dataclass(frozen=True)
class ClusterSet:
    """A clustering's model and scores, with the words for its parts, and methods that read more of it."""

    analysis: StoredAnalysis
    model: ClusteringModel
    row_count: int
    # The rows of `scores`, by ascending k.
    scores: list[Record]
    # By cluster. It is empty except after `segment`.
    segment_names: dict[int, str]

    @property
    def chosen(self) -> Record:
        """The scores of the k that the labels are for."""
        return next(score for score in self.scores if score.is_chosen)

    @property
    def row_noun(self) -> str:
        is_rfm = self.model.features and set(self.model.features) <= RFM_HEADINGS.keys()
        return "customer" if self.segment_names or is_rfm else "row"

    @property
    def cluster_noun(self) -> str:
        return "segment" if self.segment_names else "cluster"

    def cluster_name(self, cluster: int) -> str:
        return f"{cluster}. {self.segment_names[cluster]}" if self.segment_names else f"Cluster {cluster}"

    def feature_name(self, feature: str) -> str:
        return RFM_HEADINGS.get(feature, feature) if self.row_noun == "customer" else feature

    @property
    def choice_of_k(self) -> str:
        """Say why there are this many clusters."""
        options, k, noun = self.analysis.options_of(*COMMANDS), self.chosen.k, self.cluster_noun
        if self.segment_names:
            return self._choice_of_segments(options.get("k"))
        if len(self.scores) == 1:
            if (height := options.get("height")) is not None:
                return f"Cutting the tree at the height that was asked for, {height:g}, gave {counted(k, noun)}."
            return f"That number, {k:,}, was asked for, and no other was tried."
        start = f"Of {self.scores[0].k} to {self.scores[-1].k} {noun}s, {k} gave the best silhouette"
        if min_size := options.get("min_size"):
            return f"{start} with no cluster under the least size that was asked for, {min_size}."
        others = [each for each in self.scores if not each.is_chosen and each.silhouette is not None]
        if not others or self.chosen.silhouette is None:
            return f"{start}."
        second = max(others, key=lambda each: each.silhouette)
        return f"{start}, or separation: {self.chosen.silhouette:.2f}, against {second.silhouette:.2f} for {second.k}."

    def _choice_of_segments(self, asked: object) -> str:
        from pipeline.segmenting import settings

        saved, k = settings.load(self.analysis.engine, self.analysis.stored), len(self.segment_names)
        reason = f"{k} was chosen by how stable and how separate the segments are"
        if len(self.scores) > 1:
            tried = f"{self.scores[0].k} to {self.scores[-1].k}"
            return f"Of {tried} segments, {reason}. Of several that do about as well, the most are taken."
        if saved and saved.found_on != saved.as_of:
            return f"There are {k}, as these were carried over from the sales up to {saved.found_on}."
        if str(asked) == str(k):
            return f"That number, {k}, was asked for, and no other was tried."
        return f"When they were first found, {reason}."

    def overall_means(self) -> dict[str, float]:
        """Read each feature's mean over all rows, in original units."""
        stored = self.analysis.stored
        query = "SELECT feature, weighted_avg(value, size) FROM $centroids JOIN $sizes USING (cluster) GROUP BY feature"
        return dict(self.analysis.rows(sql(query, centroids=stored["centroids"], sizes=stored["clusters"])))

    def typical_members(self, clusters: Sequence[int], most: int) -> dict[int, list[str]]:
        """Read, for each of these clusters, the ids of the rows that are nearest to its centroid."""
        query = (
            "SELECT cluster, min_by(id, (distance, id), $most) FROM $labels WHERE cluster IN ($all) GROUP BY cluster"
        )
        return dict(self.analysis.rows(sql(query, labels=self.analysis.stored["labels"], all=clusters, most=most)))

    def sample(self, most: int) -> PointSample:
        """Read a sample of the rows that is the same every time, and has a few from each cluster."""
        query = load(
            "reporting/clustering/sampled_points",
            points=self.analysis.stored["points"],
            labels=self.analysis.stored["labels"],
            min_per_cluster=_MIN_SAMPLED_PER_CLUSTER,
            most=most,
        )
        rows = self.analysis.engine.frame(query)
        values = rows["features"].explode().to_numpy().reshape(len(rows), -1).T
        return PointSample(rows["id"].to_list(), rows["cluster"].to_numpy(), np.ascontiguousarray(values))


def read_clusters(analysis: StoredAnalysis) -> ClusterSet:
    """Read an analysis's clustering, or say to run `cluster` first."""
    engine, stored = analysis.engine, analysis.stored
    tables = {table: stored.require(table, "cluster") for table in TABLES}
    (row_count,) = engine.row(sql("SELECT sum(size) FROM $clusters", clusters=tables["clusters"]))
    names = engine.rows(sql("SELECT cluster, name FROM $all", all=stored["segments"])) if stored.has("segments") else []
    scores = analysis.read_table("scores", order_by="k")
    return ClusterSet(analysis, load_model(engine, stored), row_count, scores, dict(names))
