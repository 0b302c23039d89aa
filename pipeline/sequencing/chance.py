"""How likely a customer is to try an item by chance.

On a visit, that is the number of new items that they try, times the item's share of the new items that were tried in
the same period by customers who lacked it. So it allows for customers who try everything, for seasons, launches and
promotions, and for the end of the sales, after which nobody tries anything.

Summed over all of an item's new buyers, that is a product of two matrices. `followers.py` then finds those who did not
lack the other item, so that their part can be taken off. A rough expectation, which takes no notice of who lacks what,
shows which pairs are worth that work.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pipeline.arrays import IntArray, run_starts
from pipeline.engines import Engine, WorkingTable
from pipeline.matrix import Floats
from pipeline.sequencing.trials import TrialTables
from pipeline.statements import Hint, Sql, load, sql

# The sums for so many items by so many others are worked out at a time.
_TILE = 1024


@dataclass(frozen=True)
class NewItemModel:
    """Each matrix has a row for each item's `sequence_id`, and a column for each of `TrialTables.periods`."""

    engine: Engine
    trials: TrialTables
    # In the local engine, with the columns of `shares.sql`.
    totals: WorkingTable
    # How many new items the item's new buyers tried, within the gap after they first bought it.
    exposures: sparse.csr_array

    def shares(self) -> sparse.csr_array:
        """Give each item's share of all the new items."""
        query = sql("SELECT sequence_id, period, buyers / new_items AS value FROM $totals", totals=self.totals)
        return _matrix(self.engine, query, self.trials)

    def rates(self, pairs: WorkingTable) -> sparse.csr_array:
        """Give each item's share of the new items of those who lacked it, for the items that are a pair's `next_id`."""
        query = load("sequencing/next/known", firsts=self.trials.firsts, trials=self.trials.visits, pairs=pairs)
        with self.engine.counting_in_arrays():
            known = self.engine.local.create("known", self.engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN)))
        rates = """SELECT sequence_id, period, buyers / (totals.new_items - coalesce(known.new_items, 0)) AS value
            FROM $totals AS totals LEFT JOIN $known AS known USING (sequence_id, period)"""
        return _matrix(self.engine, sql(rates, totals=self.totals, known=known), self.trials)

    def summed(self, shares: sparse.csr_array, first_ids: IntArray, next_ids: IntArray) -> Floats:
        """For each pair, sum the next item's chances over all new buyers of the first, given `shares` or `rates`."""
        (firsts, rows), (nexts, columns) = (np.unique(each, return_inverse=True) for each in (first_ids, next_ids))
        tiles = rows // _TILE * len(nexts) + columns // _TILE
        order, sums = np.argsort(tiles, kind="stable"), np.zeros(len(rows))
        for pairs in np.split(order, run_starts(tiles[order]))[1:]:
            top, left = rows[pairs[0]] // _TILE * _TILE, columns[pairs[0]] // _TILE * _TILE
            tile = self.exposures[firsts[top : top + _TILE]].toarray() @ shares[nexts[left : left + _TILE]].toarray().T
            sums[pairs] = tile[rows[pairs] - top, columns[pairs] - left]
        return sums


def fit(engine: Engine, trials: TrialTables) -> NewItemModel:
    query = load("sequencing/next/shares", firsts=trials.firsts, trials=trials.visits)
    totals = engine.local.create("new_item_totals", engine.fetched(query))
    query = load("sequencing/next/exposures", firsts=trials.firsts, followed=trials.followed)
    return NewItemModel(engine, trials, totals, _matrix(engine, engine.fetched(query), trials))


def _matrix(engine: Engine, query: Sql, trials: TrialTables) -> sparse.csr_array:
    """Make a matrix from a local query for (sequence_id, period, value)."""
    cells = engine.local.arrays(query)
    (last_id,) = engine.local.row(sql("SELECT coalesce(max(sequence_id), 0) FROM $items", items=trials.items))
    places = cells["sequence_id"], np.searchsorted(trials.periods, cells["period"])
    return sparse.csr_array((cells["value"], places), shape=(last_id + 1, len(trials.periods)))


def chance_of_coming_first(times: IntArray, other_times: IntArray, soon_share: Floats) -> Floats:
    """An upper bound on the chance that an item is tried before another, if the customer's days are shuffled.

    It is for customers who bought each on so many days, tried both within the gap, and had `soon_share` of their later
    visits within it. The item that is bought more often is the likelier to come first, and most so if all but one of
    the other's days are among its own. But it is also the likelier to follow soon, which counts the other way.
    """
    odds = (np.abs(times - other_times) + 1) * np.minimum(other_times * soon_share, 1) / (1 - (1 - soon_share) ** times)
    return np.where(times > other_times, odds / (1 + odds), 0.5)
