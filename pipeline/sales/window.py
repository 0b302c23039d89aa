"""Works out which days `--window` and `--as-of` keep, and on which day the sales end."""

import calendar
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.checks.days import first_stray
from pipeline.sources.columns import DAY, SourceTable
from pipeline.statements import Sql, cast, name, sql
from pipeline.text import counted, listed


@dataclass(frozen=True)
class Window:
    """The days that the user has asked for. It is false if they have set no limit."""

    # Such as "12 months".
    length: str | None = None
    as_of: date | None = None
    # Whether the results depend on the day that the sales end on.
    needs_last_day: bool = True
    # Without `as_of`: a day that the shop is known to have reached, though these sales may end before it.
    reached: date = date.min

    def __bool__(self) -> bool:
        return bool(self.length or self.as_of)


@dataclass(frozen=True)
class Period:
    """The days that a window comes to in one source, from `first` to `as_of`."""

    window: Window
    # How many rows the source has on each day, in the window or not. None stands for no date.
    rows_by_day: Mapping[date | None, int]
    # The source's last date, apart from any that look mistyped.
    latest: date | None
    first: date = date.min

    @property
    def as_of(self) -> date:
        """The day on which the sales end. Windows, recency and the ages of purchases all count back from it."""
        return self.window.as_of or max(self.latest or date.min, self.window.reached)

    @property
    def days(self) -> list[date]:
        """The days of the period that have any lines, in order."""
        return sorted(day for day in self.rows_by_day if day and self.includes(day))

    @property
    def condition(self) -> Sql:
        """SQL for whether a row of a dated table is in the period."""
        return self.includes_sql(name(DAY))

    def includes_sql(self, day: Sql) -> Sql:
        test = "$day BETWEEN CAST($first AS DATE) AND CAST($last AS DATE)"
        return sql(test, day=day, first=str(self.first), last=str(self.as_of))

    def includes(self, day: date | None) -> bool:
        return not self.window or (day is not None and self.first <= day <= self.as_of)

    def remarks(self) -> list[str]:
        """Tell the user which days count, and how many lines that leaves out."""
        if not self.window:
            return []
        left_out = []
        if outside := sum(rows for day, rows in self.rows_by_day.items() if day and not self.includes(day)):
            left_out.append(f"{counted(outside, 'line')} of other days")
        if undated := self.rows_by_day.get(None):
            left_out.append(f"{counted(undated, 'line')} with no date")
        start = f"from {self.first}" if self.window.length else "up"
        remark = f"Only the days {start} to {self.as_of} count."
        return [f"{remark} Left out: {' and '.join(left_out)}." if left_out else remark]


def find_period(engine: Engine, table: SourceTable, window: Window, key: Sequence[str]) -> Period:
    """Work out the window's days in a dated table. The columns of `key` name a row's basket in a message."""
    names = {"day": name(DAY), "rows": name(table.name)}

    def baskets_since(day: date) -> list[str]:
        parts = [cast(name(each), "VARCHAR") for each in key] or [sql("''")]
        query = "SELECT DISTINCT concat_ws('|', $parts) FROM $rows WHERE $day >= CAST($first AS DATE) ORDER BY 1"
        return [each for (each,) in engine.rows(sql(query, parts=parts, first=str(day), **names)) if each]

    rows_by_day = dict(engine.rows(sql("SELECT $day, count(*) FROM $rows GROUP BY $day", **names)))
    return period_from_counts(window, rows_by_day, baskets_since)


def period_from_counts(
    window: Window, rows_by_day: Mapping[date | None, int], baskets_since: Callable[[date], list[str]] = lambda day: []
) -> Period:
    """Work out the window's days from each day's number of rows, and refuse a period that is empty or in doubt.

    A stray is a date so far after the others that it looks mistyped. `baskets_since` names baskets for that message.
    """
    days = {day: count for day, count in rows_by_day.items() if day}
    latest, stray = max(days, default=None), first_stray(days)
    if stray:
        latest = max(day for day in days if day < stray or day <= (window.as_of or date.min))
    if stray and window.needs_last_day and not window.as_of:
        strays, baskets = sorted(day for day in days if day >= stray), baskets_since(stray)
        lines = sum(days[day] for day in strays)
        which = f", in the basket{'s' if len(baskets) > 1 else ''} {listed(baskets, 5)}" if baskets else ""
        raise InputError(
            f"The sales seem to end on {latest}, but {counted(lines, 'line')} {'is' if lines == 1 else 'are'} dated "
            f"far later: {listed(map(str, strays), 5)}{which}. Correct the dates, or leave those lines out with "
            f"--as-of {latest}. If they are right, give --as-of {strays[-1]}."
        )
    period = Period(window, rows_by_day, latest)
    if not window:
        return period
    if not latest:
        raise InputError("No line has a date. Check --date.")
    if window.length:
        period = replace(period, first=first_day(period.as_of, window.length))
    if not period.days:
        raise InputError(
            f"No line is in the days that count, which end on {period.as_of}. The source's dates run from "
            f"{min(days)} to {latest}. Check {'--as-of and --window' if window.length else '--as-of'}."
        )
    return period


def start_of(rows_by_day: Mapping[date, int]) -> date:
    """Find the day on which sales start, passing over any few rows that are dated far earlier, such as in 1970."""
    first, last = min(rows_by_day), max(rows_by_day)
    stray = first_stray({first + (last - day): rows for day, rows in rows_by_day.items()})
    return min(day for day in rows_by_day if not stray or first + (last - day) < stray)


def first_day(last: date, length: str) -> date:
    """Find the first day of a time such as "12 months" that ends on `last`."""
    count, unit = length.split()
    if unit in ("days", "weeks"):
        return date.fromordinal(max(1, last.toordinal() - int(count) * (7 if unit == "weeks" else 1) + 1))
    year, month = divmod(last.year * 12 + last.month - 1 - int(count) * (12 if unit == "years" else 1), 12)
    if year < 1:
        return date.min
    return date(year, month + 1, min(last.day, calendar.monthrange(year, month + 1)[1])) + timedelta(1)
