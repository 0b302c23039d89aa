"""Draws the scores of each number of clusters that was tried."""

import plotly.graph_objects as go

from pipeline.clustering.scores import SILHOUETTE_EXACT, SILHOUETTE_SAMPLE
from pipeline.reporting.charts.base import ACCENT, PALETTE, Chart, axis, new_figure, tooltip
from pipeline.reporting.data.clustering import ClusterSet
from pipeline.reporting.wording import format_number
from pipeline.text import counted


def elbow(clusters: ClusterSet) -> Chart:
    guide = f"The variation left within {clusters.cluster_noun}s, which falls as they grow in number."
    if len(clusters.scores) > 1:
        guide += f" It did not choose that number. {clusters.choice_of_k}"
    plot = _line_over_k(clusters, "Within-cluster sum of squares", [score.wss for score in clusters.scores])
    return Chart("elbow", "Elbow", guide, "", plot.update_yaxes(rangemode="tozero"))


def silhouette(clusters: ClusterSet) -> Chart:
    guide = (
        f"How much nearer {clusters.row_noun}s are to their own {clusters.cluster_noun} than to the next, "
        "from -1 to 1. Higher is better."
    )
    subset = f"From a random sample of {SILHOUETTE_SAMPLE:,} of {counted(clusters.row_count, clusters.row_noun)}."
    plot = _line_over_k(clusters, "Mean silhouette", [score.silhouette for score in clusters.scores])
    return Chart("silhouette", "Silhouette", guide, subset if clusters.row_count > SILHOUETTE_EXACT else "", plot)


def _line_over_k(clusters: ClusterSet, measure: str, values: list[float | None]) -> go.Figure:
    ks, noun = [score.k for score in clusters.scores], clusters.cluster_noun
    line = go.Scatter(
        x=ks,
        y=values,
        mode="lines+markers",
        line={"color": ACCENT, "width": 2},
        marker={
            "size": [13 if score.is_chosen else 7 for score in clusters.scores],
            "color": [PALETTE[1] if score.is_chosen else ACCENT for score in clusters.scores],
            "opacity": 1,
        },
        cliponaxis=False,
        hoverinfo="text",
        hovertext=[tooltip(counted(k, noun), format_number(value)) for k, value in zip(ks, values, strict=True)],
    )
    chosen = values[ks.index(clusters.chosen.k)]
    mark = {"x": clusters.chosen.k, "y": chosen, "text": "chosen", "showarrow": False, "yshift": 17}
    return new_figure(
        [line],
        280,
        xaxis=axis(f"Number of {noun}s, k", tick0=ks[0], dtick=1 + len(ks) // 13, showgrid=False, fixedrange=True),
        yaxis=axis(measure, fixedrange=True),
        margin={"l": 8, "r": 16, "t": 24, "b": 8},
        annotations=[] if chosen is None else [mark],
    )
