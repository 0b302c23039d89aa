"""Counting pairs, which is level 2 of Apriori and most of its work.

Nearly any two frequent items are a candidate, so the pairs are made from the baskets instead: each line is joined to
its tail (see `tails.py`). The pairs of the commonest items are counted in an array. There are too many others for
that, so they are first counted by hash bucket, and then only the pairs of the frequent buckets are counted one by one
(Park, Chen and Yu, 1995).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.mining.search import Search
from pipeline.statements import Hint, Sql, Value, all_of, leading, load, sql


@dataclass(frozen=True)
class PairExtras:
    """What `affinities` needs of level 2, besides the frequent pairs' counts."""

    # Columns that each candidate takes from its tail, and further aggregates over those.
    columns: Sequence[Sql] = ()
    totals: Sequence[Sql] = ()
    # (item_id, reach). An item's pairs with the items up to its reach are given however rare, as may others be.
    reaches: WorkingTable | None = None


class _Buckets(NamedTuple):
    """The hash buckets whose pairs are worth counting. Each first item has buckets of its own."""

    # (item_id, bucket), where the item is a pair's first, and the bucket is its partner's id modulo `per_item`.
    table: Sql
    per_item: int


def frequent_pairs(search: Search, frequent_items: WorkingTable, extras: PairExtras) -> Iterator[Sql]:
    """Yield queries that together give (prefix_id, item_id, count) for every frequent pair.

    Run each before taking the next, since it may need a setting that holds only until then.
    """
    engine, max_item_id = search.engine, _max_item_id(search, frequent_items)
    common_items = range(1, min(max_item_id, search.tuning.common_items) + 1)
    rare_items = range(common_items.stop, max_item_id + 1)
    with engine.counting_in_arrays() as bits:
        query = load(
            "mining/levels/common_pairs", slots=common_items.stop, **_shared_values(search, common_items, extras)
        )
        yield search.prune_by_group(query)
        if not rare_items:
            return
        buckets = _frequent_buckets(search, rare_items, bits)
    candidates = search.tails.pairs
    if buckets:
        # An item's possible partners are the items before it, so its id is about how many they are.
        query = sql("SELECT coalesce(sum(item_id / $per_item), 0) FROM $table", **buckets._asdict())
        candidates = min(candidates, engine.local.row(query)[0])
    for items in search.split_items(rare_items, candidates / search.tuning.rows_per_statement):
        yield search.prune_by_group(_rare_pairs(search, items, buckets, extras))


def _max_item_id(search: Search, frequent_items: WorkingTable) -> int:
    return int(search.engine.local.row(sql("SELECT coalesce(max(item_id), 1) FROM $level", level=frequent_items))[0])


def _frequent_buckets(search: Search, items: range, bits: int) -> _Buckets | None:
    """Find the buckets that could hold a frequent pair. Returns None where nearly all would, and so none is ruled out.

    The counters of all these items' buckets must fit an array that is addressed by that many `bits`.
    """
    engine, tails = search.engine, search.tails
    # With this many buckets for each item, the average bucket would just reach the minimum count.
    break_even = tails.pairs / len(items) / search.min_count
    # A few times as many keep most buckets well below it. Any more would only crowd the cache.
    # A key of n values takes up the bits of n + 1, hence the - 2 and the + 1.
    per_item = 2 ** min(math.ceil(3 * break_even + 2).bit_length(), bits - (len(items) + 1).bit_length()) - 2
    # A giant basket would add to every bucket many times over. So a few are skipped, and assumed to hold every pair.
    skipped = tails.giant_baskets if tails.giant_baskets < search.min_count / 2 else 0
    # Giants inflate the average, and other groups have higher thresholds, so with either any buckets may help.
    if per_item < (1 if skipped or search.min_counts_differ else break_even / 2):
        return None
    tests = [sql("is_target")] if search.has_targets else []
    if skipped:
        tests.append(sql("array_length(partners) < $giant", giant=search.tuning.giant_basket))
    query = load(
        "mining/levels/frequent_buckets",
        tails=tails.of(items),
        first=items[0],
        slots=len(items),
        buckets=per_item,
        is_counted=all_of(tests),
        skipped=skipped,
        tested_count=search.tested_count,
        min_count=search.min_count,
    )
    return _Buckets(engine.local.create("frequent_buckets", engine.fetched(search.prune_by_group(query))), per_item)


def _rare_pairs(search: Search, items: range, buckets: _Buckets | None, extras: PairExtras) -> Sql:
    """The frequent pairs whose first item is in the range. With buckets, no pair outside those is counted."""
    values = _shared_values(search, items, extras)
    has_a_bucket = is_in_a_bucket = sql("true")
    if buckets:
        in_range = sql("$table WHERE item_id BETWEEN $first AND $last", table=buckets.table, **values)
        has_a_bucket = sql("first_item IN (SELECT item_id FROM $buckets)", buckets=in_range)
        is_in_a_bucket = sql(
            "CAST(first_item AS BIGINT) * $per_item + partner % $per_item "
            "IN (SELECT CAST(item_id AS BIGINT) * $per_item + bucket FROM $buckets)",
            per_item=buckets.per_item,
            buckets=in_range,
        )
        if reach := _reach(search, items, extras):
            has_a_bucket = sql("true")
            is_in_a_bucket = sql("(partner <= $reach OR $test)", reach=reach, test=is_in_a_bucket)
    query = load("mining/levels/rare_pairs", has_a_bucket=has_a_bucket, is_in_a_bucket=is_in_a_bucket, **values)
    return query.hinted(Hint.JOINS_AS_WRITTEN)


def _shared_values(search: Search, items: range, extras: PairExtras) -> dict[str, Value]:
    """The values that the statements for common pairs and for rare pairs both take."""
    is_kept = sql("$count >= $least", count=search.tested_count, least=search.min_count)
    if reach := _reach(search, items, extras):
        is_kept = sql("$is_frequent OR item_id <= $reach", is_frequent=is_kept, reach=reach)
    return {
        "first": items[0],
        "last": items[-1],
        "tails": search.tails.of(items),
        "columns": leading([sql("is_target")] if search.has_targets else extras.columns),
        "are_unrelated": search.are_unrelated(sql("first_item"), sql("partner")),
        "counts": [*search.count_columns(sql("count(*)"), sql("count(*) FILTER (is_target)")), *extras.totals],
        "is_kept": is_kept,
    }


def _reach(search: Search, items: range, extras: PairExtras) -> int:
    """The furthest that any of these items reaches, or 0."""
    if not extras.reaches:
        return 0
    query = "SELECT coalesce(max(reach), 0) FROM $reaches WHERE item_id BETWEEN $first AND $last"
    return int(search.engine.local.row(sql(query, reaches=extras.reaches, first=items[0], last=items[-1]))[0])
