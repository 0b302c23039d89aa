"""Seeded shops, and the model of chance written out plainly."""

import math
from collections import Counter, defaultdict
from itertools import chain, combinations
from statistics import pvariance

import numpy as np
import polars as pl

COLUMNS = {"basket": "basket", "item": "item"}


def unrelated(seed, baskets=3000, items=40, spread=0.7, mean=1.3):
    """Baskets of very different sizes, each filled by popularity alone."""
    rng = np.random.default_rng(seed)
    sizes = np.clip(rng.lognormal(mean, spread, baskets).round().astype(int), 1, items * 3 // 4)
    order = np.argsort(-(rng.gumbel(size=(baskets, items)) - 0.8 * np.log(np.arange(1, items + 1))))
    return [{f"i{each}" for each in row[:size]} for row, size in zip(order, sizes, strict=True)]


def shuffled(baskets, seed):
    """The same sizes and the same counts of items, by trading items between pairs of baskets (curveball)."""
    rng, baskets = np.random.default_rng(seed), [set(each) for each in baskets]
    for _ in range(8):
        for a, b in rng.permutation(len(baskets))[: len(baskets) // 2 * 2].reshape(-1, 2):
            shared, pool = baskets[a] & baskets[b], sorted(baskets[a] ^ baskets[b])
            rng.shuffle(pool)
            cut = len(baskets[a]) - len(shared)
            baskets[a], baskets[b] = shared | set(pool[:cut]), shared | set(pool[cut:])
    return baskets


def planted(baskets, items, share, seed=0, each=1.0):
    """Give that share of the baskets these items, each with that chance."""
    rng = np.random.default_rng(seed)
    return [
        basket | {item for item in items if rng.random() < each} if rng.random() < share else basket
        for basket in baskets
    ]


def sales(baskets, **more):
    rows = [(at, item) for at, basket in enumerate(baskets) for item in sorted(basket)]
    return pl.DataFrame(rows, ["basket", "item"], orient="row").with_columns(**more)


def count(baskets, items):
    return sum(set(items) <= basket for basket in baskets)


def chance(baskets):
    """A function from a set of items to the baskets that are expected to hold it."""
    strata = defaultdict(list)
    for basket in baskets:
        edge = min(len(basket), 8)
        while edge < len(basket):
            edge *= 1.25
        strata[edge].append(basket)
    models = []
    for edge, stratum in strata.items():
        shares = {item: times / len(stratum) for item, times in Counter(chain(*stratum)).items()}
        spread = sum(p * (1 - p) for p in shares.values())
        c = (pvariance(map(len, stratum)) - spread) / spread**2 if spread else 0
        models.append((edge, len(stratum), shares, c))

    def expected(items):
        total = 0
        for edge, size, shares, c in models:
            p = [shares.get(item, 0) for item in items]
            room = math.prod(max(0.01, 1 + c * (1 - a) * (1 - b)) for a, b in combinations(p, 2))
            total += size * math.prod(p) * room * (edge >= len(items))
        return total

    return expected


SHOP_COLUMNS = {**COLUMNS, "date": "date", "store": "store", "customer": "customer"}
EFFECTS = ("seasons", "launches", "bursts", "weekends", "ranges", "kiosk", "new store", "loyalty", "keen", "guest")


def shop(seed, effects=EFFECTS, baskets=12_000, items=80, customers=600, pairs=(), share=0.01):
    """A year of sales in which no item leads to another, but for the `pairs`, which that share of baskets gets whole.

    A basket draws its items by their popularity, times what the `effects` make of its day, store and customer.
    """
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, 1, customers)
    who = rng.choice(customers, baskets, p=activity / activity.sum())
    day, sizes = rng.integers(0, 364, baskets), rng.lognormal(1.3, 0.7, baskets)
    store = np.where(rng.random(baskets) < 0.8, rng.integers(0, 5, customers)[who], rng.integers(0, 5, baskets))
    appeal = np.tile(np.arange(1, items + 1) ** -0.7, (baskets, 1))
    days = day[:, None]

    def some(part):
        return rng.random(items) < part

    if "seasons" in effects:
        appeal *= np.exp(2.5 * some(0.3) * np.cos(2 * np.pi * (days - rng.choice([170, 350], items)) / 364))
        sizes *= np.where(day > 330, 1.4, 1)
    if "launches" in effects:
        appeal *= (days >= some(0.2) * rng.integers(0, 340, items)) & (
            days < 364 - some(0.1) * rng.integers(0, 200, items)
        )
    if "bursts" in effects:
        appeal *= 1 + 60 * some(0.15) * (abs(days - rng.choice([40, 200], items)) <= 1)
    if "weekends" in effects:
        appeal *= 1 + 6 * some(0.15) * (days % 7 > 4)
    if "new store" in effects:  # It opens in the last quarter, with some items that no other has.
        store[(day > 270) & (rng.random(baskets) < 0.3)] = 6
        appeal[:, -14:-8] *= 5 * (store == 6)[:, None]
    if "kiosk" in effects:  # It has small baskets, and a short range of its own.
        is_there = rng.random(baskets) < 0.1
        store[is_there], sizes[is_there] = 5, rng.integers(1, 4, is_there.sum())
        appeal *= (np.arange(items) >= items - 8) == is_there[:, None]
    if "ranges" in effects:
        appeal *= (some(0.6) | (rng.random((7, items)) < 0.4))[store]
    if "loyalty" in effects:
        appeal *= rng.gamma(0.4, 1, (customers, items))[who] + 1e-3
    if "keen" in effects:  # A few of the best customers always have the same three rare items.
        for keen in np.argsort(-activity)[:12]:
            appeal[np.ix_(who == keen, rng.integers(items // 2, items - 14, 3))] *= 1e4
    if "guest" in effects:
        who = np.where(rng.random(customers)[who] * 5 < 2, np.where(np.bincount(who)[who] < 10, -1, who), who)
    with np.errstate(divide="ignore"):
        keys = np.log(appeal) + rng.gumbel(size=appeal.shape)
    cutoffs = -np.sort(-keys)[np.arange(baskets), np.clip(sizes.round().astype(int), 1, items // 3) - 1]
    is_held = (keys >= cutoffs[:, None]) & (appeal > 0)
    for pair in pairs:
        is_held[np.ix_(rng.random(baskets) < share, pair)] = True
    at, item = is_held.nonzero()
    dates = np.datetime64("2024-01-01") + day[at].astype("timedelta64[D]")
    columns = {"basket": at, "item": item, "date": dates, "store": store[at], "customer": who[at]}
    return pl.DataFrame(columns).with_columns(item=pl.format("i{}", "item"))


def dispersion(baskets, owners, items):
    """How many of the baskets with these items are worth one independent basket. An owner may be None."""
    lines, held = (
        Counter(),
        Counter(owner for basket, owner in zip(baskets, owners, strict=True) if set(items) <= basket),
    )
    for basket, owner in zip(baskets, owners, strict=True):
        lines[owner] += len(basket)
    lines.pop(None, None)
    anonymous = held.pop(None, 0)
    squares = sum((held[owner] - held.total() * lines[owner] / lines.total()) ** 2 for owner in lines)
    return max(1, (squares + anonymous) / max(held.total() + anonymous, 1))
