"""Finds and checks the column that gives each row of a table its id."""

from collections.abc import Iterable

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import PANDAS_INDEX, SourceTable, is_unnamed
from pipeline.statements import Sql, load, name, sql
from pipeline.text import fold


def row_name_column(engine: DuckDB, table: SourceTable, taken: Iterable[str]) -> str | None:
    """Find the unnamed column in which R and pandas save row names, unless it is taken or merely counts the rows."""
    column = PANDAS_INDEX if PANDAS_INDEX in table.types else next(iter(table.types))
    is_free = fold(column) not in map(fold, taken) and not values.is_nested(table.types[column])
    if not (is_free and is_unnamed(table.find(column))):
        return None
    key = values.as_key(name(column), table.types[column])
    # Names are all different, and are not just 0, 1, 2 and so on.
    query = "SELECT count(DISTINCT id) = count(*) AND bool_or(id <> CAST(position - 1 AS VARCHAR)) FROM ($ids)"
    (are_names,) = engine.row(sql(query, ids=_numbered_ids(table, key)))
    return column if are_names else None


def checked_id(engine: DuckDB, table: SourceTable, option: str, column: str, *, is_unique: bool) -> Sql:
    """Check that every row has a value in the column, and return an expression for it as text."""
    values.check_plain(option, column, kind := table.type_of(column))
    key = values.as_key(name(column), kind)
    query = sql("SELECT count(*), count($key), count(DISTINCT $key) FROM $table", key=key, table=name(table.name))
    rows, filled, distinct = engine.row(query)
    if filled < rows:
        (row,) = engine.row(sql("SELECT min(position) FROM ($ids) WHERE id IS NULL", ids=_numbered_ids(table, key)))
        raise InputError(f"{option}: column {column}, row {row:,} is empty. Every row needs one.")
    if is_unique and distinct < rows:
        twice, first, last = engine.row(load("sources/shapes/duplicate_id", ids=_numbered_ids(table, key)))
        raise InputError(
            f"{option}: {twice!r} is a duplicate, in rows {first:,} and {last:,} of column {column}. Each row needs "
            "its own id; `basketry customers` sums sales lines to one row per customer."
        )
    return key


def _numbered_ids(table: SourceTable, key: Sql) -> Sql:
    return sql("SELECT row_number() OVER () AS position, $key AS id FROM $table", key=key, table=name(table.name))
