"""Dates written as text. The order of day and month is decided from the whole column, and never guessed."""

from collections.abc import Callable
from functools import partial

from pipeline.engines import Engine
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.sources.columns import Table
from pipeline.sources.numbers import MISSING, place
from pipeline.sources.values import as_text
from pipeline.statements import Sql, cast, load, name, sql

_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Two-digit years come first, since %Y would take 24 as the year 24.
_NAMED = tuple(f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y"))
# The three parts of the date with single spaces between, whatever separated them, and with no weekday or "th".
_SPACED = (
    r"regexp_replace(trim($x), '(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(\d+|[a-z]+)(?:st|nd|rd|th)?[-/. ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+),?', '\1 \2 \3')"
)
# A time zone is dropped, not applied: a sale belongs to the day on which the till recorded it.
_ISO = (
    r"CASE WHEN regexp_full_match($x, '\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?') THEN TRY_CAST($x AS TIMESTAMP) "
    r"WHEN regexp_matches($x, '^\s*\d{4}[-/.]\d\d?[-/.]\d') THEN TRY_CAST(regexp_replace(regexp_replace("
    r"trim($x), '^(\d+)[/.](\d+)[/.]', '\1-\2-'), '(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$', '\1') "
    "AS TIMESTAMP) END"
)
# What a date becomes when it is stored as a number: 20240304, or a workbook's count of days.
_NUMBERED = (
    r"CASE WHEN regexp_full_match($x, '(19|20)\d{6}') THEN try_strptime($x, '%Y%m%d') "
    r"WHEN regexp_full_match($x, '[2-6]\d{4}(\.\d+)?') "
    "THEN CAST('1899-12-30' AS TIMESTAMP) + to_seconds(round(CAST($x AS DOUBLE) * 86400)) END"
)
_LOOKS_LIKE_A_DATE = r"(?i)\s*([a-z]+,? +)?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}([T, ].*)?"

# An expression for the date in a cell of text.
Reading = Callable[[Sql], Sql]


def reading(engine: Engine, table: Table, of: str, date_format: str | None, *, must: bool) -> Reading | None:
    """How to read the column's dates. Unless it `must` hold dates, None when it holds something else."""
    if not must and not date_format:
        query = load(
            "staging/cells_unlike", table=name(table.name), cell=name(of), pattern=_LOOKS_LIKE_A_DATE, missing=MISSING
        )
        if engine.rows(query):
            return None
    readings: list[Reading] = [partial(_as_told, date_format)] if date_format else _rivals(must)
    with blaming("--date-format"):
        surveys = [_survey(engine, table, of, readings[0], readings[-1])]
        if surveys[0][0]:
            surveys += [_survey(engine, table, of, each, readings[-1]) for each in readings[1:]]
    fitting = [at for at, (misfits, _, _) in enumerate(surveys) if not misfits]
    if not fitting:
        if not must:
            return None
        misfit = min(surveys, key=lambda survey: survey[0])[1]
        remedy = f"does not fit --date-format {date_format}" if date_format else "is not a date like the others"
        raise InputError(f"{place(engine, table, of, misfit)}: {misfit!r} {remedy}. Correct it, or give --date-format.")
    if fitting == [1, 2] and (doubtful := surveys[1][2]):
        raise InputError(
            f"{place(engine, table, of, doubtful)}: {doubtful!r} could have the day or the month first, and no other "
            "row settles it. Say which, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y."
        )
    return readings[fitting[0]]


def as_day(engine: Engine, table: Table, of: str, date_format: str | None, cell: Sql) -> Sql:
    """An expression for the calendar day in a cell of the column, whatever its type."""
    if (kind := table.types[of]).startswith(("DATE", "TIMESTAMP")):
        return cast(cell, "DATE")
    engine.view("dates", table.select({of: as_text(name(of), kind)}))
    read = reading(engine, Table("dates", {of: "VARCHAR"}), of, date_format, must=True)
    assert read
    return cast(read(cell if kind == "VARCHAR" else as_text(cell, kind)), "DATE")


def _rivals(could_be_numbers: bool) -> list[Reading]:
    """Only ISO dates, or days first, or months first. ISO dates mean the same in each, and a workbook gives those."""

    def iso_or(other: Reading) -> Reading:
        return lambda cell: sql("coalesce($iso, $other)", iso=sql(_ISO, x=cell), other=other(cell))

    def ordered(order: str) -> Reading:
        return lambda cell: _parsed(sql(_SPACED, x=cell), (f"{order} %y", f"{order} %Y", *_NAMED))

    numbered = iso_or(lambda cell: sql(_NUMBERED if could_be_numbers else "NULL", x=cell))
    return [numbered, iso_or(ordered("%d %m")), iso_or(ordered("%m %d"))]


def _as_told(date_format: str, cell: Sql) -> Sql:
    return sql("coalesce($told, $iso)", told=_parsed(sql("trim($x)", x=cell), (date_format,)), iso=sql(_ISO, x=cell))


def _parsed(cell: Sql, dates: tuple[str, ...]) -> Sql:
    formats = [date + time for date in dates for time in (_TIMES[:1] if ":" in date else _TIMES)]
    return cast(sql("try_strptime($cell, [$formats])", cell=cell, formats=formats), "TIMESTAMP")


def _survey(engine: Engine, table: Table, of: str, read: Reading, rival: Reading) -> tuple[int, str, str | None]:
    cell, rows = name(of), name(table.name)
    query = load("staging/date_fit", table=rows, cell=cell, reading=read(cell), rival=rival(cell), missing=MISSING)
    misfits, misfit, doubtful = engine.row(query)
    return misfits, misfit, doubtful
