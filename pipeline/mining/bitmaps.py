"""For each itemset, a bitmap of the baskets that hold it, 512 baskets to a row:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Only itemsets with the same first item are ever joined. So the baskets that hold each first item are numbered afresh,
which makes the bitmaps dense.
"""

import math

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.mining.search import Search
from pipeline.statements import Hint, Sql, joined, load, sql

WORDS = [sql("b$at", at=at) for at in range(8)]
ROW = 64 * len(WORDS)
_LINE = ",\n    "
_BYTES_PER_LINE = 40


def of_pairs(
    engine: Engine, table: str, search: Search, pairs: WorkingTable, longest: int | None = None
) -> WorkingTable:
    """With `longest`, they have only so many of each first item's baskets, the longest, and give lower bounds."""
    siblings = _siblings(engine, pairs)
    (last_item,) = engine.local.row(sql("SELECT max(prefix_id) FROM ($siblings) AS siblings", siblings=siblings))
    query = "SELECT sum(count) FROM $items WHERE item_id <= $last"
    (lines,) = engine.local.row(sql(query, items=search.items, last=last_item))
    room = min(search.tuning.lines_per_batch, (engine.memory or math.inf) / _BYTES_PER_LINE)
    ranges = search.ranges(engine, range(1, last_item + 1), lines / room if engine.memory else 1)
    parts = (pair_bitmaps(search, siblings, items, longest) for items in ranges)
    return engine.spread(create_in_parts(engine, table, parts))


def of_itemsets(engine: Engine, table: str, level: WorkingTable, parents: WorkingTable, k: int) -> WorkingTable:
    """`parents` are the bitmaps of the level below, which are then no longer needed."""
    made = engine.spread(engine.create(table, itemset_bitmaps(_siblings(engine, level), parents, k)))
    engine.drop(parents)
    return made


def itemset_bitmaps(siblings: Sql, parents: WorkingTable, k: int) -> Sql:
    words = joined(_LINE, (sql("a.$word & b.$word AS $word", word=word) for word in WORDS))
    return load("mining/levels/itemset_bitmaps", k=k, siblings=siblings, parents=parents, words=words).hinted(
        Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER
    )


def pair_bitmaps(search: Search, siblings: Sql, items: range, longest: int | None = None) -> Sql:
    order = sql(" ORDER BY array_length(partners) DESC" if longest else "")
    number = sql(
        "row_number() OVER (PARTITION BY first_item$target$order)",
        target=search.if_targets(sql(", is_target")),
        order=order,
    )
    # Baskets that are no targets count down from -1, into blocks of their own.
    position = "CASE WHEN is_target THEN $number - 1 ELSE -$number END" if search.has_targets else "$number - 1"
    word = "bit_or(CASE WHEN slot = $at THEN bits ELSE 0 END) AS $word"
    return load(
        "mining/levels/pair_bitmaps",
        siblings=siblings,
        tails=search.tails.of(items),
        last_item=items[-1],
        position=sql("position" if search.tails.has_positions and not longest else position, number=number),
        is_kept=sql("WHERE abs(position) < $longest" if longest else "", longest=longest),
        words=joined(_LINE, (sql(word, at=at, word=each) for at, each in enumerate(WORDS))),
    ).hinted(Hint.JOINS_AS_WRITTEN)


def _siblings(engine: Engine, level: WorkingTable) -> Sql:
    """A cluster would take several jobs for what is a moment's work here."""
    query = load("mining/levels/siblings", level=level)
    return (
        query
        if engine is engine.local
        else sql("SELECT * FROM $made", made=engine.local.create("sibling_itemsets", query))
    )
