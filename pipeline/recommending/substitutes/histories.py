"""Sums up what each customer has bought of each product, a few customers at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, run_starts, sort_pairs
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Spool, to_arrow, to_numpy
from pipeline.errors import InputError
from pipeline.matrix import Flags
from pipeline.recommending.substitutes.matrices import of_lists
from pipeline.sales.accounts import known_customer, shared_accounts
from pipeline.sales.baskets import Baskets
from pipeline.sales.layout.arrays import in_threads, new_spool
from pipeline.statements import Hint, Sql, load, sql

# In each band of customers, the most different items that any has bought are under this many times the fewest.
_BAND_RATIO = 1.25


@dataclass(frozen=True)
class Histories:
    """What each customer has bought. Fees, shared accounts and baskets with no customer are left out."""

    # (customer, customer_id, baskets, is_shared_account), for every customer.
    customers: WorkingTable
    # A row for each customer who has bought a product, in order: (customer_id, visits, lines, item_ids, spent).
    # `visits` are their baskets with a product. With no amounts, `spent` counts each item's baskets.
    blocks: Spool
    # By item id: whether it is a product. Its length is the width of every matrix that has item ids for columns.
    is_product: Flags

    def column(self, name: str) -> IntArray:
        return np.concatenate([to_numpy(block[name]) for block in self.blocks])

    def item_counts(self) -> IntArray:
        """Count the different products that each customer has bought."""
        return np.concatenate([np.diff(to_numpy(block["item_ids"].offsets)) for block in self.blocks])

    def matrices(self) -> Iterator[csr_array]:
        """Yield what was spent, as customer-item matrices."""
        return (of_lists(block["item_ids"], block["spent"], len(self.is_product)) for block in self.blocks)


def size_bands(item_counts: IntArray) -> IntArray:
    """Put customers in bands, from 0, by how many different items they have bought."""
    return np.asarray(np.log(np.maximum(item_counts, 1)) / np.log(_BAND_RATIO), np.int32)


def amounts_of(baskets: Baskets) -> Sql:
    """Give SQL for a basket's amounts in their units, as doubles, which add up whole numbers exactly."""
    return sql("CAST(amounts AS DOUBLE[])" if baskets.roles.amount else "NULL")


def sum_histories(engine: DuckDB, baskets: Baskets, products: WorkingTable, lines_at_a_time: int) -> Histories:
    """Number the customers, and sum up their baskets. `products` has (item_id, baskets)."""
    known = known_customer(shared_accounts(engine, baskets.table()))
    query = load("recommending/substitutes/customers", baskets=baskets.table(), known_customer=known)
    customers = engine.create("numbered_customers", query)
    if not customers.rows:
        raise InputError("No basket has a customer, and substitutes are found from shared buyers. Check --customer.")
    product_ids, counts = engine.arrays(sql("SELECT item_id, baskets FROM $products", products=products)).values()
    is_product = np.zeros(baskets.numbering.names.rows + 1, bool)
    is_product[product_ids] = True
    query = sql(
        """SELECT customer_id, item_ids, $amounts AS amounts FROM $baskets JOIN $customers USING (customer)
        WHERE NOT is_shared_account ORDER BY customer_id""",
        amounts=amounts_of(baskets),
        baskets=baskets.table(),
        customers=customers,
    )
    rows = max(1, lines_at_a_time * baskets.table().rows // int(counts.sum()))
    blocks, in_order = new_spool(engine), engine.batches(query.hinted(Hint.JOINS_AS_WRITTEN), rows)
    for block in in_threads(engine, partial(_sum_block, is_product, bool(baskets.roles.amount)), _whole(in_order)):
        blocks.add(block)
    return Histories(customers, blocks, is_product)


def _whole(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cut batches, which are in order of customer, so that no customer's baskets lie in two."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        customer_ids = to_numpy(batch["customer_id"])
        if last_start := int(customer_ids.searchsorted(customer_ids[-1])):
            yield pa.concat_batches([*waiting, batch[:last_start]])
            waiting = []
        elif waiting and waiting[-1]["customer_id"][-1].as_py() != customer_ids[0]:
            yield pa.concat_batches(waiting)
            waiting = []
        waiting.append(batch[last_start:])
    if waiting:
        yield pa.concat_batches(waiting)


def _sum_block(is_product: Flags, has_amounts: bool, baskets: pa.RecordBatch) -> pa.RecordBatch:
    """Turn some customers' baskets into rows of `Histories.blocks`."""
    item_ids = to_numpy(baskets["item_ids"].flatten())
    kept = np.flatnonzero(is_product.take(item_ids)).astype(np.int32)
    basket_of_line = np.arange(len(baskets), dtype=np.int32).repeat(np.diff(to_numpy(baskets["item_ids"].offsets)))[
        kept
    ]
    owners = to_numpy(baskets["customer_id"]).take(basket_of_line)
    first_lines = run_starts(owners)
    lines = np.diff(first_lines, append=len(owners))
    visits = np.diff(run_starts(basket_of_line).searchsorted(first_lines), append=len(run_starts(basket_of_line)))

    keys, order = sort_pairs(np.arange(len(lines)).repeat(lines) * len(is_product) + item_ids.take(kept), kept)
    amounts = to_numpy(baskets["amounts"].flatten()).take(order) if has_amounts else np.ones(len(order))
    starts = run_starts(keys)
    offsets = to_arrow(np.append(starts.searchsorted(first_lines), len(starts)).astype(np.int32))
    return pa.record_batch(
        {
            "customer_id": to_arrow(owners[first_lines]),
            "visits": to_arrow(visits),
            "lines": to_arrow(lines),
            "item_ids": pa.ListArray.from_arrays(offsets, to_arrow(item_ids.take(order.take(starts)))),
            "spent": pa.ListArray.from_arrays(offsets, to_arrow(np.add.reduceat(amounts, starts))),
        }
    )
