"""The points on their first two principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline.clustering.output import filled
from pipeline.matrix import Floats
from pipeline.reporting.charts.base import PALETTE, Chart, axis, colour, drawn, label, tooltip
from pipeline.reporting.data.clustering import Clustered, Points
from pipeline.reporting.wording import clipped, figure, joined

_MOST_NUMBERED = 60


@dataclass(frozen=True)
class _View:
    title: str
    guide: str
    x: Floats
    y: Floats
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]


def points(found: Clustered, sample: Points) -> Chart:
    view = _strips(found, sample) if len(found.model.features) == 1 else _components(found, sample)
    count, has_legend = len(sample.ids), found.chosen.k <= len(PALETTE)
    look = {"size": 9, "opacity": 0.85} if count <= 500 else {"size": 5, "opacity": 0.6}
    traces = []
    # One trace for each colour: thousands of clusters would otherwise be thousands of traces.
    shades = (sample.clusters - 1) % len(PALETTE) + 1
    for shade in np.unique(shades).tolist():
        rows = np.flatnonzero(shades == shade)
        traces.append(
            go.Scatter(
                x=view.x[rows],
                y=view.y[rows],
                mode="markers",
                name=label(found.name(shade), 32) if has_legend else "",
                marker=look | {"color": colour(shade)},
                hoverinfo="text",
                hovertext=[_tooltip(found, sample, row) for row in rows.tolist()],
            )
        )
    numbers = _numbers(sample, view) if 1 < found.chosen.k <= _MOST_NUMBERED else []
    plot = drawn(traces, 480, xaxis=view.xaxis, yaxis=view.yaxis, showlegend=has_legend, annotations=numbers)
    part = f"A random sample of {count:,} of {found.rows:,} {found.noun}s"
    if (seen := len(np.unique(sample.clusters))) < found.chosen.k:
        part += f", from {seen:,} of {found.chosen.k:,} clusters."
    else:
        part += f", with some from every {found.kind}."
    if len(found.model.features) > 1:
        part += " The components are those of the sample."
    guide = view.guide + " Colours repeat." * (not has_legend)
    return Chart("points", view.title, guide, part * (count < found.rows), plot)


def _components(found: Clustered, sample: Points) -> _View:
    scaled = np.nan_to_num(filled(found.model.scale(sample.values))).T
    centred = scaled - scaled.mean(axis=0)
    # Unscaled values may be too large to square.
    unit = np.abs(centred).max() or 1
    # A row of zeros changes no direction, and gives a single point the two components that the axes need.
    _, spreads, directions = np.linalg.svd(np.vstack([centred / unit, np.zeros(len(scaled.T))]), full_matrices=False)
    shares = spreads[:2] ** 2 / ((spreads**2).sum() or 1)
    # A component's sign is arbitrary. This choice is the same on every machine.
    directions = np.array([each * np.sign(each[np.abs(each).argmax()]) for each in directions[:2]])
    x, y = directions @ centred.T
    right, up = (_meaning(found, each) for each in directions)
    guide = (
        f"Each dot is a {found.noun}, on the flat view that keeps most of the variation: {shares.sum():.0%}. "
        f"Further right means {right}; further up means {up}."
    )
    xaxis, yaxis = (axis(f"Component {at} ({share:.0%} of the variation)") for at, share in enumerate(shares, 1))
    return _View(
        f"The {found.noun}s on two principal components",
        guide if shares[0] else f"All {found.noun}s are alike.",
        x,
        y,
        xaxis,
        yaxis,
    )


def _meaning(found: Clustered, direction: Floats) -> str:
    weights = np.abs(direction)
    leading = [at for at in np.argsort(-weights, kind="stable")[:3].tolist() if weights[at] >= weights.max() * 0.6]
    return joined([_leaning(found, found.model.features[at], is_up=direction[at] > 0) for at in leading])


def _leaning(found: Clustered, feature: str, *, is_up: bool) -> str:
    if (caption := found.caption(feature)) == feature:
        return f"{'higher' if is_up else 'lower'} {clipped(feature, 40)}"
    return f"{'more' if is_up else 'less' if feature == 'monetary' else 'fewer'} {caption}"


def _strips(found: Clustered, sample: Points) -> _View:
    """One feature has no second component, so each cluster gets a strip of its own."""
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(sample.ids))
    return _View(
        f"The {found.noun}s along their one feature",
        f"Each dot is a {found.noun}, in original units. Dots are spread within a strip only to keep them apart.",
        sample.values[0],
        sample.clusters + jitter,
        axis(label(found.caption(found.model.features[0]), 40)),
        axis("Cluster", tick0=1, dtick=1 + found.chosen.k // 20, showgrid=False, range=[found.chosen.k + 0.6, 0.4]),
    )


def _numbers(sample: Points, view: _View) -> list[dict[str, Any]]:
    """Each cluster's number amid its dots, so that colour is not the only way to tell them apart."""
    return [
        {
            "x": view.x[sample.clusters == cluster].mean(),
            "y": view.y[sample.clusters == cluster].mean(),
            "text": f"<b>{cluster}</b>",
            "showarrow": False,
            "bgcolor": "rgba(255,255,255,0.85)",
            "bordercolor": colour(cluster),
            "borderpad": 2,
            # Amid only a few dots, it would hide them.
            "yshift": 18 * int((sample.clusters == cluster).sum() < 5),
        }
        for cluster in np.unique(sample.clusters).tolist()
    ]


def _tooltip(found: Clustered, sample: Points, row: int) -> str:
    features = found.model.features
    values = zip(features, sample.values[:, row].tolist(), strict=True) if len(features) <= 6 else ()
    facts = [f"{clipped(found.caption(feature), 28)}: {figure(value)}" for feature, value in values]
    return tooltip(sample.ids[row], found.name(int(sample.clusters[row])), *facts)
