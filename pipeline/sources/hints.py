"""Telling the user when a table looks like another layout than the one asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options import BasketOptions
from pipeline.results.workspace import Workspace
from pipeline.sources import header, paths
from pipeline.sources.columns import Needs, Table
from pipeline.sources.reader import read
from pipeline.statements import name, sql
from pipeline.text import listed

_ROWS = 200
_MARKS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", ""}
_ID = re.compile(r"(?i)(.*[ _])?(id|tid|basket|transaction|invoice|order|receipt)([ _]?(id|no|nr|number))?")


def refuse_unnamed(workspace: Workspace, options: BasketOptions) -> NoReturn:
    """The `long` layout was not given its two columns. Look at the source, to say what it does need."""
    need = "Name the columns of a sales line with --basket and --item."
    as_list = "If each row is a whole basket, with no header, use --layout list."
    if options.source is not None and paths.are_paths(options.source) and not paths.server(options.source):
        first = paths.expand(options.source)[0]
        options = replace(options, source=first, where=None)
        if paths.suffix(first) == ".dat":
            raise InputError(f"{first} looks like one basket to a row. Use --layout list.")
    try:
        with read(
            workspace, options, Needs(wants_the_rest=True, allows_numbers_as_names=True, first_rows=_ROWS)
        ) as table:
            rows = _first_rows(workspace.engine, table)
    except InputError as error:
        if "cells" not in str(error):
            raise
        raise InputError(f"The rows differ in length. {as_list} {need}") from error
    if lists := [each for each, kind in table.types.items() if kind.endswith("]")]:
        raise InputError(
            f"{lists[0]} holds lists, so each row looks like a basket. Use --layout list --item {lists[0]}."
        )
    if _is_onehot(rows):
        raise InputError(
            "The source looks like one column per item. Use --layout onehot, with --basket for any id column."
        )
    raise InputError(f"{need} The columns are: {listed(table.types)}. {as_list} For records, use --layout attributes.")


def check_ragged(engine: DuckDB, table: Table, of: str) -> None:
    query = sql(
        "SELECT CAST($of AS VARCHAR[]) FROM $table LIMIT $rows", of=name(of), table=name(table.name), rows=_ROWS
    )
    first, *rest = [[(cell or "").strip() for cell in cells or ()] for (cells,) in engine.rows(query, is_shown=False)]
    below = {cell for row in rest for cell in row}
    is_table = len(rest) > 2 and len(first) > 1 and all(len(row) == len(first) for row in rest) and all(first)
    if is_table and not below & set(first) and _is_onehot(rest):
        hint = "The source looks like one column per item; if so, use --layout onehot."
    elif is_table and not below & set(first) and not header.is_all_numbers(first) and all(map(all, rest[:3])):
        hint = (
            f"The first row ({listed(first, 4)}) looks like a header. For sales lines, "
            "use --basket and --item in place of --layout list."
        )
    elif first and all(map(header.HEADING.fullmatch, named := set(first) - {""})) and not below & named:
        hint = f"The first row ({listed(first, 4)}) was read as a basket. If it is a header, add --skip-rows 1."
    elif _is_like_a_title(first, rest):
        hint = f"The first row ({first[0]}) was read as a basket. If it is a title, pass over it with --skip-rows."
    else:
        return
    engine.progress.notice(hint)


def _is_like_a_title(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """A phrase on a row of its own, that occurs nowhere below. It could be an item all the same."""
    is_phrase = len(first) > 0 and not any(first[1:]) and " " in first[0]
    return is_phrase and len(rest) > 2 and not any(first[0] in row for row in rest)


def check_onehot(engine: DuckDB, table: Table, items: Sequence[str], keys: Sequence[str]) -> None:
    """An id column would otherwise pass for an item that is in every basket."""
    if keys:
        return
    first = items[0]
    query = "SELECT count(*), count(DISTINCT $first) FROM $table"
    rows, distinct = engine.row(sql(query, first=name(first), table=name(table.name)))
    if distinct > 2 and (_ID.fullmatch(first) or distinct == rows >= 20):
        raise InputError(
            f"The column {first} looks like an id, not an item. If it is, give it as --basket {first}. "
            "If it is an item, move it from the first column."
        )


def _first_rows(engine: DuckDB, table: Table) -> list[list[str]]:
    query = sql("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM $table LIMIT $rows", table=name(table.name), rows=_ROWS)
    return [[cell or "" for cell in row] for row in engine.rows(query, is_shown=False)]


def _is_onehot(rows: Sequence[Sequence[str]]) -> bool:
    """The first column may be an id."""
    return len(rows[0]) > 1 and all(cell.strip().lower() in _MARKS for row in rows for cell in row[1:])
