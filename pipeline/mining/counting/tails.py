"""The baskets, laid out for counting: each line with its tail, which is the commoner items of its basket.

The basket [1, 4, 9] gives item 4 the tail [1], and item 9 the tail [1, 4]. So joining each line to its tail makes each
of a basket's pairs just once. The line's item is the pair's `first_item`, and the tail holds its `partners`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.tuning import Tuning
from pipeline.statements import Sql, load, sql


@dataclass(frozen=True)
class Tails:
    """The tails of all the baskets."""

    # For a range of first items, gives a table of (first_item, partners, is_target) and, if it was asked for, the
    # `size` of the whole basket.
    of: Callable[[range], Sql]
    # How many pairs all the baskets hold, and how many baskets are longer than `Tuning.giant_basket`.
    pairs: float
    giant_baskets: int
    # Whether that table has `position` too: the basket's bit in its first item's bitmaps.
    has_positions: bool


def lay_out(
    engine: Engine,
    baskets: WorkingTable,
    items: WorkingTable,
    min_counts: WorkingTable,
    tuning: Tuning,
    *,
    has_targets: bool = False,
    with_sizes: bool = False,
) -> Tails:
    """Build the tails of the items that reach their group's minimum count.

    `baskets` has `item_ids` and, with targets, `is_target`. Large inputs on DuckDB go through NumPy, and all else SQL.
    """
    query = (
        "SELECT sum(size), sum(size * (size - 1) / 2), count(*) FILTER (size > $giant)\n"
        "FROM (SELECT CAST(array_length(item_ids) AS BIGINT) AS size FROM $baskets) AS sizes"
    )
    lines, pairs, giants = engine.row(sql(query, baskets=baskets, giant=tuning.giant_basket))

    def in_sql(ids: range) -> Sql:
        is_target = sql("is_target" if has_targets else "true")
        tails = load("mining/levels/tails", baskets=baskets, is_target=is_target, first=ids.start, last=ids.stop - 1)
        return sql("(\n$tails\n    ) AS tails", tails=tails)

    if not (isinstance(engine, DuckDB) and pairs > tuning.pairs_in_sql):
        return Tails(in_sql, pairs, giants, has_positions=False)
    from pipeline.mining.counting import tail_arrays  # It loads NumPy and Arrow.

    query = "SELECT coalesce(max(item_id), 0) FROM $items JOIN $min_counts USING (group_key) WHERE count >= min_count"
    (max_item_id,) = engine.row(sql(query, items=items, min_counts=min_counts))
    per_block = math.ceil(tuning.lines_in_a_block * baskets.rows / lines)
    with engine.progress.step("layout"):
        views = tail_arrays.lay_out(
            engine, baskets, max_item_id, per_block, has_targets=has_targets, with_sizes=with_sizes
        )
    return Tails(views, pairs, giants, has_positions=True)
