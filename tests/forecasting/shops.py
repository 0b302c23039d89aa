"""Made-up customers whose habits are known."""

from datetime import date, timedelta

import numpy as np
import polars as pl

ROLES = {"customer": "c", "date": "d", "amount": "money"}
START = date(2023, 1, 1)


def on_day(number):
    return START + timedelta(number)


def shop(seed=0, customers=1500, days=300, *, gap=25, lifetime=400, joining_days=150, season=lambda day: 1):
    """Each customer joins on some day, comes at a rate of their own, and at some time leaves for good."""
    random, day = np.random.default_rng(seed), np.arange(days)
    first = random.integers(joining_days, size=(customers, 1))
    is_active = (day > first) & (day < first + random.exponential(lifetime, (customers, 1)))
    rates = random.gamma(2, 0.5 / gap, (customers, 1)) * season(day)
    who, when = ((day == first) | is_active & (random.random((customers, days)) < rates)).nonzero()
    money = (random.gamma(4, 5, customers)[who] * random.gamma(4, 0.25, len(who))).round(2)
    return pl.DataFrame({"c": who, "d": np.datetime64(START) + when, "money": money})


def with_items(visits, seed=0, items=12):
    """Give each visit a line for each item that is drawn by the customer's own liking, which never changes."""
    random = np.random.default_rng(seed)
    liking = random.beta(1, 2, (visits["c"].max() + 1, items))
    rows, drawn = (random.random((len(visits), items)) < liking[visits["c"].to_numpy()]).nonzero()
    return visits[rows].with_columns(item="item " + pl.Series(drawn).cast(pl.String), money=1.0 + pl.Series(drawn))
