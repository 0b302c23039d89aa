"""Gathers the sections on the clusters, and on the method that found them."""

from pipeline.clustering.scores import SILHOUETTE_EXACT
from pipeline.reporting.charts import dendrogram, points, profiles, scores
from pipeline.reporting.data.clustering import ClusterSet
from pipeline.reporting.data.profiles import read_profiles
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.limits import ReportLimits

_TYPICAL_MEMBERS = 3
_METHODS = {"kmeans": "k-means", "kmedoids": "k-medoids", "ward": "Ward's linkage"}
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


def build(clusters: ClusterSet, limits: ReportLimits) -> SectionContent:
    model, silhouette = clusters.model, clusters.chosen.silhouette
    largest = read_profiles(clusters.analysis, model.features, profiles.SHOWN_CLUSTERS)
    listed = read_profiles(clusters.analysis, model.features, limits.listed_rows)
    charts = []
    if model.features:
        charts += [profiles.heat_map(clusters, largest), points.points(clusters, limits.plotted_points)]
    if clusters.analysis.stored.has("merges"):
        charts.append(dendrogram.dendrogram(clusters))
    if len(clusters.scores) > 1:
        charts.append(scores.silhouette(clusters))
        if model.features:
            charts.append(scores.elbow(clusters))
    return {
        "clusters": clusters,
        "method": _METHODS.get(model.method, f"{model.method} linkage"),
        "scale": _SCALES[next((each.method for each in model.scaling if each.method != "none"), "none")],
        "verdict": "" if silhouette is None else next(words for least, words in _VERDICTS if silhouette > least),
        "is_silhouette_sampled": clusters.row_count > SILHOUETTE_EXACT,
        "profiles": listed,
        "typical_members": clusters.typical_members([each.cluster for each in listed], _TYPICAL_MEMBERS),
        "charts": {chart.name: chart for chart in charts},
    }
