"""The report's section on clusters."""

from dataclasses import dataclass

from pipeline.clustering.scores import SILHOUETTE_EXACT
from pipeline.reporting.charts import dendrogram, points, scores
from pipeline.reporting.charts.base import Chart
from pipeline.reporting.data import clustering as cluster_data
from pipeline.reporting.data.clustering import Clustered
from pipeline.reporting.data.profiles import Profile

_TYPICAL_MEMBERS = 3
_SCALES = {
    "zscore": "as z-scores",
    "minmax": "scaled from 0 to 1",
    "log": "as z-scores of their logarithms",
    "none": "unscaled",
    "root": "as the roots of their shares",
}
# The usual rule of thumb for a mean silhouette.
_VERDICTS = (
    (0.7, "the clusters are clearly separate"),
    (0.5, "the clusters are reasonably separate"),
    (0.25, "the clusters are only weakly separate, so many lie near a border"),
    (-2, "the clusters overlap: they divide the data, but are not natural groups"),
)


@dataclass(frozen=True)
class Segment:
    profile: Profile
    typical: list[str]


@dataclass(frozen=True)
class ClustersSection:
    found: Clustered
    method: str
    scale: str
    verdict: str
    is_silhouette_sampled: bool
    segments: list[Segment]
    charts: dict[str, Chart]


def build(found: Clustered, room: float) -> ClustersSection:
    """`room` is the share of the usual number of points that the file can take."""
    shown = cluster_data.profiles(found, cluster_data.SHOWN_CLUSTERS, cluster_data.SHOWN_FEATURES)
    typical = cluster_data.typical_members(found, [each.cluster for each in shown.clusters], _TYPICAL_MEMBERS)
    charts = []
    if found.model.features:
        sample = cluster_data.points(found, max(300, int(cluster_data.PLOTTED_POINTS * room)))
        charts += [scores.profiles(found, shown), points.points(found, sample)]
    if found.stored.has("merges"):
        charts.append(dendrogram.dendrogram(found, cluster_data.crown(found, cluster_data.SHOWN_LEAVES)))
    if len(found.scores) > 1:
        charts += [scores.elbow(found), scores.silhouette(found)][not found.model.features :]
    model, silhouette = found.model, found.chosen.silhouette
    linkage = "Ward's" if model.method == "ward" else model.method
    return ClustersSection(
        found=found,
        method=model.method.replace("k", "k-", 1) if model.method.startswith("k") else f"{linkage} linkage",
        scale=next((_SCALES[each.method] for each in model.scaling if each.method != "none"), _SCALES["none"]),
        verdict="" if silhouette is None else next(words for least, words in _VERDICTS if silhouette > least),
        is_silhouette_sampled=found.rows > SILHOUETTE_EXACT,
        segments=[Segment(each, typical[each.cluster]) for each in shown.clusters],
        charts={chart.name: chart for chart in charts},
    )
