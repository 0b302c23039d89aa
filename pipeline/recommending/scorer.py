"""The scorer of baskets, behind `recommend`, `evaluate` and `Recommender`.

It takes a user-item matrix, with a row for each recipient and a column for each item id, and a 1 where they have it.
An item's score is that matrix times the item-to-item weights, plus the item's intercept. An item that none of the
recipient's items has a weight for gets no score, whatever its intercept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import expand_ranges
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats, Indices
from pipeline.recommending.model import WEIGHT_SCALE, ItemModel
from pipeline.recommending.ranks import places_in_rows, row_numbers, top_in_rows
from pipeline.statements import sql

# A suggestion's reasons, which users see as `because`, are up to this many of the recipient's items.
_MAX_REASONS = 3
# An item is no reason if the strongest one adds more than this many times as much to the score.
_MAX_REASON_RATIO = 3
# SciPy drops a sum that cancels to 0, though that item may still be suggested for its intercept. So this is added to
# every weight. A float holds such sums exactly, and a basket has under 2**18 items, so rounding down takes it off.
_EPSILON = 2.0**-18
# The weights fit a dense table if it has no more candidates, and no more cells, than these.
_DENSE_COLUMNS, _DENSE_CELLS = 1_000, 50_000_000
_NO_IDS = np.zeros(0, np.int32)


class SuggestionArrays(NamedTuple):
    """Suggestions, as parallel arrays. Those for any one recipient come in the order of their ranks."""

    # The recipient's row in the user-item matrix.
    rows: Indices
    item_ids: Indices
    ranks: Indices
    # NaN for a fallback: an item that only fills the list.
    scores: Floats
    # The items that led to suggestion i are reason_ids[reason_starts[i] : reason_starts[i + 1]].
    reason_starts: Indices
    reason_ids: Indices


class Scorer:
    """An `ItemModel` in memory. It never changes, so threads may share it."""

    def __init__(self, engine: DuckDB, model: ItemModel) -> None:
        query = "SELECT coalesce(max(item_id), 0), coalesce(max(group_id), 1) FROM $items"
        last_item, last_group = engine.row(sql(query, items=model.items))
        # A user-item matrix must have this many columns.
        self.item_columns: int = last_item + 1

        query = "SELECT item_id, group_id FROM $items WHERE fallback_rank IS NOT NULL ORDER BY group_id, fallback_rank"
        fallbacks = engine.arrays(sql(query, items=model.items))
        self._fallback_ids = fallbacks["item_id"]
        # The fallbacks of group g run from _group_starts[g] up to _group_starts[g + 1].
        self._group_starts = fallbacks["group_id"].searchsorted(np.arange(last_group + 2))

        query = "FROM $weights WHERE suggested IN (SELECT item_id FROM $items WHERE fallback_rank IS NOT NULL)"
        table = engine.arrays(sql(query, weights=model.weights, items=model.items))
        # A product takes time for each column, so only the candidates get one: the items that a weight points to.
        self._candidate_ids, columns = np.unique(table["suggested"], return_inverse=True)
        candidates, is_intercept = len(self._candidate_ids), table["item_id"] == 0
        self._intercepts = np.bincount(columns[is_intercept], table["weight"][is_intercept], candidates)
        # An item's weight for itself is NaN, so what a recipient already has never gets a score.
        weights = np.append(table["weight"] + _EPSILON, np.full(candidates, np.nan))
        cells = np.append(table["item_id"], self._candidate_ids), np.append(columns, np.arange(candidates))
        # All indices are 32-bit, here and in the user-item matrix. Were they mixed, each product would convert these.
        self._weights = csr_array((weights, np.array(cells, np.int32)), (self.item_columns, candidates))
        # Reasons look up single weights, which is several times as quick in a dense table.
        whole = np.nan_to_num(np.floor(self._weights.data)).astype(np.int32)
        by_cell = csr_array((whole, self._weights.indices, self._weights.indptr), self._weights.shape)
        is_narrow = candidates <= _DENSE_COLUMNS and candidates * self.item_columns <= _DENSE_CELLS
        self._weights_by_cell = by_cell.toarray() if is_narrow else by_cell

    def suggest(self, owned: csr_array, group_ids: Indices, top: int, excluded: Indices = _NO_IDS) -> SuggestionArrays:
        """Give each recipient up to `top` items that they lack: those with the best scores, and then fallbacks.

        `group_ids` has each recipient's `--by` group, or 0 for one that the model does not know. `excluded` has
        the ids of items to leave out this time, besides those that the model never suggests.
        """
        top = min(top, self.item_columns)
        rows, columns, scores = self._best_candidates(owned, top, excluded)
        suggestion_of_reason, reason_ids = strongest_reasons(owned, rows, columns, self._weights_of)
        item_ids, ranks = self._candidate_ids[columns], places_in_rows(rows) + 1
        if len(rows) < top * len(group_ids):
            more_rows, more_ids, more_ranks = self._fallbacks(owned, group_ids, rows, item_ids, top, excluded)
            rows, item_ids = np.append(rows, more_rows), np.append(item_ids, more_ids)
            ranks, scores = np.append(ranks, more_ranks), np.append(scores, np.full(len(more_rows), np.nan))
        reason_starts = suggestion_of_reason.searchsorted(np.arange(len(rows) + 1))
        return SuggestionArrays(rows, item_ids, ranks, scores / WEIGHT_SCALE, reason_starts, reason_ids)

    def _best_candidates(self, owned: csr_array, top: int, excluded: Indices) -> tuple[Indices, Indices, Floats]:
        """Find each row's highest positive scores, as (row, candidate's column, score)."""
        sums = owned @ self._weights
        scores = np.floor(sums.data) + self._intercepts.take(sums.indices)
        if len(excluded):
            scores[np.isin(self._candidate_ids.take(sums.indices), excluded, kind="table")] = np.nan
        (positive,) = (scores > 0).nonzero()
        rows, columns, scores = row_numbers(sums)[positive], sums.indices[positive], scores[positive]
        best = top_in_rows(rows, scores, columns, top)
        return rows[best], columns[best], scores[best]

    def _weights_of(self, item_ids: Indices, columns: Indices) -> Indices:
        return np.asarray(self._weights_by_cell[item_ids, columns])

    def _fallbacks(
        self,
        owned: csr_array,
        group_ids: Indices,
        scored_rows: Indices,
        scored_ids: Indices,
        top: int,
        excluded: Indices,
    ) -> tuple[Indices, Indices, Indices]:
        """Fill the lists that are short, with items that are new to them. Returns (row, item id, rank)."""
        scored_counts = np.bincount(scored_rows, minlength=len(group_ids))
        # This many fallbacks are enough, even if the recipient's own items and the excluded are all among them.
        enough = np.where(scored_counts < top, np.diff(owned.indptr) + len(excluded) + top, 0)
        starts = self._group_starts[group_ids]
        rows, places = expand_ranges(starts, np.minimum(starts + enough, self._group_starts[group_ids + 1]))
        item_ids, width = self._fallback_ids[places], self.item_columns
        # A row and an item are compared as one number.
        taken = np.append(row_numbers(owned) * width + owned.indices, scored_rows * width + scored_ids)
        is_new = np.isin(rows * width + item_ids, taken, assume_unique=True, invert=True)
        is_allowed = is_new & np.isin(item_ids, excluded, invert=True)
        rows, item_ids = rows[is_allowed], item_ids[is_allowed]
        ranks = scored_counts[rows] + places_in_rows(rows) + 1
        fits = ranks <= top
        return rows[fits], item_ids[fits], ranks[fits]


def strongest_reasons(
    owned: csr_array, rows: Indices, columns: Indices, strengths_of: Callable[[Indices, Indices], Indices]
) -> tuple[Indices, Indices]:
    """Find the recipient's items that speak most for each suggestion. Returns (suggestion's index, item id).

    A suggestion is a row of `owned` and a candidate's column. `strengths_of` takes item ids and such columns.
    """
    if not len(rows):
        return rows, columns
    starts, stops = owned.indptr[rows], owned.indptr[rows + 1]
    suggestions, cells = expand_ranges(starts, stops)
    item_ids = owned.indices.take(cells)
    strengths = strengths_of(item_ids, columns.take(suggestions))
    strongest = np.maximum.reduceat(strengths, np.cumsum(stops - starts) - (stops - starts))
    (strong,) = (strengths * _MAX_REASON_RATIO >= np.maximum(strongest, 1).take(suggestions)).nonzero()
    best = strong[top_in_rows(suggestions[strong], strengths[strong], item_ids[strong], _MAX_REASONS)]
    return suggestions[best], item_ids[best]
