"""Gathers a short table for each result that has no section of its own."""

from pipeline.reporting.data import others
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.profiles import RFM_HEADINGS
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import format_number
from pipeline.text import counted

_SHOWN_ROWS = 10


def build(analysis: StoredAnalysis) -> list[Grid]:
    return [
        tabulate(analysis, analysis.count(table)) for table, tabulate in TABLES.items() if analysis.stored.has(table)
    ]


def _customers(analysis: StoredAnalysis, count: int) -> Grid:
    rows = [(RFM_HEADINGS[feature].capitalize(), *figures) for feature, *figures in others.customer_spread(analysis)]
    return Grid(counted(count, "customer"), ("Measure", "Lowest", "Median", "Mean", "Highest"), rows, text_columns=[0])


def _assignments(analysis: StoredAnalysis, count: int) -> Grid:
    clusters = others.assigned_clusters(analysis)
    rows = [(str(cluster), f"{size:,}", format_number(distance)) for cluster, size, distance in clusters[:_SHOWN_ROWS]]
    title = f"{counted(count, 'row')} assigned"
    if len(rows) < len(clusters):
        title += f": the {len(rows)} clusters that took most"
    return Grid(title, ("Cluster", "Rows", "Mean distance"), rows, text_columns=[0])


def _distances(analysis: StoredAnalysis, count: int) -> Grid:
    rows = others.closest_pairs(analysis, _SHOWN_ROWS)
    title = f"The {len(rows)} closest of {counted(count, 'pair')}"
    return Grid(title, ("Row", "Other row", "Distance"), rows, text_columns=[0, 1])


TABLES = {"customers": _customers, "assignments": _assignments, "distances": _distances}
