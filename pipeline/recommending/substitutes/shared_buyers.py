"""Counts the buyers that two items share. It is a matrix product, which SciPy makes far faster than SQL."""

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, slices_of_size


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


def apart_by_category(buyers: csr_array, categories: IntArray) -> csr_array:
    """Give a customer a column for each category that they buy in, so that only items of one category share buyers."""
    keys = categories.repeat(np.diff(buyers.indptr)).astype(np.int64) * buyers.shape[1] + buyers.indices
    distinct, columns = np.unique(keys, return_inverse=True)
    return csr_array((buyers.data, columns, buyers.indptr), shape=(buyers.shape[0], len(distinct)))


def split_by_work(buyers: csr_array, bought: csr_array, work: int) -> list[slice]:
    """Split the items into rows for `count_shared_buyers` that each take up to about so many additions."""
    # A buyer adds to the counts of the items that come before this one in their own row.
    earlier = np.arange(bought.nnz) - bought.indptr[:-1].repeat(np.diff(bought.indptr))
    return slices_of_size(np.bincount(bought.indices, earlier, buyers.shape[0]).astype(np.int64), work)
