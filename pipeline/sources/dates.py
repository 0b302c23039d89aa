"""Dates written as text. The order of day and month is decided from the whole column, and never guessed."""

from sqlglot import exp

from pipeline.engines import Engine
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.sources.columns import Table, aliased, column
from pipeline.sources.numbers import MISSING, place
from pipeline.sources.values import as_text, fill
from pipeline.statements import load, name

_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Two-digit years come first, since %Y would take 24 as the year 24.
_NAMED = tuple(f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%y", "%Y"))
# The three parts of the date with single spaces between, whatever separated them, and with no weekday or "th".
_SPACED = (
    r"REGEXP_REPLACE(TRIM(:x), '(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(\d+|[a-z]+)(?:st|nd|rd|th)?[-/. ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+),?', '\1 \2 \3')"
)
# A time zone is dropped, not applied: a sale belongs to the day on which the till recorded it.
_ISO = (
    r"CASE WHEN REGEXP_MATCHES(:x, '^\s*\d{4}[-/.]\d\d?[-/.]\d') THEN TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE("
    r"TRIM(:x), '^(\d+)[/.](\d+)[/.]', '\1-\2-'), '(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$', '\1') "
    "AS TIMESTAMP) END"
)
# What a date becomes when it is stored as a number: 20240304, or a workbook's count of days.
_NUMBERED = (
    r"CASE WHEN REGEXP_FULL_MATCH(:x, '(19|20)\d{6}') THEN TRY_STRPTIME(:x, '%Y%m%d') "
    r"WHEN REGEXP_FULL_MATCH(:x, '[2-6]\d{4}(\.\d+)?') "
    "THEN CAST('1899-12-30' AS TIMESTAMP) + TO_SECONDS(ROUND(CAST(:x AS DOUBLE) * 86400)) END"
)
_LOOKS_LIKE_A_DATE = r"(?i)\s*([a-z]+,? +)?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}([T, ].*)?"


def as_timestamp(engine: Engine, table: Table, of: str, date_format: str | None, *, must: bool) -> exp.Expr | None:
    """An expression for the column's dates. Unless it `must` hold dates, None when it holds something else."""
    cell = column(of)
    if not must and not date_format:
        query = load(
            "staging/cells_unlike", table=name(table.name), cell=name(of), pattern=_LOOKS_LIKE_A_DATE, missing=MISSING
        )
        if engine.rows(query):
            return None
    if date_format:
        readings = [_parsed(fill("TRIM(:x)", x=cell), (date_format,))]
    else:
        readings = [fill(_NUMBERED if must else "NULL", x=cell)]
        readings += [
            _parsed(fill(_SPACED, x=cell), (f"{order} %y", f"{order} %Y", *_NAMED)) for order in ("%d %m", "%m %d")
        ]
    # ISO dates mean the same under any reading, and they are what a workbook's date cells become.
    iso = fill(_ISO, x=cell)
    readings = [
        fill("COALESCE(:a, :b)", a=each, b=iso) if date_format else fill("COALESCE(:b, :a)", a=each, b=iso)
        for each in readings
    ]
    with blaming("--date-format"):
        surveys = [_survey(engine, table, of, each, readings[-1]) for each in readings]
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


def as_day(engine: Engine, table: Table, of: str, date_format: str | None) -> exp.Expr:
    """An expression for the calendar day in a column of any type."""
    kind, cell = table.types[of], column(of)
    if kind.startswith(("DATE", "TIMESTAMP")):
        return exp.cast(cell, "DATE")
    engine.view("dates", exp.select(aliased(as_text(cell, kind), of)).from_(table.name))
    parsed = as_timestamp(engine, Table("dates", {of: "VARCHAR"}), of, date_format, must=True)
    assert parsed
    if kind != "VARCHAR":
        parsed = parsed.transform(lambda node: as_text(cell, kind) if node == cell else node)
    return exp.cast(parsed, "DATE")


def _parsed(cell: exp.Expr, dates: tuple[str, ...]) -> exp.Expr:
    formats = [date + time for date in dates for time in (_TIMES[:1] if ":" in date else _TIMES)]
    return exp.cast(exp.Anonymous(this="TRY_STRPTIME", expressions=[cell, exp.convert(formats)]), "TIMESTAMP")


def _survey(engine: Engine, table: Table, of: str, reading: exp.Expr, rival: exp.Expr) -> tuple[int, str, str | None]:
    query = load(
        "staging/date_fit", table=name(table.name), cell=name(of), reading=reading, rival=rival, missing=MISSING
    )
    misfits, misfit, doubtful = engine.row(query)
    return misfits, misfit, doubtful
