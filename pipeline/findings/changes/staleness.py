"""Removes a comparison when the results that it was made from are mined again."""

from pipeline.findings.changes.schema import CHANGES, COMPARISON, OF_ANY_COMPARISON
from pipeline.results.workspace import Workspace
from pipeline.statements import sql


def outdate_comparison(workspace: Workspace, analysis: str, command: str) -> None:
    """Mark the analysis's comparison as stale if it is based on this command. One of periods is based on neither."""
    if not workspace.last_run(analysis, "compare"):
        return
    with workspace.reading(analysis) as stored:
        based_on = "rules" if stored.has(CHANGES.name) else None  # Before 0.4.0, nothing else could be compared.
        if stored.has(COMPARISON.name):
            (based_on,) = workspace.engine.row(sql("SELECT based_on FROM $table", table=stored[COMPARISON.name]))
    if based_on == command:
        workspace.mark_stale(analysis, [each.name for each in OF_ANY_COMPARISON], since=dict(workspace.staged))
