"""A seeded shop of two periods, whose customers are loyal to a store and to their favourite items."""

from datetime import date

import numpy as np
import polars as pl

ROLES = {"basket": "basket", "item": "item", "customer": "customer", "date": "day", "store": "store"}
DAYS, ITEMS, STORES, START = 56, 40, 4, date(2024, 1, 1)
PERIOD = f"{DAYS} days"
# Whoever buys the first of each pair adds the second, with the chance that `ties` gives.
TIED = [(10, 11), (12, 13), (14, 15), (16, 17), (18, 19)]
PLANTED = ("i10", "i11")


def shop(seed, baskets=12_000, customers=600, *, ties=(0.4, 0.4), is_eventful=False, growth=1.0, guests=0.0):
    """Give the lines. `ties` is the strength of the first tie in each period, and the others never change.

    An eventful shop has seasons, launches, and stores with ranges of their own. `growth` scales the later baskets.
    """
    rng = np.random.default_rng(seed)
    keenness = rng.lognormal(0, 1, customers)
    customer = rng.choice(customers, baskets, p=keenness / keenness.sum())
    day, store = rng.integers(0, 2 * DAYS, baskets), customer % STORES
    is_later, is_guest = day >= DAYS, rng.random(baskets) < guests
    tastes = rng.gamma(0.5, 2, (customers, ITEMS))[customer]
    tastes[is_guest] = rng.gamma(0.5, 2, (is_guest.sum(), ITEMS)) * rng.lognormal(0, 0.5, ITEMS)
    rates = 0.5 * np.arange(2, ITEMS + 2) ** -0.7 * tastes * rng.lognormal(0, 0.6, (baskets, 1))
    rates *= np.where(is_later, growth, 1)[:, None]
    is_on_sale = np.ones((baskets, ITEMS), bool)
    if is_eventful:
        rates[:, 0:4] *= np.exp(1.5 * np.exp(-(((day - 85) / 8) ** 2)))[:, None]  # A season in the later period.
        rates[:, 12] *= np.where(is_later, 2, 1)  # Each item of a tie can sell more by itself.
        rates[:, 15] *= np.where(is_later, 3, 1)
        is_on_sale[:, 4:7] = (day >= 38)[:, None]  # Launched together.
        is_on_sale[:, 7] = day < 70
        is_on_sale[:, 8:10] = (is_later | (store == 0))[:, None]  # Tried in one store first.
        is_on_sale[:, 17] = day < 80  # One item of a tie is dropped, and both of another are launched.
        is_on_sale[:, 18:20] = (day >= 30)[:, None]
    holds = (rng.random((baskets, ITEMS)) < 1 - np.exp(-rates)) & is_on_sale
    for at, (first, second) in enumerate(TIED):
        strength = np.where(is_later, ties[1], ties[0]) if at == 0 else 0.4
        holds[:, second] |= holds[:, first] & (rng.random(baskets) < strength)
    basket, item = np.nonzero(holds & is_on_sale)
    columns = {"customer": np.where(is_guest, -1, customer), "day": np.datetime64(START) + day, "store": store}
    lines = pl.DataFrame({"basket": basket, "item": item} | {name: each[basket] for name, each in columns.items()})
    return lines.with_columns(item=pl.format("i{}", "item"), is_later=is_later[basket])


def in_random_groups(lines, seed, shares):
    """Put each customer at random into one of the groups, which get these shares of them. So too each lone basket."""
    unit = pl.coalesce(pl.format("c{}", "customer"), pl.format("b{}", "basket"))
    units = lines.select(unit=unit).unique().sort("unit")
    groups = np.random.default_rng(seed).choice(len(shares), len(units), p=np.array(shares) / sum(shares))
    return lines.with_columns(unit=unit).join(units.with_columns(made_up=groups), on="unit").drop("unit")


def findings(changes):
    """Give the rows that a reader would take for a real change."""
    return changes.filter(pl.col("is_significant") | pl.col("cause").is_not_null())
