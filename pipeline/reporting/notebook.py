"""A result's summary, as a notebook shows it."""

from pipeline.reporting import plain, templates


def summary_html(summary: plain.Summary) -> str:
    return templates.render("notebook.html", summary=summary)
