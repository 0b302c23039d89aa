"""Gathers the report's first page: the sales, how they moved, and the few findings that matter most."""

import plotly.graph_objects as go

from pipeline.reporting.charts.base import ACCENT, Chart, axis, new_figure
from pipeline.reporting.data import overview
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.trading import Trading, read_trading
from pipeline.reporting.html.templates import SectionContent

# The section that each command's brief leads to.
_SECTIONS = {
    "compare": "changes",
    "affinities": "highlights",
    "rules": "highlights",
    "forecast": "forecasts",
    "segment": "segments",
    "substitutes": "substitutes",
    "sequences": "sequences",
}
# For sales of up to so many days: how many days a bar stands for, and what that is called.
_BARS = ((60, 1, "day"), (800, 7, "week"), (float("inf"), 28, "four weeks"))
_LEAST_BARS = 3


def build(analysis: StoredAnalysis) -> SectionContent | None:
    """Build the page for an analysis with loaded sales, or with findings of several kinds to sum up."""
    trading = read_trading(analysis)
    briefs = overview.read_briefs(analysis, trading)
    if not trading and len(briefs) < 2:
        return None
    return {
        "trading": trading,
        "charts": {"takings": _over_time(trading)} if trading and trading.day_count >= _LEAST_BARS else {},
        "briefs": [(brief, _SECTIONS[brief.command]) for brief in briefs],
        "is_item": lambda part: isinstance(part, overview.ItemName),
    }


def _over_time(trading: Trading) -> Chart:
    length, period = next((length, words) for most, length, words in _BARS if trading.day_count <= most)
    ends, totals = zip(*trading.by_period(length), strict=True)
    subject = "Takings" if trading.has_money else "Lines"
    hover = f"{'' if length == 1 else 'To '}%{{x|%Y-%m-%d}}: %{{y:,.0f}}<extra></extra>"
    bars = go.Bar(x=list(map(str, ends)), y=[round(x, 2) for x in totals], marker_color=ACCENT, hovertemplate=hover)
    figure = new_figure([bars], 170, xaxis=axis(showgrid=False, fixedrange=True), yaxis=axis(fixedrange=True))
    guide = "" if length == 1 else f"Each bar is {length} whole days, counted back from the last."
    return Chart("takings", f"{subject} each {period}", guide, "", figure)
