"""Draws the dendrogram. Nothing here recurses, as a tree may be as deep as it has rows."""

from collections import defaultdict
from typing import Any

import plotly.graph_objects as go

from pipeline.reporting.charts.base import INK, PALETTE, Chart, axis, colour, label, new_figure, tooltip
from pipeline.reporting.data.clustering import ClusterSet
from pipeline.reporting.data.tree import TreeNode, TruncatedTree, read_tree
from pipeline.reporting.wording import format_number
from pipeline.text import counted

SHOWN_LEAVES = 60
# Beyond this many, names would overlap, and are left to the tooltips.
_MOST_LABELS = 100

# A place along the leaves, and a height. None breaks a line.
Vertex = tuple[float | None, float | None]


def dendrogram(clusters: ClusterSet, leaves: int = SHOWN_LEAVES) -> Chart:
    """Draw the tree and its cut. With more rows than `leaves`, draw only its top."""
    tree = read_tree(clusters, leaves)
    tips = _tips(tree)
    guide = f"Alike {clusters.row_noun}s join early, and unlike groups late. " + _describe_cut(clusters, tree)
    if clusters.chosen.k > len(PALETTE):
        guide += " Colours repeat."
    subset = (
        f"The top of the tree: its last {counted(len(tips) - 1, 'merge')} of {clusters.row_count - 1:,}. "
        f"A figure in brackets is the number of {clusters.row_noun}s on that branch."
    )
    upright, sideways = (_draw(clusters, tree, tips, is_sideways=each) for each in (False, True))
    return Chart("dendrogram", "Dendrogram", guide, subset if len(tips) < clusters.row_count else "", upright, sideways)


def _describe_cut(clusters: ClusterSet, tree: TruncatedTree) -> str:
    k = clusters.chosen.k
    if k == 1:
        return f"All {clusters.row_noun}s are in one cluster, so there is no cut."
    has_mixed_tip = any(node.cluster is None and not node.children for node in tree.nodes.values())
    mixed = " A grey branch holds several clusters." if has_mixed_tip else ""
    if tree.cut is not None:
        return f"The dashed line cuts the tree into {k:,} clusters.{mixed}"
    return (
        f"Merges tie, or a later one is lower, so no level line gives just {k:,} clusters: "
        f"a cross marks each branch that is cut.{mixed}"
    )


def _tips(tree: TruncatedTree) -> list[int]:
    """List the ends of the drawn branches, in order. Each is a single row, or a merge whose children are left out."""
    tips, stack = [], [max(tree.nodes)]
    while stack:
        number = stack.pop()
        if children := tree.nodes[number].children:
            stack += reversed(children)
        else:
            tips.append(number)
    return tips


def _draw(clusters: ClusterSet, tree: TruncatedTree, tips: list[int], *, is_sideways: bool) -> go.Figure:
    places = {tip: float(at) for at, tip in enumerate(tips)}
    for number, node in tree.nodes.items():
        if node.children:
            places[number] = sum(places[child] for child in node.children) / 2
    along, up = ("y", "x") if is_sideways else ("x", "y")

    def trace(vertices: list[Vertex], **look: Any) -> go.Scatter:
        return go.Scatter({along: [vertex[0] for vertex in vertices], up: [vertex[1] for vertex in vertices]}, **look)

    branches, crossings = _branches(tree, places)
    has_legend = 1 < clusters.chosen.k <= len(PALETTE)
    traces = [
        trace(vertices, mode="lines", line={"color": colour(cluster), "width": 1.8}, hoverinfo="skip").update(
            name=f"Cluster {cluster}" if cluster else "Above the cut", showlegend=has_legend and bool(cluster)
        )
        for cluster, vertices in sorted(branches.items(), key=lambda each: each[0] or 0)
    ]
    dots = {"size": 5, "color": [colour(node.cluster) for node in tree.nodes.values()]}
    vertices: list[Vertex] = [(places[number], _drawn_height(node)) for number, node in tree.nodes.items()]
    hovers = [_tooltip(node, clusters.row_noun) for node in tree.nodes.values()]
    traces.append(trace(vertices, mode="markers", marker=dots, hoverinfo="text", hovertext=hovers, showlegend=False))
    if tree.cut is not None:
        level: list[Vertex] = [(-1, tree.cut), (len(tips), tree.cut)]
        dashes = {"color": INK, "width": 1.2, "dash": "dash"}
        traces.append(
            trace(level, mode="lines", line=dashes, hoverinfo="skip", name=f"Cut at {format_number(tree.cut, 3)}")
        )
    elif crossings:
        crosses = {"symbol": "x-thin", "size": 8, "line": {"color": INK, "width": 1.5}}
        traces.append(trace(crossings, mode="markers", marker=crosses, hoverinfo="skip", name="Cut"))
    leaves = axis(
        tickvals=list(range(len(tips))),
        ticktext=[_tip_label(tree.nodes[tip]) for tip in tips],
        showticklabels=len(tips) <= _MOST_LABELS,
        tickangle=0 if is_sideways else -90,
        tickfont={"size": 11},
        showgrid=False,
        range=[len(tips), -1] if is_sideways else [-1, len(tips)],
    )
    tallest = max(map(_drawn_height, tree.nodes.values())) or 1
    heights = axis("Height of the merge", range=[-0.015 * tallest, 1.04 * tallest])
    axes = {f"{along}axis": leaves, f"{up}axis": heights}
    plot = new_figure(traces, 150 + 15 * min(len(tips), _MOST_LABELS) if is_sideways else 480, showlegend=True, **axes)
    if is_sideways:
        # The legend takes the whole width, and not just what the names leave.
        plot.update_layout(legend={"xref": "container", "yref": "container", "y": 1, "yanchor": "top"})
    return plot.update_layout(legend={"itemclick": False, "itemdoubleclick": False, "itemsizing": "trace"})


def _branches(tree: TruncatedTree, places: dict[int, float]) -> tuple[dict[int | None, list[Vertex]], list[Vertex]]:
    """Trace the lines of each cluster, and of none. Also give the points where the cut crosses a cluster's stem."""
    vertices: dict[int | None, list[Vertex]] = defaultdict(list)
    crossings: list[Vertex] = []
    for number, node in tree.nodes.items():
        for below in node.children:
            child, place = tree.nodes[below], places[below]
            foot = _drawn_height(child)
            if child.cluster != node.cluster:
                # A cluster's colour runs up its stem as far as the cut.
                cut = (foot + node.height) / 2 if tree.cut is None else tree.cut
                vertices[child.cluster] += [(place, foot), (place, cut), (None, None)]
                crossings.append((place, cut))
                foot = cut
            vertices[node.cluster] += [(place, foot), (place, node.height), (places[number], node.height), (None, None)]
    return vertices, crossings


def _drawn_height(node: TreeNode) -> float:
    """Give the height at which a node is drawn. A truncated branch runs down to its label, as a leaf does."""
    return node.height if node.children else 0.0


def _tip_label(node: TreeNode) -> str:
    return f"({node.size:,})" if node.id is None else label(node.id, 20)


def _tooltip(node: TreeNode, noun: str) -> str:
    return tooltip(
        counted(node.size, noun) if node.id is None else node.id,
        "Several clusters" if node.cluster is None else f"Cluster {node.cluster}",
        f"Joined at height {format_number(node.height)}" if node.id is None else "",
    )
