"""Reads the suggestions, and words how well they did, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import join_words
from pipeline.statements import load, sql
from pipeline.text import counted

_SIGNIFICANCE_LEVEL = 0.05
_SHOWN_ITEMS, _EXAMPLE_OFFERS = 10, 6
_KINDS = ("due", "stopped", "new")


def caption(item: str, label: str | None) -> str:
    return item if label in (None, item) else f"{label} ({item})"


def most_suggested(
    analysis: StoredAnalysis, table: str, title: str, count_heading: str, most: int = _SHOWN_ITEMS
) -> Grid | None:
    """Tabulate the items that `recommendations` or `offers` has most often."""
    label = analysis.column_or_null(table, "label")
    query = load("reporting/suggestions/top_suggestions", table=analysis.stored[table], label=label, most=most)
    rows = [(caption(item, label), f"{count:,}") for item, label, count in analysis.rows(query)]
    total = analysis.count(table, distinct="item")
    return Grid(title, ("item", count_heading), rows, text_columns=[0], total=total, noun="items") if rows else None


def example_offers(analysis: StoredAnalysis) -> Grid | None:
    """Tabulate a few customers' offers, of every kind. Those of an earlier release have no reasons to show."""
    reason, kind = (analysis.column_or_null("offers", column) for column in ("reason", "kind"))
    values = {"table": analysis.stored["offers"], "reason": reason, "kind": kind}
    query = load("reporting/suggestions/example_offers", most=_EXAMPLE_OFFERS, **values)
    rows = [(customer, caption(item, label), *words) for customer, item, label, *words in analysis.rows(query)]
    columns, total = ("customer", "item", "kind", "reason"), analysis.count("offers")
    return Grid("Examples of offers", columns, rows, [0, 1, 2, 3], total=total, noun="offers") if rows else None


def describe_offers(analysis: StoredAnalysis) -> str:
    """Say how many different items are offered and, if any are repeats, how many offers are of each kind."""
    words = f"The offers have {counted(analysis.count('offers', distinct='item'), 'different item')}."
    query = "SELECT $kind, count(*) FROM $table GROUP BY ALL"
    kind = analysis.column_or_null("offers", "kind")
    counts = dict(analysis.rows(sql(query, kind=kind, table=analysis.stored["offers"])))
    if counts.keys() & {"due", "stopped"}:
        words += f" By kind, there are {join_words([f'{counts[kind]:,} {kind}' for kind in _KINDS if kind in counts])}."
    return words


def read_evaluation(analysis: StoredAnalysis) -> list[Record]:
    """Read the rows of `evaluation`: basketry's, and then those of the baselines, from the best."""
    query = "SELECT * FROM $table ORDER BY p_value IS NOT NULL, hit_rate DESC, method"
    return analysis.records(sql(query, table=analysis.stored["evaluation"]))


def describe_hit(options: Mapping[str, Any]) -> str:
    """Say what `evaluate` counted as a hit, given its options. Those of an earlier release lack some."""
    top = options["top"]
    if not options["customer"]:
        return f"Each basket had one item hidden. It is a hit if {counted(top, 'suggestion')} included that."
    offers = counted(top, "offer" if options["repeats"] else "new item")
    if options.get("new") == "category" and not options["repeats"]:
        offers += " from categories that they had never bought"
    return f"Each customer who came back got up to {offers}. It is a hit if they bought any."


def verdict(scores: list[Record]) -> str:
    """Say whether basketry beat the baselines, lost to one, or cannot be told apart from some."""
    ours, *baselines = scores
    rate = f"{ours.hit_rate:.1%}"
    # Each baseline has its own test, and the one with the most hits need not be the hardest to tell from ours.
    tied = [each for each in baselines if (each.p_value or 0) >= _SIGNIFICANCE_LEVEL]
    if winners := [each for each in baselines if each not in tied and each.hit_rate > ours.hit_rate]:
        best = winners[0]
        return f"A baseline wins: {best.method} hit {best.hit_rate:.1%}, and basketry {rate}. Use {best.method} here."
    if tied:
        methods = join_words([each.method for each in tied])
        their_rates = join_words([f"{each.hit_rate:.1%}" for each in tied])
        return (
            f"basketry cannot be told apart from {methods} on these sales: {rate} against {their_rates}, "
            "which chance could explain."
        )
    best = baselines[0]
    return f"basketry beats every baseline. The best of them is {best.method}: {rate} against {best.hit_rate:.1%}."
