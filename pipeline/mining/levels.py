"""The SQL of each Apriori level: join, count, and prune with HAVING. The statements are in `sql/mining/levels/`.

Items are numbered from the commonest, and an itemset is written from its rarest item down. It is stored as its prefix
(the itemset without its last item) and that last item:

    level_k(itemset_id, prefix_id, item_id, count)

Level 2 joins each basket to itself. From there on, two itemsets with the same prefix make a candidate, and the bits
that their bitmaps share are its count. Each builder takes the last itemset id that is in use.
"""

from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.mining.bitmaps import WORDS
from pipeline.mining.search import Batch, Search
from pipeline.statements import Hint, Sql, Value, also, joined, load, sql, where


class Screen(NamedTuple):
    # (first_item, bucket): where a frequent pair could be. A partner's bucket is its remainder.
    promising: Sql
    buckets: int


def frequent_items(search: Search) -> Sql:
    target_count = search.if_targets(sql(", target_count"))
    return load("mining/levels/frequent_items", items=search.items, tested=search.tested, target_count=target_count)


def common_pairs(search: Search, last_item: int, last_id: int) -> Sql:
    return load(
        "mining/levels/common_pairs",
        last_item=last_item,
        slots=last_item + 1,
        **_of_pairs(search, range(1, last_item + 1), None, last_id),
    )


def promising_buckets(search: Search, items: range, buckets: int, giants: int) -> Sql:
    """So many giant baskets are left out, and assumed to hold every pair."""
    own = "JOIN $items ON item_id = first_item AND most >= min_count"
    is_short = sql("array_length(partners) < $longest", longest=search.tuning.giant_basket) if giants else None
    return load(
        "mining/levels/promising_buckets",
        tails=search.tails.of(items),
        first=items[0],
        slots=len(items),
        buckets=buckets,
        where=where(is_short, sql("is_target") if search.has_targets else None),
        giants=giants,
        min_count=search.min_count,
        in_group=sql(own if search.has_groups else "", items=search.items),
    )


def rare_pairs(search: Search, items: range, screen: Screen | None, last_id: int) -> Sql:
    """With a screen, only the pairs in its buckets are counted."""
    values: dict[str, Value] = {"first": items[0], "last": items[-1]}
    has_hope = is_promising = None
    if screen:
        promising = sql("$table WHERE first_item BETWEEN $first AND $last", table=screen.promising, **values)
        has_hope = sql("first_item IN (SELECT first_item FROM $promising)", promising=promising)
        is_promising = load("mining/levels/is_promising", promising=promising, buckets=screen.buckets)
    values |= _of_pairs(search, items, is_promising, last_id)
    return load("mining/levels/rare_pairs", has_hope=where(has_hope), **values).hinted(Hint.JOINS_AS_WRITTEN)


def frequent_itemsets(search: Search, k: int, parents: WorkingTable, batch: Batch, last_id: int) -> Sql:
    first, *rest = (sql("bit_count(a.$word & b.$word)", word=word) for word in WORDS)
    # The counts are too narrow a type for their sum.
    shared = joined("\n            + ", [sql("CAST($first AS INTEGER)", first=first), *rest])
    in_targets = sql(
        ", CAST(sum(CASE WHEN a.block >= 0 THEN $shared ELSE 0 END) AS BIGINT) AS target_count", shared=shared
    )
    a, b = (sql("a.item_id"), sql("b.item_id"))
    return load(
        "mining/levels/frequent_itemsets",
        k=k,
        smaller=k - 1,
        bitmaps=parents,
        shared=shared,
        target_count=search.if_targets(in_targets),
        is_allowed=also(batch.holds(sql("a.prefix_id")), batch.holds(sql("b.prefix_id")), _unrelated(search, a, b)),
        **_pruning(search, last_id),
    ).hinted(Hint.JOINS_AS_WRITTEN)


def _of_pairs(search: Search, items: range, is_counted: Sql | None, last_id: int) -> dict[str, Value]:
    return {
        "tails": search.tails.of(items),
        "is_target": search.if_targets(sql(", is_target")),
        "target_count": search.if_targets(sql(", count(*) FILTER (is_target) AS target_count")),
        "where": where(is_counted, _unrelated(search, sql("first_item"), sql("partner"))),
        **_pruning(search, last_id),
    }


def _pruning(search: Search, last_id: int) -> dict[str, Value]:
    """With groups, an itemset must reach its own group's threshold too, before it gets the next id."""
    own = "JOIN $items ON $items.item_id = frequent.item_id AND frequent.$tested >= min_count"
    in_group = sql(own if search.has_groups else "", items=search.items, tested=search.tested)
    numbered = (
        "SELECT CAST($last_id + row_number() OVER () AS INTEGER) AS itemset_id, frequent.*\nFROM frequent\n$in_group"
    )
    return {
        "tested": search.tested,
        "min_count": search.min_count,
        "numbered": sql(numbered, last_id=last_id, in_group=in_group),
    }


def _unrelated(search: Search, rarer: Sql, commoner: Sql) -> Sql | None:
    test = "NOT EXISTS (SELECT 1 FROM $relatives WHERE rarer_id = $rarer AND commoner_id = $commoner)"
    return search.relatives and sql(test, relatives=search.relatives, rarer=rarer, commoner=commoner)
