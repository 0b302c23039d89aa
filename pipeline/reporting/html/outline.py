"""The report's parts, and their order: findings first, then what can be looked up, and the method last."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data import clustering as cluster_data
from pipeline.reporting.data import history, items, segments
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.html.sections import clustering, findings, lookup, others, rules, suggestions
from pipeline.results.catalog import Catalog

# A kind of part is also the name of its template. Each has a heading, and words for the menu.
_FINDINGS = {
    "highlights": ("What sells together", "Highlights"),
    "families": ("Families of items", "Families"),
    "apart": ("Substitutes, and other items kept apart", "Substitutes"),
    "changes": ("What changed", "Changes"),
    "segments": ("Customer segments", "Segments"),
    "clusters": ("The clusters", "Clusters"),
    "suggestions": ("Suggestions", "Suggestions"),
}
_REFERENCE = {
    "lookup": ("Look up an item", "Items"),
    "rules": ("Table of rules", "Table of rules"),
    "others": ("Other results", "Other results"),
}
_METHOD = {
    "rule_method": ("Method: the rules", "Method"),
    "cluster_method": ("Method: the clustering", "Method"),
    "runs": ("How this was made", "Method"),
}
_KINDS = _FINDINGS | _REFERENCE | _METHOD


@dataclass(frozen=True)
class Part:
    kind: str
    # None where it is of them all.
    analysis: str | None
    content: object

    @property
    def heading(self) -> str:
        return _KINDS[self.kind][0]

    @property
    def link(self) -> str:
        return _KINDS[self.kind][1]

    @property
    def is_method(self) -> bool:
        return self.kind in _METHOD


def has_results(stored: Catalog) -> bool:
    return _has_baskets(stored) or _has_clusters(stored) or any(map(stored.has, (*others.TABLES, *suggestions.TABLES)))


def parts(engine: DuckDB, analyses: list[Catalog], room: float) -> list[Part]:
    """`room` is the share of the usual numbers of rules, items and points that the file can take."""
    # Two analyses have their full room. More share it, so that the page opens as quickly with many as with few.
    room *= 2 / max(sum(_has_baskets(each) + _has_clusters(each) for each in analyses), 2)
    runs = {each.schema: history.behind(engine, each) for each in analyses}
    found = [
        Part(kind, each.schema, content)
        for each in analyses
        for kind, content in _contents(engine, each, runs[each.schema], room)
        if content
    ]
    if with_items := list(filter(_has_baskets, analyses)):
        found.append(Part("lookup", None, lookup.build(engine, with_items, room)))
    return _ordered([*found, Part("runs", None, runs)])


def _ordered(found: list[Part]) -> list[Part]:
    """A further analysis's finding waits until every kind has had its turn. Its families would only repeat."""
    first = {part.kind: part for part in reversed(found)}
    leading = [first[kind] for kind in _FINDINGS if kind in first]
    further = [it for it in found if it.kind in _FINDINGS and it is not first[it.kind] and it.kind != "families"]
    return [*leading, *further, *(it for kind in _REFERENCE | _METHOD for it in found if it.kind == kind)]


def _contents(
    engine: DuckDB, stored: Catalog, runs: list[history.PastRun], room: float
) -> Iterator[tuple[str, object]]:
    mined = rule_data.read(engine, stored) if _has_rules(stored) else None
    if _has_baskets(stored):
        yield "highlights", findings.highlights(engine, stored, mined, runs)
        yield "families", findings.families(engine, stored)
        yield "apart", findings.apart(engine, stored, runs)
        yield "changes", findings.changes(engine, stored, runs)
    if mined:
        section = rules.build(mined, runs, room)
        yield from (("rules", mined.rules and section), ("rule_method", section))
    if _has_clusters(stored):
        clusters = clustering.build(cluster_data.read(engine, stored), room)
        yield ("segments", segments.read(engine, stored)) if clusters.found.names else ("clusters", clusters)
        yield "cluster_method", clusters
    yield "suggestions", suggestions.build(engine, stored, runs)
    yield "others", others.build(engine, stored)


def _has_rules(stored: Catalog) -> bool:
    return all(map(stored.has, rule_data.TABLES))


def _has_baskets(stored: Catalog) -> bool:
    return _has_rules(stored) or (stored.has("pairs") and stored.has(items.OF_PAIRS))


def _has_clusters(stored: Catalog) -> bool:
    return all(map(stored.has, cluster_data.TABLES))
