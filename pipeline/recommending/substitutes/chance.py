"""Finds the pairs of items that share more buyers than chance would give them. Each customer counts once.

Heavy buyers have bought more of everything, so chance is worked out within bands of customers. Two items that are sold
in the same stores or weeks share buyers too, so it is then raised by a factor for each of those.
"""

from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from pipeline.arrays import IntArray, run_starts, slices_of_size
from pipeline.matrix import Flags, Floats
from pipeline.recommending.substitutes.matrices import one_hot, row_products, rows_as_shares, rows_of_cells, with_values
from pipeline.recommending.substitutes.panel import MIN_CUSTOMERS, Panel
from pipeline.recommending.substitutes.shared_buyers import apart_by_category, count_shared_buyers, split_by_work
from pipeline.recommending.substitutes.significance import benjamini_hochberg, deviation, upper_tail
from pipeline.threads import ordered_map

_FALSE_DISCOVERY_RATE = 0.05
# However many others pass, a pair must be this many standard deviations beyond chance.
_MIN_DEVIATION = 3.5
# The model is not perfect, so a count is tested against this many times what it expects.
_MARGIN = 1.05
# With enough customers, any shared taste is beyond chance. A pair with a lower score than this is too weak to act on.
_MIN_SCORE = 0.05
# A product counts about this many meetings of two items in a customer's history, which bounds its memory.
_WORK_AT_A_TIME = 12_000_000
# Each thread holds a whole product.
_MAX_THREADS = 4
# Expected counts are worked out for this many items' pairs at a time, or for this many pairs.
_ITEMS_AT_A_TIME, _PAIRS_AT_A_TIME = 64, 20_000


@dataclass(frozen=True)
class ItemPairs:
    """Pairs of the panel's items, in order of `a` and then `b`. Of each, `a` is the lower, and so the commoner."""

    a: IntArray
    b: IntArray
    # The buyers that they share beyond chance, over the geometric mean of their numbers of buyers.
    score: Floats

    def __getitem__(self, chosen: Flags) -> "ItemPairs":
        return ItemPairs(*(getattr(self, each.name)[chosen] for each in fields(self)))

    def ranks(self) -> IntArray:
        """Give two rows: each pair's place among those of `a`, and of `b`, from 1. Ties go to the commoner partner."""
        item, partner = np.append(self.a, self.b), np.append(self.b, self.a)
        order = np.lexsort((partner, -np.tile(self.score, 2), item))
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - item[order].searchsorted(item[order]) + 1
        return ranks.reshape(2, -1)


@dataclass(frozen=True)
class _BandModel:
    """Chance, if each item's buyers in a band were any of its customers. Each matrix has a row for each item.

    The shared buyers of two items are then hypergeometric in each band. Their mean is the dot product of the items'
    `means`, and their variance that of their `variances`.
    """

    means: Floats
    variances: Floats


def find_shared_buyers(panel: Panel, categories: IntArray | None, threads: int) -> ItemPairs:
    """Find the pairs that are beyond chance. With `categories`, only items of one that is above 0 are paired."""
    buyers = with_values(panel.purchases)
    model, buyer_counts = _fit_bands(buyers, panel.band), np.diff(buyers.indptr)
    a, b, shared = _find_candidates(buyers, model, categories, threads)
    factor = np.ones(len(a))
    for cells in (panel.store, panel.week):
        if len(a) and cells.any():
            factor *= np.maximum(_overlap(panel, cells, a, b, threads), 1)
    expected, variance = (factor * _dot_rows(each, a, b) for each in (model.means, model.variances))
    deviations = deviation(shared, _MARGIN * expected, _MARGIN * variance)
    scores = _scores(shared - expected, buyer_counts, a, b)
    p_values = np.where((deviations >= _MIN_DEVIATION) & (scores >= _MIN_SCORE), upper_tail(deviations), 1)
    sizes = np.array([len(buyer_counts)]) if categories is None else np.bincount(categories)[1:]
    is_real = benjamini_hochberg(p_values, int((sizes * (sizes - 1) // 2).sum()), _FALSE_DISCOVERY_RATE)
    return ItemPairs(a, b, scores.round(6))[is_real]


def _scores(excess: Floats, buyer_counts: IntArray, a: IntArray, b: IntArray) -> Floats:
    return np.asarray(excess / np.sqrt(buyer_counts[a].astype(float) * buyer_counts[b]))


def _fit_bands(buyers: csr_array, band: IntArray) -> _BandModel:
    customers = np.bincount(band)
    counts = (buyers @ one_hot(band, len(customers))).toarray()
    variances = counts * (1 - counts / customers) / np.sqrt(np.maximum(customers - 1, 1))
    return _BandModel(counts / np.sqrt(customers), variances)


def _find_candidates(
    buyers: csr_array, model: _BandModel, categories: IntArray | None, threads: int
) -> tuple[IntArray, IntArray, Floats]:
    """Find (a, b, shared buyers) for the pairs that pass by bands alone. Stores and weeks can only fail more."""
    if categories is not None:
        buyers = apart_by_category(buyers, categories)
    bought = buyers.T.tocsr()
    search = partial(_search_rows, buyers, bought, model, categories)
    with threadpool_limits(1, "blas"):
        found = list(ordered_map(search, split_by_work(buyers, bought, _WORK_AT_A_TIME), min(threads, _MAX_THREADS)))
    a, b, shared = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((b, a))
    return a[order], b[order], shared[order]


def _search_rows(
    buyers: csr_array, bought: csr_array, model: _BandModel, categories: IntArray | None, rows: slice
) -> tuple[IntArray, IntArray, Floats]:
    """Find the candidates whose rarer item is one of these."""
    b, a, counts = count_shared_buyers(buyers, bought, rows, MIN_CUSTOMERS)
    if categories is not None:
        has_category = categories[a] > 0
        a, b, counts = a[has_category], b[has_category], counts[has_category]
    shared = counts.astype(float)
    expected, variance = (_dot_rows_densely(each, a, b, rows) for each in (model.means, model.variances))
    near = np.flatnonzero(_scores(shared - expected, np.diff(buyers.indptr), a, b) >= _MIN_SCORE)
    passed = near[deviation(shared[near], _MARGIN * expected[near], _MARGIN * variance[near]) >= _MIN_DEVIATION]
    return a[passed], b[passed], shared[passed]


def _overlap(panel: Panel, cells: IntArray, a: IntArray, b: IntArray, threads: int) -> Floats:
    """Say how many times likelier than others the buyers of `a` are to shop where, or when, `b` is sold.

    `cells` has each basket's store, or its week. Each buyer of an item counts once, shared out among their cells.
    """
    in_cell, of_customer = one_hot(cells, cells.max() + 1), one_hot(panel.customer, len(panel.band))
    # A customer's different items, shared out as their lines are.
    shopping = rows_as_shares(csr_array(of_customer.T @ with_values(in_cell, panel.size)))
    shopping.data *= panel.item_count.take(rows_of_cells(shopping))
    commoner, a_rows = np.unique(a, return_inverse=True)
    of_buyers = rows_as_shares(with_values(panel.purchases)[commoner] @ shopping)
    of_buyers.data /= (shopping.sum(axis=0) / shopping.sum()).take(of_buyers.indices)
    return row_products(of_buyers, rows_as_shares(_shares_of_buyers(panel) @ in_cell), a_rows, b, threads)


def _shares_of_buyers(panel: Panel) -> csr_array:
    """Give `Panel.baskets`, with each cell as its share of its customer's baskets that hold the item."""
    starts = run_starts(rows_of_cells(panel.baskets), panel.customer.take(panel.baskets.indices))
    lengths = np.diff(starts, append=panel.baskets.nnz)
    return with_values(panel.baskets, (1 / lengths).repeat(lengths))


def _dot_rows(matrix: Floats, a: IntArray, b: IntArray) -> Floats:
    parts = slices_of_size(np.ones(len(a), np.int32), _PAIRS_AT_A_TIME)
    return np.concatenate([np.einsum("ij,ij->i", matrix[a[part]], matrix[b[part]]) for part in parts])


def _dot_rows_densely(matrix: Floats, a: IntArray, b: IntArray, rows: slice) -> Floats:
    """Do as `_dot_rows`, far more quickly, for many pairs that are in order of `b`, which is among `rows`.

    It multiplies a few of those items at a time by all their partners.
    """
    products, firsts = np.empty(len(a)), range(rows.start, rows.stop, _ITEMS_AT_A_TIME)
    for first, (start, stop) in zip(firsts, pairwise([*b.searchsorted(firsts), len(b)]), strict=True):
        is_partner = np.zeros(rows.stop, bool)
        is_partner[a[start:stop]] = True
        partners, columns = np.flatnonzero(is_partner), np.empty(rows.stop, np.int64)
        columns[partners] = np.arange(len(partners))
        dense = matrix[first : first + _ITEMS_AT_A_TIME] @ matrix[partners].T
        products[start:stop] = dense.take((b[start:stop] - first) * len(partners) + columns.take(a[start:stop]))
    return products
