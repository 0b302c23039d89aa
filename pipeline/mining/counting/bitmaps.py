"""Counting itemsets of three or more items, with vertical bitmaps.

An itemset's bitmap has a bit for each basket, which is set if the basket holds the itemset. A candidate's count is
then the number of bits that its two parents share: the itemsets that were joined to make it.
A row holds one block of 512 baskets, in eight words:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Only itemsets with the same first item are ever joined. So the baskets that hold each first item are numbered afresh,
which makes the bitmaps dense. A block with no bit set has no row. Large inputs get their first bitmaps from
`bitmap_arrays.py`, unless most of their bits would be 0.
"""

import math
from collections.abc import Iterator

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.mining.search import Search
from pipeline.statements import Hint, Sql, joined, load, sql

_WORDS = [Sql(f"b{at}") for at in range(8)]
BASKETS_PER_ROW = 64 * len(_WORDS)
# The memory that a line of the sales takes while the pairs' bitmaps are being built.
_BYTES_PER_LINE = 40
# NumPy gives each basket a bit for each partner, and with this many it takes about this many baskets at a time.
_MOST_PARTNERS, _BASKETS_PER_ROUND = 2_048, 500_000


def build(
    search: Search, level: WorkingTable, k: int, parents: WorkingTable | None, name: str = "bitmaps"
) -> WorkingTable:
    """Create the bitmaps of level k from `parents`, which are those of level k - 1 and are then dropped."""
    if not parents:
        return build_for_pairs(search, level, name)
    engine, siblings = search.engine, _siblings(search.engine, level)
    words = joined(",\n        ", (sql("a.$word & b.$word AS $word", word=word) for word in _WORDS))
    any_word = joined(" | ", _WORDS)
    query = load(
        "mining/levels/itemset_bitmaps", k=k, siblings=siblings, parents=parents, words=words, any_word=any_word
    )
    bitmaps = engine.create(f"{name}_{k}", query.hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER))
    bitmaps = engine.spread(bitmaps)
    engine.drop(parents)
    return bitmaps


def build_for_pairs(search: Search, level: WorkingTable, name: str, longest_baskets: int | None = None) -> WorkingTable:
    """Create the bitmaps of level 2 from the baskets, for as many first items at a time as the memory allows.

    `longest_baskets` covers only that many of each first item's baskets, the longest, so counts are lower bounds.
    """
    engine, siblings = search.engine, _siblings(search.engine, level)
    if not longest_baskets and _suits_arrays(search, siblings):
        from pipeline.mining.counting import bitmap_arrays  # It loads NumPy and Arrow.

        return bitmap_arrays.lay_out(engine.local, search, siblings, f"{name}_2")
    (max_item_id,) = engine.local.row(sql("SELECT max(prefix_id) FROM ($siblings) AS siblings", siblings=siblings))
    parts = 1.0
    if engine.memory:
        query = sql("SELECT sum(count) FROM $items WHERE item_id <= $last", items=search.items, last=max_item_id)
        parts = engine.local.row(query)[0] / min(search.tuning.rows_per_statement, engine.memory / _BYTES_PER_LINE)
    word = "bit_or(CASE WHEN slot = $at THEN bits ELSE 0 END) AS $word"
    queries = (
        load(
            "mining/levels/pair_bitmaps",
            siblings=siblings,
            tails=search.tails.of(items),
            max_item_id=items[-1],
            position=_position(search, is_longest_first=bool(longest_baskets)),
            is_covered=sql("abs(position) < $most" if longest_baskets else "true", most=longest_baskets),
            words=joined(",\n    ", (sql(word, at=at, word=each) for at, each in enumerate(_WORDS))),
        ).hinted(Hint.JOINS_AS_WRITTEN)
        for items in search.split_items(range(1, max_item_id + 1), parts)
    )
    return engine.spread(create_in_parts(engine, f"{name}_2", queries))


def frequent_joins(search: Search, parents: WorkingTable, k: int, candidates: float = 1) -> Iterator[Sql]:
    """Yield queries that together give (prefix_id, item_id, count) for level k, from the bitmaps of level k - 1.

    The more candidates there are, the more queries share them out.
    """
    first, *rest = (sql("bit_count(a.$word & b.$word)", word=word) for word in _WORDS)
    # A word's count is too narrow a type for the sum.
    shared_bits = joined("\n            + ", [sql("CAST($first AS INTEGER)", first=first), *rest])
    count = sql("CAST(sum(shared_baskets) AS BIGINT)")
    # The baskets that are not targets have the blocks below 0: see `_position`.
    target_count = sql("CAST(sum(CASE WHEN block >= 0 THEN shared_baskets ELSE 0 END) AS BIGINT)")
    batches = math.ceil(candidates / search.tuning.rows_per_statement)
    for batch in range(batches):
        query = load(
            "mining/levels/frequent_joins",
            k=k,
            bitmaps=parents,
            shared_bits=shared_bits,
            batch=batch,
            batches=batches,
            are_unrelated=search.are_unrelated(sql("a.item_id"), sql("b.item_id")),
            counts=search.count_columns(count, target_count),
            tested_count=search.tested_count,
            min_count=search.min_count,
        )
        yield search.prune_by_group(query.hinted(Hint.JOINS_AS_WRITTEN))


def _suits_arrays(search: Search, siblings: Sql) -> bool:
    """Whether NumPy makes the pairs' bitmaps the quicker. It works on every bit, and SQL on those that are set."""
    if not search.tails.baskets_at_a_time:
        return False
    query = """SELECT count(DISTINCT pairs.item_id), avg(count)
        FROM ($siblings) AS pairs JOIN $items AS items ON items.item_id = prefix_id"""
    partners, first_item_count = search.engine.local.row(sql(query, siblings=siblings, items=search.items))
    in_a_round = first_item_count * min(1, _BASKETS_PER_ROUND / search.tails.baskets.rows)
    return bool(partners <= _MOST_PARTNERS and in_a_round >= search.tuning.baskets_for_bit_rows)


def _siblings(engine: Engine, level: WorkingTable) -> Sql:
    """The itemsets that share their prefix with another. Only they can join, so only they need bitmaps."""
    query = sql(
        "SELECT itemset_id, prefix_id, item_id FROM $level\n"
        "    WHERE prefix_id IN (SELECT prefix_id FROM $level GROUP BY prefix_id HAVING count(*) > 1)",
        level=level,
    )
    if engine is engine.local:
        return query
    # A cluster would take several jobs for what is a moment's work here.
    return sql("SELECT * FROM $siblings", siblings=engine.local.create("sibling_itemsets", query))


def _position(search: Search, *, is_longest_first: bool) -> Sql:
    """An expression for a basket's bit among those of its first item."""
    number = sql(
        "row_number() OVER (PARTITION BY $partition $order)",
        partition=sql("first_item, is_target" if search.has_targets else "first_item"),
        order=sql("ORDER BY array_length(partners) DESC" if is_longest_first else ""),
    )
    if search.has_targets:  # The other baskets count down from -1, and so have blocks of their own.
        return sql("CASE WHEN is_target THEN $number - 1 ELSE -$number END", number=number)
    return sql("$number - 1", number=number)
