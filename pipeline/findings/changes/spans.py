"""Works out the two periods of `compare --period`, and whether the sales cover them alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from pipeline.errors import InputError
from pipeline.sales.window import Period, first_day
from pipeline.statements import Sql, sql
from pipeline.text import counted

_DAY = timedelta(1)
# A shop may have been shut on so many days at the start of its sales, or at their end.
_DAYS_SHUT = 3
# The last day looks unfinished if it has under this share of the lines that its day of the week usually has.
_UNFINISHED = 0.5
# Where fewer lines than this are usual, that happens by chance.
_LEAST_USUAL_LINES = 100


@dataclass(frozen=True)
class Span:
    """One of the two periods."""

    name: str
    first: date
    last: date
    # The lines of each of its days that has any.
    lines_by_day: Mapping[date, int]

    @property
    def condition(self) -> Sql:
        """A test of the column `day`."""
        return sql(
            "day BETWEEN CAST($first AS DATE) AND CAST($last AS DATE)", first=str(self.first), last=str(self.last)
        )

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


def twice(length: str) -> str:
    count, unit = length.split()
    return f"{2 * int(count)} {unit}"


def two_periods(period: Period, length: str) -> tuple[Span, Span]:
    """Give the earlier period and the later, which ends with the sales. Refuse unless the sales cover both."""
    last, days = period.as_of, {day: lines for day, lines in period.rows_by_day.items() if day}
    start, middle = _first_day(last, twice(length)), _first_day(last, length)
    earliest, latest = min(days), period.latest or max(days)
    if (last - latest).days > _DAYS_SHUT:
        raise InputError(f"--as-of {last} is after the sales end, on {latest}. Give that day or an earlier one.")
    if (earliest - start).days > _DAYS_SHUT:
        most = ((last - earliest).days + 1) // 2
        fitting = f"{most // 7} weeks" if most >= 7 else f"{most} days"
        remedy = f'Give --period "{fitting}" or less' if most else "Give sales of more days"
        raise InputError(
            f"Two periods of {length} up to {last} would start on {start}, but the sales start on {earliest}. {remedy}."
        )
    before, after = (
        Span(name, first, end, {day: lines for day, lines in days.items() if first <= day <= end})
        for name, first, end in (("before", start, middle - _DAY), ("after", middle, last))
    )
    return before, after


def remarks(before: Span, after: Span) -> list[str]:
    """Say what makes the periods unlike, apart from their trade."""
    if len(before.lines_by_day) == len(after.lines_by_day):
        return []
    return [
        f"The periods differ in trading days: {len(before.lines_by_day):,} before, and "
        f"{len(after.lines_by_day):,} after. The figures are not adjusted for that."
    ]


def unfinished(period: Period) -> str | None:
    """If the last day looks unfinished, as when the sales were exported during it, say that it is left out."""
    last, lines = period.as_of, period.rows_by_day
    alike = [lines[day] for day in period.days if day < last and day.weekday() == last.weekday()]
    usual = median(alike or [0])
    if period.window.as_of or usual < _LEAST_USUAL_LINES or lines[last] >= _UNFINISHED * usual:
        return None
    return (
        f"The last day is left out as unfinished: it has {counted(lines[last], 'line')}, where {usual:,.0f} "
        f"are usual for its day of the week. To count it, give --as-of {last}."
    )


def _first_day(last: date, length: str) -> date:
    """Months that end on the last day of one are whole months of the calendar."""
    first = first_day(last, length)
    if length.endswith(("months", "years")) and last < date.max and (last + _DAY).day == 1 and first.day > 1:
        return (first.replace(day=28) + 4 * _DAY).replace(day=1)
    return first
