"""Parses numbers written as text. How they are written is decided from the whole column, and never guessed."""

import re
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cache

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import SourceTable
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.values import is_number

MISSING = r"(?i)\s*(|na|n/a|#n/a|nan|null|none|\\n|-|\?)\s*"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|Rs\.?)"
_SPACE = r"[\s\p{Z}]"
_PLAIN = re.compile(r"[^\w.,]*(?:\d+(?:[.,]\d{3})*(?:([.,])(\d+))?|NA|NULL)[^\w.,]*")
_ZERO = r"^\s*[-+\x{2212}(]?\s*[.,]?0[0.,]*[-)]?\s*$"
_NEGATIVE = r"^\s*(?:[-\x{2212}(]\s*[0.,]*[1-9]|[0.,]*[1-9][\d.,]*-\s*$)"
# Without its currency, outer spaces and thousands spaces, and with (5), 5- and a typographic minus as -5.
_BARE = (
    "regexp_replace(regexp_replace(regexp_replace(regexp_replace(replace($x, '\u2212', '-'), "
    rf"'^{_SPACE}+|{_SPACE}+$|{_SPACE}*{_CURRENCY}{_SPACE}*', '', 'g'), "
    r"'[\p{Z}''\x{2019}](\d{3})\b', '\1', 'g'), '^\((.+)\)$', '-\1'), '^([\d.,]+)-$', '-\1')"
)


@dataclass(frozen=True)
class Spelling:
    """The ways in which a column's cells are written, as `number_styles.sql` names them, each with an example."""

    column: str
    styles: dict[str, str]
    # Whether any has a currency, separators or a sign that must come off before it can be cast.
    is_adorned: bool

    @property
    def is_numeric(self) -> bool:
        return "text" not in self.styles

    @property
    def has_numbers(self) -> bool:
        return bool(self.styles.keys() - {"missing", "text"})

    @property
    def could_be_codes(self) -> bool:
        """Whether reading the column as numbers could lose what tells its values apart, as with 007 or 12E3."""
        return "code" in self.styles or not self.has_numbers

    @property
    def is_whole(self) -> bool:
        return self.styles.keys() <= {"missing", "whole", "padded"}


def spelling(engine: Engine, table: str, column: str, *, has_few_values: bool = False) -> Spelling:
    """Find how a column is written. If it `has_few_values`, as prices and quantities do, each is looked at once."""
    cell = name(column)
    cells = sql("(SELECT DISTINCT $x FROM $table) AS cells" if has_few_values else "$table", x=cell, table=name(table))
    query = load("sources/values/number_styles", table=cells, cell=cell, bare=sql(_BARE, x=cell), missing=MISSING)
    rows = sorted(engine.rows(query))
    styles = {style.removeprefix("adorned "): example for style, example in rows}
    return Spelling(column, styles, any(style.startswith("adorned") for style, _ in rows))


def as_numbers(
    engine: Engine, table: SourceTable, spellings: list[Spelling], decimal: str | None, *, text_is_missing: bool = False
) -> dict[str, Sql]:
    """Give an expression for the numbers in each column, or refuse the cell that is in the way."""
    marks = decimal_marks(engine, table, spellings, decimal, text_is_missing=text_is_missing)
    return {each.column: convert(each, marks[each.column]) for each in spellings}


def decimal_marks(
    engine: Engine, table: SourceTable, spellings: list[Spelling], decimal: str | None, *, text_is_missing: bool = False
) -> dict[str, str]:
    """Give each column's decimal mark, or refuse a cell that is no number, is ambiguous or has the other mark."""
    clues = cache(lambda: {style for each in spellings for style in each.styles} | set(table.locale_clues()))
    marks = {}
    for each in spellings:
        if not each.is_numeric and not text_is_missing:
            problem = "is not a number. Correct it, or empty the cell."
            raise cell_error(engine, table, each.column, each.styles["text"], problem)
        marks[each.column] = mark = decimal or _decimal_mark(engine, table, each, clues)
        if (other := "point" if mark == "," else "comma") in each.styles:
            problem = f"is not a number when --decimal is {mark!r}."
            raise cell_error(engine, table, each.column, each.styles[other], problem)
    return marks


def is_zero_or_less(value: Sql, kind: str) -> Sql:
    """A condition that is never null. Only the sign matters, so text needs no decimal mark."""
    if is_number(kind):
        return sql("coalesce($x <= 0, false)", x=value)
    test = (
        "CASE WHEN contains($x, '-') OR ascii($x) NOT BETWEEN 49 AND 57 "
        "THEN regexp_matches($x, $pattern) ELSE false END"
    )
    return sql(test, x=cast(value, "VARCHAR"), pattern=f"{_NEGATIVE}|{_ZERO}")


def is_zero(value: Sql, kind: str) -> Sql:
    if is_number(kind):
        return sql("$x = 0", x=value)
    return sql("regexp_matches($x, $pattern)", x=cast(value, "VARCHAR"), pattern=_ZERO)


def marks_in(cells: Iterable[str]) -> set[str]:
    """If these cells are all numbers, give the decimal marks that they leave no doubt of: point or comma."""
    matches = [_PLAIN.fullmatch(cell) for cell in cells if cell.strip()]
    marks = {each[1] for each in matches if each and each[1] and len(each[2]) != 3} if all(matches) else set()
    return {"point" if mark == "." else "comma" for mark in marks}


def _decimal_mark(engine: Engine, table: SourceTable, spelling: Spelling, clues: Callable[[], Set[str]]) -> str:
    """Decide a column's decimal mark. The clues are the styles of the other columns, and what else the file shows."""
    styles = spelling.styles
    if "point" in styles and "comma" in styles:
        problem = f"has a decimal comma, but {styles['point']!r} has a decimal point. Write them all one way."
        raise cell_error(engine, table, spelling.column, styles["comma"], problem)
    if "point" in styles or "comma" in styles:
        return "." if "point" in styles else ","
    ambiguous = [style for style in ("comma_or_thousands", "point_or_thousands") if style in styles]
    shown = clues() & {"point", "comma"} if ambiguous else set()
    if not ambiguous or shown == {"point"}:
        return "."
    # A file of decimal commas often has a few columns of decimal points, such as latitudes, so it settles only commas.
    if ambiguous == ["comma_or_thousands"] and shown == {"comma"}:
        return ","
    if ambiguous == ["point_or_thousands"] and not clues() & {"comma", "semicolons", "dotted dates"}:
        return "."
    problem = "could be about a thousand times more or less. Give the decimal mark: --decimal . or --decimal ,"
    raise cell_error(engine, table, spelling.column, styles[ambiguous[0]], problem)


def convert_if_unambiguous(spelling: Spelling, decimal: str | None) -> Sql | None:
    """An expression for the column as numbers, or None if it holds text or codes, or its decimal mark is in doubt."""
    styles = spelling.styles.keys()
    marks = {mark for style, mark in (("point", "."), ("comma", ",")) if style in styles} | {*filter(None, [decimal])}
    is_unsettled = len(marks) > 1 or (not marks and any(style.endswith("thousands") for style in styles))
    if not spelling.is_numeric or spelling.could_be_codes or is_unsettled:
        return None
    return convert(spelling, min(marks, default="."))


def is_plain(spelling: Spelling, mark: str) -> bool:
    """Whether the cells can be cast as they are, which is quick."""
    return mark == "." and not spelling.is_adorned


def convert(spelling: Spelling, mark: str) -> Sql:
    """An expression for the column as numbers, given its decimal mark. Any other cell is null."""
    cell: Sql = name(spelling.column)
    if not is_plain(spelling, mark):
        thousands = "." if mark == "," else ","
        cell = sql("replace(replace($x, $thousands, ''), ',', '.')", x=sql(_BARE, x=cell), thousands=thousands)
    if spelling.is_whole:
        return sql("TRY_CAST($x AS BIGINT)", x=cell)
    return sql("nullif(TRY_CAST($x AS DOUBLE), CAST('nan' AS DOUBLE))", x=cell)


def cell_error(engine: Engine, table: SourceTable, column: str, cell: str, problem: str) -> InputError:
    """Build the error for a cell, which says where it first occurs."""
    if not table.is_in_order:
        return InputError(f"Column {column}: {cell!r} {problem}")
    query = "SELECT min(n) FROM (SELECT row_number() OVER () AS n, $x AS cell FROM $table) AS cells WHERE cell = $cell"
    (row,) = engine.row(sql(query, x=name(column), table=name(table.name), cell=cell))
    return InputError(f"Column {column}, row {row:,}: {cell!r} {problem}")
