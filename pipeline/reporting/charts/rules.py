"""Draws the commonest items, and the rules' support against their confidence."""

import plotly.graph_objects as go

from pipeline.reporting.charts.base import ACCENT, MUTED, Chart, axis, label, lift_colours, new_figure, tooltip
from pipeline.reporting.data.items import commonest
from pipeline.reporting.data.rules import Rule, StoredRules
from pipeline.reporting.wording import format_number, percent, shorten

SHOWN_ITEMS = 15


def items(rule_set: StoredRules, most: int = SHOWN_ITEMS) -> Chart:
    """Draw a bar for each of the commonest items."""
    analysis = rule_set.analysis
    rows = [(code, shorten(caption), baskets) for code, caption, baskets in analysis.rows(commonest(analysis, most))]
    shares = [baskets / rule_set.basket_count for _, _, baskets in rows]
    bars = go.Bar(
        x=shares,
        y=list(range(len(rows))),
        orientation="h",
        width=0.3,
        marker_color=ACCENT,
        text=list(map(percent, shares)),
        textposition="outside",
        textfont={"color": MUTED, "size": 12},
        constraintext="none",
        hoverinfo="text",
        hovertext=[
            tooltip(caption, f"Item {code}" if code != caption else "", f"In {baskets:,} baskets")
            for code, caption, baskets in rows
        ],
    )
    # Above its bar, a name has the chart's whole width, even on a phone.
    names = [
        {"x": 0, "y": at - 0.12, "text": label(caption, 46), "xanchor": "left", "yanchor": "bottom"}
        | {"showarrow": False, "borderpad": 0, "font": {"size": 11}}
        for at, (_, caption, _) in enumerate(rows)
    ]
    plot = new_figure(
        [bars],
        30 + 31 * max(len(rows), 2),
        xaxis=axis(visible=False, range=[0, max(shares, default=1) * 1.2], fixedrange=True),
        yaxis=axis(visible=False, range=[len(rows) - 0.6, -0.8], fixedrange=True),
        annotations=names,
    )
    guide = "The share of baskets that hold each item" + (", over all groups." if rule_set.by else ".")
    guide += f" There are {rule_set.basket_count:,} baskets, and the longest bar is {percent(max(shares, default=0))}."
    subset = f"The {len(rows):,} commonest of {rule_set.item_count:,} items." if len(rows) < rule_set.item_count else ""
    return Chart("items", "The commonest items", guide, subset, plot)


def scatter(rule_set: StoredRules, most: int) -> Chart:
    """Draw a dot for each rule or, if there are too many, for those of highest lift and a sample of the rest."""
    by_lift = most // 10
    # The highest lift is drawn last, and so on top.
    rules = rule_set.sample(most, by_lift)[::-1]
    supports = [rule.support for rule in rules]
    is_wide = max(supports, default=1) > 10 * min(supports, default=1)
    dots = go.Scatter(
        x=[float(f"{support:.5g}") for support in supports],
        y=[round(rule.confidence, 5) for rule in rules],
        mode="markers",
        marker={"size": 9 if len(rules) < 300 else 6, "opacity": 0.8} | lift_colours([rule.lift for rule in rules]),
        hoverinfo="text",
        hovertext=[rule_tooltip(rule_set, rule) for rule in rules],
    )
    scale = {"type": "log", "dtick": "D2"} if is_wide else {}
    plot = new_figure(
        [dots],
        495,
        xaxis=axis("Support (logarithmic scale)" if is_wide else "Support", tickformat=".3~p", **scale),
        yaxis=axis("Confidence", tickformat=".3~p"),
    )
    guide = "Each dot is a rule. Further right is commoner, higher is more reliable, and darker has more lift."
    subset = (
        f"{len(rules):,} of {rule_set.rule_count:,} rules: the {by_lift:,} of highest lift, and a sample of the rest, "
        "spread evenly over the range of support."
    )
    is_sampled = len(rules) < rule_set.rule_count
    return Chart("scatter", "Support against confidence", guide, subset if is_sampled else "", plot)


def rule_tooltip(rule_set: StoredRules, rule: Rule) -> str:
    return tooltip(
        rule.text,
        rule_set.group_name(rule.group),
        f"Lift {format_number(rule.lift, 3)}, confidence {percent(rule.confidence)}",
        f"Support {percent(rule.support)}: {rule.count:,} of {rule.baskets:,}",
        "Redundant" if rule.is_redundant else "",
    )
