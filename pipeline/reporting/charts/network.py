"""Draws the strongest rules as a network. A rule is a node of its own, since either side may have several items."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline.matrix import Floats
from pipeline.reporting.charts import placement
from pipeline.reporting.charts.base import NEUTRAL, Chart, axis, label, lift_colours, new_figure, tooltip, wrap
from pipeline.reporting.charts.rules import rule_tooltip
from pipeline.reporting.data.items import Item
from pipeline.reporting.data.rules import Rule, StoredRules
from pipeline.text import counted

SHOWN_RULES = 25
# The widths of the two arrangements, in pixels.
_WIDE, _NARROW = 900, 310
# An item's box holds so many letters to a line, and so many lines.
_LETTERS, _LINES = 16, 4
# The room that a capital letter, a line and the largest dot take, in pixels.
_LETTER, _LINE, _DOT = 7, 14, 22
_COLOUR_BAR_HEIGHT = 64


def strongest_rules(rule_set: StoredRules, most: int = SHOWN_RULES) -> tuple[list[Rule], str]:
    """Choose the first highlights or, if there are none, the rules of highest lift. Say in words which they are."""
    if rules := rule_set.highlights(most, max_rank=most):
        return rules, "the first highlights."
    return rule_set.highest_lift(most), "those of highest lift, one for each set of items, leaving out redundant rules."


def network(rule_set: StoredRules, rules: list[Rule], selection: str) -> Chart:
    """Draw the rules that `strongest_rules` chose."""
    guide = (
        "Each dot is a rule: lines come in from the items on its “if” side, and an arrow goes out to its “then” "
        "side. A larger dot has more support, and a darker one more lift."
    )
    total = rule_set.rule_count
    subset = f"{len(rules):,} of {counted(total, 'rule')}: {selection}" if len(rules) < total else ""
    wide, narrow = (_draw(rule_set, rules, width) for width in (_WIDE, _NARROW))
    return Chart("network", "How the strongest rules connect", guide, subset, wide, narrow)


def _draw(rule_set: StoredRules, rules: list[Rule], width: int) -> go.Figure:
    items = list(dict.fromkeys(item for rule in rules for item in rule.items))
    node = {item: len(rules) + at for at, item in enumerate(items)}
    inward = [(node[item], at) for at, rule in enumerate(rules) for item in rule.antecedent]
    outward = [(at, node[item]) for at, rule in enumerate(rules) for item in rule.consequent]
    boxes = np.array([(_DOT, _DOT)] * len(rules) + [_box_size(item) for item in items], float).reshape(-1, 2)
    centres, height = placement.place(boxes, inward + outward, width, is_upright=width == _NARROW)
    links = _line_coordinates([(centres[a], centres[b]) for a, b in inward + outward])
    heads = _line_coordinates([(centres[a], _arrow_tip(centres[a], centres[b], boxes[b])) for a, b in outward])
    arrow = {"symbol": "arrow", "angleref": "previous", "size": [0, 10, 0] * len(outward), "color": NEUTRAL}
    traces = [
        go.Scatter(**links, mode="lines", line={"color": "#b4bec8", "width": 1.2}, hoverinfo="skip"),
        go.Scatter(**heads, mode="markers", marker=arrow | {"opacity": 1, "line": {"width": 0}}, hoverinfo="skip"),
        _rule_dots(rule_set, rules, centres[: len(rules)], height + 20),
    ]
    return new_figure(
        traces,
        int(height) + 24 + _COLOUR_BAR_HEIGHT,
        xaxis=axis(visible=False, range=[-4, width + 4], fixedrange=True),
        yaxis=axis(visible=False, range=[height + 10, -10], fixedrange=True),
        margin={"l": 0, "r": 0, "t": 4, "b": _COLOUR_BAR_HEIGHT},
        annotations=[_item_box(item, centres[node[item]]) for item in items],
    )


def _rule_dots(rule_set: StoredRules, rules: list[Rule], centres: Floats, height: float) -> go.Scatter:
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
        hovertext=[rule_tooltip(rule_set, rule) for rule in rules],
    )


def _box_size(item: Item) -> tuple[float, float]:
    text = wrap(item.caption, _LETTERS, _LINES)
    return _LETTER * max(map(len, text)) + 8, _LINE * len(text) + 8


def _item_box(item: Item, centre: Floats) -> dict[str, Any]:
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


def _arrow_tip(start: Floats, end: Floats, box: Floats) -> Floats:
    """Find where a line from a rule meets an item's box."""
    inside = ((box / 2 + 1) / np.maximum(np.abs(end - start), 1e-9)).min()
    tip: Floats = end + (start - end) * min(inside, 0.9)
    return tip


def _line_coordinates(pairs: list[tuple[Floats, Floats]]) -> dict[str, list[float | None]]:
    """Give the x and y of a trace that joins each pair of points. None breaks the line between pairs."""
    return {
        coordinate: [value for a, b in pairs for value in (round(float(a[at]), 1), round(float(b[at]), 1), None)]
        for at, coordinate in enumerate("xy")
    }
