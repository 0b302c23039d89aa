"""Parses dates written as text. The order of day and month is decided from the whole column, and never guessed."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.engines.failures import blame_input
from pipeline.sources.columns import SourceTable
from pipeline.sources.values.numbers import MISSING, cell_error
from pipeline.statements import Sql, load, name, sql
from pipeline.values import as_text

_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Two-digit years come first, since %Y would take 24 as the year 24.
_MONTH_NAMED = tuple(f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y"))
_DAY_FIRST = ("%d %m %y", "%d %m %Y", *_MONTH_NAMED)
_MONTH_FIRST = ("%m %d %y", "%m %d %Y", *_MONTH_NAMED)
_YEAR_FIRST = ("%y %m %d",)
# The three parts of the date with single spaces between, whatever separated them, and with no weekday or "th".
_SPACED = (
    r"regexp_replace(trim($x), '(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(\d+|[a-z]+)(?:st|nd|rd|th)?[-/. ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+),?', '\1 \2 \3')"
)
_ISO = (
    r"CASE WHEN regexp_full_match($x, '\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?') THEN TRY_CAST($x AS $kind) "
    r"WHEN regexp_matches($x, '^\s*\d{4}[-/.]\d\d?[-/.]\d') THEN TRY_CAST(regexp_replace(regexp_replace("
    r"trim($x), '^(\d+)[/.](\d+)[/.]', '\1-\2-'), ' ([-+]\d\d(?::?\d\d)?)$', '\1') AS $kind) END"
)
# A time with its zone is an instant, as a timestamptz is, and falls on the calendar of --timezone.
_ZONED = r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)\s*$"
# A shop's sales span a few years. Days taken for years spread them over as many as thirty.
_PLAUSIBLE_DAYS = 5 * 365
# What a date becomes when it is stored as a number: 20240304, or a workbook's count of days.
_NUMBER = (
    r"CASE WHEN regexp_full_match($x, '(19|20)\d{6}') THEN try_strptime($x, '%Y%m%d') "
    r"WHEN regexp_full_match($x, '[2-6]\d{4}(\.\d+)?') "
    "THEN CAST('1899-12-30' AS TIMESTAMP) + to_seconds(round(CAST($x AS DOUBLE) * 86400)) END"
)
_LOOKS_LIKE_A_DATE = r"(?i)\s*([a-z]+,? +)?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}([T, ].*)?"

# Given a cell of text and a type of timestamp, it makes an expression for the cell's date, or null.
# Incremental runs store that expression, and read the whole source again if its text changes.
_Parser = Callable[[Sql, Sql], Sql]


class _DateFit(NamedTuple):
    """How well a parser reads a column, as `sources/values/date_fit` finds it."""

    parser: _Parser
    n_unparsed: int
    unparsed: str
    # A cell that the rival parser takes for another date.
    ambiguous: str | None
    days: int
    has_zones: bool


def parse(
    engine: Engine, table: SourceTable, column: str, date_format: str | None, cell: Sql, *, is_required: bool
) -> Sql | None:
    """An expression for the timestamp in a cell of a text column. If it holds no dates, refuse it or give None."""
    if not (is_required or date_format):
        query = "SELECT 1 FROM $table WHERE NOT regexp_full_match($x, $pattern) LIMIT 1"
        if engine.rows(sql(query, table=name(table.name), x=name(column), pattern=f"{_LOOKS_LIKE_A_DATE}|{MISSING}")):
            return None
    if date_format:
        with blame_input("--date-format"):
            fit = _fit(engine, table, column, partial(_in_format, date_format))
    else:
        fit = _fit(engine, table, column, partial(_iso_or_number, may_be_number=is_required))
        if fit.n_unparsed:
            fit = _best_order(engine, table, column, fit)
    if not fit.n_unparsed:
        has_zones = fit.has_zones or "%z" in (date_format or "").lower()
        return fit.parser(cell, sql("TIMESTAMPTZ" if has_zones else "TIMESTAMP"))
    if not is_required:
        return None
    problem = f"does not fit --date-format {date_format}" if date_format else "is not a date like the others"
    raise cell_error(engine, table, column, fit.unparsed, f"{problem}. Correct it, or give --date-format.")


def as_day(engine: Engine, table: SourceTable, column: str, date_format: str | None, cell: Sql) -> Sql:
    """An expression for the calendar day in a cell of the column, whatever its type. Infinity is no day."""
    moment: Sql | None = cell
    if not (kind := table.types[column]).startswith(("DATE", "TIMESTAMP")):
        engine.view("dates", table.select({column: as_text(name(column), kind)}))
        text = cell if kind == "VARCHAR" else as_text(cell, kind)
        moment = parse(engine, SourceTable("dates", {column: "VARCHAR"}), column, date_format, text, is_required=True)
    return sql("nullif(nullif(CAST($moment AS DATE), DATE 'infinity'), DATE '-infinity')", moment=moment)


def _best_order(engine: Engine, table: SourceTable, column: str, iso: _DateFit) -> _DateFit:
    """Choose between days first and months first, or refuse. Years first, in two digits, is only a reason for doubt."""
    by_day = _fit(engine, table, column, partial(_in_order, _DAY_FIRST), rival=partial(_in_order, _MONTH_FIRST))
    by_month = _fit(engine, table, column, partial(_in_order, _MONTH_FIRST))
    best = min(iso, by_day, by_month, key=lambda fit: (fit.n_unparsed, fit.unparsed or ""))
    if best.n_unparsed:
        return best
    by_year = _fit(engine, table, column, partial(_in_order, _YEAR_FIRST))
    if not by_year.n_unparsed and by_year.days <= max(best.days, _PLAUSIBLE_DAYS):
        example, doubt, formats = iso.unparsed, "the year or the day", "%y-%m-%d or --date-format %d-%m-%y"
    elif best.ambiguous and not by_month.n_unparsed:
        example, doubt, formats = best.ambiguous, "the day or the month", "%d-%m-%Y or --date-format %m-%d-%Y"
    else:
        return best
    separator = next((each for each in example if each in "-/. "), "-")
    formats = re.sub(r"(?<=%\w)-", separator, formats if re.search(r"\d{4}", example) else formats.replace("%Y", "%y"))
    problem = f"could have {doubt} first, and no other row settles it. Say which, as in --date-format {formats}."
    raise cell_error(engine, table, column, example, problem)


def _fit(engine: Engine, table: SourceTable, column: str, parser: _Parser, rival: _Parser | None = None) -> _DateFit:
    cell, kind = name(column), sql("TIMESTAMP")
    values = {"parsed": parser(cell, kind), "rival": (rival or parser)(cell, kind), "missing": f"{MISSING}|-?infinity"}
    query = load("sources/values/date_fit", table=name(table.name), cell=cell, zoned=_ZONED, **values)
    return _DateFit(parser, *engine.row(query))


def _iso(cell: Sql, kind: Sql) -> Sql:
    return sql(_ISO, x=cell, kind=kind)


def _iso_or_number(cell: Sql, kind: Sql, *, may_be_number: bool) -> Sql:
    number = sql(_NUMBER, x=cell) if may_be_number else None
    return sql("coalesce($iso, CAST($number AS $kind))", iso=_iso(cell, kind), number=number, kind=kind)


def _in_order(formats: Sequence[str], cell: Sql, kind: Sql) -> Sql:
    """Parse a date whose three parts come in a given order. An ISO date means the same beside any order."""
    return sql("coalesce($iso, $other)", iso=_iso(cell, kind), other=_strptime(sql(_SPACED, x=cell), formats, kind))


def _in_format(date_format: str, cell: Sql, kind: Sql) -> Sql:
    """Parse a date by --date-format. Two-digit years are tried first, since %Y would take 24 as the year 24."""
    formats = [date_format.replace("%Y", "%y"), date_format] if re.search(r"\W%Y|%Y\W", date_format) else [date_format]
    return sql("coalesce($given, $iso)", given=_strptime(sql("trim($x)", x=cell), formats, kind), iso=_iso(cell, kind))


def _strptime(cell: Sql, dates: Sequence[str], kind: Sql) -> Sql:
    formats = [date + time for date in dates for time in (_TIMES[:1] if ":" in date else _TIMES)]
    return sql("CAST(try_strptime($cell, [$formats]) AS $kind)", cell=cell, formats=formats, kind=kind)
