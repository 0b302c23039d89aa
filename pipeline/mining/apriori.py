"""Apriori: find the frequent items, then grow itemsets one level at a time until none survives."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from pipeline.engines import Engine
from pipeline.mining import bitmaps, levels
from pipeline.mining.limits import Candidates, Limits
from pipeline.mining.search import Search, batches
from pipeline.statements import Sql, load, name, sql
from pipeline.text import counted

# The pairs of this many items fit in 20 bits, and their counters in the cache.
_COMMON_ITEMS = 2**10 - 3
# A basket longer than this is no shopper's: it is a stocktake, or a key that stands for "unknown".
_GIANT = 2_000

# Part of a level, given the last itemset id that is in use.
Part = Callable[[int], Sql]


def frequent_itemsets(engine: Engine, search: Search, limits: Limits) -> list[int]:
    """Make `level_1`, `level_2` and so on, and return the size of each, up to the last that has any itemsets."""
    with engine.progress.step("level 1") as step:
        sizes = [engine.create("level_1", levels.frequent_items(search))]
        threshold = "" if search.has_groups else f" in at least {counted(search.min_count, 'basket')}"
        step.detail = counted(sizes[0], "item") + threshold
        limits.check_found(engine, sizes)
    (last_item,) = engine.row(sql("SELECT max(item_id) FROM level_1"))
    while sizes[-1] > 1 and len(sizes) != limits.max_length:
        k = len(sizes) + 1
        with engine.progress.step(f"level {k}") as step:
            parts = _pairs(engine, search, last_item) if k == 2 else _larger(engine, search, limits, sizes.copy())
            sizes.append(0)
            for number, part in enumerate(parts):
                store = engine.append if number else engine.create
                sizes[-1] += store(search.level(k), part(last_item + sum(sizes[1:])))
                step.detail = counted(sizes[-1], "itemset")
                limits.check_found(engine, sizes)
    engine.drop(search.bitmaps(len(sizes) - 1))
    return sizes if sizes[-1] or len(sizes) == 1 else sizes[:-1]


def _pairs(engine: Engine, search: Search, last_item: int) -> Iterator[Part]:
    """Level 2. Pairs of common items are counted outright, and the others only where a count by bucket leaves hope."""
    with engine.counting_in_arrays() as bits:
        yield partial(levels.common_pairs, search, min(last_item, _COMMON_ITEMS))
        if not (rare := range(_COMMON_ITEMS + 1, last_item + 1)):
            return
        pairs, giants = engine.row(load("mining/basket_lengths", giant=_GIANT))
        # Enough buckets that a typical one stays well under the threshold, and no more, for the cache's sake.
        wanted = math.ceil(3 * pairs / len(rare) / search.min_count + 2).bit_length()
        buckets = max(1, 2 ** max(0, min(wanted, bits - (len(rare) + 1).bit_length())) - 2)
        # A giant basket would fill every bucket, so a few are left out, and assumed to hold every pair.
        giants = giants if giants < search.min_count / 2 else 0
        screen = levels.promising_buckets(search, rare, buckets, search.min_count - giants, _GIANT if giants else None)
        engine.create("promising_buckets", screen)
    (candidates,) = engine.row(load("mining/promising_pairs", buckets=buckets))
    for batch in batches(min(candidates, pairs)):
        yield partial(levels.rare_pairs, search, buckets, batch)


def _larger(engine: Engine, search: Search, limits: Limits, sizes: list[int]) -> Iterator[Part]:
    """The level after those whose sizes are given."""
    k = len(sizes)
    candidates = Candidates(*engine.row(load("mining/candidates", level=name(search.level(k)))))
    if not candidates.total:
        return
    limits.check_certain(engine, search, sizes, candidates)
    for number, part in enumerate(bitmaps.of_level(search, k, candidates.last_prefix)):
        (engine.append if number else engine.create)(search.bitmaps(k), part)
    engine.drop(search.bitmaps(k - 1))
    limits.check_likely(engine, search, sizes, candidates)
    for batch in batches(candidates.total):
        yield partial(levels.frequent_itemsets, search, k + 1, batch)
