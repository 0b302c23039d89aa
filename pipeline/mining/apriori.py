"""Apriori: find the frequent items, then grow itemsets one level at a time until none survives."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from sqlglot import exp

from pipeline.engines import Engine
from pipeline.mining import forecast, levels
from pipeline.mining.levels import Batch, Search
from pipeline.mining.limits import Limits
from pipeline.progress import Progress
from pipeline.statements import load, name, sql
from pipeline.text import counted

# The pairs of this many items fit in 20 bits, and their counters in the cache.
_COMMON_ITEMS = 2**10 - 3
# A basket longer than this is no shopper's: it is a stocktake, or a key that stands for "unknown".
_GIANT = 2_000
# A level with more candidates than this runs in batches, so that it can be stopped as soon as it has too many.
_CANDIDATES_PER_BATCH = 10_000_000
_WORTH_A_FORECAST = 3_000_000

# Part of a level, given the last itemset id that is taken.
Part = Callable[[int], exp.Select]


def frequent_itemsets(engine: Engine, progress: Progress, search: Search, limits: Limits) -> list[int]:
    """Make `level_1`, `level_2` and so on, and return the size of each, up to the last that has any itemsets."""
    with progress.step("level 1") as step:
        sizes = [engine.create("level_1", levels.frequent_items(search))]
        step.detail = counted(sizes[0], "item") + (
            "" if search.has_groups else f" in at least {counted(search.min_count, 'basket')}"
        )
        limits.check_found(engine, sizes)
    (last_item,) = engine.row(sql("SELECT max(item_id) FROM level_1"))
    while sizes[-1] > 1 and len(sizes) != limits.max_length:
        k = len(sizes) + 1
        with progress.step(f"level {k}") as step, engine.joins_as_written():
            parts = _pairs(engine, search, last_item) if k == 2 else _larger(engine, search, limits, sizes.copy())
            sizes.append(0)
            for number, part in enumerate(parts):
                store = engine.append if number else engine.create
                sizes[-1] += store(f"level_{k}", part(last_item + sum(sizes[1:])))
                step.detail = counted(sizes[-1], "itemset")
                limits.check_found(engine, sizes)
    engine.drop(f"bitmaps_{len(sizes) - 1}")
    return sizes if sizes[-1] or len(sizes) == 1 else sizes[:-1]


def _pairs(engine: Engine, search: Search, last_item: int) -> Iterator[Part]:
    with engine.counting_in_arrays() as bits:
        yield partial(levels.common_pairs, search, min(last_item, _COMMON_ITEMS))
        if not (rare := range(_COMMON_ITEMS + 1, last_item + 1)):
            return
        pairs, giants = engine.row(load("mining/basket_lengths", giant=_GIANT))
        # Enough buckets that a typical one stays well under the threshold, and no more, for the cache's sake.
        wanted = math.ceil(3 * pairs / len(rare) / search.min_count + 2).bit_length()
        buckets = max(1, 2 ** max(0, min(wanted, bits - (last_item + 2).bit_length())) - 2)
        # A giant basket would fill every bucket, so a few are left out, and assumed to hold every pair.
        giants = giants if giants < search.min_count / 2 else 0
        screen = levels.promising_buckets(search, rare, buckets, search.min_count - giants, _GIANT if giants else None)
        engine.create("promising_buckets", screen)
    reach = "SELECT coalesce(sum(first_item / $buckets), 0), coalesce(max(first_item), 0) FROM promising_buckets"
    candidates, last_item = engine.row(sql(reach, buckets=buckets))
    for batch in _batches(min(candidates, pairs)):
        yield partial(levels.rare_pairs, search, last_item, buckets, batch)


def _larger(engine: Engine, search: Search, limits: Limits, sizes: list[int]) -> Iterator[Part]:
    """The level after those whose sizes are given."""
    k = len(sizes)
    candidates, largest, at_most, last_prefix = engine.row(load("mining/candidates", level=name(search.level(k))))
    if could_explode := sum(sizes) + at_most > limits.max_itemsets:
        limits.check_certain(engine, search, sizes)
    engine.create(
        search.bitmaps(k), levels.pair_bitmaps(search, last_prefix) if k == 2 else levels.itemset_bitmaps(search, k)
    )
    engine.drop(search.bitmaps(k - 1))
    # A forecast pays when the level is costly, and can be trusted when no one prefix is much of a slice.
    if could_explode and candidates > _WORTH_A_FORECAST and largest * forecast.SLICES * 4 < candidates:
        limits.check_likely(engine, search, sizes)
    for batch in _batches(candidates):
        yield partial(levels.frequent_itemsets, search, k + 1, batch)


def _batches(candidates: float) -> list[Batch]:
    total = max(1, math.ceil(candidates / _CANDIDATES_PER_BATCH))
    return [Batch(number, total) for number in range(total)]
