"""Reads the layouts in which a row is a whole basket. Each gives an expression for the row's items, as a list."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.checks import totals
from pipeline.sources.columns import SourceTable, is_unnamed
from pipeline.sources.formats import lists
from pipeline.sources.shapes import hints
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.text import listed

_PRESENT, _ABSENT = r"(?i)\s*(true|t|yes|y|x|✓|✔)\s*", r"(?i)\s*(false|f|no|n)\s*"
_SEPARATORS = ["\t", ";", "|", ",", "\n"]
# Reads a list in brackets, as JSON or else as DuckDB would. NumPy prints no commas, so they are put into its gaps.
_PARSE_LIST = (
    "CASE WHEN json_valid($cell) AND starts_with($cell, '[') THEN json_extract_string($cell, '$[*]') "
    "ELSE CAST('[' || regexp_replace(regexp_extract($cell, $brackets, 1), $gap, '\\1\\3,\\2\\4', 'g') "
    "|| ']' AS VARCHAR[]) END"
)
_GAP = r"""(['"])\s+(['"])|(\d\.?)\s+(\d+\.?\d*(?:\s|$))"""
# The cells of a one-hot table that are not above 0. Only the sign matters, so the decimal mark does not.
_NOT_POSITIVE = r"""SELECT cell FROM $marks
WHERE NOT regexp_matches(number, '^[^-(\x{2212}]*?([1-9]|(?i)inf)') OR ends_with(trim(number), '-')
   OR regexp_matches(number, '^\s*[+0.,]+[eE]')"""


@dataclass(frozen=True)
class LayoutOptions:
    """What the options say about a table in which a row is a basket."""

    # The columns that hold no items.
    keys: Sequence[str]
    item: str | None
    item_delimiter: str | None
    # Whether the file's delimiter was guessed, and not named with --delimiter.
    is_guessed: bool
    # For each column that is cut into bands, an expression for the name of its value's band.
    banded: Mapping[str, Sql]


def split_cell(engine: Engine, table: SourceTable, cell: Sql, separator: str | None, column: str) -> Sql:
    """Split a cell of a sales table into items: as a list in brackets if all are such, and else by the separator."""
    unbracketed = "SELECT 1 FROM $table WHERE NOT regexp_full_match($cell, $pattern) LIMIT 1"
    if engine.rows(sql(unbracketed, table=name(table.name), cell=cell, pattern=lists.IS_BRACKETED)):
        return _split(engine, table, cell, separator, column)
    return _parse_bracketed(engine, table, cell, column)


def _list_items(engine: DuckDB, table: SourceTable, asked: LayoutOptions) -> Sql:
    """Take the items from a column of lists, from one text cell, or from across the row."""
    candidates = [table.find(asked.item)] if asked.item else [each for each in table.types if each not in asked.keys]
    columns = [each for each in _nonempty(candidates) if table.types[each].endswith("]")]
    if not columns:
        cells = [values.as_text(name(each), table.types[each]) for each in candidates]
        named = [each for each in candidates if not is_unnamed(each)]
        if len(named) == 1 and len(candidates) < 3:
            return _split(engine, table, cells[candidates.index(named[0])], asked.item_delimiter, named[0])
        item_cells = lists.sniff_columns(candidates, hints.first_rows(engine, table, cells))
        for each in item_cells.left_out:
            engine.progress.notice(f"Left out of the lists: {each}.")
        return item_cells.items(sql("[$cells]", cells=cells))
    if len(candidates) > 1:
        raise InputError(f"Name the column that holds each basket's items, as in --item {columns[0]}.")
    items, kind = name(columns[0]), table.types[columns[0]].rpartition("[")[0]
    values.check_plain("--item", columns[0], kind)
    if kind != "VARCHAR":
        return sql("list_transform($items, lambda cell: $text)", items=items, text=values.as_text(sql("cell"), kind))
    # A file whose rows are one cell each may have each whole list in that cell.
    filled = sql("list_filter($items, lambda cell: trim(cell) <> '')", items=items)
    several = sql("SELECT 1 FROM $table WHERE len($filled) > 1 LIMIT 1", table=name(table.name), filled=filled)
    if not asked.item and (asked.is_guessed or asked.item_delimiter) and not engine.rows(several):
        cell = values.as_text(sql("$filled[1]", filled=filled), kind)
        return _split(engine, table, cell, asked.item_delimiter, "The source")
    return items


def _split(engine: Engine, table: SourceTable, cell: Sql, separator: str | None, place: str) -> Sql:
    """Split a list that was saved in one text cell: as ['tea', 'jam'], or with a separator between its items."""
    if not separator:
        patterns = {"bracketed": lists.IS_BRACKETED, "not_separating": lists.NOT_SEPARATING, "separators": _SEPARATORS}
        styles = engine.rows(load("sources/shapes/list_styles", table=name(table.name), cell=cell, **patterns))
        is_bracketed, is_numbers = styles[0][-2:] if styles else (False, False)
        if is_bracketed:
            return _parse_bracketed(engine, table, cell, place)
        counts = {each: (split, surely_split) for each, split, surely_split, *_ in styles}
        separator = lists.choose_separator(counts, place, "--item-delimiter") or (" " if is_numbers else ",")
    # The semicolon of an entity such as &amp; is no separator, so it is masked.
    masked = sql(r"regexp_replace($cell, '(&#?\w+);', '\1' || chr(31), 'g')", cell=cell)
    template = "list_transform(string_split($masked, $separator), lambda cell: replace(cell, chr(31), ';'))"
    return sql(template, masked=masked, separator=separator)


def _parse_bracketed(engine: Engine, table: SourceTable, cell: Sql, place: str) -> Sql:
    """Parse a list in brackets, and refuse a cell that is none. `place` names the column in the message."""
    items = sql(_PARSE_LIST, cell=cell, brackets=f"^{lists.BRACKETED}$", gap=_GAP)
    query = "SELECT $cell FROM $table WHERE $cell IS NOT NULL AND try($items) IS NULL LIMIT 1"
    for (text,) in engine.rows(sql(query, cell=cell, table=name(table.name), items=items)):
        raise InputError(f"{place}: {text!r} is no list such as ['tea', 'jam']. Correct it, or give --item-delimiter.")
    # Python prints what pads a list with no quotes around it.
    template = r"CASE WHEN regexp_matches($cell, '\b(nan|None|NA)>?[])}]+$') THEN $unpadded ELSE $items END"
    return sql(template, cell=cell, unpadded=lists.unpadded(items), items=items)


def _onehot_items(engine: DuckDB, table: SourceTable, asked: LayoutOptions) -> Sql:
    """Take as items the names of the columns whose cells mean "present", apart from a pivot table's margins."""
    items = _nonempty(table.others(asked.keys))
    hints.check_onehot(engine, table, items, asked.keys)
    if not asked.keys and table.has_text:
        totals.check_last_row(engine, table, [name(each) for each in items])
    cells = sql("[$cells]", cells=[cast(name(each), "VARCHAR") for each in items])
    # However many columns there are, they spell "absent" in only a few ways.
    query = load("sources/shapes/distinct_cells", table=name(table.name), cells=cells, present=_PRESENT, absent=_ABSENT)
    marks = engine.create("marks", query)
    if cell := numbers.spelling(engine, marks, "number").styles.get("text"):
        first = "SELECT min(list_position($cells, $cell)) FROM $table"
        (position,) = engine.row(sql(first, cells=cells, cell=cell, table=name(table.name)))
        remedy = "If this column names the basket, give it as --basket. For categories, use --layout attributes."
        problem = f"is not a number, true/false or yes/no. {remedy}"
        raise numbers.cell_error(engine, table, items[position - 1], cell, problem)
    absent = [mark for (mark,) in engine.rows(sql(_NOT_POSITIVE, marks=marks))]
    is_present = sql("cell IS NOT NULL AND NOT list_contains(CAST([$absent] AS VARCHAR[]), cell)", absent=absent)
    present = sql("list_transform($cells, lambda cell: $is_present)", cells=cells, is_present=is_present)
    if margins := [each for at, each in enumerate(items, 1) if _is_margin(engine, table, each, at, present)]:
        engine.progress.notice(f"Left out, as totals or blanks: the column {listed(margins)}.")
    kept = [None if each in margins else each for each in items]
    return sql("list_where(CAST([$items] AS VARCHAR[]), $present)", items=kept, present=present)


def _is_margin(engine: DuckDB, table: SourceTable, column: str, at: int, present: Sql) -> bool:
    """Whether a pivot table's column holds its totals or its blanks. `at` is the column's place in `present`."""
    if not re.fullmatch(f"{totals.TOTAL}|(?-i:{totals.MARGIN})", column):
        return column == "(blank)"
    # A product may be called Total or All. A total is present in just those rows in which some other column is.
    query = """SELECT 1 FROM (SELECT CAST($present AS INTEGER[]) AS present FROM $table)
        WHERE (present[$at] = 1) <> (list_sum(present) > present[$at]) LIMIT 1"""
    return " " in column or not engine.rows(sql(query, present=present, table=name(table.name), at=at))


def _attribute_items(engine: DuckDB, table: SourceTable, asked: LayoutOptions) -> Sql:
    attributes = _nonempty(table.others(asked.keys))
    for each in attributes:
        values.check_plain("--layout attributes", each, table.types[each])
    return as_attributes(table, attributes, asked.banded)


def _nonempty(columns: list[str]) -> list[str]:
    if not columns:
        raise InputError("The source has no named column to take items from.")
    return columns


ITEMS: dict[str, Callable[[DuckDB, SourceTable, LayoutOptions], Sql]] = {
    "list": _list_items,
    "onehot": _onehot_items,
    "attributes": _attribute_items,
}


def as_attributes(table: SourceTable, columns: Sequence[str], banded: Mapping[str, Sql] | None = None) -> Sql:
    """Build a list of the items `column=value`, with a null for an empty cell. A band takes the place of a number."""
    items = {
        each: sql("$label || $cell", label=f"{each}=", cell=values.as_key(name(each), table.types[each]))
        for each in columns
    }
    for each, band in (banded or {}).items():
        items[each] = sql("coalesce($band, $plain)", band=band, plain=items[each])
    return sql("[$items]", items=list(items.values()))
