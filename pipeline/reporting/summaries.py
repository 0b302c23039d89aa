"""What each command says when it has finished."""

from collections.abc import Callable

from pipeline.reporting import top_rules
from pipeline.reporting.plain import Summary
from pipeline.results.runs import Run
from pipeline.results.workspace import Workspace
from pipeline.statements import sql
from pipeline.text import counted


def summarise(workspace: Workspace, run: Run) -> Summary:
    return _SUMMARIES[run.options.command](workspace, run)


def _rules(workspace: Workspace, run: Run) -> Summary:
    outcome = run.outcome
    tables = {"basket": "transactions", "item": "items", "itemset": "_itemsets", "rule": "_rules"}
    counts = [counted(_count(workspace, run, table), noun) for noun, table in tables.items()]
    summary: Summary = [f"{counted(outcome.rows_read, 'line')}, {', '.join(counts)}, in {run.seconds:.1f} s."]
    if outcome.rows_skipped or outcome.rows_without_item:
        summary.append(
            f"{counted(outcome.rows_skipped, 'line')} skipped for having no basket key; "
            f"{counted(outcome.rows_without_item, 'line')} without an item."
        )
    summary += outcome.remarks
    return summary + top_rules.summarise(workspace, run.options.name)


def _count(workspace: Workspace, run: Run, table: str) -> int:
    query = sql("SELECT count(*) FROM $table", table=workspace.table(run.options.name, table))
    return int(workspace.engine.rows(query, is_shown=False)[0][0])


_SUMMARIES: dict[str, Callable[[Workspace, Run], Summary]] = {"rules": _rules}
