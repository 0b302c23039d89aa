"""Apriori (Agrawal and Srikant, 1994): find the frequent items, then grow itemsets by one item at a time.

Level k holds the frequent itemsets of k items. It comes from level k - 1 in three steps, which are one SQL statement:

1. Candidates: a self-join pairs the itemsets that differ only in their last item.
2. Count: GROUP BY adds up the baskets that hold each candidate.
3. Prune: HAVING drops the candidates that too few baskets hold.

An itemset is written from its rarest item to its commonest. A level stores it as its prefix, which is the itemset
without its last item, and that last item: `level_k(itemset_id, prefix_id, item_id, count)`.
"""

from collections.abc import Iterable, Sequence

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.counting import bitmaps, pairs
from pipeline.mining.guards.limits import Candidates, Limits
from pipeline.mining.search import Search
from pipeline.statements import Sql, load, sql
from pipeline.text import counted


def frequent_itemsets(engine: Engine, search: Search, limits: Limits) -> list[WorkingTable]:
    """Run Apriori, and return its levels, from 1 to the last that has any itemsets."""
    with engine.progress.step("level 1") as step:
        levels = [frequent_items(engine, search)]
        step.detail = counted(levels[0].rows, "item")
        if not search.min_counts_differ:
            step.detail += f" in at least {counted(search.min_count, 'basket')}"
        limits.check_total(engine.local, search, levels)
    search.build_tails()  # Built here, so that the log shows it as a step of its own.
    parents: WorkingTable | None = None  # The bitmaps of the level that was last joined to itself.
    while levels[-1].rows > 1 and len(levels) != limits.max_length:
        k = len(levels) + 1
        with engine.progress.step(f"level {k}") as step:
            if k == 2:
                queries = pairs.frequent_pairs(engine, search, levels[0])
            else:
                candidates = Candidates(*engine.local.row(load("mining/levels/candidate_totals", level=levels[-1])))
                if not candidates.total:
                    break
                limits.check_lower_bound(engine.local, search, levels, candidates)
                parents = bitmaps.build(engine, search, levels[-1], k - 1, parents)
                limits.check_forecast(engine, search, levels, parents, candidates)
                queries = bitmaps.frequent_joins(search, parents, k, candidates.total)
            level = _store_level(engine, search, limits, levels, queries)
            step.detail = counted(level.rows, "itemset")
        if not level.rows:
            break
        levels.append(level)
    if parents:
        engine.drop(parents)
    return levels


def frequent_items(engine: Engine, search: Search) -> WorkingTable:
    """Create level 1. An item's id is also the id of the itemset that holds it alone."""
    query = (
        "SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, $counts FROM $items WHERE $tested_count >= min_count"
    )
    counts = search.count_columns(sql("count"), sql("target_count"))
    return engine.local.create(
        "level_1", sql(query, counts=counts, items=search.items, tested_count=search.tested_count)
    )


def _store_level(
    engine: Engine, search: Search, limits: Limits, levels: Sequence[WorkingTable], queries: Iterable[Sql]
) -> WorkingTable:
    """Run the queries that give the next level's itemsets, and number those. The limit is checked after each query."""
    local, level = engine.local, None
    (last_id,) = local.row(sql("SELECT max(itemset_id) FROM $level", level=levels[-1]))
    for query in queries:
        numbered = sql(
            "SELECT CAST($last_id + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (\n$itemsets\n)",
            last_id=last_id + (level.rows if level else 0),
            itemsets=engine.fetched(query),
        )
        level = local.append(level, numbered) if level else local.create(f"level_{len(levels) + 1}", numbered)
        limits.check_total(local, search, [*levels, level])
    assert level
    return level
