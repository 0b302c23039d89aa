"""Tells the user when a table looks like another layout than the one asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs, SourceTable
from pipeline.sources.files import listing
from pipeline.sources.formats.delimited import UnevenRowsError
from pipeline.sources.lakehouse.reading import table_in
from pipeline.sources.reader import read
from pipeline.sources.source import Source
from pipeline.statements import Sql, cast, name, sql
from pipeline.text import listed

_SAMPLE_ROWS = 200
_ONE_HOT_CELLS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "x", ""}
_ID_NAME = re.compile(
    r"(?i)(.*[ _])?(id|tid|basket|transaction|invoice|order|receipt)([ _]?(id|no\.?|nr|number|#))?|row labels|index"
)


def refuse_unnamed(workspace: Workspace, source: Source) -> NoReturn:
    """Refuse a `long` layout that was not given its two columns, and look at the source to say what it does need."""
    need = "Name the columns of a sales line with --basket and --item."
    as_list = "If each row is a whole basket, with no header, use --layout list."
    if source.paths and not table_in(source) and (files := listing.find(source.paths, (), source.dialect).files):
        source = replace(source, paths=(listing.container_path(files[0]),), where=None)
        if files[0].suffix == ".dat":
            raise InputError(f"{files[0]} looks like one basket to a row. Use --layout list.")
    try:
        with read(workspace, source, Needs(wants_the_rest=True, is_pivot=True, first_rows=_SAMPLE_ROWS)) as table:
            rows = first_rows(workspace.engine, table, [name(each) for each in table.types])
    except UnevenRowsError as error:
        raise InputError(f"The rows differ in length. {as_list} {need}") from error
    if lists := [each for each, kind in table.types.items() if kind.endswith("]")]:
        raise InputError(
            f"{lists[0]} holds lists, so each row looks like a basket. Use --layout list --item {lists[0]}."
        )
    # The first column may be an id.
    if len(rows[0]) > 1 and all(cell.strip().lower() in _ONE_HOT_CELLS for row in rows for cell in row[1:]):
        raise InputError(
            "The source looks like one column per item. Use --layout onehot, with --basket for any id column."
        )
    columns = f"The columns are: {listed(table.types)}."
    if len(rows[0]) == 1 and " " in next(iter(table.types)):
        columns += " If spaces part those, add --delimiter space."
    raise InputError(f"{need} {columns} {as_list} For records, use --layout attributes.")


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
