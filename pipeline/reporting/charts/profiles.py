"""Draws each cluster's mean on each feature, as a heat map."""

from typing import Any

import plotly.graph_objects as go

from pipeline.reporting.charts.base import INK, Chart, axis, label, new_figure, tooltip
from pipeline.reporting.data.clustering import ClusterSet
from pipeline.reporting.data.profiles import ClusterProfile, distinguishing_features
from pipeline.reporting.wording import format_number

SHOWN_CLUSTERS, SHOWN_FEATURES = 30, 20
# Light at both ends, so that dark figures can be read on any cell.
_CONTRAST_COLOURS = ("#6fa8dc", "#f7f8fa", "#f0995a")
# The colour is deepest at so many standard deviations from the overall mean.
_FULL_CONTRAST = 2


def heat_map(clusters: ClusterSet, profiles: list[ClusterProfile], most_features: int = SHOWN_FEATURES) -> Chart:
    """Draw a row for each of the features that differ most, a column for each profile, and one for all rows."""
    features, overall = distinguishing_features(profiles, most_features), clusters.overall_means()
    names, noun = list(map(clusters.feature_name, features)), clusters.cluster_noun
    headings = [*(clusters.cluster_name(each.cluster) for each in profiles), f"All {clusters.row_noun}s"]
    means = [[*(each.means[feature] for each in profiles), overall[feature]] for feature in features]
    contrasts = [[*(each.contrasts[feature] for each in profiles), 0.0] for feature in features]
    cells = [[format_number(mean, 3) for mean in row] for row in means]
    hovers = [
        [
            tooltip(name, f"{heading}: mean {format_number(mean, 6)}", f"{gap:+.2f} standard deviations, once scaled")
            for heading, mean, gap in zip(headings, means[at], contrasts[at], strict=True)
        ]
        for at, name in enumerate(names)
    ]
    grid = go.Heatmap(
        z=contrasts,
        zmin=-_FULL_CONTRAST,
        zmax=_FULL_CONTRAST,
        colorscale=list(_CONTRAST_COLOURS),
        showscale=False,
        xgap=3,
        ygap=3,
        text=cells,
        texttemplate="%{text}",
        textfont={"size": 12, "color": INK},
        hoverinfo="text",
        hovertext=hovers,
    )
    columns = [*(f"<b>{each.cluster}</b>" for each in profiles), "All"]
    plot = new_figure(
        [grid],
        64 + 38 * len(features),
        xaxis=_labelled_axis(noun.title(), columns, side="top", tickangle=0),
        yaxis=_labelled_axis("", [label(name, 20, 2) for name in names], autorange="reversed"),
    )
    guide = f"Each {noun}'s mean, in original units. "
    guide += f"Orange is high beside the other {clusters.row_noun}s, and blue is low."
    if clusters.model.scaling[0].method == "log":
        guide += " The colours compare logarithms, as the clustering did."
    subsets = []
    if len(profiles) < clusters.chosen.k:
        subsets.append(f"The {len(profiles):,} largest of {clusters.chosen.k:,} clusters.")
    if len(features) < (total := len(clusters.model.features)):
        subsets.append(f"The {len(features):,} of {total:,} features that differ most between {noun}s.")
    cell_width = 10 + 7 * max(len(text) for row in cells for text in row)
    width = 20 + 7 * min(20, max(map(len, names))) + cell_width * len(columns)
    return Chart("profiles", "Profiles", guide, " ".join(subsets), plot, min_width=width)


def _labelled_axis(title: str, labels: list[str], **settings: Any) -> dict[str, Any]:
    look = {"showgrid": False, "fixedrange": True, "ticks": "", "ticklabelstandoff": 4, "tickfont": {"color": INK}}
    return axis(title, tickvals=list(range(len(labels))), ticktext=labels, **settings, **look)
