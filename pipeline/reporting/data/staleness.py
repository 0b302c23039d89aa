"""Warns of results that are older than the loaded sales."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.results.database import HISTORY
from pipeline.sales.loaded import description
from pipeline.sales.schema import LOAD
from pipeline.statements import load, name
from pipeline.text import listed


def warnings(analyses: list[StoredAnalysis]) -> Iterator[str]:
    """Give a sentence for each load that has changed the sales since some of these analyses' results were made."""
    engine, stored = analyses[0].engine, analyses[0].stored
    runs = name(stored.catalog, *HISTORY)
    for schema in sorted(
        entry.schema for (_, table), entry in stored.entries.items() if table == LOAD.description.name
    ):
        sales = description.read_description(engine, replace(stored, schema=schema, replaced=set()))
        if not sales:
            continue
        query = load("reporting/history/older_runs", runs=runs, schema=schema, changed_by=sales.changed_by)
        changed_at = dict(engine.rows(query))
        stale = {
            _command_line(run.command, analysis.stored.schema): changed_at[run.run_id]
            for analysis in analyses
            for run in analysis.past_runs
            if run.run_id in changed_at
        }
        if stale:
            yield (
                f"Older than the sales, which changed on {max(stale.values()):%Y-%m-%d %H:%M} UTC: the results of "
                f"{listed(stale)}. Run {'that' if len(stale) == 1 else 'those'} again."
            )


def _command_line(command: str, schema: str) -> str:
    return command if schema == "main" else f"{command} --name {schema}"
