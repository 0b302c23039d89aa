"""For each itemset, a bitmap of the baskets that hold it, 512 baskets to a row:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Only itemsets with the same first item are ever joined. So the baskets that hold each first item are numbered afresh,
which makes the bitmaps dense.
"""

from pipeline.engines import Engine, Made, create_in_parts
from pipeline.mining.search import Batch, Search
from pipeline.statements import Sql, joined, load, sql

WORDS = [sql("b$at", at=at) for at in range(8)]
ROW = 64 * len(WORDS)
_LINE = ",\n    "


def of_pairs(engine: Engine, table: str, search: Search, pairs: Made, longest: int | None = None) -> Made:
    """With `longest`, they have only so many of each first item's baskets, the longest, and give lower bounds."""
    siblings = load("mining/levels/siblings", level=pairs)
    (last_item,) = engine.row(sql("SELECT max(prefix_id) FROM ($siblings) AS siblings", siblings=siblings))
    batches = (Batch(at, search.batches) for at in range(search.batches))
    parts = (pair_bitmaps(search, siblings, last_item, batch, longest) for batch in batches)
    return engine.spread(create_in_parts(engine, table, parts))


def of_itemsets(engine: Engine, table: str, level: Made, parents: Made, k: int) -> Made:
    """`parents` are the bitmaps of the level below, which are then no longer needed."""
    made = engine.spread(engine.create(table, itemset_bitmaps(level, parents, k)))
    engine.drop(parents)
    return made


def itemset_bitmaps(level: Made, parents: Made, k: int) -> Sql:
    words = joined(_LINE, (sql("a.$word & b.$word AS $word", word=word) for word in WORDS))
    siblings = load("mining/levels/siblings", level=level)
    return load("mining/levels/itemset_bitmaps", k=k, siblings=siblings, parents=parents, words=words)


def pair_bitmaps(search: Search, siblings: Sql, last_item: int, batch: Batch, longest: int | None = None) -> Sql:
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
        baskets=search.baskets,
        last_item=last_item,
        is_target=search.if_targets(sql(", is_target")),
        is_in_batch=sql("WHERE batch = $at" if batch.of > 1 else "", at=batch.number),
        position=sql(position, number=number),
        is_kept=sql("WHERE abs(position) < $longest" if longest else "", longest=longest),
        # Each batch of baskets has blocks of its own.
        block=sql("(word >> 3) * $of + $at" if batch.of > 1 else "word >> 3", of=batch.of, at=batch.number),
        words=joined(_LINE, (sql(word, at=at, word=each) for at, each in enumerate(WORDS))),
    )
