"""Picks each customer's best items from tables of scores, within the limit on categories and the cap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pipeline.arrays import IntArray
from pipeline.recommending.ranks import places_in_rows

Scores = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class OfferLimits:
    top: int
    # By item id: a number for its category. A list has at most one item of each. The id 0 is no item, and has its own.
    categories: IntArray
    # What a customer must never have bought, for an item to be new to them. With None, every item is.
    new: Literal["item", "category"] | None = "item"
    # The most customers that one item goes to.
    cap: int | None = None

    @cached_property
    def _units(self) -> IntArray:
        return self.categories if self.new == "category" else np.arange(len(self.categories), dtype=np.int32)

    def known_to(self, owned: csr_array, item_ids: IntArray) -> csr_array:
        """Give a row for each customer and a column for each of these items, with a cell where it is not new."""
        if not self.new:
            return csr_array((owned.shape[0], len(item_ids)))
        cells = np.ones(owned.nnz, bool), self._units.take(owned.indices), owned.indptr
        return csr_array(cells, (owned.shape[0], self._units.max() + 1))[:, self._units[item_ids]]


class Lists:
    """The offers of a batch of customers, as they grow. An empty place has the item id 0."""

    def __init__(self, customers: int, limits: OfferLimits, room: IntArray | None) -> None:
        """With a cap, `room` has how many more customers each item may go to, by id. It is counted down."""
        self.item_ids = np.zeros((customers, limits.top), np.int32)
        self.scores = np.zeros((customers, limits.top))
        self.lengths = np.zeros(customers, np.int32)
        self._categories, self._room = limits.categories, room

    def extend(self, rows: IntArray, item_ids: IntArray, scores: Scores) -> None:
        """Lengthen these lists with the items that score highest. A score of 0 bars an item, and ties go to the first.

        `scores` has a row for each list, and is used up. `item_ids` names its columns, or each of its cells. Every list
        gets its first item before any gets a second, so that a cap leaves nobody with all and another with nothing.
        """
        cell_ids = np.broadcast_to(item_ids, scores.shape)
        for place in range(self.item_ids.shape[1]):
            waiting = np.flatnonzero(self.lengths[rows] == place)
            while len(waiting):
                columns = (scores if len(waiting) == len(scores) else scores[waiting]).argmax(axis=1)
                has_any = scores[waiting, columns] > 0
                waiting, columns = waiting[has_any], columns[has_any]
                is_added = self._add(rows[waiting], place, cell_ids[waiting, columns], scores[waiting, columns])
                scores[waiting, columns] = 0
                waiting = waiting[~is_added]
                # Those who were refused drop all that they would be refused, so that few rounds are needed.
                is_open = self._is_open(rows[waiting], place, item_ids[waiting] if item_ids.ndim > 1 else item_ids)
                scores[waiting] = np.where(is_open, scores[waiting], 0)

    def _add(self, rows: IntArray, place: int, item_ids: IntArray, scores: Scores) -> NDArray[np.bool_]:
        """Put an item at this place of each list, where the limits allow. Say which were added."""
        is_added = self._is_open(rows, place, item_ids[:, None])[:, 0]
        if self._room is not None:
            # An item that is wanted by more customers than it has room for goes to those with the highest scores.
            (asking,) = is_added.nonzero()
            asking = asking[np.lexsort((-scores[asking], item_ids[asking]))]
            is_added[asking] = places_in_rows(item_ids[asking]) < self._room[item_ids[asking]]
            np.subtract.at(self._room, item_ids[is_added], 1)
        rows = rows[is_added]
        self.item_ids[rows, place], self.scores[rows, place] = item_ids[is_added], scores[is_added]
        self.lengths[rows] += 1
        return is_added

    def _is_open(self, rows: IntArray, length: int, item_ids: IntArray) -> NDArray[np.bool_]:
        """Whether each of these lists, which have this length, could take each of some items."""
        categories, is_open = self._categories[item_ids], np.ones((len(rows), item_ids.shape[-1]), bool)
        for listed in self._categories[self.item_ids[rows, :length]].T:
            is_open &= categories != listed[:, None]
        if self._room is not None:
            is_open &= self._room[item_ids] > 0
        return is_open
