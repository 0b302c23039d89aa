"""Made-up sales in which the kinds of customer are known."""

from datetime import date, timedelta

import numpy as np
import polars as pl

COLUMNS = {"customer": "c", "basket": "b", "date": "d", "amount": "x"}
MIX = {**COLUMNS, "mix": "aisle"}
LAST = date(2024, 12, 31)


def by_taste(seed=0, kinds=4, customers=400, aisles=30, sizes=None):
    """Each kind spends half its money in three aisles of its own. With no kinds, everyone is alike."""
    random, rows = np.random.default_rng(seed), []
    for who, kind in enumerate(random.choice(max(kinds, 1), customers, p=sizes)):
        for visit in range(random.integers(6, 14)):
            day = LAST - timedelta(int(random.integers(365)))
            for _ in range(5):
                aisle = 3 * kind + random.integers(3) if kinds and random.random() < 0.5 else random.integers(aisles)
                rows.append((who, who * 100 + visit, day, f"A{aisle:02}", float(random.integers(1, 9)), kind))
    return pl.DataFrame(rows, ["c", "b", "d", "aisle", "x", "kind"], orient="row")


def by_worth():
    """Days away, visits and money a visit."""
    random, rows = np.random.default_rng(0), []
    for who in range(300):
        away, visits, money = [(3, 30, 80), (200, 1, 20), (190, 12, 60)][who % 3]
        last = LAST - timedelta(int(away * random.uniform(0.8, 1.2)))
        for visit in range(max(1, round(visits * random.uniform(0.85, 1.15)))):
            rows.append((who, who * 100 + visit, last - timedelta(visit), money * random.uniform(0.8, 1.2), who % 3))
    return pl.DataFrame(rows, ["c", "b", "d", "x", "kind"], orient="row")


def kinds_of(labels, sales):
    """For each segment, its commonest kind; and the share of customers who are with theirs."""
    met = labels.join(sales.select("kind", id=pl.col("c").cast(str)).unique(), on="id")
    commonest = dict(met.group_by("cluster").agg(pl.col("kind").mode().first()).rows())
    return commonest, (met["cluster"].replace_strict(commonest) == met["kind"]).mean()


def alike(seed, customers=600, visits=2.0):
    """Everyone comes at the same rate, and spends by the same law."""
    random = np.random.default_rng(seed)
    who = np.arange(customers).repeat(random.poisson(visits, customers))
    days = [LAST - timedelta(int(each)) for each in random.integers(365, size=len(who))]
    return pl.DataFrame({"c": who, "b": range(len(who)), "d": days, "x": random.lognormal(3, 0.6, len(who)).round(2)})
