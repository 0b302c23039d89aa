"""Gathers the section on suggestions: how well they did, and what is suggested most."""

from pipeline.reporting.data import suggestions
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html.templates import SectionContent

# For each table of suggestions: a title, and what its items are suggested for.
_HEADINGS = {
    "offers": ("The items offered most often", "customers"),
    "recommendations": ("The items suggested most often", "baskets"),
}
TABLES = ("evaluation", *_HEADINGS)


def build(analysis: StoredAnalysis) -> SectionContent | None:
    if not any(map(analysis.stored.has, TABLES)):
        return None
    tables = filter(analysis.stored.has, _HEADINGS)
    grids = [suggestions.most_suggested(analysis, table, *_HEADINGS[table]) for table in tables]
    has_offers = analysis.stored.has("offers") and analysis.count("offers")
    if has_offers:
        grids.append(suggestions.example_offers(analysis))
    return {
        "offers": suggestions.describe_offers(analysis) if has_offers else None,
        "evaluation": _evaluation(analysis) if analysis.stored.has("evaluation") else None,
        "grids": list(filter(None, grids)),
    }


def _evaluation(analysis: StoredAnalysis) -> SectionContent:
    scores, options = suggestions.read_evaluation(analysis), analysis.options_of("evaluate")
    return {
        "scores": scores,
        "verdict": suggestions.verdict(scores),
        "hit": suggestions.describe_hit(options),
        "case_noun": "customer" if options["customer"] else "basket",
        "holdout": options["holdout"],
    }
