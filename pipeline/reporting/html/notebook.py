"""Renders a result's summary for a notebook."""

from pipeline.reporting.grid import Summary
from pipeline.reporting.html import templates


def summary_html(summary: Summary) -> str:
    return templates.render("notebook.html", summary=summary)
