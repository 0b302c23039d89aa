"""Gives the charts their common look, and escapes the user's text that goes into them."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from pipeline.reporting.wording import format_number, shorten

INK, MUTED, GRID, NEUTRAL, ACCENT = "#1c2733", "#5b6875", "#e8ecf0", "#8d99a6", "#2367a8"
FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'
# The first six are from Okabe and Ito's palette, or near it, which colour-blind readers can tell apart.
PALETTE = ("#2367a8", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7a52b3", "#8c6d31", "#9bb52b", "#a3214f")
# Where the colour bar has its ticks, as shares of its length.
_TICKS = (0.08, 0.36, 0.64, 0.92)
LIFT_COLOURS = ("#f3cf6b", "#e8833a", "#b8375c", "#4a1a6b")

# plotly reads tags and entities in any text, %{...} in templates and, in a notebook, $...$ as TeX.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", "$": "&#36;"})


@dataclass(frozen=True)
class Chart:
    """A plotly figure, with the plain text that stands above it."""

    name: str
    title: str
    # How to read it.
    guide: str
    # Which part of the result it shows. It is empty if that is all of it.
    subset: str
    figure: go.Figure
    # Another arrangement of the same data, for a narrow screen.
    narrow: go.Figure | None = None
    # In pixels. On a narrower screen the chart scrolls.
    min_width: int = 0


def escape(text: str) -> str:
    """Escape text, so that plotly shows it as it is."""
    return text.translate(_ENTITIES)


def wrap(text: str, width: int, max_lines: int) -> list[str]:
    """Wrap text into lines of about this width, with an ellipsis where it is cut."""
    if len(text) <= width and text.isprintable() and text == text.strip():  # Most are, and this is far quicker.
        return [text]
    room = width * max_lines
    while len(wrapped := textwrap.wrap(shorten(text, room), width)) > max_lines:
        room -= 2
    return wrapped or [""]


def label(text: str, width: int, max_lines: int = 1) -> str:
    """Wrap and escape text, for use anywhere in a figure."""
    return "<br>".join(map(escape, wrap(text, width, max_lines)))


def tooltip(heading: str, *facts: str) -> str:
    """Build a tooltip with a bold heading. Facts that are empty are left out."""
    return "<br>".join([f"<b>{label(heading, 40, 6)}</b>", *(label(fact, 44, 3) for fact in facts if fact)])


def colour(cluster: int | None) -> str:
    return NEUTRAL if cluster is None else PALETTE[(cluster - 1) % len(PALETTE)]


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """Give an axis's layout: the common look, overridden by `settings`."""
    look = {"gridcolor": GRID, "zeroline": False, "automargin": True, "tickfont": {"color": MUTED}}
    return {"title": {"text": title, "standoff": 10, "font": {"size": 12, "color": MUTED}}} | look | settings


def lift_colours(lifts: list[float]) -> dict[str, Any]:
    """Give marker settings that colour by lift. The scale is logarithmic, as a few rare rules have a huge lift."""
    logs = [round(math.log10(lift), 4) for lift in lifts]
    low, high = min(logs, default=0), max(logs, default=0)
    low, high = (low, high) if high - low > 0.02 else (low - 0.1, high + 0.1)
    ticks = [float(f"{10 ** (low + (high - low) * share):.{2 if high - low > 0.3 else 3}g}") for share in _TICKS]
    bar = {
        "title": {"text": "Lift", "side": "top", "font": {"size": 12, "color": MUTED}},
        "tickvals": [math.log10(tick) for tick in ticks],
        "ticktext": [format_number(tick, 3) for tick in ticks],
        "thickness": 10,
        "outlinewidth": 0,
        "xpad": 4,
    }
    return {"color": logs, "cmin": low, "cmax": high, "colorscale": list(LIFT_COLOURS), "colorbar": bar}


def new_figure(traces: list[Any], height: int, **layout: Any) -> go.Figure:
    """Make a figure with the common look, overridden by `layout`."""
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
