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
