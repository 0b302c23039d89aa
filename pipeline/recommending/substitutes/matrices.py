"""Small operations on sparse matrices whose rows or columns are customers, baskets and items."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, expand_ranges, run_starts, slices_of_size
from pipeline.engines.spool import to_numpy
from pipeline.matrix import Floats
from pipeline.threads import ordered_map

# `row_products` spreads out this many cells at a time, of which it touches few.
_DENSE_CELLS = 4_000_000
# It gives a thread pairs with about this many cells to look up.
_LOOKUPS_AT_A_TIME = 2_000_000


def of_lists(columns: pa.Array, values: pa.Array | None, width: int) -> csr_array:
    """Make a row of each list of column numbers. Its cells have the `values` that are in step with those, or 1."""
    offsets, indices = to_numpy(columns.offsets), to_numpy(columns.flatten())
    data = np.ones(len(indices), np.int32) if values is None else to_numpy(values.flatten())
    return csr_array((data, indices, offsets - offsets[0]), (len(columns), width), copy=True)


def one_hot(columns: IntArray, width: int) -> csr_array:
    """Make a matrix with a single 1 in each row, in the given column."""
    starts = np.arange(len(columns) + 1, dtype=np.int32)
    return csr_array((np.ones(len(columns), np.int32), columns.astype(np.int32), starts), (len(columns), width))


def with_values(matrix: csr_array, values: NDArray[Any] | None = None) -> csr_array:
    """Give the same cells other values, by default 1."""
    values = np.ones(matrix.nnz, np.int32) if values is None else values
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def rows_of_cells(matrix: csr_array) -> IntArray:
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))


def rows_as_shares(matrix: csr_array) -> csr_array:
    """Divide each row by its sum."""
    return with_values(matrix, matrix.data / matrix.sum(axis=1).repeat(np.diff(matrix.indptr)))


def row_products(left: csr_array, right: csr_array, a: IntArray, b: IntArray, threads: int) -> Floats:
    """Give the dot product of the rows `left[a]` and `right[b]` of each pair. The pairs must be in order of `a`.

    The work goes by the cells of `right[b]`, so that should be the sparser side.
    """
    parts = [(a[part], b[part]) for part in slices_of_size(np.diff(right.indptr)[b], _LOOKUPS_AT_A_TIME)]
    return np.concatenate(list(ordered_map(partial(_row_products, left, right), parts, threads)))


def _row_products(left: csr_array, right: csr_array, pairs: tuple[IntArray, IntArray]) -> Floats:
    """Spread out a few rows of `left` at a time, and look up the cells of `right` in them."""
    (a, b), width = pairs, left.shape[1]
    starts, height = run_starts(a), max(1, _DENSE_CELLS // width)
    dense, products = np.zeros(min(height, len(starts)) * width, left.dtype), np.zeros(len(a))
    for start, stop in pairwise([*starts[::height], len(a)]):
        rows, slots = np.unique(a[start:stop], return_inverse=True)
        slot, cells = expand_ranges(left.indptr[rows], left.indptr[rows + 1])
        filled = slot * width + left.indices.take(cells)
        dense[filled] = left.data.take(cells)
        pair, cells = expand_ranges(right.indptr[b[start:stop]], right.indptr[b[start:stop] + 1])
        terms = dense.take((slots * width).take(pair) + right.indices.take(cells)) * right.data.take(cells)
        products[start:stop] = np.bincount(pair, terms, stop - start)
        dense[filled] = 0
    return products
