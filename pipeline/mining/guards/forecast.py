"""Proving quickly that a large search would find too many itemsets.

What grows from one prefix never meets what grows from another, so a slice of the prefixes can be mined by itself, to
the end. A few slices forecast whether a proof is worth the time. The proof is a count of real itemsets, taken where
they are cheapest to find: among the longest baskets, since what is frequent there is frequent, and on short bitmaps.
"""

import math
from collections.abc import Sequence

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import bitmaps, levels
from pipeline.mining.search import Batch, Search
from pipeline.statements import Sql, load, sql

# The longest baskets that a proof tries first, for each one that an itemset needs.
_LONGEST = 12


def proven(
    engine: Engine,
    search: Search,
    found: Sequence[WorkingTable],
    every: WorkingTable,
    max_length: int | None,
    most: int,
) -> int:
    """How many itemsets are found above these levels, on the way past `most`. `every` is the last one's bitmaps."""
    k, slices = len(found), search.tuning.slices

    def grown(parents: WorkingTable, prefixes: Sql, enough: float) -> int:
        rows = sql("SELECT * FROM $parents WHERE $prefixes", parents=parents, prefixes=prefixes)
        return _descendants(
            engine, search, engine.spread(engine.create(f"trial_bitmaps_{k}", rows)), k, max_length, enough
        )

    def is_promising(parents: WorkingTable) -> bool:
        samples = (sql("prefix_id % $slices = $at", slices=slices, at=at) for at in range(search.tuning.sampled_slices))
        return all(grown(parents, each, most / slices) > most / slices for each in samples)

    if not is_promising(every):
        return 0
    longest = _among_longest(engine, search, found)
    for parents in [longest, every] if is_promising(longest) else [every]:
        count, cheapest = (
            0,
            engine.create("slices", load("mining/guards/cheapest_slices", bitmaps=parents, slices=slices)),
        )
        for at in range(slices):
            prefixes = sql("prefix_id IN (SELECT prefix_id FROM $slices WHERE slice = $at)", slices=cheapest, at=at)
            if (count := count + grown(parents, prefixes, most - count)) > most:
                return count
    engine.drop(cheapest, longest)
    return count


def _among_longest(engine: Engine, search: Search, found: Sequence[WorkingTable]) -> WorkingTable:
    """The last level's bitmaps, with only each first item's longest baskets."""
    rows = math.ceil(_LONGEST * search.min_count / bitmaps.ROW)
    made = bitmaps.of_pairs(engine, "longest_bitmaps_2", search, found[1], rows * bitmaps.ROW)
    for k, level in enumerate(found[2:], 3):
        made = bitmaps.of_itemsets(engine, f"longest_bitmaps_{k}", level, made, k)
    return made


def _descendants(
    engine: Engine, search: Search, parents: WorkingTable, k: int, max_length: int | None, enough: float
) -> int:
    """The itemsets that grow from these bitmaps of level k: all of them, or more than enough."""
    count = 0
    while True:
        k += 1
        level = engine.create("trial_level", levels.frequent_itemsets(search, k, parents, Batch(), 0))
        count += level.rows
        if not level.rows or count > enough or k == max_length:
            engine.drop(level, parents)
            return count
        parents = bitmaps.of_itemsets(engine, f"trial_bitmaps_{k}", level, parents, k)
