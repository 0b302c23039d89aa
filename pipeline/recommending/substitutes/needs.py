"""Groups items into needs, by average linkage on how well they stand in for each other."""

import numpy as np

from pipeline.arrays import IntArray
from pipeline.clustering.sparse_linkage import average_linkage
from pipeline.recommending.substitutes.chance import ItemPairs

# Merging stops below this mean similarity.
_MIN_SIMILARITY = 0.25


def group_into_needs(substitutes: ItemPairs, item_count: int) -> IntArray:
    """Give each of the panel's items its need, which is named by its lowest item.

    A pair's similarity is its score, over the geometric mean of its two items' best scores. So two items that are each
    other's first substitute have a similarity of 1, and are merged first.
    """
    a, b, score = substitutes.a, substitutes.b, substitutes.score
    best, needs = np.zeros(item_count), np.arange(item_count)
    np.maximum.at(best, a, score)
    np.maximum.at(best, b, score)
    items, labels = average_linkage(a, b, score / np.sqrt(best[a] * best[b]), _MIN_SIMILARITY)
    needs[items] = labels
    return needs
