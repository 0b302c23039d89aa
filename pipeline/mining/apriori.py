"""Apriori: find the frequent items, then grow itemsets one level at a time until none survives."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import bitmaps, levels
from pipeline.mining.guards.limits import Candidates, Limits
from pipeline.mining.search import Search
from pipeline.statements import Sql, load, sql
from pipeline.text import counted

# Part of a level, given the last itemset id that is in use.
Part = Callable[[int], Sql]


def frequent_itemsets(engine: Engine, search: Search, limits: Limits) -> list[WorkingTable]:
    """Each level, as (itemset_id, prefix_id, item_id, count), up to the last that has any itemsets."""
    local = engine.local
    with engine.progress.step("level 1") as step:
        found = [local.create("level_1", levels.frequent_items(search))]
        threshold = "" if search.has_groups else f" in at least {counted(search.min_count, 'basket')}"
        step.detail = counted(found[0].rows, "item") + threshold
        limits.check_found(engine.local, search, found)
    (last_item,) = local.row(sql("SELECT max(item_id) FROM $level", level=found[0]))
    search.layout()  # It is a step of its own.
    parents: WorkingTable | None = None
    while found[-1].rows > 1 and len(found) != limits.max_length:
        with engine.progress.step(f"level {len(found) + 1}") as step:
            if len(found) == 1:
                parts: Iterable[Part] = _pairs(engine, search, last_item)
            else:
                parents, parts = _larger(engine, search, limits, found, parents)
            level = _counted(engine, search, limits, found, parts, last_item + sum(each.rows for each in found[1:]))
            step.detail = counted(level.rows, "itemset") if level else ""
        if not level or not level.rows:
            break
        found.append(level)
    engine.drop(*filter(None, [parents]))
    return found


def _counted(
    engine: Engine, search: Search, limits: Limits, smaller: Sequence[WorkingTable], parts: Iterable[Part], last_id: int
) -> WorkingTable | None:
    """The next level, which is checked against the limit after each of its parts."""
    level = None
    for part in parts:
        query = engine.fetched(part(last_id + (level.rows if level else 0)))
        level = engine.local.append(level, query) if level else engine.local.create(f"level_{len(smaller) + 1}", query)
        limits.check_found(engine.local, search, [*smaller, level])
    return level


def _pairs(engine: Engine, search: Search, last_item: int) -> Iterator[Part]:
    """Level 2. Pairs of common items are counted outright, and the others only where a count by bucket leaves hope."""
    common, pairs = search.tuning.common_items, search.tails.pairs
    with engine.counting_in_arrays() as bits:
        yield partial(levels.common_pairs, search, min(last_item, common))
        if not (rare := range(common + 1, last_item + 1)):
            return
        screen = _screen(engine, search, rare, bits)
    if screen:
        (candidates,) = engine.local.row(load("mining/levels/promising_pairs", **screen._asdict()))
        pairs = min(candidates, pairs)
    for items in search.ranges(engine, rare, pairs / search.tuning.candidates_per_batch):
        yield partial(levels.rare_pairs, search, items, screen)


def _screen(engine: Engine, search: Search, rare: range, bits: int) -> levels.Screen | None:
    # Enough buckets that a typical one stays well under the threshold, and no more, for the cache's sake.
    filled = search.tails.pairs / len(rare) / search.min_count
    buckets = 2 ** min(math.ceil(3 * filled + 2).bit_length(), bits - (len(rare) + 1).bit_length()) - 2
    # A giant basket would fill every bucket, so a few are left out.
    giants = search.tails.giants if search.tails.giants < search.min_count / 2 else 0
    if buckets < (1 if giants or search.has_groups else filled / 2):
        return None  # Nearly every bucket would pass.
    query = levels.promising_buckets(search, rare, buckets, giants)
    return levels.Screen(engine.local.create("promising_buckets", engine.fetched(query)), buckets)


def _larger(
    engine: Engine, search: Search, limits: Limits, found: Sequence[WorkingTable], smaller: WorkingTable | None
) -> tuple[WorkingTable | None, list[Part]]:
    """The level after those found, and the bitmaps that it joins. `smaller` are those that the last level joined."""
    candidates = Candidates(*engine.local.row(load("mining/levels/candidates", level=found[-1])))
    if not candidates.total:
        return smaller, []
    limits.check_certain(engine.local, search, found, candidates)
    k = len(found)
    if smaller:
        parents = bitmaps.of_itemsets(engine, f"bitmaps_{k}", found[-1], smaller, k)
    else:
        parents = bitmaps.of_pairs(engine, "bitmaps_2", search, found[-1])
    limits.check_likely(engine, search, found, parents, candidates)
    return parents, [
        partial(levels.frequent_itemsets, search, k + 1, parents, each) for each in search.split(candidates.total)
    ]
