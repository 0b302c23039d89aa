"""Dates that lie far after the rest. One mistyped year would otherwise be taken for the day on which the sales end."""

from collections.abc import Mapping
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

# A gap is long at so many times the usual one between two days with sales.
_LONG_GAP = 10
# What is usual is taken from so many days with sales before the gap.
_RECENT_DAYS = 28
# About the least gap that a wrong year makes in the latest sales.
_WRONG_YEAR = 300
# So many lines could all be one basket's.
_ONE_BASKET = 50


def first_stray(lines: Mapping[date, int]) -> date | None:
    """From the number of lines on each day: the first of the last few days, if those stand apart from the sales."""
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
