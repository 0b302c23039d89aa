"""Finds dates that lie far after the rest. One mistyped year would otherwise pass for the last day of the sales."""

from collections.abc import Mapping
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

# A gap between two days with sales is long if it is over so many days, and over so many times the usual gap.
_LONG_GAP = 10
# The usual gap, and the usual number of lines, are the medians of so many days with sales before the gap.
_RECENT_DAYS = 28
# A wrong year in the latest sales makes a gap of at least about so many days.
_WRONG_YEAR = 300
# So many lines could all be one basket's.
_ONE_BASKET = 50


def first_stray(lines: Mapping[date, int]) -> date | None:
    """Find the first of any last few days that stand apart from the sales, given the number of lines on each day."""
    days, total = sorted(lines), sum(lines.values())
    later = total
    for at in range(1, len(days)):
        later -= lines[days[at - 1]]
        gap, recent = (days[at] - days[at - 1]).days, days[max(0, at - _RECENT_DAYS) : at]
        if gap <= _LONG_GAP or later > total / 2:
            continue
        usual_gap = median([(after - before).days for before, after in pairwise(recent)] or [1])
        later_days = len(days) - at
        # A shop that opens again after a break has days as full as before, and none in the future.
        few_lines = max(median(lines[each] for each in recent) / 3, _ONE_BASKET if later_days <= 3 else 0)
        is_thin = later < total / 20 and later / later_days < few_lines
        is_another_year = gap >= _WRONG_YEAR and later_days <= 3 and later <= total / 3
        is_future = days[at] > date.today() + timedelta(1) >= days[at - 1]
        if is_future or (gap > _LONG_GAP * usual_gap and (is_thin or is_another_year)):
            return days[at]
    return None
