"""The SQL that gives itemsets a bitmap of the baskets that hold them, 512 baskets to a row:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Only itemsets with the same first item are ever joined. So the baskets that hold each first item are numbered afresh,
which makes the bitmaps dense.
"""

from sqlglot import exp

from pipeline.mining.search import Batch, Search
from pipeline.mining.trees import Steps, commented, select
from pipeline.statements import Sql

WORDS = [f"b{word}" for word in range(8)]
ROW = 64 * len(WORDS)


def of_level(search: Search, k: int, last_prefix: int) -> list[Sql]:
    """The statements that share the work."""
    if k > 2:
        return [of_itemsets(search, k)]
    return [_of_pairs(search, last_prefix, Batch(at, search.basket_batches)) for at in range(search.basket_batches)]


def of_itemsets(search: Search, k: int) -> Sql:
    parents = search.bitmaps(k - 1)
    query = select(
        *("s.prefix_id", "s.itemset_id", "s.item_id", "a.block"),
        *(f"a.{word} & b.{word} AS {word}" for word in WORDS),
        from_=f"{parents} AS a",
        joins=[
            ("siblings AS s", "s.prefix_id = a.itemset_id"),
            (f"{parents} AS b", "b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block"),
        ],
        with_={"siblings": _siblings(search.level(k))},
    )
    return commented(f"The baskets that hold each frequent {k}-itemset: those that hold both of its parents.", query)


def _of_pairs(search: Search, last_item: int, batch: Batch) -> Sql:
    # Each batch of baskets has blocks of its own.
    block = f"(word >> 3) * {batch.of} + {batch.number}" if batch.of > 1 else "word >> 3"
    pairs = select(
        # As one number, a pair can be looked up in an array.
        f"CAST(first_item AS BIGINT) * {last_item} AS first_part",
        "UNNEST(partners) AS partner",
        "CAST(position >> 6 AS INT) AS word",
        "CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT) AS bit",
        from_="numbered",
        where=[f"ABS(position) < {search.longest_baskets}" if search.longest_baskets else None],
    )
    words = select(
        *("itemset_id", f"{block} AS block", "word & 7 AS slot", "BIT_OR(bit) AS bits"),
        from_="pairs",
        joins=[("siblings", f"first_part + partner = CAST(prefix_id AS BIGINT) * {last_item} + item_id")],
        group_by=["itemset_id", "word"],
    )
    steps = {**_numbered(search, last_item, batch), "pairs": pairs, "words": words}
    query = select(
        *("prefix_id", "words.itemset_id", "item_id", "block"),
        *(f"BIT_OR(CASE WHEN slot = {at} THEN bits ELSE 0 END) AS {word}" for at, word in enumerate(WORDS)),
        from_="words",
        joins=[("siblings", "siblings.itemset_id = words.itemset_id")],
        group_by=["prefix_id", "words.itemset_id", "item_id", "block"],
        with_={"siblings": _siblings(search.level(2)), **steps},
    )
    return commented("The baskets that hold each frequent pair, as bits: 64 to a word, and 8 words to a row.", query)


def _numbered(search: Search, last_item: int, batch: Batch) -> Steps:
    """`numbered`: each first item of each basket, with the basket's position and its commoner items."""
    order = " ORDER BY ARRAY_LENGTH(partners) DESC" if search.longest_baskets else ""
    position = f"ROW_NUMBER() OVER (PARTITION BY first_item{order}) - 1"
    if search.has_targets:  # The other baskets count down from -1, into blocks of their own.
        number = f"ROW_NUMBER() OVER (PARTITION BY first_item, is_target{order})"
        position = f"CASE WHEN is_target THEN {number} - 1 ELSE -{number} END"
    # A slice copies its whole list first, so the lists are cut down before there is one for every item.
    trimmed = f"LIST_FILTER(item_ids, id -> id <= {last_item}) AS item_ids"
    is_in_batch = f"batch = {batch.number}" if batch.of > 1 else None
    return {
        "first_items": select("prefix_id", "MAX(item_id) AS rarest_partner", from_="siblings", group_by=["prefix_id"]),
        "trimmed": select(trimmed, search.mark, from_=search.baskets, where=[is_in_batch]),
        "basket_items": select("item_ids", "UNNEST(item_ids) AS first_item", search.mark, from_="trimmed"),
        "tails": select(
            *("first_item", "item_ids[1:LIST_POSITION(item_ids, first_item) - 1] AS partners", search.mark),
            from_="basket_items",
            joins=[("first_items", "prefix_id = first_item")],
            # A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
            where=["item_ids[2] <= rarest_partner AND item_ids[2] < first_item"],
        ),
        "numbered": select("first_item", "partners", f"{position} AS position", from_="tails"),
    }


def _siblings(level: str) -> exp.Select:
    """The itemsets that share their prefix with another. Only they can join, so only they need bitmaps."""
    shared = f"SELECT prefix_id FROM {level} GROUP BY prefix_id HAVING COUNT(*) > 1"
    return select("itemset_id", "prefix_id", "item_id", from_=level, where=[f"prefix_id IN ({shared})"])
