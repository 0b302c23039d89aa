"""Finds the pairs of items that are priced as one line, as the flavours of a yoghurt are.

Such items have the same price, and go on offer in the same weeks. To have the same price all year shows nothing, since
many unrelated items do.
"""

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, slices_of_size
from pipeline.matrix import Flags, Floats
from pipeline.recommending.substitutes.chance import ItemPairs
from pipeline.recommending.substitutes.matrices import rows_of_cells
from pipeline.recommending.substitutes.panel import Panel
from pipeline.recommending.substitutes.significance import deviation

# Two items must have the same price in this share of the weeks in which both were sold.
_MIN_AGREEMENT = 0.5
# That must be this many standard deviations more than their prices would give in any order.
_MIN_DEVIATION = 3
_CELLS_AT_A_TIME = 1_000_000


def are_priced_alike(panel: Panel, pairs: ItemPairs) -> Flags:
    """Mark the pairs whose prices move as one. That takes amounts and dates."""
    if panel.amounts is None or not (panel.week.any() and len(pairs.a)):
        return np.zeros(len(pairs.a), bool)
    prices = _as_codes(_weekly_prices(panel.amounts, panel.week))
    parts = slices_of_size(np.full(len(pairs.a), prices.shape[1]), _CELLS_AT_A_TIME)
    return np.concatenate([_agree(prices[pairs.a[part]], prices[pairs.b[part]]) for part in parts])


def _weekly_prices(amounts: csr_array, week: IntArray) -> Floats:
    """Give each item's price in each week, which is the least that any basket paid for it, or else infinity."""
    least, is_paid = np.full((amounts.shape[0], week.max() + 1), np.inf), amounts.data > 0
    cells = rows_of_cells(amounts).astype(np.int64) * least.shape[1] + week.take(amounts.indices)
    np.minimum.at(least.ravel(), cells[is_paid], amounts.data[is_paid])
    # In a quiet week, every basket may have had several units. That shows as a multiple of the item's median price.
    median = np.take_along_axis(np.sort(least), np.maximum(np.isfinite(least).sum(1, keepdims=True) - 1, 0) // 2, 1)
    with np.errstate(invalid="ignore"):
        return np.where(least % median == 0, median, least)


def _as_codes(prices: Floats) -> IntArray:
    """Number the prices from 1. No price has 0, and so has one that most items had that week, as in a pound shop."""
    is_sold, codes = np.isfinite(prices), np.zeros(prices.shape, np.int32)
    codes[is_sold] = np.unique(prices[is_sold], return_inverse=True)[1] + 1
    for of_week in codes.T:
        _, at, counts = np.unique(of_week, return_inverse=True, return_counts=True)
        of_week[2 * counts[at] > np.count_nonzero(of_week)] = 0
    return codes


def _agree(first: IntArray, second: IntArray) -> Flags:
    """Test each row of two matrices of prices for agreement beyond chance, as Cohen's kappa is tested."""
    both_sold = (first > 0) & (second > 0)
    weeks, matches = np.maximum(both_sold.sum(axis=1), 1), (both_sold & (first == second)).sum(axis=1)
    agrees: Flags = matches >= _MIN_AGREEMENT * weeks
    first, second, both_sold = first[agrees], second[agrees], both_sold[agrees]
    weeks, matches = weeks[agrees], matches[agrees]
    rows, shape = both_sold.nonzero()[0], (len(weeks), max(first.max(initial=0), second.max(initial=0)) + 1)
    # For each pair, the share of those weeks that each item spent at each price.
    p, q = (csr_array((1 / weeks[rows], (rows, each[both_sold])), shape) for each in (first, second))
    chance = (p * q).sum(axis=1)
    variance = chance + chance**2 - (p * q * (p + q)).sum(axis=1)
    agrees[agrees] = deviation(matches.astype(float), weeks * chance, weeks * variance) >= _MIN_DEVIATION
    return agrees
