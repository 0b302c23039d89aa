"""Each line's tail: the commoner items of its basket. Joining a line to its tail makes each pair just once."""

import math
from functools import partial

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.search import Tails
from pipeline.mining.tuning import Tuning
from pipeline.statements import Sql, load, sql


def of_baskets(
    engine: Engine,
    baskets: WorkingTable,
    items: WorkingTable,
    floors: WorkingTable,
    tuning: Tuning,
    *,
    has_targets: bool = False,
    has_sizes: bool = False,
) -> Tails:
    """For the items that reach their group's floor. With targets, baskets and tails have `is_target`.

    With sizes, a tail has its whole basket's, as `size`.
    """
    lines, pairs, giants = engine.row(load("mining/layout/basket_lengths", baskets=baskets, giant=tuning.giant_basket))
    if isinstance(engine, DuckDB) and pairs > tuning.pairs_in_sql:
        from pipeline.mining.layout import arrays

        query = "SELECT coalesce(max(item_id), 0) FROM $items JOIN $floors USING (group_key) WHERE count >= min_count"
        (last_item,) = engine.row(sql(query, items=items, floors=floors))
        rows = math.ceil(tuning.lines_in_a_block * baskets.rows / lines)
        with engine.progress.step("layout"):
            laid_out = arrays.tails(engine, baskets, last_item, rows, has_targets=has_targets, has_sizes=has_sizes)
        return Tails(laid_out, pairs, giants, has_positions=True)
    return Tails(partial(in_sql, baskets, has_targets=has_targets, has_sizes=has_sizes), pairs, giants)


def in_sql(baskets: WorkingTable, items: range, *, has_targets: bool, has_sizes: bool = False) -> Sql:
    beside = sql(", is_target" if has_targets else ", size" if has_sizes else "")
    sized = sql("(SELECT item_ids, array_length(item_ids) AS size FROM $baskets) AS sized", baskets=baskets)
    values = {"baskets": sized if has_sizes else baskets, "beside": beside}
    return load("mining/layout/tails", first=items.start, last=items.stop - 1, **values)
