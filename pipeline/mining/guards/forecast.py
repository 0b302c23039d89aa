"""Proving, without finishing it, that a large search would find too many itemsets.

What grows from one prefix never meets what grows from another, so a slice of the prefixes can be mined by itself, to
the end. A few slices forecast whether a proof is worth its time. The proof is a count of real itemsets, taken where
they are cheapest to find: on short bitmaps, and among the longest baskets, since what is frequent there is frequent.
Without it, some searches take minutes to be refused: `make bench ONLY=tuning` shows one.
"""

import math

from pipeline.engines import WorkingTable
from pipeline.mining.counting import bitmaps
from pipeline.mining.search import Levels, Search
from pipeline.statements import Sql, load, sql

# The prefixes are cut into this many slices. It is a prime, so that no pattern in the ids falls into one slice.
SLICES = 101
# The forecast mines this many of them. One slice might hold a freak prefix, but not all of these.
SAMPLED_SLICES = 4
# The proof first tries each first item's longest baskets: this many times the minimum count.
_LONGEST_BASKETS = 12


def count_later_itemsets(
    search: Search,
    levels: Levels,
    all_bitmaps: WorkingTable,
    max_length: int | None,
    limit: int,
    *,
    slices: int = SLICES,
    sampled_slices: int = SAMPLED_SLICES,
) -> int:
    """Return a lower bound on the itemsets of the levels still to come, which passes the limit if that can be proved.

    `all_bitmaps` are those of the last finished level.
    """
    engine = search.engine

    def mine_slice(unsliced: WorkingTable, is_in_slice: Sql, enough: float) -> int:
        """Count the frequent itemsets that grow from a slice, stopping once there are more than enough."""
        k, count = len(levels), 0
        query = sql("SELECT * FROM $parents WHERE $is_in_slice", parents=unsliced, is_in_slice=is_in_slice)
        parents = engine.spread(engine.create(f"trial_bitmaps_{k}", query))
        while True:
            k += 1
            (itemsets,) = bitmaps.frequent_joins(search, parents, k)
            numbered = "SELECT CAST(row_number() OVER () AS INTEGER) AS itemset_id, * FROM (\n$itemsets\n) AS itemsets"
            level = engine.create("trial_level", sql(numbered, itemsets=itemsets))
            count += level.rows
            if not level.rows or count > enough or k == max_length:
                engine.drop(level, parents)
                return count
            parents = bitmaps.build(search, level, k, parents, "trial_bitmaps")

    def looks_too_large(parents: WorkingTable) -> bool:
        samples = (sql("prefix_id % $slices = $at", slices=slices, at=at) for at in range(sampled_slices))
        return all(mine_slice(parents, each, limit / slices) > limit / slices for each in samples)

    if not looks_too_large(all_bitmaps):
        return 0
    of_longest = _bitmaps_of_longest_baskets(search, levels)
    for parents in [of_longest, all_bitmaps] if looks_too_large(of_longest) else [all_bitmaps]:
        by_cost = engine.create("slices", load("mining/guards/slices_by_cost", bitmaps=parents, slices=slices))
        count = 0
        for at in range(slices):
            test = sql("prefix_id IN (SELECT prefix_id FROM $slices WHERE slice = $at)", slices=by_cost, at=at)
            count += mine_slice(parents, test, limit - count)
            if count > limit:
                return count
    engine.drop(by_cost, of_longest)
    return count


def _bitmaps_of_longest_baskets(search: Search, levels: Levels) -> WorkingTable:
    """Build the last level's bitmaps again, covering only each first item's longest baskets."""
    baskets = math.ceil(_LONGEST_BASKETS * search.min_count / bitmaps.BASKETS_PER_ROW) * bitmaps.BASKETS_PER_ROW
    table = bitmaps.build_for_pairs(search, levels[1], "longest_bitmaps", longest_baskets=baskets)
    for k, level in enumerate(levels[2:], 3):
        table = bitmaps.build(search, level, k, table, name="longest_bitmaps")
    return table
