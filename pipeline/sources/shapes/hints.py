"""Tells the user when a table looks like another layout than the one asked for."""

import re
from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import SourceTable
from pipeline.statements import Sql, cast, name, sql

_SAMPLE_ROWS = 200
_ID_NAME = re.compile(
    r"(?i)(.*[ _])?(id|tid|basket|transaction|invoice|order|receipt)([ _]?(id|no\.?|nr|number|#))?|row labels|index"
)


def check_onehot(engine: DuckDB, table: SourceTable, items: Sequence[str], keys: Sequence[str]) -> None:
    """Refuse an item column that looks like an id, which would otherwise pass for an item that is in every basket."""
    for at, each in enumerate(items):
        is_first = not at and not keys and each == next(iter(table.types))
        if not (is_first or _ID_NAME.fullmatch(each)):
            continue
        query = "SELECT count(*), count(DISTINCT $x), max(TRY_CAST(CAST($x AS VARCHAR) AS DOUBLE)) FROM $table"
        rows, distinct, largest = engine.row(sql(query, x=name(each), table=name(table.name)))
        is_named = _ID_NAME.fullmatch(each) and (distinct > 2 or (distinct == rows and (largest or 0) > 1))
        if is_named or (is_first and distinct == rows > 2 and (rows >= 20 or (largest or 0) >= 1000)):
            quoted = each if each.isidentifier() else repr(each)
            remedy = "leave it out with a --query" if keys else f"give it as --basket {quoted}"
            raise InputError(
                f"The column {each} looks like an id, not an item. If it is, {remedy}. "
                "If it is an item, rename it, and move it from the first column."
            )


def first_rows(engine: DuckDB, table: SourceTable, cells: Sequence[Sql]) -> list[list[str]]:
    """Return these cells of the first few rows as text, in which a null is empty."""
    picks = [cast(each, "VARCHAR") for each in cells]
    query = sql("SELECT $picks FROM $table LIMIT $rows", picks=picks, table=name(table.name), rows=_SAMPLE_ROWS)
    return [[cell or "" for cell in row] for row in engine.rows(query, is_shown=False)]
