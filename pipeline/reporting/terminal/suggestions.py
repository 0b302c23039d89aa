"""What `recommend`, `offers` and `evaluate` say when they have finished."""

from typing import Any

from pipeline.reporting.data import suggestions
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.summaries import Finished, left_out
from pipeline.statements import sql
from pipeline.text import counted


def recommend(finished: Finished) -> Summary:
    if answer := finished.run.outcome.answer:
        return _of_one_basket([dict(zip(answer.columns, row, strict=True)) for row in answer.rows], finished)
    summary = [finished.headline("line", recommendation=finished.count("recommendations")), *left_out(finished.run)]
    grid = suggestions.commonest(finished.engine, finished.stored, "recommendations", "Suggested most often", "baskets")
    return [*summary, grid] if grid else summary


def offers(finished: Finished) -> Summary:
    query = sql("SELECT count(DISTINCT customer), count(DISTINCT item) FROM $offers", offers=finished.stored["offers"])
    ((customers, items),) = finished.rows(query)
    summary = [finished.headline("line", customer=customers, offer=finished.count("offers")), *left_out(finished.run)]
    if not (
        grid := suggestions.commonest(finished.engine, finished.stored, "offers", "Offered most often", "customers")
    ):
        return [*summary, "Every customer has bought every item. To offer those again, add --repeats."]
    return [
        *summary,
        grid,
        f"The offers table has {counted(items, 'different item')}. To leave one out, add --exclude.",
    ]


def evaluate(finished: Finished) -> Summary:
    options = vars(finished.run.options)
    tried = suggestions.trials(finished.engine, finished.stored)
    cells = [
        (
            it.method,
            f"{it.hit_rate:.1%}",
            f"{it.hit_rate_low:.1%} to {it.hit_rate_high:.1%}",
            "" if it.precision is None else f"{it.precision:.1%}",
            "" if it.precision is None else f"{it.precision_low:.1%} to {it.precision_high:.1%}",
            f"{it.coverage:.1%}",
        )
        for it in tried
    ]
    cases = counted(tried[0].cases, "customer" if options["customer"] else "basket")
    columns = ("method", "hit rate", "95% interval", "precision", "95% interval", "coverage")
    return [
        finished.headline("line"),
        *left_out(finished.run),
        f"Tried on {cases}. {suggestions.task(options)}",
        Grid("How often suggestions came true", columns, cells, words=[0]),
        suggestions.verdict(tried),
    ]


def _of_one_basket(rows: list[dict[str, Any]], finished: Finished) -> Summary:
    if not rows:
        return ["No stored rule suggests anything for this basket."]
    if rows[0]["rule_id"]:
        cells = [
            (str(it["rank"]), it["item"], f"{it['confidence']:.1%}", f"{it['lift']:,.2f}", it["rule"]) for it in rows
        ]
        return [Grid("Suggestions", ("rank", "item", "confidence", "lift", "rule"), cells, words=[1, 4])]
    labels = finished.run.outcome.labels
    named = [
        (
            str(it["rank"]),
            suggestions.caption(it["item"], it["label"]),
            f"{it['score']:.3f}" if it["score"] else "",
            ", ".join(labels.get(each) or each for each in it["because"] or ["(a best seller)"]),
        )
        for it in rows
    ]
    return [Grid("Suggestions", ("rank", "item", "score", "because of"), named, words=[1, 3])]
