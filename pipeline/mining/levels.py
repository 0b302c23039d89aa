"""The SQL of each Apriori level, as sqlglot trees.

Items are numbered from the commonest, and an itemset is written from its rarest item down. It is stored as its prefix
(the itemset without its last item) and that last item:

    level_k(itemset_id, prefix_id, item_id, count)

Level 2 joins each basket to itself. From there on, each itemset carries a bitmap of the baskets that hold it:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Two itemsets with the same prefix make a candidate, and the bits that they share are its count.
"""

from dataclasses import dataclass

from sqlglot import exp

from pipeline.mining.trees import select

WORDS = [f"b{word}" for word in range(8)]


@dataclass(frozen=True)
class Search:
    """What the levels look for."""

    # With groups, the lowest of their thresholds. An item belongs to one group, and `items` has each one's own.
    min_count: int
    has_groups: bool = False
    # Only rules with certain items are wanted. An itemset then matters only if it is frequent among the baskets that
    # hold those items, which is its `target_count`. That family is closed under subsets, so Apriori still applies.
    has_targets: bool = False
    # `relatives` pairs each item with its groups in a product hierarchy, and no itemset may hold such a pair.
    has_hierarchy: bool = False
    # Sets a trial run's tables apart.
    namespace: str = ""

    def level(self, k: int) -> str:
        return f"{self.namespace}level_{k}"

    def bitmaps(self, k: int) -> str:
        return f"{self.namespace}bitmaps_{k}"

    @property
    def tested(self) -> str:
        """The column that must reach the threshold."""
        return "target_count" if self.has_targets else "count"


@dataclass(frozen=True)
class Batch:
    """One of several statements that share a level between them, by prefix."""

    number: int = 0
    of: int = 1

    def holds(self, prefix: str) -> str | None:
        return f"{prefix} % {self.of} = {self.number}" if self.of > 1 else None


def frequent_items(search: Search) -> exp.Select:
    """Level 1. An item's id is also the id of its itemset."""
    ids = ("item_id AS itemset_id", "0 AS prefix_id", "item_id")
    return select(*ids, *_counts(search), from_="items", where=[f"{search.tested} >= min_count"])


def common_pairs(search: Search, last_item: int, last_id: int) -> exp.Select:
    """Level 2 among the commonest items, whose pairs are few enough to count in an array."""
    keys = [_slot("first_item", last_item + 1), _slot("item_id", last_item + 1)]
    return _frequent_pairs(search, _pairs(search, last_item, []), keys, None, last_id)


def promising_buckets(search: Search, items: range, buckets: int, min_count: int, longest: int | None) -> exp.Select:
    """Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).

    The buckets fit in an array, where millions of distinct pairs would need a hash table far larger than the cache.
    """
    first_items = [
        f"item_id >= {items[0]}",
        f"ARRAY_LENGTH(item_ids) <= {longest}" if longest else None,
        "is_target" if search.has_targets else None,
    ]
    keys = [_slot("first_item", items.stop), _slot("item_id", buckets)]
    return select(
        f"{keys[0]} AS first_item",
        f"{keys[1]} AS bucket",
        from_="pairs",
        group_by=["1", "2"],
        having=f"COUNT(*) >= {min_count}",
        with_=_pairs(search, items[-1], first_items),
    )


def rare_pairs(search: Search, last_item: int, buckets: int, batch: Batch, last_id: int) -> exp.Select:
    """The rest of level 2: the pairs for which `promising_buckets` left some hope."""
    first_items = ["item_id IN (SELECT first_item FROM promising_buckets)", batch.holds("item_id")]
    row = f"CAST(first_item AS BIGINT) * {buckets}"
    is_promising = f"{row} + item_id % {buckets} IN (SELECT {row} + bucket FROM promising_buckets)"
    return _frequent_pairs(
        search, _pairs(search, last_item, first_items), ["first_item", "item_id"], is_promising, last_id
    )


def frequent_itemsets(search: Search, k: int, batch: Batch, last_id: int) -> exp.Select:
    """Level k, from 3 up: join level k - 1 to itself, and keep the candidates that enough baskets hold."""
    shared = " + ".join(f"CAST(BIT_COUNT(a.{word} & b.{word}) AS INT)" for word in WORDS)
    candidates = select(
        "a.itemset_id AS prefix_id",
        "b.item_id",
        f"SUM({shared}) AS count",
        f"SUM(CASE WHEN a.block >= 0 THEN {shared} ELSE 0 END) AS target_count" if search.has_targets else None,
        from_=f"{search.bitmaps(k - 1)} AS a",
        joins=[
            (
                f"{search.bitmaps(k - 1)} AS b",
                "a.prefix_id = b.prefix_id AND a.block = b.block AND a.item_id > b.item_id",
            )
        ],
        where=[batch.holds("a.prefix_id"), batch.holds("b.prefix_id"), _unrelated(search, "a.item_id", "b.item_id")],
        group_by=["a.itemset_id", "b.item_id"],
        having=f"{search.tested} >= {search.min_count}",
    )
    return _numbered(search, {"frequent": candidates}, last_id)


def pair_bitmaps(search: Search, last_item: int) -> exp.Select:
    """The bitmaps of level 2. The baskets that hold each first item are numbered afresh, which makes them dense."""
    first_items = select("prefix_id", "MAX(item_id) AS rarest_partner", from_="siblings", group_by=["prefix_id"])
    # A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
    tails = _tails(
        search,
        last_item,
        ["item_ids[2] <= rarest_partner AND item_ids[2] < item_id"],
        ("first_items", "prefix_id = item_id"),
    )
    position = "ROW_NUMBER() OVER (PARTITION BY first_item) - 1"
    if search.has_targets:  # The other baskets count down from -1, into blocks of their own.
        number = "ROW_NUMBER() OVER (PARTITION BY first_item, is_target)"
        position = f"CASE WHEN is_target THEN {number} - 1 ELSE -{number} END"
    numbered = select("first_item", "partners", f"{position} AS position", from_="tails")
    place = ("CAST(position >> 6 AS INT) AS word", "CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT) AS bit")
    pairs = select("first_item", "UNNEST(partners) AS item_id", *place, from_="numbered")
    words = select(
        "itemset_id",
        "word",
        "BIT_OR(bit) AS bits",
        from_="pairs",
        joins=[("siblings", "prefix_id = first_item AND siblings.item_id = pairs.item_id")],
        group_by=["itemset_id", "word"],
    )
    steps = {"first_items": first_items, **tails, "numbered": numbered, "pairs": pairs, "words": words}
    return select(
        "prefix_id",
        "words.itemset_id",
        "item_id",
        "word >> 3 AS block",
        *(f"BIT_OR(CASE WHEN (word & 7) = {at} THEN bits ELSE 0 END) AS {word}" for at, word in enumerate(WORDS)),
        from_="words",
        joins=[("siblings", "siblings.itemset_id = words.itemset_id")],
        group_by=["1", "2", "3", "4"],
        with_={"siblings": _siblings(search.level(2)), **steps},
    )


def itemset_bitmaps(search: Search, k: int) -> exp.Select:
    """The bitmaps of level k, from 3 up: those of each itemset's two parents, intersected."""
    return select(
        *("s.prefix_id", "s.itemset_id", "s.item_id", "a.block"),
        *(f"a.{word} & b.{word} AS {word}" for word in WORDS),
        from_=f"{search.bitmaps(k - 1)} AS a",
        joins=[
            ("siblings AS s", "s.prefix_id = a.itemset_id"),
            (
                f"{search.bitmaps(k - 1)} AS b",
                "b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block",
            ),
        ],
        with_={"siblings": _siblings(search.level(k))},
    )


def _frequent_pairs(
    search: Search, pairs: dict[str, exp.Query], keys: list[str], condition: str | None, last_id: int
) -> exp.Select:
    counted = select(
        f"{keys[0]} AS prefix_id",
        f"{keys[1]} AS item_id",
        "COUNT(*) AS count",
        "COUNT(*) FILTER (is_target) AS target_count" if search.has_targets else None,
        from_="pairs",
        where=[condition, _unrelated(search, "first_item", "item_id")],
        group_by=["1", "2"],
        having=f"{search.tested} >= {search.min_count}",
    )
    return _numbered(search, {**pairs, "frequent": counted}, last_id)


def _numbered(search: Search, steps: dict[str, exp.Query], last_id: int) -> exp.Select:
    """Give the itemsets of the step `frequent` the next ids. With groups, each must also reach its own threshold."""
    return select(
        f"CAST({last_id} + ROW_NUMBER() OVER () AS INT) AS itemset_id",
        "CAST(prefix_id AS INT) AS prefix_id",
        "CAST(frequent.item_id AS INT) AS item_id",
        *(f"CAST(frequent.{count} AS BIGINT) AS {count}" for count in _counts(search)),
        from_="frequent",
        joins=[("items", f"items.item_id = frequent.item_id AND frequent.{search.tested} >= min_count")]
        if search.has_groups
        else [],
        with_=steps,
    )


def _pairs(search: Search, last_item: int, first_items: list[str | None]) -> dict[str, exp.Query]:
    # UNNEST in the SELECT list is ten times as fast as in FROM.
    pairs = select("first_item", "UNNEST(partners) AS item_id", _flag(search), from_="tails")
    return {**_tails(search, last_item, first_items), "pairs": pairs}


def _tails(
    search: Search, last_item: int, first_items: list[str | None], join: tuple[str, str] | None = None
) -> dict[str, exp.Query]:
    """Some items of each basket, none rarer than `last_item`, each with the basket's commoner items as its partners."""
    source = "marked_baskets" if search.has_targets else "baskets"
    # A slice copies its whole list first, so the lists are cut down before there is one for every item.
    trimmed = f"LIST_FILTER(item_ids, id -> id <= {last_item}) AS item_ids"
    partners = "item_ids[1:LIST_POSITION(item_ids, item_id) - 1] AS partners"
    return {
        "trimmed": select(trimmed, _flag(search), from_=source),
        "basket_items": select("item_ids", "UNNEST(item_ids) AS item_id", _flag(search), from_="trimmed"),
        "tails": select(
            "item_id AS first_item", partners, _flag(search), from_="basket_items", joins=[join], where=first_items
        ),
    }


def _siblings(level: str) -> exp.Select:
    """The itemsets that share their prefix with another. Only they can join, so only they need bitmaps."""
    shared = f"SELECT prefix_id FROM {level} GROUP BY prefix_id HAVING COUNT(*) > 1"
    return select("itemset_id", "prefix_id", "item_id", from_=level, where=[f"prefix_id IN ({shared})"])


def _unrelated(search: Search, rarer: str, commoner: str) -> str | None:
    test = f"NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = {rarer} AND commoner_id = {commoner})"
    return test if search.has_hierarchy else None


def _counts(search: Search) -> list[str]:
    return ["count", "target_count"] if search.has_targets else ["count"]


def _flag(search: Search) -> str | None:
    return "is_target" if search.has_targets else None


def _slot(column: str, slots: int) -> str:
    """The remainder tells the engine how few values there are, so that it can count them in an array."""
    return f"CAST({column} AS UINTEGER) % {slots}"
