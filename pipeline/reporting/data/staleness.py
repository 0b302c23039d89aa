"""Results that are older than the loaded sales."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data import history
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY
from pipeline.sales.loaded import description
from pipeline.sales.schema import LOAD
from pipeline.statements import load, name
from pipeline.text import listed


def warnings(engine: DuckDB, analyses: list[Catalog]) -> list[str]:
    """A sentence for each load that has changed the sales since some of these analyses' results were made."""
    found = list[str]()
    for schema in sorted(entry.schema for at, entry in analyses[0].entries.items() if at[1] == LOAD.description.name):
        if sales := description.own(engine, replace(analyses[0], schema=schema, replaced=set())):
            found += _of_load(engine, analyses, schema, sales.changed_by)
    return found


def _of_load(engine: DuckDB, analyses: list[Catalog], schema: str, changed_by: int) -> Iterator[str]:
    query = load(
        "reporting/data/older_runs", runs=name(analyses[0].catalog, *HISTORY), schema=schema, changed_by=changed_by
    )
    older = dict(engine.rows(query))
    stale = {
        run.command if each.schema == "main" else f"{run.command} --name {each.schema}": older[run.run_id]
        for each in analyses
        for run in history.behind(engine, each)
        if run.run_id in older
    }
    if stale:
        yield (
            f"Older than the sales, which changed on {max(stale.values()):%Y-%m-%d %H:%M} UTC: the results of "
            f"{listed(stale)}. Run {'that' if len(stale) == 1 else 'those'} again."
        )
