"""Each line's tail: the commoner items of its basket. Joining a line to its tail makes each pair just once."""

import math

from pipeline.engines import Engine, Made
from pipeline.engines.duck import DuckDB
from pipeline.mining.search import Tails, Tuning
from pipeline.statements import Sql, load, sql


def of_baskets(
    engine: Engine, baskets: Made, items: Made, floors: Made, tuning: Tuning, *, has_targets: bool = False
) -> Tails:
    """For the items that reach their group's floor. With targets, baskets and tails have `is_target`."""
    lines, pairs, giants = engine.row(load("mining/layout/basket_lengths", baskets=baskets, giant=tuning.giant_basket))
    if isinstance(engine, DuckDB) and pairs > tuning.pairs_in_sql:
        from pipeline.mining.layout import arrays

        query = "SELECT coalesce(max(item_id), 0) FROM $items JOIN $floors USING (group_key) WHERE count >= min_count"
        (last_item,) = engine.row(sql(query, items=items, floors=floors))
        rows = math.ceil(tuning.lines_in_a_block * baskets.rows / lines)
        with engine.progress.step("layout"):
            laid_out = arrays.tails(engine, baskets, last_item, rows, has_targets=has_targets)
        return Tails(laid_out, pairs, giants, has_positions=True)
    return Tails(lambda items: in_sql(baskets, items, has_targets=has_targets), pairs, giants)


def in_sql(baskets: Made, items: range, *, has_targets: bool) -> Sql:
    is_target = sql(", is_target" if has_targets else "")
    return load("mining/layout/tails", baskets=baskets, first=items.start, last=items.stop - 1, is_target=is_target)
