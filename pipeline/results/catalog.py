"""The tables that a user's SQL can name: those that a run has finished, seen on top of those already stored."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.database import BOOKS, STAGED, STORED, Entries, add_schema, key
from pipeline.results.versions import Touches
from pipeline.statements import Sql, name, sql
from pipeline.text import listed, suggestion

REPLACED = (
    "A later run has replaced the table {} in the database, so it is no longer part of this result. "
    "Give each analysis a name=, or read the present tables with pipeline.sql."
)


@dataclass(frozen=True)
class Catalog:
    catalog: str
    # The analysis that unqualified names mean.
    schema: str
    entries: Entries
    search_path: str
    # This analysis's tables that a later run has replaced, where it is a Python result that is looking.
    replaced: Set[str] = frozenset()
    touches: Touches = field(default_factory=dict)

    @property
    def analyses(self) -> list[str]:
        return sorted(
            {entry.schema for entry in self.entries.values() if entry.is_ours and entry.table != "runs"} - {BOOKS}
        )

    def has(self, table: str) -> bool:
        """Whether this analysis has a result table of that name."""
        entry = self.entries.get(key(self.schema, table))
        return bool(entry and entry.is_ours) and table not in self.replaced

    def __getitem__(self, table: str) -> Sql:
        return name(self.catalog, self.schema, table)

    def require(self, table: str, command: str) -> Sql:
        if table in self.replaced:
            raise InputError(REPLACED.format(table))
        if not self.has(table):
            others = sorted(entry.schema for entry in self.entries.values() if entry.is_ours and entry.table == table)
            if others and not any(key(each, "") == key(self.schema, "") for each in ("main", *self.analyses)):
                raise self.unknown()
            hint = f", or choose an analysis with --name: {listed(others)}" if others else ""
            raise InputError(
                f"The analysis {self.schema!r} has no {table} table. Run `basketry {command}` first{hint}."
            )
        return self[table]

    def unknown(self) -> InputError:
        """For a `--name` that names nothing."""
        choice = f"Its analyses are: {listed(self.analyses)}." if self.analyses else "It has none yet."
        return InputError(
            f"--name: the database has no analysis {self.schema!r}.{suggestion(self.schema, self.analyses)} {choice}"
        )


def overlay(
    engine: DuckDB, catalog: str, entries: Entries, staged: Entries, hidden: Mapping[tuple[str, str], str]
) -> None:
    """Fill an empty catalog with a view of each entry: the staged one if there is one, or else the stored one.

    To read a hidden one fails with its message. Without a view, its name would find the stored table.
    """
    for schema in {entry.schema for entry in entries.values()}:
        add_schema(engine, catalog, schema)
    for at, entry in entries.items():
        view, table = (name(each, entry.schema, entry.table) for each in (catalog, STAGED if at in staged else STORED))
        if entry.gone:
            stored = name(STORED, entry.schema, entry.table)
            table = sql("(FROM $stored WHERE NOT $gone UNION ALL FROM $new)", stored=stored, gone=entry.gone, new=table)
        with failures.tidying():  # A user's broken view is no concern of this run.
            test = sql("error($text)", text=hidden[at].format(entry.table)) if at in hidden else sql("true")
            engine.quietly(
                sql("CREATE VIEW $view AS SELECT * FROM $table WHERE $test", view=view, table=table, test=test)
            )
    # A user's view over result tables must show this run's rows, not the stored ones.
    for entry in entries.values():
        if entry.view_sql and (entry.is_over_a_patch or not entry.is_ours):
            path = search_path([(catalog, entry.schema), (catalog, "main"), (STORED, "main")])
            with failures.tidying(), engine.setting("search_path", path):
                engine.quietly(Sql(re.sub("^CREATE VIEW", "CREATE OR REPLACE VIEW", entry.view_sql)))


def search_path(schemas: Iterable[tuple[str, str]]) -> str:
    return ",".join(name(catalog, schema) for catalog, schema in dict.fromkeys(schemas))
