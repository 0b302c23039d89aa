"""Runs the small queries that summaries, charts and sections all need on an analysis's tables."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pipeline.reporting.data.groups import group_key
from pipeline.results.schema import Table
from pipeline.statements import Sql, Value, load, name, sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

# A row whose columns are its attributes. Their names are those of the result table, or of the SQL file that gave it.
Record = SimpleNamespace


@dataclass(frozen=True)
class StoredAnalysis:
    """One analysis's result tables, with the engine that reads them."""

    engine: DuckDB
    stored: Catalog

    def rows(self, query: Sql) -> list[tuple[Any, ...]]:
        return self.engine.rows(query)

    def records(self, query: Sql) -> list[Record]:
        columns = self.engine.columns(query)
        return [Record(**dict(zip(columns, row, strict=True))) for row in self.rows(query)]

    def sibling(self, schema: str) -> StoredAnalysis:
        """Give another analysis of the same database."""
        return StoredAnalysis(self.engine, replace(self.stored, schema=schema, replaced=set()))

    def read_table(self, table: str, *, order_by: str) -> list[Record]:
        """Read the whole of a small table."""
        return self.records(sql("FROM $table ORDER BY $column", table=self.stored[table], column=name(order_by)))

    def count(self, table: str, where: Value = True, *, distinct: str | None = None) -> int:
        """Count a table's rows or, with `distinct`, the different values in that column."""
        target = sql("DISTINCT $column", column=name(distinct)) if distinct else sql("*")
        query = sql(
            "SELECT count($target) FROM $table WHERE $test", target=target, table=self.stored[table], test=where
        )
        return int(self.rows(query)[0][0])

    def column_or_null(self, table: str, column: str) -> Sql:
        """Name a column in SQL, or give NULL if the table is from a release that lacked it."""
        return name(column) if column in self._columns(table) else sql("NULL")

    def group_columns(self, table: Table) -> list[str]:
        """List the columns that `--by` added to a table."""
        return table.groups_among(self._columns(table.name))

    def query_over(self, table: Table, path: str, **values: Value) -> Sql:
        """Load a SQL file, with this table as `$table` and its `--by` columns as `$group`."""
        return load(path, table=self.stored[table.name], group=group_key(self.group_columns(table)), **values)

    @cached_property
    def past_runs(self) -> list[Record]:
        """Each command's latest row of `runs`, from the earliest, unless a later command has replaced what it wrote."""
        # These import DuckDB, which `--help` does without.
        from pipeline.results import versions
        from pipeline.results.database import HISTORY, key_of

        stored, history = self.stored, name(self.stored.catalog, *HISTORY)
        if HISTORY not in stored.entries:
            return []
        writers = {
            command
            for (schema, table), (_, _, command) in versions.of_tables(
                self.engine, history, stored.tables_by_command
            ).items()
            if (schema, table) == key_of(stored.schema, table) and stored.has(table)
        }
        runs = self.records(load("reporting/history/latest_runs", runs=history, schema=stored.schema))
        return [run for run in runs if run.command in writers]

    def options_of(self, *commands: str) -> dict[str, Any]:
        """Give the options of the latest run of any of these commands, or none if there was no such run."""
        return next((json.loads(run.parameters) for run in reversed(self.past_runs) if run.command in commands), {})

    def _columns(self, table: str) -> list[str]:
        return list(self.engine.columns(sql("FROM $table", table=self.stored[table])))
