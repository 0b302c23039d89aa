"""The SQL of each Apriori level: join, count, and prune with HAVING.

Items are numbered from the commonest, and an itemset is written from its rarest item down. It is stored as its prefix
(the itemset without its last item) and that last item:

    level_k(itemset_id, prefix_id, item_id, count)

Level 2 joins each basket to itself. From there on, two itemsets with the same prefix make a candidate, and the bits
that their bitmaps share are its count. Each builder takes the last itemset id that is in use.
"""

from sqlglot import exp

from pipeline.mining.bitmaps import WORDS
from pipeline.mining.search import Batch, Search
from pipeline.mining.trees import Steps, commented, select, with_first_column
from pipeline.statements import Sql


def frequent_items(search: Search) -> Sql:
    columns = ("item_id AS itemset_id", "0 AS prefix_id", "item_id", *search.counts)
    query = select(*columns, from_="items", where=[f"{search.tested} >= min_count"])
    return commented("Level 1: the items that enough baskets hold. An item's id is also that of its itemset.", query)


def common_pairs(search: Search, last_item: int, last_id: int) -> Sql:
    common = select(f"LIST_FILTER(item_ids, id -> id <= {last_item}) AS item_ids", search.mark, from_=search.baskets)
    keys = [_slot("first_item", last_item + 1), _slot("partner", last_item + 1)]
    counted = _counted_pairs(search, {"common": common, **_pairs(search, "common", [])}, keys, None)
    about = (
        f"Level 2, among the {last_item:,} commonest items: join each basket to itself, and count the pairs.\n"
        "The remainders change no id. They show how few ids there are, so that the counters can be an array."
    )
    return commented(about, _numbered(search, counted, last_id))


def promising_buckets(search: Search, items: range, buckets: int, min_count: int, longest: int | None) -> Sql:
    """The buckets fit in an array, where millions of distinct pairs would need a hash table larger than the cache."""
    first_items = [
        f"first_item BETWEEN {items[0]} AND {items[-1]}",
        f"ARRAY_LENGTH(item_ids) <= {longest}" if longest else None,
        search.mark,
    ]
    keys = [_slot("pairs.first_item", len(items)), _slot("partner", buckets)]
    query = select(
        # No two of the items have the same remainder, so it tells which is meant.
        f"({keys[0]} + {-items.start % len(items)}) % {len(items)} + {items.start} AS first_item",
        f"{keys[1]} AS bucket",
        from_="pairs",
        where=["partner < pairs.first_item"],
        group_by=keys,
        having=f"COUNT(*) >= {min_count}",
        with_=_pairs(search, search.baskets, first_items),
    )
    about = "Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu)."
    return commented(about, query)


def rare_pairs(search: Search, buckets: int, batch: Batch, last_id: int) -> Sql:
    first_items = ["first_item IN (SELECT first_item FROM promising_buckets)", batch.holds("first_item")]
    row = f"CAST(first_item AS BIGINT) * {buckets}"
    is_promising = f"{row} + partner % {buckets} IN (SELECT {row} + bucket FROM promising_buckets)"
    steps = _pairs(search, search.baskets, first_items)
    counted = _counted_pairs(search, steps, ["first_item", "partner"], is_promising)
    return commented("The rest of level 2: the pairs in a promising bucket.", _numbered(search, counted, last_id))


def frequent_itemsets(search: Search, k: int, batch: Batch, last_id: int) -> Sql:
    first, *rest = (f"BIT_COUNT(a.{word} & b.{word})" for word in WORDS)
    shared = " + ".join([f"CAST({first} AS INT)", *rest])  # The counts are too narrow a type for their sum.
    in_targets = f"SUM(CASE WHEN a.block >= 0 THEN {shared} ELSE 0 END)"
    smaller = search.bitmaps(k - 1)
    counted = select(
        "a.itemset_id AS prefix_id",
        "b.item_id",
        f"CAST(SUM({shared}) AS BIGINT) AS count",
        f"CAST({in_targets} AS BIGINT) AS target_count" if search.has_targets else None,
        from_=f"{smaller} AS a",
        joins=[(f"{smaller} AS b", "a.prefix_id = b.prefix_id AND a.block = b.block AND a.item_id > b.item_id")],
        where=[batch.holds("a.prefix_id"), batch.holds("b.prefix_id"), _unrelated(search, "a.item_id", "b.item_id")],
        group_by=["a.itemset_id", "b.item_id"],
        having=f"{search.tested} >= {search.min_count}",
    )
    about = (
        f"Level {k}: join the frequent {k - 1}-itemsets that share a prefix, count the baskets that hold both,\n"
        "and keep the candidates that have enough."
    )
    return commented(about, _numbered(search, counted, last_id))


def _pairs(search: Search, baskets: str, first_items: list[str | None]) -> Steps:
    """Some items of each basket, each beside every item of it. UNNEST is ten times as slow in FROM as in SELECT."""
    return {
        "basket_items": select("item_ids", "UNNEST(item_ids) AS first_item", search.mark, from_=baskets),
        "pairs": select(
            "first_item", "UNNEST(item_ids) AS partner", search.mark, from_="basket_items", where=first_items
        ),
    }


def _counted_pairs(search: Search, steps: Steps, keys: list[str], condition: str | None) -> exp.Select:
    return select(
        f"CAST({keys[0]} AS INT) AS prefix_id",
        f"CAST({keys[1]} AS INT) AS item_id",
        "COUNT(*) AS count",
        "COUNT(*) FILTER (is_target) AS target_count" if search.has_targets else None,
        from_="pairs",
        where=["partner < first_item", condition, _unrelated(search, "first_item", "partner")],
        group_by=keys,
        having=f"{search.tested} >= {search.min_count}",
        with_=steps,
    )


def _numbered(search: Search, frequent: exp.Select, last_id: int) -> exp.Select:
    """Give the itemsets the next ids. With groups, each must first reach its own group's threshold too."""
    if search.has_groups:
        frequent = select(
            *("prefix_id", "frequent.item_id", *(f"frequent.{count}" for count in search.counts)),
            from_="frequent",
            joins=[("items", f"items.item_id = frequent.item_id AND frequent.{search.tested} >= min_count")],
            with_={"frequent": frequent},
        )
    return with_first_column(frequent, f"CAST({last_id} + ROW_NUMBER() OVER () AS INT) AS itemset_id")


def _unrelated(search: Search, rarer: str, commoner: str) -> str | None:
    test = f"NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = {rarer} AND commoner_id = {commoner})"
    return test if search.has_hierarchy else None


def _slot(column: str, slots: int) -> str:
    return f"CAST({column} AS UINTEGER) % {slots}"
