"""Which run each stored table is from, so that nothing takes one run's tables for another's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.engines.duck import DuckDB
from pipeline.results.database import TableKey, key_of
from pipeline.statements import Sql, sql


class Version(NamedTuple):
    """The last run that wrote or removed a table."""

    run_id: int
    started_at: str
    command: str


Versions = dict[TableKey, Version]
# For each command, the tables that it writes or removes.
TablesByCommand = Mapping[str, Sequence[str]]


def of_tables(engine: DuckDB, runs: Sql, tables_by_command: TablesByCommand) -> Versions:
    """Find the version of each table from the history, which is the table `runs`."""
    last_runs = """
        SELECT name, run_id, CAST(started_at AS VARCHAR), command FROM $runs
        QUALIFY run_id = max(run_id) OVER (PARTITION BY name, command)
        ORDER BY run_id"""
    return {
        key_of(schema, table): Version(run_id, started_at, command)
        for schema, run_id, started_at, command in engine.rows(sql(last_runs, runs=runs), is_shown=False)
        for table in tables_by_command.get(command, ())
    }
