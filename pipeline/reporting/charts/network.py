"""The strongest rules as a network. A rule is a node of its own, since either side may have several items."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline.matrix import Floats
from pipeline.reporting.charts import placement
from pipeline.reporting.charts.base import NEUTRAL, Chart, axis, drawn, label, lift_colours, lines, tooltip
from pipeline.reporting.charts.rules import rule_tooltip
from pipeline.reporting.data.items import Item
from pipeline.reporting.data.rules import Mined, Rule, Strongest
from pipeline.text import counted

_WIDE, _NARROW = 900, 310
_LETTERS, _LINES = 16, 4
# The room that a capital letter, a line and the largest dot take, in pixels.
_LETTER, _LINE, _DOT = 7, 14, 22
_KEY_HEIGHT = 64


def network(mined: Mined, strongest: Strongest) -> Chart:
    guide = (
        "Each dot is a rule: lines come in from the items on its “if” side, and an arrow goes out to its “then” "
        "side. A larger dot has more support, and a darker one more lift."
    )
    shown = len(strongest.rules)
    part = f"{shown:,} of {counted(mined.rules, 'rule')}: {_selection(strongest)}" * (shown < mined.rules)
    wide, narrow = (_arranged(mined, strongest.rules, width) for width in (_WIDE, _NARROW))
    return Chart("network", "How the strongest rules connect", guide, part, wide, narrow)


def _selection(strongest: Strongest) -> str:
    if strongest.are_highlights:
        return "the first highlights."
    return "those of highest lift, one for each set of items, leaving out redundant rules."


def _arranged(mined: Mined, rules: list[Rule], width: int) -> go.Figure:
    items = list(dict.fromkeys(item for rule in rules for item in (*rule.antecedent, *rule.consequent)))
    node = {item: len(rules) + at for at, item in enumerate(items)}
    inward = [(node[item], at) for at, rule in enumerate(rules) for item in rule.antecedent]
    outward = [(at, node[item]) for at, rule in enumerate(rules) for item in rule.consequent]
    boxes = np.array([(_DOT, _DOT)] * len(rules) + [_box(item) for item in items], float).reshape(-1, 2)
    centres, height = placement.place(boxes, inward + outward, width, is_upright=width == _NARROW)
    links = _segments([(centres[a], centres[b]) for a, b in inward + outward])
    heads = _segments([(centres[a], _tip(centres[a], centres[b], boxes[b])) for a, b in outward])
    arrow = {"symbol": "arrow", "angleref": "previous", "size": [0, 10, 0] * len(outward), "color": NEUTRAL}
    traces = [
        go.Scatter(**links, mode="lines", line={"color": "#b4bec8", "width": 1.2}, hoverinfo="skip"),
        go.Scatter(**heads, mode="markers", marker=arrow | {"opacity": 1, "line": {"width": 0}}, hoverinfo="skip"),
        _dots(mined, rules, centres[: len(rules)], height + 20),
    ]
    return drawn(
        traces,
        int(height) + 24 + _KEY_HEIGHT,
        xaxis=axis(visible=False, range=[-4, width + 4], fixedrange=True),
        yaxis=axis(visible=False, range=[height + 10, -10], fixedrange=True),
        margin={"l": 0, "r": 0, "t": 4, "b": _KEY_HEIGHT},
        annotations=[_name(item, centres[node[item]]) for item in items],
    )


def _dots(mined: Mined, rules: list[Rule], centres: Floats, height: float) -> go.Scatter:
    commonest = max((rule.support for rule in rules), default=1)
    marker = lift_colours([rule.lift for rule in rules])
    marker["colorbar"] |= {"orientation": "h", "lenmode": "pixels", "len": 240, "y": -4 / height, "yanchor": "top"}
    marker["colorbar"]["title"]["side"] = "right"
    sizes = [max(9, _DOT * (rule.support / commonest) ** 0.5) for rule in rules]
    return go.Scatter(
        x=centres[:, 0].tolist(),
        y=centres[:, 1].tolist(),
        mode="markers",
        marker=marker | {"size": sizes, "opacity": 1, "line": {"color": "white", "width": 1}},
        hoverinfo="text",
        hovertext=[rule_tooltip(mined, rule) for rule in rules],
    )


def _box(item: Item) -> tuple[float, float]:
    text = lines(item.caption, _LETTERS, _LINES)
    return _LETTER * max(map(len, text)) + 8, _LINE * len(text) + 8


def _name(item: Item, centre: Floats) -> dict[str, Any]:
    return {
        "x": centre[0],
        "y": centre[1],
        "text": label(item.caption, _LETTERS, _LINES),
        "hovertext": tooltip(item.caption),
        "showarrow": False,
        "font": {"size": 10.5},
        "bgcolor": "#eef4fa",
        "bordercolor": "#bfd3e6",
        "borderpad": 3,
    }


def _tip(start: Floats, end: Floats, box: Floats) -> Floats:
    """Where a line from a rule meets an item's box."""
    inside = ((box / 2 + 1) / np.maximum(np.abs(end - start), 1e-9)).min()
    tip: Floats = end + (start - end) * min(inside, 0.9)
    return tip


def _segments(pairs: list[tuple[Floats, Floats]]) -> dict[str, list[float | None]]:
    return {
        coordinate: [value for a, b in pairs for value in (round(float(a[at]), 1), round(float(b[at]), 1), None)]
        for at, coordinate in enumerate("xy")
    }
