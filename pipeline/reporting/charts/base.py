"""What charts share: their look, and the one way in which a user's text enters a figure."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from pipeline.reporting.wording import clipped, figure

INK, MUTED, GRID, NEUTRAL, ACCENT = "#1c2733", "#5b6875", "#e8ecf0", "#8d99a6", "#2367a8"
FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'
# The first six are from Okabe and Ito's palette, or near it, which colour-blind readers can tell apart.
PALETTE = ("#2367a8", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7a52b3", "#8c6d31", "#9bb52b", "#a3214f")
_TICKS = (0.08, 0.36, 0.64, 0.92)
LIFT_COLOURS = ("#f3cf6b", "#e8833a", "#b8375c", "#4a1a6b")

# plotly reads tags and entities in any text, %{...} in templates and, in a notebook, $...$ as TeX.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", "$": "&#36;"})


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    # How to read it and, if it shows only part of the result, which part. Both are plain text.
    guide: str
    part: str
    figure: go.Figure
    # Another arrangement of the same data, for a narrow screen.
    narrow: go.Figure | None = None
    # In pixels. On a narrower screen the chart scrolls.
    least_width: int = 0


def literal(text: str) -> str:
    """Text that plotly will show as it is."""
    return text.translate(_ENTITIES)


def lines(text: str, width: int, most: int) -> list[str]:
    """Text as at most so many lines of about this width, with an ellipsis where it is cut."""
    room = width * most
    while len(wrapped := textwrap.wrap(clipped(text, room), width)) > most:
        room -= 2
    return wrapped or [""]


def label(text: str, width: int, most: int = 1) -> str:
    return "<br>".join(map(literal, lines(text, width, most)))


def tooltip(heading: str, *facts: str) -> str:
    return "<br>".join([f"<b>{label(heading, 40, 6)}</b>", *(label(fact, 44, 3) for fact in facts if fact)])


def colour(cluster: int | None) -> str:
    return NEUTRAL if cluster is None else PALETTE[(cluster - 1) % len(PALETTE)]


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    look = {"gridcolor": GRID, "zeroline": False, "automargin": True, "tickfont": {"color": MUTED}}
    return {"title": {"text": title, "standoff": 10, "font": {"size": 12, "color": MUTED}}} | look | settings


def lift_colours(lifts: list[float]) -> dict[str, Any]:
    """Marker settings. Lift is a ratio, and a few rare rules have a huge one, so the scale is logarithmic."""
    logs = [round(math.log10(lift), 4) for lift in lifts]
    low, high = min(logs, default=0), max(logs, default=0)
    low, high = (low, high) if high - low > 0.02 else (low - 0.1, high + 0.1)
    ticks = [float(f"{10 ** (low + (high - low) * share):.{2 if high - low > 0.3 else 3}g}") for share in _TICKS]
    bar = {
        "title": {"text": "Lift", "side": "top", "font": {"size": 12, "color": MUTED}},
        "tickvals": [math.log10(tick) for tick in ticks],
        "ticktext": [figure(tick, 3) for tick in ticks],
        "thickness": 10,
        "outlinewidth": 0,
        "xpad": 4,
    }
    return {"color": logs, "cmin": low, "cmax": high, "colorscale": list(LIFT_COLOURS), "colorbar": bar}


def drawn(traces: list[Any], height: int, **layout: Any) -> go.Figure:
    look = {
        "template": "none",
        "height": height,
        "font": {"family": FONT, "size": 12, "color": INK},
        "margin": {"l": 8, "r": 8, "t": 12, "b": 8},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": NEUTRAL, "align": "left", "font": {"color": INK}},
        "showlegend": False,
        # This button would upload the chart's data to plotly.
        "modebar": {"remove": ["sendChartToCloud"]},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"},
    }
    return go.Figure(traces, look | layout)
