"""The tables that a user's SQL can name: those that a run has finished, seen on top of those already stored."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.results.database import METADATA_SCHEMA, STAGED, STORED, Entries, Entry, TableKey, fold_case, key_of
from pipeline.results.versions import TablesByCommand
from pipeline.statements import Sql, name, sql
from pipeline.text import listed, suggestion

REPLACED = (
    "A later run has replaced the table {} in the database, so it is no longer part of this result. "
    "Give each analysis a name=, or read the present tables with pipeline.sql."
)


@dataclass(frozen=True)
class Catalog:
    """The tables of a database, as one analysis sees them."""

    # The name under which the database is attached.
    catalog: str
    # The analysis that unqualified names mean.
    schema: str
    entries: Entries
    search_path: str
    # For a Python result, the tables of its analysis that a later run has replaced.
    replaced: Set[str] = frozenset()
    # What `versions.of_tables` needs, for readers of the history.
    tables_by_command: TablesByCommand = field(default_factory=dict)

    @property
    def analyses(self) -> list[str]:
        schemas = {entry.schema for entry in self.entries.values() if entry.is_ours and entry.table != "runs"}
        return sorted(schemas - {METADATA_SCHEMA})

    @property
    def schema_entries(self) -> dict[str, Entry]:
        """The tables and views of this analysis's schema, the user's own too, by their folded names."""
        return {table: entry for (schema, table), entry in self.entries.items() if schema == fold_case(self.schema)}

    def has(self, table: str) -> bool:
        """Whether this analysis has a result table of that name."""
        entry = self.entries.get(key_of(self.schema, table))
        return bool(entry and entry.is_ours) and table not in self.replaced

    def __getitem__(self, table: str) -> Sql:
        return name(self.catalog, self.schema, table)

    def require(self, table: str, command: str) -> Sql:
        """Return the qualified name of a result table, or fail with the advice to run `command` first."""
        if table in self.replaced:
            raise InputError(REPLACED.format(table))
        if not self.has(table):
            others = sorted(entry.schema for entry in self.entries.values() if entry.is_ours and entry.table == table)
            if others and fold_case(self.schema) not in map(fold_case, ("main", *self.analyses)):
                raise self.unknown_analysis()
            hint = f", or choose an analysis with --name: {listed(others)}" if others else ""
            raise InputError(
                f"The analysis {self.schema!r} has no {table} table. Run `basketry {command}` first{hint}."
            )
        return self[table]

    def unknown_analysis(self) -> InputError:
        choice = f"Its analyses are: {listed(self.analyses)}." if self.analyses else "It has none yet."
        return InputError(
            f"--name: the database has no analysis {self.schema!r}.{suggestion(self.schema, self.analyses)} {choice}"
        )


def overlay(engine: DuckDB, catalog: str, entries: Entries, staged: Entries, hidden: Mapping[TableKey, str]) -> None:
    """Fill an empty catalog with a view of each entry: the staged one if there is one, or else the stored one.

    The view of a `hidden` entry raises that entry's message when it is read. It cannot simply be left out, since its
    name would then find the stored table.
    """
    for schema in {entry.schema for entry in entries.values()}:
        database.add_schema(engine, catalog, schema)
    for table_key, entry in entries.items():
        path = (entry.schema, entry.table)
        rows = name(STAGED if table_key in staged else STORED, *path)
        if entry.delete_where:
            patched = "(FROM $stored WHERE NOT $is_deleted UNION ALL FROM $new)"
            rows = sql(patched, stored=name(STORED, *path), is_deleted=entry.delete_where, new=rows)
        test = sql("error($text)", text=hidden[table_key].format(entry.table)) if table_key in hidden else sql("true")
        statement = "CREATE VIEW $view AS SELECT * FROM $rows WHERE $test"
        with failures.ignore_errors():  # A user's broken view is no concern of this run.
            engine.quietly(sql(statement, view=name(catalog, *path), rows=rows, test=test))
    # A user's view over result tables must show this run's rows, not the stored ones.
    for entry in entries.values():
        if entry.view_sql and (entry.is_over_a_patch or not entry.is_ours):
            schemas = search_path([(catalog, entry.schema), (catalog, "main"), (STORED, "main")])
            with failures.ignore_errors(), engine.setting("search_path", schemas):
                engine.quietly(Sql(re.sub("^CREATE VIEW", "CREATE OR REPLACE VIEW", entry.view_sql)))


def search_path(schemas: Iterable[tuple[str, str]]) -> str:
    """Write DuckDB's `search_path` setting from pairs of a catalog and a schema."""
    return ",".join(name(catalog, schema) for catalog, schema in dict.fromkeys(schemas))
