"""Fits each item's effects for the stores, the days and the strata of one group."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pipeline.matrix import Floats, Indices
from pipeline.mining.overlap import store_classes
from pipeline.mining.overlap.counts import Cells, GroupCounts

# The rounds of iterative proportional fitting. Each leaves a fifth of the error where a large store opens late.
_ROUNDS = 4
# Where an item's stores have less than this much of their usual share of the lines, they are shut, and its effect is 1.
_SHUT = 0.05
# However few items a cell has, the chance that a further line is of a further item is not put below this.
_LEAST_CHANCE_OF_ANOTHER_ITEM = 0.25
# Effects are fitted for this many items at a time, and the stores' stay sparse if they are more numbers than this.
_ITEMS_AT_A_TIME, _MOST_DENSE = 2_000, 50_000_000

Singles = NDArray[np.float32]


class Effects(NamedTuple):
    """The items' effects in the stores, on the days or in the strata."""

    # A row for each item, and a column for each cell.
    values: Singles | csr_array
    # For the overlap of so many items, gives a row for each class with the weight of each cell.
    weights: Callable[[int], NDArray[np.floating[Any]]]
    # A row for each item, with what to multiply its effects by, in each class, to make their mean 1.
    scales: Singles
    # For each item, what one basket adds to the overlap of two items that are in no other.
    leverages: Floats


class Model(NamedTuple):
    """One group's effects."""

    stores: Effects
    # What the days and the sizes add to the stores' effects.
    days: Effects
    strata: Effects
    # The effects of the sizes when nothing else is allowed for.
    strata_alone: Effects
    # The share of all pairs of lines that lie in one basket.
    same_basket_share: float
    # For each item, the variance of its effects over the stores plus that over the days, less what luck gives.
    unevenness: Floats


def fit(counts: GroupCounts, item_ids: Indices) -> Model:
    """Fit the model for these items, which become its rows."""
    rows, strata, days = counts.item_ids.searchsorted(item_ids), counts.strata, counts.days
    classes = store_classes.classify(counts)
    members, store_shares = store_classes.members(classes), _row_shares(counts.store_items[rows])
    store_lines = strata.lines.sum(axis=1)

    def store_weights(k: int) -> Floats:
        sets = _sets_of_lines(strata, k).sum(axis=1)
        return np.asarray(members.toarray() * (sets / sets.sum() * _short_range_factors(counts.store_items, k)))

    def weights_within(cells: Cells, sizes: Callable[[int], csr_array], members: csr_array) -> Callable[[int], Floats]:
        return lambda k: _row_shares(members @ sizes(k)).toarray() * _short_range_factors(cells.items, k)

    def given_stores(cells: Cells, sizes: Callable[[int], csr_array]) -> Effects:
        shares = _row_shares(cells.items[rows])
        values, means = _fit_effects(shares, store_shares, cells.lines, classes)
        return _effects(values, weights_within(cells, sizes, members), means, shares, cells.lines.sum(axis=0))

    def alone(shares: csr_array, lines: Floats, weights: Callable[[int], Floats]) -> Effects:
        rates = csr_array(shares * (lines.sum() / lines), dtype=np.float32)
        values = rates.toarray() if np.prod(rates.shape) <= _MOST_DENSE else rates
        return _effects(values, weights, np.ones((len(rows), 1)), shares, lines)

    sets_of_lines, one_class = partial(_sets_of_lines, strata), store_classes.members(np.zeros_like(classes))
    of_stores, of_days = alone(store_shares, store_lines, store_weights), given_stores(days, lambda _: days.lines)
    all_sizes = weights_within(strata, sets_of_lines, one_class)
    return Model(
        stores=of_stores,
        days=of_days,
        strata=given_stores(strata, sets_of_lines),
        strata_alone=alone(_row_shares(strata.items[rows]), strata.lines.sum(axis=0), all_sizes),
        same_basket_share=sets_of_lines(2).sum() / store_lines.sum() ** 2,
        unevenness=_variances(of_stores, counts.store_items[rows]) + _variances(of_days, days.items[rows]),
    )


def _variances(effects: Effects, counts: csr_array) -> Floats:
    mean_squares = ((counts * effects.values).sum(axis=1) - effects.leverages) / counts.sum(axis=1)
    return np.asarray(np.maximum(mean_squares - 1, 0))


def _effects(
    values: Singles | csr_array, weights: Callable[[int], Floats], means: Floats, shares: csr_array, lines: Floats
) -> Effects:
    scales = np.divide(1, means, out=np.zeros_like(means), where=means > 0).astype(np.float32)
    # Single precision is twice as quick for the many pairs, but a long itemset's product would overflow it.
    cached = cache(lambda k: weights(k).astype(np.float32) if k == 2 else weights(k))
    return Effects(values, cached, scales, shares @ (lines.sum() / lines))


def _fit_effects(
    shares: csr_array, store_shares: csr_array, lines: csr_array, classes: Indices
) -> tuple[Singles, Floats]:
    """Fit the items' effects in some cells, given their stores. Also give the mean of those in each class.

    `shares` and `store_shares` say how each item's baskets are spread, and `lines` has each store's in each cell.
    """
    of_stores, of_classes = _row_shares(lines).toarray(), _row_shares(store_classes.members(classes) @ lines).toarray()
    shut = _SHUT * lines.sum(axis=0) / lines.sum()
    effects, means = np.empty(shares.shape, np.float32), np.ones((shares.shape[0], len(of_classes)))
    for part in (slice(at, at + _ITEMS_AT_A_TIME) for at in range(0, len(means), _ITEMS_AT_A_TIME)):
        observed, in_stores = shares[part].toarray(), store_shares[part].tocoo()
        for _ in range(_ROUNDS if len(of_classes) > 1 else 1):
            store_effects = in_stores.data / np.maximum(means[part][in_stores.row, classes[in_stores.col]], _SHUT)
            exposures = csr_array((store_effects, in_stores.coords), in_stores.shape) @ of_stores
            fitted = np.divide(observed, exposures, out=np.ones_like(observed), where=exposures > shut)
            means[part] = fitted @ of_classes.T
        effects[part] = fitted
    return effects, means


def _sets_of_lines(strata: Cells, k: int) -> csr_array:
    """Count the ways to pick k lines of one basket, in order.

    A stratum's baskets in one store count as of their mean size. Some may be larger, so none is given 0.
    """
    sets = strata.baskets.copy()
    sets.data *= np.maximum(strata.lines.data / sets.data - np.arange(k)[:, None], 1e-4).prod(axis=0)
    return sets


def _short_range_factors(items: csr_array, k: int) -> Floats:
    """A basket holds no item twice, so each set of k items is likelier in a cell that has few to choose from."""
    totals = items.sum(axis=1)
    overall = _chance_of_different_items(totals.sum(keepdims=True), (totals**2).sum(keepdims=True), k)
    return overall / _chance_of_different_items(items.sum(axis=0), items.power(2).sum(axis=0), k)


def _chance_of_different_items(lines: Floats, squared_counts: Floats, k: int) -> Floats:
    """Estimate the chance that k lines, taken at random, are of k different items."""
    chance_of_the_same = (squared_counts - lines) / np.maximum(lines * (lines - 1), 1)
    chances = np.maximum(1 - np.arange(k)[:, None] * chance_of_the_same, _LEAST_CHANCE_OF_ANOTHER_ITEM)
    return np.asarray(chances.prod(axis=0))


def _row_shares(counts: csr_array) -> csr_array:
    return csr_array(counts / np.maximum(counts.sum(axis=1), np.finfo(float).tiny)[:, None])
