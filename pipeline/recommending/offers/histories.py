"""Numbers the customers, and sums up their purchases of each item."""

from datetime import date
from typing import NamedTuple

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.recommending.batches import Recipients
from pipeline.sales.blocks import Blocks
from pipeline.statements import Hint, load, sql

# For repeats, purchases are counted twice, with these half-lives in days.
_LONG_HALF_LIFE, _SHORT_HALF_LIFE = 120, 14
# Histories are summed for about this many blocks of lines at a time, which is far quicker than all at once.
_BLOCKS_AT_A_TIME = 8


class Purchases(NamedTuple):
    """The sales that offers are learnt from."""

    # (customer, day, item_ids), from `Sales.purchases`.
    table: WorkingTable
    as_of: date
    blocks: Blocks


def sum_histories(engine: DuckDB, purchases: Purchases, *, repeats: bool) -> Recipients:
    """Give the customers, with the columns of `customers.sql`, and their items, with those of `histories.sql`."""
    tables = {"purchases": purchases.table, "as_of": str(purchases.as_of)}
    customers = engine.create("customers", load("recommending/offers/customers", **tables))
    if not customers.rows:
        raise InputError("No line has a customer, a basket key, an item and a date. Check --customer and --date.")
    half_lives = {"long_half_life": _LONG_HALF_LIFE, "short_half_life": _SHORT_HALF_LIFE}
    query = load("recommending/offers/visits", customers=customers, **tables, **half_lives)
    visits = engine.create("visits", query.hinted(Hint.JOINS_AS_WRITTEN))
    ranges = sql(
        "SELECT min(recipient_id), max(recipient_id) FROM $customers GROUP BY lines_so_far // $lines ORDER BY 1",
        customers=customers,
        lines=_BLOCKS_AT_A_TIME * purchases.blocks.lines_in_a_block,
    )
    columns = sql("*" if repeats else "recipient_id, item_id, days_since_first")
    parts = (
        load("recommending/offers/histories", visits=visits, first=first, last=last, columns=columns)
        for first, last in engine.rows(ranges)
    )
    histories = create_in_parts(engine, "histories", parts)
    engine.drop(visits)
    return Recipients(customers, histories)
