"""Counts or weighs the buyers that two items share. It is a matrix product, which SciPy makes far faster than SQL."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, slices_of_size
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.recommending.batches import Recipients, fetch_items, id_ranges
from pipeline.statements import sql
from pipeline.threads import ordered_map

# A product takes customers with about this many items in all.
_ITEMS_AT_A_TIME = 500_000
# If they have bought this share of the candidates, it is quicker to multiply by all the cells, empty or not.
_DENSE_SHARE = 0.04
# Each thread holds a whole product.
_MAX_THREADS = 4


def weigh_shared_buyers(
    engine: DuckDB, customers: Recipients, items: WorkingTable, predictors: int, candidates: int
) -> WorkingTable:
    """Create (predictor_rank, candidate_rank, shared_weight), for the pairs that have any.

    The predictors are the first so many items by `buyers_rank`, and the candidates the first by `fallback_rank`. Each
    customer who has bought both adds their `recent_customer_weight` for the candidate.
    """
    predictor_ids, candidate_ids = (
        engine.arrays(sql("SELECT item_id FROM $items ORDER BY $rank LIMIT $most", items=items, rank=rank, most=most))[
            "item_id"
        ]
        for rank, most in ((sql("buyers_rank"), predictors), (sql("fallback_rank"), candidates))
    )
    (last_item,) = engine.row(sql("SELECT max(item_id) FROM $items", items=items))
    total = np.zeros((len(predictor_ids), len(candidate_ids)))
    blocks = _blocks(engine, customers, last_item + 1)
    for product in ordered_map(
        partial(_product, predictor_ids, candidate_ids), blocks, min(engine.threads, _MAX_THREADS)
    ):
        total += product
    rows, columns = total.nonzero()
    table = {"predictor_rank": rows + 1, "candidate_rank": columns + 1, "shared_weight": total[rows, columns]}
    with engine.borrowing(pa.table({column: to_arrow(values) for column, values in table.items()})) as shared:
        return engine.create("shared_buyers", shared)


def count_shared_buyers(
    buyers: csr_array, bought: csr_array, rows: slice, fewest: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Give (item, earlier item, shared buyers), in order of item, for those of `rows` that share at least `fewest`.

    `buyers` has a row of 1s for each item, with a column for each customer, and `bought` is its transpose.
    """
    product = buyers[rows] @ bought[:, : rows.stop]
    cells = np.flatnonzero(product.data >= fewest)
    items = np.arange(rows.start, rows.stop).repeat(np.diff(cells.searchsorted(product.indptr)))
    is_earlier = product.indices.take(cells) < items
    return items[is_earlier], product.indices.take(cells[is_earlier]), product.data.take(cells[is_earlier])


def split_by_work(buyers: csr_array, bought: csr_array, work: int) -> list[slice]:
    """Split the items into rows for `count_shared_buyers` that each take up to about so many additions."""
    # A buyer adds to the counts of the items that come before this one in their own row.
    earlier = np.arange(bought.nnz) - bought.indptr[:-1].repeat(np.diff(bought.indptr))
    return slices_of_size(np.bincount(bought.indices, earlier, buyers.shape[0]).astype(np.int64), work)


def _blocks(engine: DuckDB, customers: Recipients, item_columns: int) -> Iterator[csr_array]:
    for ids in id_ranges(engine, customers, rows_per_recipient=0):
        _, _, weights = fetch_items(engine, customers, ids, sql("recent_customer_weight"), item_columns)
        yield from (weights[rows] for rows in slices_of_size(np.diff(weights.indptr), _ITEMS_AT_A_TIME))


def _product(predictor_ids: IntArray, candidate_ids: IntArray, weights: csr_array) -> NDArray[np.float64]:
    """The weights are whole numbers, whose sums a double holds exactly, and so they are the same in any order."""
    by_item = weights.T.tocsr()
    buyers, of_candidates = by_item[predictor_ids], by_item[candidate_ids].T
    buyers.data[:] = 1
    if of_candidates.nnz > _DENSE_SHARE * math.prod(of_candidates.shape):
        return np.asarray(buyers @ of_candidates.toarray(order="C"))
    return np.asarray((buyers @ of_candidates).toarray())
