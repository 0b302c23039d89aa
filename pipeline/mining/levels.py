"""The SQL of each Apriori level, as sqlglot trees.

Items are numbered from the commonest, and an itemset is written from its rarest item down. It is stored as its prefix
(the itemset without its last item) and that last item:

    level_k(itemset_id, prefix_id, item_id, count)

Level 2 counts pairs in the baskets. From there on, each itemset carries a bitmap of the baskets that hold it:

    bitmaps_k(prefix_id, itemset_id, item_id, block, b0, ..., b7)

Two itemsets with the same prefix make a candidate, and the bits that they share are its count.
"""

from functools import cache, reduce

from sqlglot import exp

WORD = 64
WORDS = [f"b{word}" for word in range(8)]
BLOCK = WORD * len(WORDS)


def level(k: int) -> str:
    return f"level_{k}"


def bitmaps(k: int) -> str:
    return f"bitmaps_{k}"


def subsets(k: int) -> str:
    return f"subsets_{k}"


def frequent_items(min_count: int) -> exp.Select:
    """Level 1."""
    return _select("CAST(item_id AS BIGINT) AS itemset_id", "CAST(0 AS BIGINT) AS prefix_id", "item_id", "count").from_("item_counts").where(_parse(f"count >= {min_count}"))


def promising_buckets(last_item: int, buckets: int, min_count: int, longest: int | None) -> exp.Select:
    """Count each item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).

    The buckets fit in an array, where millions of distinct pairs would need a hash table far larger than the cache.
    """
    tails = _tails(f"item_id <= {last_item}" + (f" AND LEN(item_ids) <= {longest}" if longest else ""))
    return (
        _select(f"{_slot('first_item', last_item + 1)} AS first_item", f"{_slot('item_id', buckets)} AS bucket")
        .from_("pairs", copy=False)
        .group_by("1", "2", copy=False)
        .having(_parse(f"COUNT(*) >= {min_count}"), copy=False)
        .with_("tails", tails, copy=False)
        .with_("pairs", _pairs("tails"), copy=False)
    )


def frequent_pairs(last_item: int, min_count: int, buckets: int | None) -> exp.Select:
    """Level 2: join each basket to itself. With `buckets`, only where `promising_buckets` left some hope."""
    if buckets:
        tails = _tails("item_id IN (SELECT first_item FROM promising_buckets)")
        keys = ["first_item", "item_id"]
    else:
        tails = _tails(f"item_id <= {last_item}")
        keys = [_slot("first_item", last_item + 1), _slot("item_id", last_item + 1)]
    counted = (
        _select(f"CAST({keys[0]} AS BIGINT) AS prefix_id", f"CAST({keys[1]} AS INTEGER) AS item_id", "COUNT(*) AS count")
        .from_("pairs", copy=False)
        .group_by(*map(_parse, keys), copy=False)
        .having(_parse(f"COUNT(*) >= {min_count}"), copy=False)
    )
    if buckets:
        cell = f"CAST(first_item AS BIGINT) * {buckets}"
        counted.where(_parse(f"{cell} + item_id % {buckets} IN (SELECT {cell} + bucket FROM promising_buckets)"), copy=False)
    return counted.with_("tails", tails, copy=False).with_("pairs", _pairs("tails"), copy=False)


def pair_bitmaps() -> exp.Select:
    """The bitmaps of level 2. The baskets that hold each first item are numbered afresh, which makes them dense."""
    first_items = _select("prefix_id", "MAX(item_id) AS rarest_partner").from_("siblings").group_by("prefix_id")
    # A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
    tails = (
        _tails("item_ids[2] <= rarest_partner AND item_ids[2] < item_id")
        .select(_parse("ROW_NUMBER() OVER (PARTITION BY item_id) - 1 AS position"), copy=False)
        .join("first_items", on="prefix_id = item_id", copy=False)
    )
    bits = (
        _select("prefix_id", "itemset_id", "siblings.item_id", f"position // {BLOCK} AS block")
        .select(_parse(f"position // {WORD} % {len(WORDS)} AS word"), copy=False)
        .select(_parse(f"CAST(1 AS UBIGINT) << CAST(position % {WORD} AS UBIGINT) AS bit"), copy=False)
        .from_("pairs", copy=False)
        .join("siblings", on="prefix_id = first_item AND siblings.item_id = pairs.item_id", copy=False)
    )
    words = [f"BIT_OR(CASE WHEN word = {at} THEN bit ELSE 0 END) AS {word}" for at, word in enumerate(WORDS)]
    return (
        _select("prefix_id", "itemset_id", "item_id", "block", *words)
        .from_("bits", copy=False)
        .group_by("prefix_id", "itemset_id", "item_id", "block", copy=False)
        .with_("siblings", _siblings(2), copy=False)
        .with_("first_items", first_items, copy=False)
        .with_("tails", tails, copy=False)
        .with_("pairs", _pairs("tails", "position"), copy=False)
        .with_("bits", bits, copy=False)
    )


def frequent_itemsets(k: int, min_count: int) -> exp.Select:
    """Level k, for k of 3 or more: join level k - 1 to itself, and keep the candidates that enough baskets hold."""
    shared = " + ".join(f"CAST(BIT_COUNT(a.{word} & b.{word}) AS INTEGER)" for word in WORDS)
    return (
        _select("a.itemset_id AS prefix_id", "b.item_id", f"CAST(SUM({shared}) AS BIGINT) AS count")
        .from_(_table(bitmaps(k - 1), "a"), copy=False)
        .join(_table(bitmaps(k - 1), "b"), on=_parse("a.prefix_id = b.prefix_id AND a.block = b.block AND a.item_id > b.item_id"), copy=False)
        .group_by(_parse("a.itemset_id"), _parse("b.item_id"), copy=False)
        .having(_parse(f"count >= {min_count}"), copy=False)
    )


def itemset_bitmaps(k: int) -> exp.Select:
    """The bitmaps of level k, for k of 3 or more: those of each itemset's two parents, intersected."""
    words = [f"a.{word} & b.{word} AS {word}" for word in WORDS]
    return (
        _select("s.prefix_id", "s.itemset_id", "s.item_id", "a.block", *words)
        .from_(_table(bitmaps(k - 1), "a"), copy=False)
        .join(_table("siblings", "s"), on=_parse("s.prefix_id = a.itemset_id"), copy=False)
        .join(_table(bitmaps(k - 1), "b"), on=_parse("b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block"), copy=False)
        .with_("siblings", _siblings(k), copy=False)
    )


def numbered(counted: exp.Select, last_id: int) -> exp.Select:
    """Give a level's itemsets the ids after those of the levels before."""
    return _select(f"{last_id} + ROW_NUMBER() OVER () AS itemset_id", "prefix_id", "item_id", "count").from_(counted.subquery("frequent", copy=False), copy=False)


def immediate_subsets(k: int) -> exp.Query:
    """subsets_k(itemset_id, item_id, subset_id): each itemset of level k without each of its items in turn.

    Without its last item, an itemset is its prefix. Without any other, it is a subset of its prefix plus that last item.
    """
    prefixes = _select("itemset_id", "item_id", "prefix_id AS subset_id").from_(level(k), copy=False)
    if k == 1:
        return prefixes
    others = (
        _select("whole.itemset_id", "part.item_id", "subset.itemset_id")
        .from_(_table(subsets(k - 1), "part"), copy=False)
        .join(_table(level(k), "whole"), on=_parse("whole.prefix_id = part.itemset_id"), copy=False)
        .join(_table(level(k - 1), "subset"), on=_parse("subset.prefix_id = part.subset_id AND subset.item_id = whole.item_id"), copy=False)
    )
    return prefixes.union(others, distinct=False, copy=False)


def stacked(tables: dict[int, str]) -> exp.Query:
    """The tables of several levels as one, with the level as `length`."""
    selects: list[exp.Query] = [_select("*", f"{k} AS length").from_(table, copy=False) for k, table in tables.items()]
    return reduce(lambda above, below: above.union(below, distinct=False, copy=False), selects)


def _tails(condition: str) -> exp.Select:
    """Each item of each basket, with the basket's commoner items as its partners."""
    # UNNEST in the SELECT list is ten times as fast as in FROM.
    items = _select("item_ids", "UNNEST(item_ids) AS item_id").from_("baskets", copy=False)
    return (
        _select("item_id AS first_item", "item_ids[1:LIST_POSITION(item_ids, item_id) - 1] AS partners")
        .from_(items.subquery("basket_items", copy=False), copy=False)
        .where(_parse(condition), copy=False)
    )


def _pairs(tails: str, *carried: str) -> exp.Select:
    return _select("first_item", "UNNEST(partners) AS item_id", *carried).from_(tails, copy=False)


def _siblings(k: int) -> exp.Select:
    """The itemsets that share their prefix with another. Only they can join, so only they need bitmaps."""
    return _select("*").from_(level(k), copy=False).where(_parse(f"prefix_id IN (SELECT prefix_id FROM {level(k)} GROUP BY prefix_id HAVING COUNT(*) > 1)"), copy=False)


def _slot(column: str, slots: int) -> str:
    """The remainder tells the engine how few values there are, so that it can count them in an array."""
    return f"CAST({column} AS UINTEGER) % {slots}"


def _select(*columns: str) -> exp.Select:
    return exp.Select(expressions=[_parse(column) for column in columns])


def _table(table: str, alias: str) -> exp.Table:
    return exp.table_(table, alias=alias)


def _parse(snippet: str) -> exp.Expr:
    return _parsed(snippet).copy()


@cache
def _parsed(snippet: str) -> exp.Expr:
    return exp.maybe_parse(snippet, dialect="duckdb")
