"""The baskets, laid out for counting: each line with its tail, which is the commoner items of its basket.

The basket [1, 4, 9] gives item 4 the tail [1], and item 9 the tail [1, 4]. So joining each line to its tail makes each
of a basket's pairs just once. The line's item is the pair's `first_item`, and the tail holds its `partners`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.tuning import Tuning
from pipeline.sales.layout.lists import suits_arrays
from pipeline.statements import Sql, leading, load, name, sql


@dataclass(frozen=True)
class TailColumns:
    """Which further columns the tails are to have."""

    # `is_target`, and `size`: those of the whole basket.
    is_target: bool = False
    size: bool = False
    # `amount`, which is the line's own money, and `amounts`, which is that of its partners.
    amounts: bool = False
    # The baskets with `customer_lines`, for that column and, where SQL lays them out, for `customer`.
    customers: Sql | None = None


@dataclass(frozen=True)
class Tails:
    """The tails of all the baskets."""

    # For a range of first items, gives a table of (first_item, partners), with any of the `TailColumns`.
    of: Callable[[range], Sql]
    baskets: WorkingTable
    # How many pairs all the baskets hold, and how many baskets are longer than `Tuning.giant_basket`.
    pairs: float
    giant_baskets: int
    # How many baskets make a block for NumPy. None where SQL lays them out.
    baskets_at_a_time: int | None


def lay_out(
    engine: Engine,
    baskets: WorkingTable,
    items: WorkingTable,
    min_counts: WorkingTable,
    tuning: Tuning,
    columns: TailColumns,
    *,
    is_scanned_often: bool = False,
) -> Tails:
    """Build the tails of the items that reach their group's minimum count.

    Large inputs on DuckDB go through NumPy, and all else SQL.
    """
    query = (
        "SELECT sum(size), sum(size * (size - 1) / 2), count(*) FILTER (size > $giant)\n"
        "FROM (SELECT CAST(array_length(item_ids) AS BIGINT) AS size FROM $baskets) AS sizes"
    )
    lines, pairs, giants = engine.row(sql(query, baskets=baskets, giant=tuning.giant_basket))
    if isinstance(engine, DuckDB) and pairs > tuning.pairs_in_sql:
        picks = _from_basket(columns, customer=name("customer_lines"))
        rows = sql("SELECT $picks item_ids FROM $baskets", picks=picks, baskets=columns.customers or baskets)
        if suits_arrays(engine, rows):
            at_a_time = math.ceil(tuning.lines_in_a_block * baskets.rows / lines)
            from pipeline.mining.counting import tail_arrays  # It loads NumPy and Arrow.

            with engine.progress.step("layout"):
                last = _last_frequent_item(engine, items, min_counts)
                views = tail_arrays.lay_out(engine, rows, last, at_a_time, is_scanned_often=is_scanned_often)
            return Tails(views, baskets, pairs, giants, at_a_time)
    return Tails(
        partial(_in_sql, columns.customers or baskets, columns), baskets, pairs, giants, baskets_at_a_time=None
    )


def _from_basket(columns: TailColumns, customer: Sql) -> Sql:
    """What the tails take from a basket besides its items, to stand before others in a SELECT list."""
    picks = [
        (columns.is_target, name("is_target")),
        (columns.size, sql("CAST(array_length(item_ids) AS INTEGER) AS size")),
        (columns.amounts, name("amounts")),
        (columns.customers, customer),
    ]
    return leading(pick for is_wanted, pick in picks if is_wanted)


def _in_sql(baskets: Sql, columns: TailColumns, ids: range) -> Sql:
    whole = {"is_target": columns.is_target, "size": columns.size}
    whole |= dict.fromkeys(("customer", "customer_lines"), bool(columns.customers))
    of_line = [name(each) for each, is_wanted in whole.items() if is_wanted]
    if columns.amounts:
        of_line += [sql("amounts[place] AS amount"), sql("amounts[1:place - 1] AS amounts")]
    picks = {"of_basket": _from_basket(columns, sql("customer, customer_lines")), "of_line": leading(of_line)}
    tails = load("mining/levels/tails", baskets=baskets, first=ids.start, last=ids.stop - 1, **picks)
    return sql("(\n$tails\n    ) AS tails", tails=tails)


def _last_frequent_item(engine: DuckDB, items: WorkingTable, min_counts: WorkingTable) -> int:
    query = "SELECT coalesce(max(item_id), 0) FROM $items JOIN $min_counts USING (group_key) WHERE count >= min_count"
    return int(engine.row(sql(query, items=items, min_counts=min_counts))[0])
