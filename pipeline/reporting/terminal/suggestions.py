"""Builds the summaries of `recommend`, `offers` and `evaluate`."""

from collections.abc import Mapping

from pipeline.options.sales import SuggestingOptions
from pipeline.reporting.data import suggestions
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results.runs import Answer
from pipeline.text import counted


def recommend(finished: Finished) -> Summary:
    if answer := finished.run.outcome.answer:
        return [_for_one_basket(answer, finished.run.outcome.labels)]
    headline = finished.sales_headline(recommendation=finished.count("recommendations"))
    grid = suggestions.most_suggested(finished, "recommendations", "Suggested most often", "baskets")
    return [*headline, grid] if grid else headline


def offers(finished: Finished) -> Summary:
    customers = finished.count("offers", distinct="customer")
    summary = finished.sales_headline(customer=customers, offer=finished.count("offers"))
    commonest = suggestions.most_suggested(finished, "offers", "Offered most often", "customers")
    if not (commonest and (examples := suggestions.example_offers(finished))):
        return [*summary, "Nothing is new to any customer. To offer what they have bought before, add --repeats."]
    advice = "To leave an item out, add --exclude. To limit how many customers get each, set --cap."
    return [*summary, commonest, examples, suggestions.describe_offers(finished), advice]


def evaluate(finished: Finished) -> Summary:
    options = finished.run.options
    assert isinstance(options, SuggestingOptions)
    scores = suggestions.read_evaluation(finished)
    rows = [
        (
            score.method,
            f"{score.hit_rate:.1%}",
            f"{score.hit_rate_low:.1%} to {score.hit_rate_high:.1%}",
            "" if score.precision is None else f"{score.precision:.1%}",
            "" if score.precision is None else f"{score.precision_low:.1%} to {score.precision_high:.1%}",
            f"{score.items:,}",
            f"{score.coverage:.1%}",
        )
        for score in scores
    ]
    cases = counted(scores[0].cases, "customer" if options.customer else "basket")
    columns = ("method", "hit rate", "95% interval", "precision", "95% interval", "items", "coverage")
    return [
        *finished.sales_headline(),
        f"Tried on {cases}. {suggestions.describe_hit(vars(options))}",
        Grid("How often suggestions came true", columns, rows, text_columns=[0]),
        suggestions.verdict(scores),
    ]


def _for_one_basket(answer: Answer, labels: Mapping[str, str]) -> Grid | str:
    """Tabulate the suggestions for `--items`. Each is from a rule or, after `affinities`, has a score."""
    rows = [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
    if not rows:
        # Only rules give their words. Weights fall back on best sellers, so they run out only when every item has.
        if "rule" in answer.columns:
            return "No stored rule suggests anything for this basket."
        return "There is nothing to suggest: every item is in the basket, or is excluded."
    if rows[0]["rule_id"]:
        cells = [
            [str(row["rank"]), row["item"], f"{row['confidence']:.1%}", f"{row['lift']:,.2f}", row["rule"]]
            for row in rows
        ]
        return Grid("Suggestions", ("rank", "item", "confidence", "lift", "rule"), cells, text_columns=[1, 4])
    cells = [
        [
            str(row["rank"]),
            suggestions.caption(row["item"], row["label"]),
            f"{row['score']:.3f}" if row["score"] else "",
            ", ".join(labels.get(item) or item for item in row["because"] or ["(a best seller)"]),
        ]
        for row in rows
    ]
    return Grid("Suggestions", ("rank", "item", "score", "because of"), cells, text_columns=[1, 3])
