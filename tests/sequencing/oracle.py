"""Sequences by brute force, from lines of (customer, day, item), where a day is a number."""

import math
import statistics
from collections import Counter, defaultdict
from datetime import date, timedelta
from itertools import combinations

import polars as pl

ROLES = {"customer": "customer", "date": "day", "item": "item", "quiet": True}


def frame(lines, **columns):
    customers, days, items = zip(*lines, strict=True)
    dates = [date(2024, 1, 1) + timedelta(int(day)) for day in days]
    return pl.DataFrame({"customer": customers, "day": dates, "item": items, **columns})


def histories(lines):
    days = defaultdict(lambda: defaultdict(set))
    for customer, day, item in lines:
        days[customer][day].add(item)
    return [sorted(visits.items()) for visits in days.values()]


def shown_by(visits, max_length, gap, span):
    """Every sequence that one customer shows, found by trying every choice of days and of items on them."""
    found = set()

    def extend(steps, days):
        room = max_length - sum(map(len, steps))
        for day, items in visits:
            if not days or (0 < day - days[-1] <= gap and day - days[0] <= span):
                for step in (each for size in range(1, room + 1) for each in combinations(sorted(items), size)):
                    found.add((*steps, step))
                    extend((*steps, step), [*days, day])

    extend((), [])
    return found


def frequent_sequences(lines, min_count, max_length, gap=None, span=None):
    """Map each frequent sequence to its (count, support, confidence)."""
    customers = histories(lines)
    limits = (max_length, gap or math.inf, span or math.inf)
    counts = Counter(each for visits in customers for each in shown_by(visits, *limits))
    return {
        steps: (count, count / len(customers), count / counts[steps[:-1]] if len(steps) > 1 else None)
        for steps, count in counts.items()
        if count >= min_count
    }


def as_found(sequences):
    rows = sequences.select("steps", "count", "support", "confidence").rows()
    found = {tuple(map(tuple, steps)): tuple(figures) for steps, *figures in rows}
    assert len(found) == len(rows)
    return found


def days_bought(lines):
    """Map each item to a list with each of its buyers' days, in order."""
    days = defaultdict(lambda: defaultdict(set))
    for customer, day, item in lines:
        days[item][customer].add(day)
    return {item: {customer: sorted(each) for customer, each in buyers.items()} for item, buyers in days.items()}


def repurchases(lines, gap):
    end, rows = max(day for _, day, _ in lines), {}
    for item, buyers in days_bought(lines).items():
        waits = [days[1] - days[0] for days in buyers.values() if len(days) > 1]
        early = [len(days) > 1 and days[1] - days[0] <= gap for days in buyers.values() if days[0] + gap <= end]
        median = statistics.median(waits) if waits else None
        rows[item] = (len(buyers), len(waits) / len(buyers), median, statistics.fmean(early) if early else None)
    return rows


def waits_between_firsts(lines, item, next_item, gap, opening_days):
    """The days from each new buyer's first purchase of the item to their first of the next, if that was soon after."""
    days, start = days_bought(lines), min(day for _, day, _ in lines) + opening_days
    firsts = [(each[0], days[next_item][who][0]) for who, each in days[item].items() if who in days[next_item]]
    return [later - first for first, later in firsts if first >= start and 0 < later - first <= gap]


def chance_of_trying(lines, item, next_item, gap, opening_days, period_days):
    """The item's new buyers who lacked the next, and how many of those would try it soon by chance."""
    days, start = days_bought(lines), min(day for _, day, _ in lines)
    new_items = Counter((who, each[0]) for buyers in days.values() for who, each in buyers.items())
    first_next = defaultdict(lambda: math.inf, {who: each[0] for who, each in days[next_item].items()})
    tried, open_to_it = Counter(), Counter()
    for (who, day), count in new_items.items():
        tried[(day - start) // period_days] += day == first_next[who]
        open_to_it[(day - start) // period_days] += count * (day <= first_next[who])
    buyers = {who: each[0] for who, each in days[item].items() if start + opening_days <= each[0] < first_next[who]}
    periods = [
        ((day - start) // period_days, count)
        for (who, day), count in new_items.items()
        if who in buyers and 0 < day - buyers[who] <= gap
    ]
    return len(buyers), sum(count * tried[each] / open_to_it[each] for each, count in periods if tried[each])
