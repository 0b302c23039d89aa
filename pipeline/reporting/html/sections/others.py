"""A short table for each result that has no section of its own."""

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data.profiles import OF_CUSTOMERS
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import figure
from pipeline.results.catalog import Catalog
from pipeline.statements import load, sql
from pipeline.text import counted

TABLES = ("customers", "assignments", "distances")
_SHOWN = 10


def build(engine: DuckDB, stored: Catalog) -> list[Grid]:
    return [
        make(engine, stored, engine.row(sql("SELECT count(*) FROM $table", table=stored[table]))[0])
        for table, make in zip(TABLES, (_customers, _assignments, _distances), strict=True)
        if stored.has(table)
    ]


def _customers(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    spread = engine.rows(load("reporting/data/customer_spread", customers=stored["customers"]))
    rows = [(OF_CUSTOMERS[feature][0].capitalize(), *map(figure, rest)) for feature, *rest in spread]
    return Grid(counted(count, "customer"), ("Measure", "Lowest", "Median", "Mean", "Highest"), rows, words=[0])


def _assignments(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    found = engine.rows(load("reporting/data/assigned_clusters", assignments=stored["assignments"], most=_SHOWN))
    rows = [(str(cluster), f"{size:,}", figure(distance)) for cluster, size, distance in found]
    part = f": the {_SHOWN} clusters that took most" * (sum(size for _, size, _ in found) < count)
    return Grid(f"{counted(count, 'row')} assigned{part}", ("Cluster", "Rows", "Mean distance"), rows, words=[0])


def _distances(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    query = load("reporting/data/closest_pairs", distances=stored["distances"], most=_SHOWN)
    rows = [(a, b, figure(gap)) for a, b, gap in engine.rows(query)]
    title = f"The {len(rows)} closest of {counted(count, 'pair')}"
    return Grid(title, ("Row", "Other row", "Distance"), rows, words=[0, 1])
