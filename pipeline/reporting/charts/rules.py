"""The commonest items, and support against confidence."""

import plotly.graph_objects as go

from pipeline.reporting.charts.base import ACCENT, MUTED, Chart, axis, drawn, label, lift_colours, tooltip
from pipeline.reporting.data.items import Item
from pipeline.reporting.data.rules import Mined, Rule, Sample
from pipeline.reporting.wording import figure, percent


def items(mined: Mined, commonest: list[tuple[Item, int]]) -> Chart:
    shares = [baskets / mined.baskets for _, baskets in commonest]
    places = list(range(len(commonest)))
    bars = go.Bar(
        x=shares,
        y=places,
        orientation="h",
        width=0.3,
        marker_color=ACCENT,
        text=list(map(percent, shares)),
        textposition="outside",
        textfont={"color": MUTED, "size": 12},
        constraintext="none",
        hoverinfo="text",
        hovertext=[
            tooltip(item.caption, f"Item {item.item}" * (item.item != item.caption), f"In {baskets:,} baskets")
            for item, baskets in commonest
        ],
    )
    # Above its bar, a name has the chart's whole width, even on a phone.
    names = [
        {"x": 0, "y": at - 0.12, "text": label(item.caption, 46), "xanchor": "left", "yanchor": "bottom"}
        | {"showarrow": False, "borderpad": 0, "font": {"size": 11}}
        for at, (item, _) in enumerate(commonest)
    ]
    plot = drawn(
        [bars],
        30 + 31 * max(len(places), 2),
        xaxis=axis(visible=False, range=[0, max(shares, default=1) * 1.2], fixedrange=True),
        yaxis=axis(visible=False, range=[len(places) - 0.6, -0.8], fixedrange=True),
        annotations=names,
    )
    guide = "The share of baskets that hold each item" + (", over all groups." if mined.by else ".")
    part = f"The {len(places):,} commonest of {mined.items:,} items." * (len(places) < mined.items)
    return Chart("items", "The commonest items", guide, part, plot)


def scatter(mined: Mined, sample: Sample) -> Chart:
    # The highest lift is drawn last, and so on top.
    rules = sample.rules[::-1]
    supports = [rule.support for rule in rules]
    is_wide = max(supports, default=1) > 10 * min(supports, default=1)
    dots = go.Scatter(
        x=[float(f"{support:.5g}") for support in supports],
        y=[round(rule.confidence, 5) for rule in rules],
        mode="markers",
        marker={"size": 9 if len(rules) < 300 else 6, "opacity": 0.8} | lift_colours([rule.lift for rule in rules]),
        hoverinfo="text",
        hovertext=[rule_tooltip(mined, rule) for rule in rules],
    )
    scale = {"type": "log", "dtick": "D2"} if is_wide else {}
    plot = drawn(
        [dots],
        495,
        xaxis=axis("Support" + " (logarithmic scale)" * is_wide, tickformat=".3~p", **scale),
        yaxis=axis("Confidence", tickformat=".3~p"),
    )
    guide = "Each dot is a rule. Further right is commoner, higher is more reliable, and darker has more lift."
    part = (
        f"{len(rules):,} of {mined.rules:,} rules: the {sample.top:,} of highest lift, and a sample of the rest, "
        "spread evenly over the range of support."
    )
    return Chart("scatter", "Support against confidence", guide, part * (len(rules) < mined.rules), plot)


def rule_tooltip(mined: Mined, rule: Rule) -> str:
    return tooltip(
        rule.text,
        mined.group_name(rule.group),
        f"Lift {figure(rule.lift, 3)}, confidence {percent(rule.confidence)}",
        f"Support {percent(rule.support)}: {rule.count:,} of {rule.baskets:,}",
        "Redundant" * rule.is_redundant,
    )
