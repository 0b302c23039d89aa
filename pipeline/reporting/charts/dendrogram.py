"""The dendrogram. Nothing here recurses, as a tree may be as deep as it has rows."""

from collections import defaultdict
from typing import Any

import plotly.graph_objects as go

from pipeline.reporting.charts.base import INK, PALETTE, Chart, axis, colour, drawn, label, tooltip
from pipeline.reporting.data.clustering import Clustered, Crown, Node
from pipeline.reporting.wording import figure
from pipeline.text import counted

# Beyond this many, names would overlap, and are left to the tooltips.
_MOST_NAMES = 100

# A place along the leaves, and a height. None breaks a line.
Spot = tuple[float | None, float | None]


def dendrogram(found: Clustered, crown: Crown) -> Chart:
    tips = _tips(crown)
    guide = f"Alike {found.noun}s join early, and unlike groups late. " + _about_cut(found, crown)
    if found.chosen.k > len(PALETTE):
        guide += " Colours repeat."
    part = (
        f"The top of the tree: its last {counted(len(tips) - 1, 'merge')} of {found.rows - 1:,}. "
        f"A figure in brackets is the number of {found.noun}s on that branch."
    )
    upright, sideways = (_arranged(found, crown, tips, is_sideways=each) for each in (False, True))
    return Chart("dendrogram", "Dendrogram", guide, part * (len(tips) < found.rows), upright, sideways)


def _about_cut(found: Clustered, crown: Crown) -> str:
    k = found.chosen.k
    if k == 1:
        return f"All {found.noun}s are in one cluster, so there is no cut."
    mixed = " A grey branch holds several clusters." * any(crown.nodes[tip].cluster is None for tip in _tips(crown))
    if crown.cut is not None:
        return f"The dashed line cuts the tree into {k:,} clusters.{mixed}"
    return (
        f"Merges tie, or a later one is lower, so no level line gives just {k:,} clusters: "
        f"a cross marks each branch that is cut.{mixed}"
    )


def _tips(crown: Crown) -> list[int]:
    """The ends of the branches, in the order in which they are drawn."""
    tips, waiting = [], [max(crown.nodes)]
    while waiting:
        number = waiting.pop()
        if children := crown.nodes[number].children:
            waiting += reversed(children)
        else:
            tips.append(number)
    return tips


def _arranged(found: Clustered, crown: Crown, tips: list[int], *, is_sideways: bool) -> go.Figure:
    places = {tip: float(at) for at, tip in enumerate(tips)}
    for number, node in crown.nodes.items():
        if node.children:
            places[number] = sum(places[child] for child in node.children) / 2
    along, up = "yx" if is_sideways else "xy"

    def trace(spots: list[Spot], **look: Any) -> go.Scatter:
        return go.Scatter({along: [spot[0] for spot in spots], up: [spot[1] for spot in spots]}, **look)

    has_legend = 1 < found.chosen.k <= len(PALETTE)
    traces = [
        trace(spots, mode="lines", line={"color": colour(cluster), "width": 1.8}, hoverinfo="skip").update(
            name=f"Cluster {cluster}" if cluster else "Above the cut", showlegend=has_legend and bool(cluster)
        )
        for cluster, spots in sorted(_branches(crown, places).items(), key=lambda each: each[0] or 0)
    ]
    dots = {"size": 5, "color": [colour(node.cluster) for node in crown.nodes.values()]}
    spots: list[Spot] = [(places[number], _drawn_height(node)) for number, node in crown.nodes.items()]
    hovers = [_tooltip(node, found.noun) for node in crown.nodes.values()]
    traces.append(trace(spots, mode="markers", marker=dots, hoverinfo="text", hovertext=hovers, showlegend=False))
    if crown.cut is not None:
        level: list[Spot] = [(-1, crown.cut), (len(tips), crown.cut)]
        dashes = {"color": INK, "width": 1.2, "dash": "dash"}
        traces.append(trace(level, mode="lines", line=dashes, hoverinfo="skip", name=f"Cut at {figure(crown.cut, 3)}"))
    elif crossings := _crossings(crown, places):
        crosses = {"symbol": "x-thin", "size": 8, "line": {"color": INK, "width": 1.5}}
        traces.append(trace(crossings, mode="markers", marker=crosses, hoverinfo="skip", name="Cut"))
    leaves = axis(
        tickvals=list(range(len(tips))),
        ticktext=[_name(crown.nodes[tip]) for tip in tips],
        showticklabels=len(tips) <= _MOST_NAMES,
        tickangle=0 if is_sideways else -90,
        tickfont={"size": 11},
        showgrid=False,
        range=[len(tips), -1] if is_sideways else [-1, len(tips)],
    )
    tallest = max(map(_drawn_height, crown.nodes.values())) or 1
    heights = axis("Height of the merge", range=[-0.015 * tallest, 1.04 * tallest])
    axes = {f"{along}axis": leaves, f"{up}axis": heights}
    plot = drawn(traces, 150 + 15 * min(len(tips), _MOST_NAMES) if is_sideways else 480, showlegend=True, **axes)
    if is_sideways:
        # The legend takes the whole width, and not just what the names leave.
        plot.update_layout(legend={"xref": "container", "yref": "container", "y": 1, "yanchor": "top"})
    return plot.update_layout(legend={"itemclick": False, "itemdoubleclick": False, "itemsizing": "trace"})


def _branches(crown: Crown, places: dict[int, float]) -> dict[int | None, list[Spot]]:
    """The lines of each cluster, and of none. A cluster's colour runs up its stem as far as the cut."""
    spots: dict[int | None, list[Spot]] = defaultdict(list)
    for number, node in crown.nodes.items():
        for below in node.children:
            child, place = crown.nodes[below], places[below]
            foot = _drawn_height(child)
            if child.cluster != node.cluster:
                change = _cut_on(crown, child, node)
                spots[child.cluster] += [(place, foot), (place, change), (None, None)]
                foot = change
            spots[node.cluster] += [(place, foot), (place, node.height), (places[number], node.height), (None, None)]
    return spots


def _crossings(crown: Crown, places: dict[int, float]) -> list[Spot]:
    return [
        (places[child], _cut_on(crown, crown.nodes[child], node))
        for node in crown.nodes.values()
        for child in node.children
        if crown.nodes[child].cluster != node.cluster
    ]


def _cut_on(crown: Crown, child: Node, parent: Node) -> float:
    return (_drawn_height(child) + parent.height) / 2 if crown.cut is None else crown.cut


def _drawn_height(node: Node) -> float:
    """A folded branch runs down to its label, as a leaf does."""
    return node.height if node.children else 0.0


def _name(node: Node) -> str:
    return f"({node.size:,})" if node.id is None else label(node.id, 20)


def _tooltip(node: Node, noun: str) -> str:
    return tooltip(
        counted(node.size, noun) if node.id is None else node.id,
        "Several clusters" if node.cluster is None else f"Cluster {node.cluster}",
        f"Joined at height {figure(node.height)}" * (node.id is None),
    )
