"""A short table for each result that has no section of its own."""

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data import findings, suggestions
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import figure
from pipeline.results.catalog import Catalog
from pipeline.statements import Sql, load, sql
from pipeline.text import counted

_COUNTED = ("customers", "recommendations", "offers", "evaluation", "assignments", "distances")
TABLES = ("pairs", "changes", *_COUNTED)
_SHOWN = 10
_CUSTOMER_FEATURES = {"recency": "Recency, in days", "frequency": "Frequency, in baskets", "monetary": "Monetary value"}


def build(engine: DuckDB, stored: Catalog) -> list[Grid]:
    makers = (_customers, _recommendations, _offers, _evaluation, _assignments, _distances)
    return _findings(engine, stored) + [
        make(engine, stored, engine.row(sql("SELECT count(*) FROM $table", table=stored[table]))[0])
        for table, make in zip(_COUNTED, makers, strict=True)
        if stored.has(table)
    ]


def _findings(engine: DuckDB, stored: Catalog) -> list[Grid]:
    """Highlights that are rules stand with the rules."""
    grids = []
    if stored.has("pairs"):
        are_pairs = stored.has("highlights") and findings.count(engine, stored, "highlights", sql("rule_id IS NULL"))
        found = [
            findings.highlights(engine, stored, _SHOWN) if are_pairs else None,
            findings.apart(engine, stored, _SHOWN),
        ]
        grids += [*filter(None, found)] or [_tally(engine, stored, "pairs", sql("relation IS NOT NULL"))]
    if stored.has("changes"):
        grids.append(
            findings.changes(engine, stored, _SHOWN) or _tally(engine, stored, "changes", sql("is_significant"))
        )
    return grids


def _tally(engine: DuckDB, stored: Catalog, table: str, is_real: Sql) -> Grid:
    counts = [f"{findings.count(engine, stored, table, test):,}" for test in (True, is_real)]
    return Grid(table.capitalize(), ("Tested", "Beyond chance"), [counts])


def _customers(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    spread = engine.rows(load("reporting/data/customer_spread", customers=stored["customers"]))
    rows = [(_CUSTOMER_FEATURES[feature], *map(figure, rest)) for feature, *rest in spread]
    return Grid(counted(count, "customer"), ("Measure", "Lowest", "Median", "Mean", "Highest"), rows, words=[0])


def _recommendations(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    title = f"The items suggested most often, in {counted(count, 'recommendation')}"
    return suggestions.commonest(engine, stored, "recommendations", title, "baskets") or Grid(title, ("item",), [])


def _offers(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    title = f"The items offered most often, in {counted(count, 'offer')}"
    return suggestions.commonest(engine, stored, "offers", title, "customers") or Grid(title, ("item",), [])


def _evaluation(engine: DuckDB, stored: Catalog, count: int) -> Grid:
    return suggestions.evaluation(engine, stored)[0]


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
