"""Apriori (Agrawal and Srikant, 1994): find the frequent items, then grow itemsets by one item at a time.

Level k holds the frequent itemsets of k items. It comes from level k - 1 in three steps, which are one SQL statement:

1. Candidates: a self-join pairs the itemsets that differ only in their last item.
2. Count: GROUP BY adds up the baskets that hold each candidate.
3. Prune: HAVING drops the candidates that too few baskets hold.

That statement is `sql/mining/levels/frequent_joins.sql`; level 2 takes a shortcut, in `counting/pairs.py`. The textbook
also drops, before counting, each candidate that has an infrequent subset. Here such a candidate falls at step 3.

Items are numbered from the commonest, and an itemset grows the other way: its first item is its rarest. A level stores
it as its last item and its prefix, which is all the others: `level_k(itemset_id, prefix_id, item_id, count)`.
"""

from collections.abc import Iterable

from pipeline.engines import WorkingTable
from pipeline.mining.counting import bitmaps, pairs
from pipeline.mining.guards.limits import CandidateCounts, Limits
from pipeline.mining.search import Levels, Search
from pipeline.statements import Sql, load, sql
from pipeline.text import counted


def frequent_itemsets(search: Search, limits: Limits) -> list[WorkingTable]:
    """Run Apriori, and return its levels, from 1 to the last that has any itemsets."""
    engine = search.engine
    with engine.progress.step("level 1") as step:
        levels = [frequent_items(search)]
        step.detail = counted(levels[0].rows, "item")
        if not search.min_counts_differ:
            step.detail += f" in at least {counted(search.min_count, 'basket')}"
        limits.check_total(search, levels)
    search.build_tails()  # Built here, so that the log shows it as a step of its own.
    parents: WorkingTable | None = None  # The bitmaps of level k - 1: which baskets hold each of its itemsets.
    while levels[-1].rows > 1 and len(levels) != limits.max_length:
        k = len(levels) + 1
        with engine.progress.step(f"level {k}") as step:
            # The queries make the candidates, count them and prune them. The checks can only refuse the search.
            if k == 2:
                queries = pairs.frequent_pairs(search, levels[0], pairs.PairExtras())
            else:
                query = load("mining/levels/candidate_totals", level=levels[-1])
                candidates = CandidateCounts(*engine.local.row(query))
                if not candidates.total:
                    break
                limits.check_lower_bound(search, levels, candidates)
                parents = bitmaps.build(search, levels[-1], k - 1, parents)
                limits.check_forecast(search, levels, parents, candidates)
                queries = bitmaps.frequent_joins(search, parents, k, candidates.total)
            level = _store_level(search, limits, levels, queries)
            step.detail = counted(level.rows, "itemset")
        if not level.rows:
            break
        levels.append(level)
    if parents:
        engine.drop(parents)
    return levels


def frequent_items(search: Search) -> WorkingTable:
    """Create level 1. An item's id is also the id of the itemset that holds it alone."""
    query = sql(
        "SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, $counts FROM $items WHERE $tested_count >= min_count",
        counts=search.count_columns(sql("count"), sql("target_count")),
        items=search.items,
        tested_count=search.tested_count,
    )
    return search.engine.local.create("level_1", query)


def _store_level(search: Search, limits: Limits, levels: Levels, queries: Iterable[Sql]) -> WorkingTable:
    """Run the queries that give the next level's itemsets, and number those. The limit is checked after each query."""
    local, level = search.engine.local, None
    (last_id,) = local.row(sql("SELECT max(itemset_id) FROM $level", level=levels[-1]))
    for query in queries:
        numbered = sql(
            "SELECT CAST($last_id + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (\n$itemsets\n)",
            last_id=last_id + (level.rows if level else 0),
            itemsets=search.engine.fetched(query),
        )
        level = local.append(level, numbered) if level else local.create(f"level_{len(levels) + 1}", numbered)
        limits.check_total(search, [*levels, level])
    assert level
    return level
