"""Learns personal taste: how much likelier a customer is than most to buy each candidate, given what they have bought.

A predictor is a common item. Its lift for a candidate is how much more of its buyers have that candidate than other
items' buyers do. A customer's affinity for a candidate is the mean of their items' lifts. Their score is the
candidate's trial rate, times that affinity raised to a power, which says how far taste is trusted in this shop.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, slices_of_size
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats
from pipeline.recommending.batches import Recipients, fetch_items, id_ranges
from pipeline.recommending.offers.trial_rates import PERIOD, Trials, Trust, best_first, forecast_rates
from pipeline.statements import sql
from pipeline.threads import ordered_map

# Taste is learnt for so many candidates, unless the limits call for more: the items with the highest trial rates.
CANDIDATES = 200
# Only so many items are predictors: those with the most buyers. Any other has a lift of 1.
_PREDICTORS = 8_000
# So many average customers are added to a predictor's buyers, so that a rare item's luck counts for less.
_SHRINKAGE_CUSTOMERS = 20
# Lifts are whole numbers of steps of 1 over this, which add up the same in any order.
_LIFT_STEPS = 256
# A predictor is given as a reason only if its shared buyers are so many standard deviations above chance.
_REASON_DEVIATIONS = 4

# The powers that are tried on an earlier period, and the one that is used where there is none.
_POWERS, DEFAULT_POWER = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8]), 1.0
# That period is replayed for customers with about so many items in all, and scored on up to so many of them.
_REPLAYED_ITEMS, _SCORED_CUSTOMERS = 1_000_000, 5_000
# A product takes customers with about so many items, or cells for candidates, in all.
_ITEMS_AT_A_TIME, _CELLS_AT_A_TIME = 500_000, 4_000_000
# Each thread holds a whole product.
_MAX_THREADS = 4


@dataclass(frozen=True)
class Taste:
    # By item id: its row in the two tables. Row 0 stands for every item that is no predictor.
    predictor_rows: IntArray
    # A column for each candidate.
    lifts: NDArray[np.int32]
    # The lift's excess over 1, where that is clearly more than chance, and otherwise 0.
    reason_strengths: NDArray[np.int32]

    def affinities(self, owned: csr_array) -> NDArray[np.float32]:
        """Give a row for each customer, who must have an item, and a column for each candidate."""
        sums: NDArray[np.int32] = _by_predictor(owned, self.predictor_rows, len(self.lifts), np.int32) @ self.lifts
        return np.asarray(np.divide(sums, np.diff(owned.indptr)[:, None] * _LIFT_STEPS, dtype=np.float32))

    def strengths(self, item_ids: IntArray, columns: IntArray) -> IntArray:
        """How strongly each item is a reason for the candidate in that column."""
        cells: IntArray = self.predictor_rows.take(item_ids) * self.lifts.shape[1] + columns
        return self.reason_strengths.take(cells)


def learn_taste(engine: DuckDB, customers: Recipients, trials: Trials, candidate_ids: IntArray) -> Taste:
    def blocks() -> Iterator[csr_array]:
        for ids in id_ranges(engine, customers, rows_per_recipient=0):
            yield fetch_items(engine, customers, ids, None, trials.counts.shape[0])[2]

    return _learn_lifts(blocks(), trials.between(0, trials.days), candidate_ids, engine.threads)


def learn_power(engine: DuckDB, customers: Recipients, trials: Trials, trust: Trust) -> float:
    """Replay the last period, or half of it, and find the power that best foretells who tried what."""
    age = next((age for age in (PERIOD, PERIOD // 2) if trials.has_learnable_past(age)), None)
    if age is None:
        return DEFAULT_POWER
    earlier, later = _split_sample(engine, customers, trials, age)
    rates = forecast_rates(trials, trust, age)
    candidate_ids = best_first(rates)[:CANDIDATES]
    tried = later[:, candidate_ids]
    rows = np.flatnonzero(np.diff(tried.indptr))
    if not len(rows):
        return DEFAULT_POWER
    rows = rows[:: -(-len(rows) // _SCORED_CUSTOMERS)]
    taste = _learn_lifts([earlier], earlier.sum(axis=0), candidate_ids, engine.threads)
    log_affinities, is_tried = np.log(taste.affinities(earlier[rows]), dtype=float), tried[rows].toarray() > 0
    open_rates = np.where(earlier[rows][:, candidate_ids].toarray() > 0, 0, rates[candidate_ids])

    def log_likelihood(power: float) -> float:
        """Each trial is a draw from the candidates that the customer lacked, in proportion to their scores."""
        totals = (open_rates * np.exp(power * log_affinities)).sum(axis=1)
        return float(power * log_affinities[is_tried].sum() - is_tried.sum(axis=1) @ np.log(totals))

    # The penalty keeps a shop with few trials near the default.
    return float(max(_POWERS, key=lambda power: log_likelihood(power) - (power - DEFAULT_POWER) ** 2 / 2))


def _split_sample(engine: DuckDB, customers: Recipients, trials: Trials, age: int) -> tuple[csr_array, csr_array]:
    """Fetch evenly spaced customers who had come by that day. Give what they had then, and what they tried after it."""
    days, step = age + trials.quiet_days, -(-customers.items.rows // _REPLAYED_ITEMS)
    query = "FROM $table WHERE recipient_id % $step = 0 AND days_since_first >= $days"
    table = engine.create("replayed_customers", sql(query, table=customers.table, step=step, days=days))
    query = "FROM $items WHERE recipient_id % $step = 0"
    sample = Recipients(table, engine.create("replayed_items", sql(query, items=customers.items, step=step)))
    ids, is_earlier = range(1, customers.table.rows + 1), sql("days_since_first >= $days", days=days)
    _, _, earlier = fetch_items(engine, sample, ids, is_earlier, trials.counts.shape[0])
    later = earlier.copy()
    later.data = 1 - later.data
    for each in (earlier, later):
        each.eliminate_zeros()
    return earlier, later


def _learn_lifts(blocks: Iterable[csr_array], buyers: Floats, candidate_ids: IntArray, threads: int) -> Taste:
    """Learn from blocks of customers, with a column for each item id. `buyers` has each item's count of them."""
    predictor_ids = best_first(buyers)[:_PREDICTORS]
    predictor_rows = np.zeros(len(buyers), np.int32)
    predictor_rows[predictor_ids] = np.arange(1, len(predictor_ids) + 1)
    least_size = _ITEMS_AT_A_TIME * len(candidate_ids) // _CELLS_AT_A_TIME
    parts = (
        block[rows]
        for block in blocks
        for rows in slices_of_size(np.maximum(np.diff(block.indptr), least_size), _ITEMS_AT_A_TIME)
    )
    sums = np.zeros((len(predictor_ids) + 1, len(candidate_ids) + 2))
    for product in ordered_map(partial(_weigh, predictor_rows, candidate_ids), parts, min(threads, _MAX_THREADS)):
        sums += product
    shared, weights, squared_weights = sums[:, :-2], sums[:, -2:-1], sums[:, -1:]
    # A candidate says nothing about itself.
    (columns,) = predictor_rows[candidate_ids].nonzero()
    shared[predictor_rows[candidate_ids[columns]], columns] = 0

    usual_share = np.maximum(shared.sum(axis=0) / weights.sum(), 1e-12)
    added = _SHRINKAGE_CUSTOMERS * weights.sum() / buyers.sum()
    lifts = np.rint((shared / usual_share + added) / (weights + added) * _LIFT_STEPS).clip(min=1).astype(np.int32)
    lifts[0] = _LIFT_STEPS
    # The square root of a count has a standard deviation of a half. Unequal weights widen that.
    deviation = np.sqrt(squared_weights / np.maximum(weights, 1e-12)) / 2
    is_clear = np.sqrt(shared) - np.sqrt(weights * usual_share) > _REASON_DEVIATIONS * deviation
    return Taste(predictor_rows, lifts, np.where(is_clear, lifts - _LIFT_STEPS, 0))


def _weigh(predictor_rows: IntArray, candidate_ids: IntArray, owned: csr_array) -> NDArray[np.float32]:
    """Sum the weights of each predictor's buyers who have each candidate. Then come those of all, and their squares.

    A customer's weight is 1 over the number of their items, since one who buys everything shows little taste.
    """
    weights = (1 / np.maximum(np.diff(owned.indptr), 1)).astype(np.float32)
    columns = np.zeros((len(weights), len(candidate_ids) + 2), np.float32)
    candidates = owned[:, candidate_ids].tocoo()
    columns[candidates.row, candidates.col] = weights[candidates.row]
    columns[:, -2], columns[:, -1] = weights, weights**2
    return np.asarray(_by_predictor(owned, predictor_rows, predictor_rows.max() + 1, np.float32).T @ columns)


def _by_predictor(owned: csr_array, predictor_rows: IntArray, width: int, kind: type[np.generic]) -> csr_array:
    """Give a matrix of 1s with a column for each row of the lifts."""
    cells = np.ones(owned.nnz, kind), predictor_rows.take(owned.indices), owned.indptr
    return csr_array(cells, (owned.shape[0], width))
