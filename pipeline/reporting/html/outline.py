"""Lists the report's sections, in order: findings first, then what can be looked up, and the method last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.reporting.data import clustering as cluster_data
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.data import sequences as sequence_data
from pipeline.reporting.data import substitutes as substitute_data
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.scope import Scopes
from pipeline.reporting.html.sections import (
    changes,
    clustering,
    findings,
    forecasts,
    groups,
    lookup,
    others,
    overview,
    rules,
    scope,
    segments,
    sequences,
    substitutes,
    suggestions,
)
from pipeline.reporting.limits import ReportLimits
from pipeline.results.catalog import Catalog

# A kind of section is also the name of its template. Each has a heading, and the words of its link in the menu.
_FINDINGS = {
    "overview": ("In short", "In short"),
    "highlights": ("What sells together", "Highlights"),
    "families": ("Families of items", "Families"),
    "apart": ("Items kept apart", "Kept apart"),
    "substitutes": ("Substitutes, and what is at risk", "Substitutes"),
    "sequences": ("What is bought next", "Bought next"),
    "changes": ("What changed", "Changes"),
    "forecasts": ("Who is slipping away", "Forecast"),
    "segments": ("Customer segments", "Segments"),
    "clusters": ("The clusters", "Clusters"),
    "suggestions": ("Suggestions", "Suggestions"),
}
_REFERENCE = {
    "lookup": ("Look up an item", "Items"),
    "rules": ("Table of rules", "Table of rules"),
    "groups": ("Compare two groups", "Compare groups"),
    "others": ("Other results", "Other results"),
}
_METHOD = {
    "rule_method": ("Method: the rules", "Method"),
    "cluster_method": ("Method: the clustering", "Method"),
    "runs": ("How this was made", "Method"),
}
_KINDS = _FINDINGS | _REFERENCE | _METHOD


@dataclass(frozen=True)
class ReportSection:
    kind: str
    # The name of its analysis, or None if it covers them all.
    analysis: str | None
    content: object
    # Which sales it is of.
    scope: Sequence[str] = ()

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
    tables = ("sales_items", "changes", "forecasts", *others.TABLES, *suggestions.TABLES)
    return _has_items(stored) or _has_clusters(stored) or any(map(stored.has, tables))


def share_of_limits(analyses: list[StoredAnalysis]) -> float:
    """Give the share of the limits that each analysis gets.

    Two have the limits in full. More share them, so that the page opens as quickly with many as with few.
    """
    return 2 / max(2, sum(_has_items(each.stored) + _has_clusters(each.stored) for each in analyses))


def sections(analyses: list[StoredAnalysis], limits: ReportLimits) -> list[ReportSection]:
    """Build every section that has something to show, in the order of the page."""
    built = [
        ReportSection(kind, analysis.stored.schema, content)
        for analysis in analyses
        for kind, content in _contents(analysis, limits)
        if content
    ]
    if summed_up := next(((each, content) for each in analyses if (content := overview.build(each))), None):
        built.append(ReportSection("overview", summed_up[0].stored.schema, summed_up[1]))
    if with_items := [each for each in analyses if _has_items(each.stored)]:
        built.append(ReportSection("lookup", None, lookup.build(with_items, limits.lookup_items)))
    built.append(ReportSection("runs", None, {each.stored.schema: each.past_runs for each in analyses}))
    scopes = Scopes()
    return [replace(each, scope=_scope(scopes, each, analyses)) for each in _in_page_order(built)]


def _scope(scopes: Scopes, section: ReportSection, analyses: list[StoredAnalysis]) -> list[str]:
    """Say which sales a section is of. A comparison with another analysis is of that one's too."""
    names = [section.analysis] if section.analysis else [each.stored.schema for each in analyses]
    own = [each for each in analyses if each.stored.schema in names]
    if section.kind == "changes" and (against := own[0].options_of("compare").get("against")):
        own.append(own[0].sibling(against))
    return scope.lines(scopes, section.kind, own)


def _in_page_order(built: list[ReportSection]) -> list[ReportSection]:
    """Lead with one finding of each kind, and then give those of further analyses."""
    first = {each.kind: each for each in reversed(built)}
    leading = [first[kind] for kind in _FINDINGS if kind in first]
    further = [each for each in built if each.kind in _FINDINGS and each is not first[each.kind]]
    return [*leading, *further, *(each for kind in _REFERENCE | _METHOD for each in built if each.kind == kind)]


def _contents(analysis: StoredAnalysis, limits: ReportLimits) -> Iterator[tuple[str, object]]:
    """Yield the kind and the content of each section of one analysis. A content may be empty."""
    most = limits.listed_rows
    rule_set = rule_data.read_rules(analysis) if _has_rules(analysis.stored) else None
    if _has_baskets(analysis.stored):
        yield "highlights", findings.highlights(analysis, rule_set, most)
        yield "families", findings.families(analysis, most)
        yield "apart", findings.pairs_apart(analysis, most)
    yield "changes", changes.build(analysis, most)
    yield "forecasts", forecasts.build(analysis, most)
    if _has_substitutes(analysis.stored):
        yield "substitutes", substitutes.build(analysis, most)
    if _has_sequences(analysis.stored):
        yield "sequences", sequences.build(analysis, most)
    if rule_set:
        content = rules.build(rule_set, limits)
        if rule_set.rule_count:
            yield "rules", content
            yield "groups", groups.build(rule_set, content["tabled"], limits)
        yield "rule_method", content
    if _has_clusters(analysis.stored):
        clusters = cluster_data.read_clusters(analysis)
        content = clustering.build(clusters, limits)
        yield ("segments", segments.build(clusters, most)) if clusters.segment_names else ("clusters", content)
        yield "cluster_method", content
    yield "suggestions", suggestions.build(analysis, most)
    yield "others", list(others.grids(analysis, most))


def _has_rules(stored: Catalog) -> bool:
    return all(map(stored.has, rule_data.TABLES))


def _has_baskets(stored: Catalog) -> bool:
    return _has_rules(stored) or (stored.has("pairs") and stored.has("_pair_items"))


def _has_substitutes(stored: Catalog) -> bool:
    return all(map(stored.has, substitute_data.TABLES))


def _has_sequences(stored: Catalog) -> bool:
    return all(map(stored.has, sequence_data.TABLES))


def _has_items(stored: Catalog) -> bool:
    """Say whether an analysis has items that can be looked up."""
    return _has_baskets(stored) or _has_substitutes(stored) or _has_sequences(stored)


def _has_clusters(stored: Catalog) -> bool:
    return all(map(stored.has, cluster_data.TABLES))
