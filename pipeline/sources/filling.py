"""`--fill`: gives each line its basket's value, in the columns that an export writes only once for each basket."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline import values
from pipeline.errors import InputError
from pipeline.sources.columns import Rows, find
from pipeline.statements import Sql, aliased, all_of, name, sql
from pipeline.text import fold

_FILLED = "CASE WHEN $is_blank AND $has_key THEN max($x) FILTER (NOT $is_blank) OVER (PARTITION BY $key) ELSE $x END"


def fill(rows: Rows, key: Sequence[str], columns: Sequence[str]) -> Rows:
    """Fill the blanks of these columns from the other lines with the same key. A line with no key stays as it is."""
    if not key or {*map(fold, key)} & {*map(fold, columns)}:
        raise InputError("--fill needs --basket, with a value on every line, to tell which lines belong together.")
    parts = [_tidied(rows, each) for each in key]
    has_key, picks = all_of(sql("$part IS NOT NULL", part=each) for each in parts), []
    for column in (find(each, rows.types) for each in columns):
        is_blank = sql("($value IS NULL)", value=_tidied(rows, column))
        # A column that the user's SQL mentions is there twice: converted, and as it was written.
        for each in dict.fromkeys([column, rows.originals.get(column, column)]):
            picks.append(aliased(sql(_FILLED, x=name(each), is_blank=is_blank, has_key=has_key, key=parts), each))
    return replace(rows, query=sql("SELECT * REPLACE ($picks) FROM ($rows) AS source", picks=picks, rows=rows.query))


def _tidied(rows: Rows, column: str) -> Sql:
    return values.as_key(rows.original(column), rows.type_of(column))
