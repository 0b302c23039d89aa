"""Reads the suggestions, and words how well they did, for the terminal and the report alike."""

from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import join_words
from pipeline.statements import load, sql
from pipeline.text import counted

_SIGNIFICANCE_LEVEL = 0.05
_SHOWN_ITEMS = 10


def caption(item: str, label: str | None) -> str:
    return item if label in (None, item) else f"{label} ({item})"


def most_suggested(analysis: StoredAnalysis, table: str, title: str, count_heading: str) -> Grid | None:
    """Tabulate the items that `recommendations` or `offers` has most often."""
    label = analysis.column_or_null(table, "label")
    query = load("reporting/suggestions/top_suggestions", table=analysis.stored[table], label=label, most=_SHOWN_ITEMS)
    rows = [(caption(item, label), f"{count:,}") for item, label, count in analysis.rows(query)]
    return Grid(title, ("item", count_heading), rows, text_columns=[0]) if rows else None


def read_evaluation(analysis: StoredAnalysis) -> list[Record]:
    """Read the rows of `evaluation`: basketry's, and then those of the baselines, from the best."""
    query = "SELECT * FROM $table ORDER BY p_value IS NOT NULL, hit_rate DESC, method"
    return analysis.records(sql(query, table=analysis.stored["evaluation"]))


def describe_hit(customer: str | None, top: int, repeats: bool) -> str:
    """Say what `evaluate` counted as a hit, given these of its options."""
    if customer:
        kind = "offer" if repeats else "new item"
        return f"Each customer who came back got up to {counted(top, kind)}. It is a hit if they bought any."
    return f"Each basket had one item hidden. It is a hit if {counted(top, 'suggestion')} included that."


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
