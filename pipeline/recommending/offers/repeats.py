"""Ranks what a customer has bought before, and tells what is due from what they have stopped buying."""

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import IntArray
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats
from pipeline.recommending.batches import Recipients
from pipeline.recommending.ranks import places_in_rows, row_numbers, top_in_rows
from pipeline.statements import load

# A repeat's score rises with this power of the item's recent sales.
_POPULARITY_EXPONENT = 0.15
# Scores are compared in whole steps of 1 over this.
_SCORE_STEPS = 2**20
# An item has been stopped if the customer's own rhythm gives so long a silence less often than this.
_STOPPED_LEVEL = 0.05
# A usual gap counts as at least so many days, so that a daily habit is not stopped by a week's holiday.
_SHORTEST_GAP = 7


def learn_repeat_factors(engine: DuckDB, customers: Recipients, item_columns: int) -> Floats:
    """Give, by item id, what a customer's preference for an item is multiplied by."""
    path = "recommending/offers/repeat_factors"
    found = engine.arrays(load(path, histories=customers.items, popularity_exponent=_POPULARITY_EXPONENT))
    return np.bincount(found["item_id"], found["factor"], item_columns).astype(np.float64)


def best_repeats(preferences: csr_array, factors: Floats, most: int) -> tuple[IntArray, Floats]:
    """Give each customer's best items and their scores, which are above 1, as tables whose empty cells are 0."""
    rows, item_ids = row_numbers(preferences), preferences.indices
    scores = np.rint(preferences.data * factors.take(item_ids) * _SCORE_STEPS)
    best = top_in_rows(rows, scores, item_ids, most)
    cells = rows[best], places_in_rows(rows[best])
    shape = preferences.shape[0], cells[1].max(initial=0) + 1
    best_ids, best_scores = np.zeros(shape, np.int32), np.zeros(shape)
    best_ids[cells], best_scores[cells] = item_ids[best], 1 + (scores[best] + 1) / _SCORE_STEPS
    return best_ids, best_scores


def find_rhythms(engine: DuckDB, customers: Recipients, offers: WorkingTable) -> WorkingTable:
    """Give each offer of a repeat its kind and its reason, in the columns of `rhythms.sql`."""
    limits = {"stopped_level": _STOPPED_LEVEL, "shortest_gap": _SHORTEST_GAP}
    query = load("recommending/offers/rhythms", histories=customers.items, offers=offers, **limits)
    return engine.create("rhythms", query)
