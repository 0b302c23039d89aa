"""Dates written as text. The order of day and month is decided from the whole column, and never guessed."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.sources.columns import Table
from pipeline.sources.values.numbers import MISSING, place
from pipeline.statements import Sql, load, name, sql
from pipeline.values import as_text

_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Two-digit years come first, since %Y would take 24 as the year 24.
_NAMED = tuple(f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y"))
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
_NUMBERED = (
    r"CASE WHEN regexp_full_match($x, '(19|20)\d{6}') THEN try_strptime($x, '%Y%m%d') "
    r"WHEN regexp_full_match($x, '[2-6]\d{4}(\.\d+)?') "
    "THEN CAST('1899-12-30' AS TIMESTAMP) + to_seconds(round(CAST($x AS DOUBLE) * 86400)) END"
)
_LOOKS_LIKE_A_DATE = r"(?i)\s*([a-z]+,? +)?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}([T, ].*)?"

# An expression for the date in a cell of text.
Reading = Callable[[Sql], Sql]


class _Survey(NamedTuple):
    """How one reading fits a column, as `sources/values/date_fit` finds it."""

    misfits: int
    misfit: str
    # A cell that the rival reading takes otherwise.
    doubtful: str | None
    days: int
    has_zones: bool


def reading(engine: Engine, table: Table, of: str, date_format: str | None, *, must: bool) -> Reading | None:
    """How to read the column's dates. Unless it `must` hold dates, None when it holds something else."""
    if not must and not date_format:
        query = load(
            "sources/values/cells_unlike",
            table=name(table.name),
            cell=name(of),
            pattern=_LOOKS_LIKE_A_DATE,
            missing=MISSING,
        )
        if engine.rows(query):
            return None
    others: list[Reading] = [partial(_as_told, date_format)] if date_format else _rivals(must)
    readings = [partial(_or_iso, other, bool(date_format), sql("TIMESTAMP")) for other in others]
    with blaming("--date-format") if date_format else nullcontext():
        surveys = [_survey(engine, table, of, readings[0], readings[0])]
    surveys[0] = surveys[0]._replace(has_zones=surveys[0].has_zones or "%z" in (date_format or "").lower())
    if surveys[0].misfits and not date_format:
        rivals = [readings[2], readings[1], readings[0]]
        surveys += [_survey(engine, table, of, *pair) for pair in zip(readings[1:], rivals, strict=True)]
    if (at := _chosen(engine, table, of, surveys, date_format, must=must)) is None:
        return None
    kind = sql("TIMESTAMPTZ") if surveys[at].has_zones else sql("TIMESTAMP")
    return partial(_or_iso, others[at], bool(date_format), kind)


def as_day(engine: Engine, table: Table, of: str, date_format: str | None, cell: Sql) -> Sql:
    """An expression for the calendar day in a cell of the column, whatever its type. Infinity is no day."""
    if not (kind := table.types[of]).startswith(("DATE", "TIMESTAMP")):
        engine.view("dates", table.select({of: as_text(name(of), kind)}))
        read = reading(engine, Table("dates", {of: "VARCHAR"}), of, date_format, must=True)
        assert read
        cell = read(cell if kind == "VARCHAR" else as_text(cell, kind))
    return sql("nullif(nullif(CAST($cell AS DATE), DATE 'infinity'), DATE '-infinity')", cell=cell)


def _chosen(
    engine: Engine, table: Table, of: str, surveys: list[_Survey], date_format: str | None, *, must: bool
) -> int | None:
    """The one reading that fits. Years first, in two digits, is only ever a reason for doubt."""
    fitting = [at for at, survey in enumerate(surveys[:3]) if not survey.misfits]
    if not fitting:
        if not must:
            return None
        misfit = min(surveys[:3]).misfit
        remedy = f"does not fit --date-format {date_format}" if date_format else "is not a date like the others"
        raise InputError(f"{place(engine, table, of, misfit)}: {misfit!r} {remedy}. Correct it, or give --date-format.")
    best, years_first = surveys[fitting[0]], surveys[-1]
    if fitting[0] and not years_first.misfits and years_first.days <= max(best.days, _PLAUSIBLE_DAYS):
        doubtful, doubt, formats = surveys[0].misfit, "the year or the day", "%y-%m-%d or --date-format %d-%m-%y"
    elif fitting == [1, 2] and best.doubtful:
        doubtful, doubt, formats = best.doubtful, "the day or the month", "%d-%m-%Y or --date-format %m-%d-%Y"
    else:
        return fitting[0]
    mark = next((each for each in doubtful if each in "-/. "), "-")
    formats = re.sub(r"(?<=%\w)-", mark, formats if re.search(r"\d{4}", doubtful) else formats.replace("%Y", "%y"))
    raise InputError(
        f"{place(engine, table, of, doubtful)}: {doubtful!r} could have {doubt} first, and no other row settles it. "
        f"Say which, as in --date-format {formats}."
    )


def _rivals(could_be_numbers: bool) -> list[Reading]:
    """Beside ISO dates, which mean the same in each: nothing but numbers, days first, months first, or years first."""

    def spaced(*formats: str) -> Reading:
        return lambda cell: _parsed(sql(_SPACED, x=cell), formats)

    return [
        lambda cell: sql(_NUMBERED if could_be_numbers else "NULL", x=cell),
        spaced("%d %m %y", "%d %m %Y", *_NAMED),
        spaced("%m %d %y", "%m %d %Y", *_NAMED),
        spaced("%y %m %d"),
    ]


def _or_iso(other: Reading, goes_first: bool, kind: Sql, cell: Sql) -> Sql:
    readings = [sql(_ISO, x=cell, kind=kind), sql("CAST($other AS $kind)", other=other(cell), kind=kind)]
    return sql("coalesce($readings)", readings=readings[::-1] if goes_first else readings)


def _as_told(date_format: str, cell: Sql) -> Sql:
    """%Y would take 24 as the year 24."""
    formats = (date_format.replace("%Y", "%y"), date_format) if re.search(r"\W%Y|%Y\W", date_format) else (date_format,)
    return _parsed(sql("trim($x)", x=cell), formats)


def _parsed(cell: Sql, dates: tuple[str, ...]) -> Sql:
    formats = [date + time for date in dates for time in (_TIMES[:1] if ":" in date else _TIMES)]
    return sql("try_strptime($cell, [$formats])", cell=cell, formats=formats)


def _survey(engine: Engine, table: Table, of: str, read: Reading, rival: Reading) -> _Survey:
    cell = name(of)
    values = {"reading": read(cell), "rival": rival(cell), "missing": f"{MISSING}|-?infinity", "zoned": _ZONED}
    return _Survey(*engine.row(load("sources/values/date_fit", table=name(table.name), cell=cell, **values)))
