"""How many new buyers of one item would go on to try another by chance, and in which order.

Chance deals out each cell's new items afresh among its visits, so that every visit keeps its number of them. A cell
holds the visits of the same few days by customers who had tried about as many items. That allows for seasons, launches
and promotions, for customers who try everything, for newcomers who try the staples first, and for the end of the sales.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pipeline.arrays import IntArray, run_starts
from pipeline.engines import Engine
from pipeline.sequencing.trials import Trials
from pipeline.statements import Sql, load, sql

# The expected counts of so many items by so many others are one product of matrices.
_TILE = 1024


@dataclass(frozen=True)
class NewItemModel:
    """Two matrices, each with a row for each item and a column for each cell."""

    # How many new items the item's new buyers tried in the cell, within the gap after they first bought it.
    exposures: sparse.csr_array
    # The item's share of the cell's new items.
    shares: sparse.csr_array

    def expected(self, first_ids: IntArray, next_ids: IntArray) -> NDArray[np.float64]:
        """Give the expected count of each pair."""
        (firsts, rows), (nexts, columns) = (np.unique(each, return_inverse=True) for each in (first_ids, next_ids))
        order, counts = np.lexsort((columns // _TILE, rows // _TILE)), np.zeros(len(rows))
        for pairs in np.split(order, run_starts(rows[order] // _TILE, columns[order] // _TILE))[1:]:
            top, left = rows[pairs[0]] // _TILE * _TILE, columns[pairs[0]] // _TILE * _TILE
            exposures, shares = self.exposures[firsts[top : top + _TILE]], self.shares[nexts[left : left + _TILE]]
            tile = exposures.toarray() @ shares.toarray().T
            counts[pairs] = tile[rows[pairs] - top, columns[pairs] - left]
        return counts


def fit(engine: Engine, trials: Trials, item_count: int) -> NewItemModel:
    """Total the model's matrices, for items whose `sequence_id` runs from 1 to `item_count`."""

    def matrix(path: str) -> sparse.csr_array:
        query = load(path, firsts=trials.firsts, trials=trials.visits, followed=trials.followed)
        found = engine.local.arrays(engine.fetched(query))
        places = found["sequence_id"], np.searchsorted(trials.cells, found["cell"])
        return sparse.csr_array((found["value"], places), shape=(item_count + 1, len(trials.cells)))

    return NewItemModel(matrix("sequencing/next/exposures"), matrix("sequencing/next/shares"))


def chance_of_coming_first(times: Sql, other_times: Sql) -> Sql:
    """An upper bound on the chance that an item is tried before another, if the customer's days are shuffled.

    It is for a customer who bought each on so many days, and tried both within the gap. The one that they bought more
    often is the likelier to come first, and most so if the other's days are all but one among its own. But it is also
    the likelier to follow soon, which counts the other way.
    """
    odds = sql(
        "($times - $other + 1) * least($other * soon_share, 1) / (1 - pow(1 - soon_share, $times))",
        times=times,
        other=other_times,
    )
    return sql(
        "CASE WHEN $times > $other THEN 1 - 1 / (1 + $odds) ELSE 0.5 END", times=times, other=other_times, odds=odds
    )
