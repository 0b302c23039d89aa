"""Proving quickly that a large search would find too many itemsets.

What grows from one prefix never meets what grows from another, so a slice of the prefixes can be mined by itself, to
the end. A few slices forecast whether a proof is worth the time. The proof is a count of real itemsets, taken where
they are cheapest to find: among the longest baskets, since what is frequent there is frequent, and on short bitmaps.
"""

import math
from dataclasses import replace

from pipeline.engines import Engine
from pipeline.mining import bitmaps, levels
from pipeline.mining.search import Batch, Search
from pipeline.statements import Sql, load, name, sql

# A prime, so that no pattern in the ids falls into one slice.
SLICES = 101
# One slice might hold a freak prefix. So many would not.
_WITNESSES = 4
# The longest baskets that a proof tries first, for each one that an itemset needs.
_LONGEST = 12


def proven(engine: Engine, search: Search, k: int, max_length: int | None, most: int) -> int:
    """How many itemsets were found above level k, on the way to more than `most`. It needs the bitmaps of level k."""
    trial = replace(search, namespace="trial_")

    def grown(parents: Search, prefixes: Sql, enough: float) -> int:
        rows = sql("SELECT * FROM $parents WHERE $prefixes", parents=name(parents.bitmaps(k)), prefixes=prefixes)
        engine.create(trial.bitmaps(k), rows)
        return _descendants(engine, trial, k, max_length, enough)

    def is_promising(parents: Search) -> bool:
        samples = (sql("prefix_id % $slices = $at", slices=SLICES, at=at) for at in range(_WITNESSES))
        return all(grown(parents, each, most / SLICES) > most / SLICES for each in samples)

    if not is_promising(search):
        return 0
    longest = _among_longest(engine, search, k)
    for parents in (longest, search):
        found = 0
        if parents is search or is_promising(parents):
            engine.create("slices", load("mining/cheapest_slices", bitmaps=name(parents.bitmaps(k)), slices=SLICES))
            for at in range(SLICES):
                prefixes = sql("prefix_id IN (SELECT prefix_id FROM slices WHERE slice = $at)", at=at)
                if (found := found + grown(parents, prefixes, most - found)) > most:
                    return found
    engine.drop("slices", longest.bitmaps(k))
    return found


def _among_longest(engine: Engine, search: Search, k: int) -> Search:
    """Make bitmaps of level k that have only each first item's longest baskets."""
    rows = math.ceil(_LONGEST * search.min_count / search.basket_batches / bitmaps.ROW)
    longest = replace(search, longest_baskets=rows * bitmaps.ROW)
    (last_item,) = engine.row(sql("SELECT max(prefix_id) FROM level_2"))
    for level in range(2, k + 1):
        for number, part in enumerate(bitmaps.of_level(longest, level, last_item)):
            (engine.append if number else engine.create)(longest.bitmaps(level), part)
        engine.drop(longest.bitmaps(level - 1))
    return longest


def _descendants(engine: Engine, trial: Search, k: int, max_length: int | None, enough: float) -> int:
    """The itemsets that grow from the trial's bitmaps of level k: all of them, or more than enough."""
    found = 0
    while True:
        k += 1
        size = engine.create(trial.level(k), levels.frequent_itemsets(trial, k, Batch(), 0))
        found += size
        if is_going_on := size and found <= enough and k != max_length:
            engine.create(trial.bitmaps(k), bitmaps.of_itemsets(trial, k))
        engine.drop(trial.level(k), trial.bitmaps(k - 1))
        if not is_going_on:
            return found
