"""The days that `--window` and `--as-of` keep."""

import calendar
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.checks.days import first_stray
from pipeline.sources.columns import Table
from pipeline.sources.shapes.days import DAY
from pipeline.statements import Sql, cast, name, sql
from pipeline.text import counted, listed


@dataclass(frozen=True)
class Window:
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
    """A window, laid on a source."""

    window: Window
    # The source's rows on each day. None stands for no date.
    rows: Mapping[date | None, int]
    # The source's last date, apart from any that look mistyped.
    latest: date | None
    first: date = date.min

    @property
    def as_of(self) -> date:
        """The day on which the sales end. Windows, recency and the ages of purchases all count back from it."""
        return self.window.as_of or max(self.latest or date.min, self.window.reached)

    @property
    def days(self) -> list[date]:
        """The days of the window that have any lines, in order."""
        return sorted(day for day in self.rows if day and self.holds(day))

    def holds(self, day: date | None) -> bool:
        return not self.window or (day is not None and self.first <= day <= self.as_of)

    def remarks(self) -> list[str]:
        if not self.window:
            return []
        outside = sum(rows for day, rows in self.rows.items() if day and not self.holds(day))
        start, undated = f"from {self.first}" if self.window.length else "up", self.rows.get(None, 0)
        left_out = [f"{counted(outside, 'line')} of other days"] * bool(outside)
        left_out += [f"{counted(undated, 'line')} with no date"] * bool(undated)
        kept = f"Only the days {start} to {self.as_of} count."
        return [f"{kept} Left out: {' and '.join(left_out)}." if left_out else kept]


def period_of(engine: Engine, table: Table, window: Window, key: Sequence[str]) -> Period:
    """The window, laid on a dated table. The columns of `key` name a row's basket in a message."""
    values = {"day": name(DAY), "rows": name(table.name)}

    def baskets_since(day: date) -> list[str]:
        parts = [cast(name(each), "VARCHAR") for each in key] or [sql("''")]
        query = "SELECT DISTINCT concat_ws('|', $parts) FROM $rows WHERE $day >= CAST($first AS DATE) ORDER BY 1"
        return [each for (each,) in engine.rows(sql(query, parts=parts, first=str(day), **values)) if each]

    rows = dict(engine.rows(sql("SELECT $day, count(*) FROM $rows GROUP BY $day", **values)))
    return period(window, rows, baskets_since)


def within(engine: Engine, table: Table, period: Period) -> Table:
    """A dated table's rows that are in the window."""
    if not period.window:
        return table
    kept = sql("SELECT * FROM $rows WHERE $test", rows=name(table.name), test=is_within(period))
    return replace(table, name=str(engine.view("rows_in_window", kept)))


def is_within(period: Period) -> Sql:
    test = "$day BETWEEN CAST($first AS DATE) AND CAST($last AS DATE)"
    return sql(test, day=name(DAY), first=str(period.first), last=str(period.as_of))


def period(
    window: Window, rows: Mapping[date | None, int], baskets_since: Callable[[date], list[str]] = lambda day: []
) -> Period:
    """The window, laid on so many rows of each day."""
    days = {day: count for day, count in rows.items() if day}
    latest, stray = max(days, default=None), first_stray(days)
    if stray:
        latest = max(day for day in days if day < stray or day <= (window.as_of or date.min))
        if window.needs_last_day and not window.as_of:
            raise _far_off({day: days[day] for day in days if day >= stray}, latest, baskets_since(stray))
    found = Period(window, rows, latest)
    if not window:
        return found
    if not found.latest:
        raise InputError("No line has a date. Check --date.")
    if window.length:
        found = replace(found, first=first_day(found.as_of, window.length))
    if not any(map(found.holds, rows)):
        raise InputError(
            f"No line is in the days that count, which end on {found.as_of}. The source's dates run from "
            f"{min(filter(None, rows))} to {found.latest}. Check --as-of{' and --window' * bool(window.length)}."
        )
    return found


def _far_off(strays: Mapping[date, int], latest: date, baskets: list[str]) -> InputError:
    days, lines = sorted(strays), sum(strays.values())
    which = f", in the basket{'s' if len(baskets) > 1 else ''} {listed(baskets, 5)}" if baskets else ""
    return InputError(
        f"The sales seem to end on {latest}, but {counted(lines, 'line')} {'is' if lines == 1 else 'are'} dated far "
        f"later: {listed(map(str, days), 5)}{which}. Correct the dates, or leave those lines out with --as-of "
        f"{latest}. If they are right, give --as-of {days[-1]}."
    )


def first_day(last: date, length: str) -> date:
    """The first of the days that make up so long a time, ending on `last`."""
    count, unit = length.split()
    if unit in ("days", "weeks"):
        return date.fromordinal(max(1, last.toordinal() - int(count) * (7 if unit == "weeks" else 1) + 1))
    year, month = divmod(last.year * 12 + last.month - 1 - int(count) * (12 if unit == "years" else 1), 12)
    if year < 1:
        return date.min
    return date(year, month + 1, min(last.day, calendar.monthrange(year, month + 1)[1])) + timedelta(1)
