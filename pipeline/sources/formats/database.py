"""Reads a table or a view of a DuckDB database."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.sources.columns import RAW, LoadedRows, Needs, Rows, with_tidy_names
from pipeline.statements import name, sql
from pipeline.text import listed, suggestion


def find(entries: database.Entries, table: str | None, schemas: Sequence[str], place: object) -> database.Entry:
    """Find the table that `--table` names. A bare name is looked for in these schemas."""
    schema, _, bare = (table or "").replace('"', "").partition(".")
    for key in [*(database.key_of(each, table or "") for each in schemas), database.key_of(schema, bare)]:
        if key in entries:
            return entries[key]
    names = sorted(f"{each.schema}.{each.table}".removeprefix("main.") for each in entries.values())
    names = [each for each in names if not each.startswith(database.METADATA_SCHEMA)]
    raise no_table_error(place or "The result", table, names)


def no_table_error(place: object, table: str | None, tables: Sequence[str]) -> InputError:
    problem = f"has no table {table!r}.{suggestion(table, tables)}" if table else "needs a --table or a --query."
    return InputError(f"{place} {problem} Its tables are: {listed(tables) or 'none'}.")


def rows_of(engine: DuckDB, catalog: str, entry: database.Entry, needs: Needs) -> LoadedRows:
    """Read a table where it is. A view is copied, since it could give other rows each time."""
    with blame_input("--table"):
        query = sql("SELECT * FROM $table", table=name(catalog, entry.schema, entry.table))
        rows = with_tidy_names(engine, query, entry.table)
        every = list(rows.types)
        return LoadedRows(copy_columns(engine, rows, needs.to_load(every)) if entry.view_sql else rows, every)


def copy_columns(engine: DuckDB, rows: Rows, columns: Sequence[str], limit: int | None = None) -> Rows:
    picks = list(map(name, columns))
    engine.create(RAW, sql("SELECT $picks FROM ($rows) LIMIT $limit", picks=picks, rows=rows.query, limit=limit))
    return Rows(sql("FROM $raw", raw=working(RAW)), {each: rows.types[each] for each in columns})
