"""Numbers written as text. How they are written is decided from the whole column, and never guessed."""

from dataclasses import dataclass

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Table
from pipeline.statements import Sql, load, name, sql

MISSING = r"(?i)\s*(|na|n/a|#n/a|nan|null|none|\\n|-|\?)\s*"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|Rs\.?)"
_SPACE = r"[\s\p{Z}]"
# Without its currency, outer spaces and thousands spaces, and with (5), 5- and a typographic minus as -5.
_BARE = (
    "regexp_replace(regexp_replace(regexp_replace(regexp_replace(replace($x, '\u2212', '-'), "
    rf"'^{_SPACE}+|{_SPACE}+$|{_SPACE}*{_CURRENCY}{_SPACE}*', '', 'g'), "
    r"'[\p{Z}''\x{2019}](\d{3})\b', '\1', 'g'), '^\((.+)\)$', '-\1'), '^([\d.,]+)-$', '-\1')"
)


@dataclass(frozen=True)
class Spelling:
    """The ways in which a column's cells are written, each with an example. `staging/number_styles` names them."""

    column: str
    styles: dict[str, str]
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


def spelling(engine: Engine, table: str, of: str) -> Spelling:
    query = load("staging/number_styles", table=name(table), cell=name(of), bare=_bare(name(of)), missing=MISSING)
    found = sorted(engine.rows(query))
    styles = {style.removeprefix("adorned "): example for style, example in found}
    return Spelling(of, styles, any(style.startswith("adorned") for style, _ in found))


def as_numbers(
    engine: Engine, table: Table, spellings: list[Spelling], decimal: str | None, *, text_is_missing: bool = False
) -> dict[str, Sql]:
    """An expression for each column, or an error that names the cell in the way."""
    doubts_points = table.doubts_points or any("comma" in each.styles for each in spellings)
    numbers = {}
    for each in spellings:
        if not each.is_numeric and not text_is_missing:
            raise _refusal(engine, table, each, "text", "is not a number. Correct it, or empty the cell")
        mark = decimal or _decimal_mark(engine, table, each, doubts_points)
        if (other := "point" if mark == "," else "comma") in each.styles:
            raise _refusal(engine, table, each, other, f"is not a number when --decimal is {mark!r}")
        numbers[each.column] = _converted(each, mark)
    return numbers


def _decimal_mark(engine: Engine, table: Table, spelling: Spelling, doubts_points: bool) -> str:
    styles = spelling.styles
    if "point" in styles and "comma" in styles:
        problem = f"has a decimal comma, but {styles['point']!r} has a decimal point. Write them all one way"
        raise _refusal(engine, table, spelling, "comma", problem)
    if "point" in styles or "comma" in styles:
        return "." if "point" in styles else ","
    for style in ("comma_or_thousands", "point_or_thousands")[: 1 + doubts_points]:
        if style in styles:
            problem = "could be about a thousand times more or less. Give the decimal mark: --decimal . or --decimal ,"
            raise _refusal(engine, table, spelling, style, problem, end="")
    return "."


def _converted(spelling: Spelling, mark: str) -> Sql:
    cell: Sql = name(spelling.column)
    if mark == "," or spelling.is_adorned:
        thousands = "." if mark == "," else ","
        cell = sql("replace(replace($x, $thousands, ''), ',', '.')", x=_bare(cell), thousands=thousands)
    if spelling.is_whole:
        return sql("TRY_CAST($x AS BIGINT)", x=cell)
    return sql("nullif(TRY_CAST($x AS DOUBLE), CAST('nan' AS DOUBLE))", x=cell)


def _bare(cell: Sql) -> Sql:
    return sql(_BARE, x=cell)


def _refusal(engine: Engine, table: Table, spelling: Spelling, style: str, problem: str, end: str = ".") -> InputError:
    cell = spelling.styles[style]
    return InputError(f"{place(engine, table, spelling.column, cell)}: {cell!r} {problem}{end}")


def place(engine: Engine, table: Table, of: str, cell: str) -> str:
    """Where a cell first occurs, for a message."""
    (row,) = engine.row(load("staging/first_place", of=name(of), table=name(table.name), cell=cell))
    return f"Column {of}, row {row:,}"
