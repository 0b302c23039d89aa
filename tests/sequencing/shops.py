"""Simulated shops, as frames of (customer, day, item), in which no purchase leads to another unless it is planted."""

from datetime import date

import numpy as np
import polars as pl

DAYS = 240


def simulate(seed, customers=1_500, items=40, tastes=0):
    """Customers differ in when they join, how often they come and how much they buy. Most items have a season, a launch
    or a short promotion. With `tastes`, each customer favours one of so many groups of items."""
    random, days = np.random.default_rng(seed), np.arange(DAYS)[:, None]
    since, kinds = days - random.integers(DAYS, size=items), random.integers(4, size=items)
    shapes = [1 + 0 * since, 0.05 + 3 * np.exp(-((since / 20) ** 2)), 2.0 * (since >= 0), 1 + 15 * (abs(since) <= 1)]
    appeal = np.choose(kinds, shapes) / np.arange(1, items + 1)
    joined = np.maximum(random.integers(-DAYS, DAYS, customers), 0)
    on_days, who = np.nonzero(
        (random.random((DAYS, customers)) < random.gamma(1.5, 0.04, customers)) & (days >= joined)
    )
    sizes = 1 + random.poisson(random.gamma(2, 1, customers)[who])
    on_days, who, bought = on_days.repeat(sizes), who.repeat(sizes), np.zeros(sizes.sum(), int)
    groups = max(tastes, 1)
    cells = on_days * groups + who % groups
    order = np.argsort(cells, kind="stable")
    for lines in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        day, taste = divmod(cells[lines[0]], groups)
        weights = appeal[day] * (1 + 20 * (np.arange(items) % groups == taste))
        bought[lines] = random.choice(items, len(lines), p=weights / weights.sum())
    return _frame(who, on_days, bought.astype(str))


def planted(seed, first, then, buyers=150, followers=60, days=range(40, 200)):
    """Lines in which some customers buy one item, and some of those another 3 to 20 days later."""
    random = np.random.default_rng(seed)
    who, on_days = random.choice(1_500, buyers, replace=False), random.choice(days, buyers)
    later = on_days[:followers] + random.integers(3, 21, followers)
    return _frame(np.append(who, who[:followers]), np.append(on_days, later), [first] * buyers + [then] * followers)


def with_printers():
    return pl.concat([simulate(0), planted(1, "printer", "ink")])


def shuffled(lines, seed):
    """Give each customer's baskets to their days in a random order."""
    visits = lines.select("customer", "day").unique().sort("customer", "day")
    visits = visits.with_columns(draw=np.random.default_rng(seed).random(len(visits)))
    moved = visits.with_columns(new_day=pl.col("day").sort_by("draw").over("customer"))
    return lines.join(moved, on=["customer", "day"]).select("customer", "item", day="new_day")


def numbered(lines):
    """The lines as the oracle takes them."""
    return lines.select("customer", pl.col("day").cast(int), "item").rows()


def _frame(customers, days, items):
    return pl.DataFrame({"customer": customers, "day": np.datetime64(date(2024, 1, 1)) + days, "item": items})
