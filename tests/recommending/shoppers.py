"""Simulated shoppers, whose substitutes and complements are known. An item is called "need/variant"."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

import pipeline

ROLES = {"basket": "basket", "item": "item", "customer": "customer", "date": "day", "store": "store", "amount": "paid"}
_WEEKS = 52


@dataclass(frozen=True)
class Shape:
    customers: int = 1500
    visits: float = 12
    # The spread of the logarithm of customers' visits, and of how much they buy on each.
    spread: float = 0.7
    needs: int = 16
    # The most items in a need. With 1, and no complements, nothing is related.
    variants: int = 4
    # The share of the customers who have a need, and their chance of meeting it on a visit.
    holders: float = 0.25
    rate: float = 0.3
    # Lower is more loyal to one variant.
    switching: float = 1.0
    # The first needs are pairs of complements, which the same customers have. This is the chance that a basket with
    # the first has the second for that reason.
    complements: int = 0
    together: float = 0.6
    # With several, a customer mostly keeps to one, and half of the items are in only some.
    stores: int = 1
    # With these, a third of the items have a season or a launch, and most customers come for only a part of the year.
    has_seasons: bool = False


def simulate(seed, shape):
    random = np.random.default_rng(seed)
    customer, week, store = _visits(random, shape)
    appetite = random.lognormal(0, shape.spread / 2, shape.customers)[customer] * random.gamma(4, 1 / 4, len(customer))
    lines, holds, bought = [], None, None
    for need in range(shape.needs):
        is_complement = need < 2 * shape.complements and need % 2
        holds = holds if is_complement else random.random(shape.customers) < shape.holders * random.uniform(0.5, 1.5)
        keenness = holds * random.gamma(3, shape.rate / 3, shape.customers)
        if is_complement:
            bought = (bought & (random.random(len(week)) < shape.together)) | _draw(random, keenness[customer] / 4)
        else:
            bought = _draw(random, keenness[customer] * appetite)
        count = random.integers(min(2, shape.variants), shape.variants + 1)
        liking = random.gamma(shape.switching, random.uniform(0.5, 1.5, count), (shape.customers, count)) + 1e-9
        on_sale = np.column_stack([_on_sale(random, shape, week, store) for _ in range(count)])
        weights = (liking[customer] * on_sale).cumsum(axis=1)
        baskets = np.flatnonzero(bought & (weights[:, -1] > 0))
        variant = (weights[baskets] < (weights[baskets, -1] * random.random(len(baskets)))[:, None]).sum(axis=1)
        names, prices = np.array([f"{need}/{at}" for at in range(count)]), random.choice([1.0, 1.5, 2.0], count)
        paid = prices[variant] * random.integers(1, 3, len(baskets))
        lines.append(pl.DataFrame({"basket": baskets, "item": names[variant], "paid": paid}))
    days = np.datetime64(date(2024, 1, 1)) + week * 7 + random.integers(7, size=len(week))
    visits = pl.DataFrame({"basket": np.arange(len(week)), "customer": customer, "day": days, "store": store})
    return visits.join(pl.concat(lines), "basket").sort("basket", "item")


def _draw(random, rates):
    return random.random(len(rates)) < -np.expm1(-rates)


def _visits(random, shape):
    """Give each visit's customer, week and store. The customers of later stores come more often."""
    count = shape.customers
    home = random.integers(shape.stores, size=count)
    rates = shape.visits * random.lognormal(-(shape.spread**2) / 2, shape.spread, count)
    customer = np.arange(count).repeat(1 + random.poisson(rates * (0.5 + (home + 0.5) / shape.stores)))
    weeks = random.choice([4, 12, 26, _WEEKS] if shape.has_seasons else [_WEEKS], count)
    week = random.integers(_WEEKS - weeks + 1)[customer] + random.integers(weeks[customer])
    is_away = random.random(len(customer)) < 0.1
    return customer, week, np.where(is_away, random.integers(shape.stores, size=len(customer)), home[customer])


def _on_sale(random, shape, week, store):
    weeks, stores = np.ones(_WEEKS, bool), np.ones(shape.stores, bool)
    if shape.has_seasons and random.random() < 1 / 3:
        start = random.choice([0, 13, 26, 39])
        weeks = (np.arange(_WEEKS) >= start) & (np.arange(_WEEKS) < start + random.choice([13, _WEEKS]))
    if shape.stores > 1 and random.random() < 0.5:
        stores = np.arange(shape.stores) % 3 == random.integers(min(3, shape.stores))
    return weeks[week] & stores[store]


def find(lines, **options):
    return pipeline.substitutes(lines, **ROLES | options, quiet=True)


def need_of(item):
    return int(item.split("/")[0])


def grade(result, shape):
    """Count the named pairs by their true kind, and the true and the found needs that are the same."""
    counts = Counter()
    for item, substitute in result.substitutes.select("item", "substitute").rows():
        first, second = sorted(map(need_of, (item, substitute)))
        is_complement = second < 2 * shape.complements and first // 2 == second // 2
        counts["right" if first == second else "complements" if is_complement else "unrelated"] += 1
    review = result.range_review.with_columns(truth=pl.col("item").str.split("/").list.first())
    found, true = ({frozenset(each) for each in review.group_by(by).agg("item")["item"]} for by in ("need", "truth"))
    return counts + Counter(needs=len(true), recovered=len(found & true))
