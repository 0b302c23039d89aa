"""Draws the clustered rows on their first two principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline.clustering.output import fill_missing
from pipeline.matrix import Floats
from pipeline.reporting.charts.base import PALETTE, Chart, axis, colour, label, new_figure, tooltip
from pipeline.reporting.data.clustering import ClusterSet, PointSample
from pipeline.reporting.wording import format_number, join_words, shorten

_MOST_NUMBERED = 60


@dataclass(frozen=True)
class _Projection:
    """Where the sampled rows fall in two dimensions, with the words and the axes that explain it."""

    title: str
    guide: str
    x: Floats
    y: Floats
    axes: dict[str, Any]


def points(clusters: ClusterSet, most: int) -> Chart:
    """Draw a sample of the rows, coloured by cluster."""
    sample = clusters.sample(most)
    project = _strips if len(clusters.model.features) == 1 else _principal_components
    projection = project(clusters, sample)
    count, has_legend = len(sample.ids), clusters.chosen.k <= len(PALETTE)
    look = {"size": 9, "opacity": 0.85} if count <= 500 else {"size": 5, "opacity": 0.6}
    traces = []
    # One trace for each colour: thousands of clusters would otherwise be thousands of traces.
    shades = (sample.clusters - 1) % len(PALETTE) + 1
    for shade in np.unique(shades).tolist():
        rows = np.flatnonzero(shades == shade)
        traces.append(
            go.Scatter(
                x=projection.x[rows],
                y=projection.y[rows],
                mode="markers",
                name=label(clusters.cluster_name(shade), 32) if has_legend else "",
                marker=look | {"color": colour(shade)},
                hoverinfo="text",
                hovertext=[_tooltip(clusters, sample, row) for row in rows.tolist()],
            )
        )
    numbers = _cluster_numbers(sample, projection) if 1 < clusters.chosen.k <= _MOST_NUMBERED else []
    plot = new_figure(traces, 480, **projection.axes, showlegend=has_legend, annotations=numbers)
    subset = f"A random sample of {count:,} of {clusters.row_count:,} {clusters.row_noun}s"
    if (seen := len(np.unique(sample.clusters))) < clusters.chosen.k:
        subset += f", from {seen:,} of {clusters.chosen.k:,} clusters."
    else:
        subset += f", with some from every {clusters.cluster_noun}."
    if len(clusters.model.features) > 1:
        subset += " The components are those of the sample."
    guide = projection.guide if has_legend else f"{projection.guide} Colours repeat."
    return Chart("points", projection.title, guide, subset if count < clusters.row_count else "", plot)


def _principal_components(clusters: ClusterSet, sample: PointSample) -> _Projection:
    scaled = np.nan_to_num(fill_missing(clusters.model.scale(sample.values))).T
    centred = scaled - scaled.mean(axis=0)
    # Unscaled values may be too large to square.
    unit = np.abs(centred).max() or 1
    # A row of zeros changes no direction, and gives a single point the two components that the axes need.
    _, spreads, directions = np.linalg.svd(np.vstack([centred / unit, np.zeros(len(scaled.T))]), full_matrices=False)
    shares = spreads[:2] ** 2 / ((spreads**2).sum() or 1)
    # A component's sign is arbitrary. This choice is the same on every machine.
    directions = np.array([each * np.sign(each[np.abs(each).argmax()]) for each in directions[:2]])
    x, y = directions @ centred.T
    right, up = (_describe_direction(clusters, each) for each in directions)
    guide = (
        f"Each dot is a {clusters.row_noun}, on the flat view that keeps most of the variation: {shares.sum():.0%}. "
        f"Further right means {right}; further up means {up}."
    )
    xaxis, yaxis = (axis(f"Component {at} ({share:.0%} of the variation)") for at, share in enumerate(shares, 1))
    title = f"The {clusters.row_noun}s on two principal components"
    if not shares[0]:
        guide = f"All {clusters.row_noun}s are alike."
    return _Projection(title, guide, x, y, {"xaxis": xaxis, "yaxis": yaxis})


def _describe_direction(clusters: ClusterSet, direction: Floats) -> str:
    """Name the few features that weigh most in a component, as in "higher x and lower y"."""
    weights = np.abs(direction)
    leading = [at for at in np.argsort(-weights, kind="stable")[:3].tolist() if weights[at] >= weights.max() * 0.6]
    return join_words(
        [_describe_feature(clusters, clusters.model.features[at], is_up=direction[at] > 0) for at in leading]
    )


def _describe_feature(clusters: ClusterSet, feature: str, *, is_up: bool) -> str:
    if (caption := clusters.feature_name(feature)) == feature:
        return f"{'higher' if is_up else 'lower'} {shorten(feature, 40)}"
    if is_up:
        return f"more {caption}"
    return f"less {caption}" if feature == "monetary" else f"fewer {caption}"


def _strips(clusters: ClusterSet, sample: PointSample) -> _Projection:
    """Give each cluster a strip of its own, since one feature has no second component."""
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(sample.ids))
    noun, k = clusters.row_noun, clusters.chosen.k
    guide = f"Each dot is a {noun}, in original units. Dots are spread within a strip only to keep them apart."
    axes = {
        "xaxis": axis(label(clusters.feature_name(clusters.model.features[0]), 40)),
        "yaxis": axis("Cluster", tick0=1, dtick=1 + k // 20, showgrid=False, range=[k + 0.6, 0.4]),
    }
    return _Projection(f"The {noun}s along their one feature", guide, sample.values[0], sample.clusters + jitter, axes)


def _cluster_numbers(sample: PointSample, projection: _Projection) -> list[dict[str, Any]]:
    """Put each cluster's number amid its dots, so that colour is not the only way to tell them apart."""
    return [
        {
            "x": projection.x[sample.clusters == cluster].mean(),
            "y": projection.y[sample.clusters == cluster].mean(),
            "text": f"<b>{cluster}</b>",
            "showarrow": False,
            "bgcolor": "rgba(255,255,255,0.85)",
            "bordercolor": colour(cluster),
            "borderpad": 2,
            # Amid only a few dots, it would hide them.
            "yshift": 18 if (sample.clusters == cluster).sum() < 5 else 0,
        }
        for cluster in np.unique(sample.clusters).tolist()
    ]


def _tooltip(clusters: ClusterSet, sample: PointSample, row: int) -> str:
    features = clusters.model.features
    values = zip(features, sample.values[:, row].tolist(), strict=True) if len(features) <= 6 else ()
    facts = [f"{shorten(clusters.feature_name(feature), 28)}: {format_number(value)}" for feature, value in values]
    return tooltip(sample.ids[row], clusters.cluster_name(int(sample.clusters[row])), *facts)
