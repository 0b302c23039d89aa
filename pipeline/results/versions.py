"""Which run each stored table is from, so that nothing takes one run's tables for another's."""

from collections.abc import Mapping, Sequence

from pipeline.engines.duck import DuckDB
from pipeline.results.database import key
from pipeline.statements import Sql, load

# For each command, the tables that it writes or removes.
Touches = Mapping[str, Sequence[str]]
# By schema and table: the number, start and command of the last run that wrote or removed it.
Versions = dict[tuple[str, str], tuple[int, str, str]]


def of_tables(engine: DuckDB, runs: Sql, touches: Touches) -> Versions:
    return {
        key(schema, table): (run_id, started_at, command)
        for schema, run_id, started_at, command in engine.rows(load("results/last_runs", runs=runs), is_shown=False)
        for table in touches.get(command, ())
    }


def replaced(then: Versions, now: Versions, schema: str) -> set[tuple[str, str]]:
    """An analysis's tables that have changed since."""
    return {at for at in then if at[0] == key(schema, "")[0] and at in now and now[at] != then[at]}
