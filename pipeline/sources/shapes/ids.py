"""The column that gives each row of a table its id."""

from collections.abc import Iterable

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import PANDAS_INDEX, Table, is_unnamed
from pipeline.statements import Sql, load, name, sql
from pipeline.text import fold


def row_names(engine: DuckDB, table: Table, taken: Iterable[str]) -> str | None:
    """The column with no name in which R and pandas save the names of the rows. A mere count of them is none."""
    column = PANDAS_INDEX if PANDAS_INDEX in table.types else next(iter(table.types))
    is_free = fold(column) not in map(fold, taken) and not values.is_nested(table.types[column])
    if not (is_free and is_unnamed(table.find(column))):
        return None
    key = values.as_key(name(column), table.types[column])
    (are_names,) = engine.row(load("sources/shapes/are_row_names", key=key, table=name(table.name)))
    return column if are_names else None


def checked(engine: DuckDB, table: Table, option: str, column: str, *, is_unique: bool) -> Sql:
    """An expression for the column as text, which every row must have."""
    values.check_plain(option, column, kind := table.type_of(column))
    key = values.as_key(name(column), kind)
    numbered = sql("SELECT row_number() OVER () AS position, $key AS id FROM $table", key=key, table=name(table.name))
    query = sql("SELECT count(*), count($key), count(DISTINCT $key) FROM $table", key=key, table=name(table.name))
    rows, filled, distinct = engine.row(query)
    if filled < rows:
        (row,) = engine.row(sql("SELECT min(position) FROM ($rows) WHERE id IS NULL", rows=numbered))
        raise InputError(f"{option}: column {column}, row {row:,} is empty. Every row needs one.")
    if is_unique and distinct < rows:
        twice, first, last = engine.row(load("sources/shapes/duplicate_id", ids=numbered))
        raise InputError(
            f"{option}: {twice!r} is a duplicate, in rows {first:,} and {last:,} of column {column}. Each row needs "
            "its own id; `basketry customers` sums sales lines to one row per customer."
        )
    return key
