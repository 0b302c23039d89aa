"""The scores by k, and each cluster's profile."""

from typing import Any

import plotly.graph_objects as go

from pipeline.clustering.scores import SILHOUETTE_EXACT, SILHOUETTE_SAMPLE
from pipeline.reporting.charts.base import ACCENT, INK, PALETTE, Chart, axis, drawn, label, tooltip
from pipeline.reporting.data.clustering import Clustered, Profiles
from pipeline.reporting.wording import figure
from pipeline.text import counted

# Light at both ends, so that dark figures can be read on any cell.
_CONTRAST_COLOURS = ("#6fa8dc", "#f7f8fa", "#f0995a")
_FULL_CONTRAST = 2


def elbow(found: Clustered) -> Chart:
    guide = f"The variation left within {found.kind}s, which falls as they grow in number."
    guide += f" It did not choose that number. {found.choice}" * (len(found.scores) > 1)
    plot = _by_k(found, "Within-cluster sum of squares", [score.wss for score in found.scores])
    return Chart("elbow", "Elbow", guide, "", plot.update_yaxes(rangemode="tozero"))


def silhouette(found: Clustered) -> Chart:
    guide = (
        f"How much nearer {found.noun}s are to their own {found.kind} than to the next, from -1 to 1. Higher is better."
    )
    part = f"From a random sample of {SILHOUETTE_SAMPLE:,} of {counted(found.rows, found.noun)}." * (
        found.rows > SILHOUETTE_EXACT
    )
    plot = _by_k(found, "Mean silhouette", [score.silhouette for score in found.scores])
    return Chart("silhouette", "Silhouette", guide, part, plot)


def _by_k(found: Clustered, measure: str, values: list[float | None]) -> go.Figure:
    ks = [score.k for score in found.scores]
    line = go.Scatter(
        x=ks,
        y=values,
        mode="lines+markers",
        line={"color": ACCENT, "width": 2},
        marker={
            "size": [13 if score.is_chosen else 7 for score in found.scores],
            "color": [PALETTE[1] if score.is_chosen else ACCENT for score in found.scores],
            "opacity": 1,
        },
        cliponaxis=False,
        hoverinfo="text",
        hovertext=[tooltip(counted(k, found.kind), figure(value)) for k, value in zip(ks, values, strict=True)],
    )
    chosen = values[ks.index(found.chosen.k)]
    mark = {"x": found.chosen.k, "y": chosen, "text": "chosen", "showarrow": False, "yshift": 17}
    return drawn(
        [line],
        280,
        xaxis=axis(
            f"Number of {found.kind}s, k", tick0=ks[0], dtick=1 + len(ks) // 13, showgrid=False, fixedrange=True
        ),
        yaxis=axis(measure, fixedrange=True),
        margin={"l": 8, "r": 16, "t": 24, "b": 8},
        annotations=[] if chosen is None else [mark],
    )


def profiles(found: Clustered, shown: Profiles) -> Chart:
    features, clusters = list(shown.means), shown.clusters
    headings = [*(found.name(each.cluster) for each in clusters), f"All {found.noun}s"]
    values = [[*(each.values[feature] for each in clusters), shown.means[feature]] for feature in features]
    contrasts = [[*(each.contrasts[feature] for each in clusters), 0.0] for feature in features]
    cells = [[figure(value, 3) for value in row] for row in values]
    hovers = [
        [
            tooltip(
                found.caption(feature),
                f"{heading}: mean {figure(value, 6)}",
                f"{contrast:+.2f} standard deviations, once scaled",
            )
            for heading, value, contrast in zip(headings, values[at], contrasts[at], strict=True)
        ]
        for at, feature in enumerate(features)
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
    plain: dict[str, Any] = {
        "showgrid": False,
        "fixedrange": True,
        "ticks": "",
        "ticklabelstandoff": 4,
        "tickfont": {"color": INK},
    }
    columns = [*(f"<b>{each.cluster}</b>" for each in clusters), "All"]
    names = [label(found.caption(feature), 20, 2) for feature in features]
    plot = drawn(
        [grid],
        64 + 38 * len(features),
        xaxis=axis(
            found.kind.title(), tickvals=list(range(len(columns))), ticktext=columns, side="top", tickangle=0, **plain
        ),
        yaxis=axis(tickvals=list(range(len(names))), ticktext=names, autorange="reversed", **plain),
    )
    guide = (
        f"Each {found.kind}'s mean, in original units. Orange is high beside the other {found.noun}s, and blue is low."
    )
    if found.model.scaling[0].method == "log":
        guide += " The colours compare logarithms, as the clustering did."
    parts = [
        f"The {len(clusters):,} largest of {found.chosen.k:,} clusters." * (len(clusters) < found.chosen.k),
        f"The {len(features):,} of {len(found.model.features):,} features that differ most between {found.kind}s."
        * (len(features) < len(found.model.features)),
    ]
    cell = 10 + 7 * max(len(text) for row in cells for text in row)
    width = 20 + 7 * min(20, max(len(found.caption(each)) for each in features)) + cell * len(columns)
    return Chart("profiles", "Profiles", guide, " ".join(filter(None, parts)), plot, least_width=width)
