"""Gathers the lines under a section's heading, which say what sales it is of."""

from pipeline.reporting.data import clustering
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.scope import Scopes

# For each kind of section, the commands behind it. Those in one tuple write the same tables, so the latest counts.
_COMMANDS: dict[str, list[tuple[str, ...]]] = {
    "highlights": [("rules", "affinities")],
    "families": [("rules", "affinities")],
    "apart": [("affinities",)],
    "substitutes": [("substitutes",)],
    "sequences": [("sequences",)],
    "changes": [("rules", "affinities")],
    "forecasts": [("forecast",)],
    "segments": [("segment",)],
    "clusters": [clustering.COMMANDS],
    "suggestions": [("offers",), ("recommend",), ("evaluate",)],
    "lookup": [("rules",), ("affinities",), ("substitutes",), ("sequences",), ("offers",)],
    "rules": [("rules",)],
    "groups": [("rules",)],
    "others": [("customers",)],
    "rule_method": [("rules",)],
    "cluster_method": [clustering.COMMANDS],
}
# What a reader calls each command's results, for a section whose parts are of different sales.
_SUBJECTS = {
    "affinities": "pairs",
    "sequences": "next purchases",
    "recommend": "suggestions",
    "evaluate": "the trial",
}


def lines(scopes: Scopes, kind: str, analyses: list[StoredAnalysis]) -> list[str]:
    """Give one line if all of a section is of the same sales, and otherwise a line for each part."""
    parts: dict[str, list[str]] = {}
    for analysis in analyses:
        name = analysis.stored.schema
        own = {run.command: words for run in _latest_runs(analysis, kind) if (words := scopes.describe(analysis, run))}
        if len(set(own.values())) == 1:
            parts.setdefault(own.popitem()[1], []).append(name)
            continue
        for command, words in own.items():
            subject = _SUBJECTS.get(command, command)
            parts.setdefault(words, []).append(f"{subject} of {name}" if len(analyses) > 1 else subject)
    if len(parts) < 2:
        return list(parts)
    return [f"For {', '.join(subjects)}: {scope}" for scope, subjects in parts.items()]


def _latest_runs(analysis: StoredAnalysis, kind: str) -> list[Record]:
    # A comparison of periods reads the sales itself. Any other is of the stored rules or pairs.
    is_of_periods = kind == "changes" and analysis.stored.has("periods")
    wanted = [("compare",)] if is_of_periods else _COMMANDS.get(kind, [])
    return [run for commands in wanted for run in [it for it in analysis.past_runs if it.command in commands][-1:]]
