"""Gathers the section on suggestions: how well they did, and what is suggested most."""

from pipeline.reporting.data import suggestions
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.grid import Grid
from pipeline.reporting.html.templates import SectionContent

# For each table of suggestions: a title, and its column of those that the items are suggested for.
_HEADINGS = {
    "offers": ("The items offered most often", "customer"),
    "recommendations": ("The items suggested most often", "basket"),
}
TABLES = ("evaluation", *_HEADINGS)


def build(analysis: StoredAnalysis, most: int) -> SectionContent | None:
    if not any(map(analysis.stored.has, TABLES)):
        return None
    tables = filter(analysis.stored.has, _HEADINGS)
    grids = [_most_suggested(analysis, table, most) for table in tables]
    has_offers = analysis.stored.has("offers") and analysis.count("offers")
    if has_offers:
        grids.append(suggestions.example_offers(analysis))
    return {
        "offers": suggestions.describe_offers(analysis) if has_offers else None,
        "evaluation": _evaluation(analysis) if analysis.stored.has("evaluation") else None,
        "grids": list(filter(None, grids)),
    }


def _most_suggested(analysis: StoredAnalysis, table: str, most: int) -> Grid | None:
    title, recipient = _HEADINGS[table]
    heading = f"{recipient}s, of {analysis.count(table, distinct=recipient):,}"
    return suggestions.most_suggested(analysis, table, title, heading, most)


def _evaluation(analysis: StoredAnalysis) -> SectionContent:
    scores, options = suggestions.read_evaluation(analysis), analysis.options_of("evaluate")
    return {
        "scores": scores,
        "verdict": suggestions.verdict(scores),
        "hit": suggestions.describe_hit(options),
        "case_noun": "customer" if options["customer"] else "basket",
        "holdout": options["holdout"],
    }
