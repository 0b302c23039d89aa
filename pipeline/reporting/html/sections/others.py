"""Gathers a short table for each result that has no section of its own."""

from collections.abc import Iterator

from pipeline.reporting.data import others
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.profiles import RFM_HEADINGS
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import format_number
from pipeline.text import counted

TABLES = ("customers", "assignments", "distances")


def grids(analysis: StoredAnalysis, most: int) -> Iterator[Grid]:
    rows: list[tuple[str, ...]]
    if analysis.stored.has("customers"):
        rows = [(RFM_HEADINGS[name].capitalize(), *figures) for name, *figures in others.customer_spread(analysis)]
        title = counted(analysis.count("customers"), "customer")
        yield Grid(title, ("Measure", "Lowest", "Median", "Mean", "Highest"), rows, text_columns=[0])
    if analysis.stored.has("assignments"):
        clusters = others.assigned_clusters(analysis)
        rows = [(str(cluster), f"{size:,}", format_number(mean)) for cluster, size, mean in clusters[:most]]
        title = f"{counted(analysis.count('assignments'), 'row')} assigned"
        yield Grid(title, ("Cluster", "Rows", "Mean distance"), rows, [0], total=len(clusters), noun="clusters")
    if analysis.stored.has("distances"):
        rows = others.closest_pairs(analysis, most)
        total = analysis.count("distances")
        yield Grid("The closest pairs", ("Row", "Other row", "Distance"), rows, [0, 1], total=total, noun="pairs")
