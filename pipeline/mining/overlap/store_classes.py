"""Sets apart the stores whose days or baskets are unlike the others': a new store, a kiosk, or a web shop."""

import numpy as np
from scipy.sparse import csr_array, hstack

from pipeline.matrix import Floats, Indices
from pipeline.mining.overlap.counts import GroupCounts

# Each further class adds to the time that the overlaps take.
_MOST_CLASSES = 4
# A store starts a class if its Kullback-Leibler divergence from its own is above this, beyond what luck would give.
_LEAST_DIVERGENCE = 0.05
# A class is taken to have at least this share of its baskets in every cell, so that no store is infinitely far from it.
_LEAST_SHARE = 1e-6


def classify(counts: GroupCounts) -> Indices:
    """Give each store its class, from 0. The store that fits worst starts a new one, which others may join."""
    baskets = csr_array(hstack([counts.days.baskets, counts.strata.baskets]))
    totals = counts.days.baskets.sum(axis=1)
    own_fit = csr_array((baskets.data * np.log(baskets.data), baskets.indices, baskets.indptr)).sum(axis=1)
    own_fit -= 2 * totals * np.log(totals)
    stores, classes = np.arange(len(totals)), np.zeros(len(totals), int)
    for _ in range(1, _MOST_CLASSES):
        misfits = own_fit - _log_likelihoods(baskets, classes)[stores, classes]
        # By luck alone, a misfit is about half the number of cells.
        excess = misfits - baskets.shape[1] - _LEAST_DIVERGENCE * totals
        if excess.max() <= 0:
            break
        classes[excess.argmax()] = classes.max() + 1
        for _ in range(2):
            classes = np.unique(_log_likelihoods(baskets, classes).argmax(axis=1), return_inverse=True)[1]
    return classes


def members(classes: Indices) -> csr_array:
    """Give a row for each class, with a 1 for each of its stores."""
    return csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))))


def _log_likelihoods(baskets: csr_array, classes: Indices) -> Floats:
    """Say how well each class, which is a column, explains each store's baskets. Each is in a day and in a stratum."""
    in_classes = (members(classes) @ baskets).toarray()
    shares = 2 * in_classes / np.maximum(in_classes.sum(axis=1, keepdims=True), 1)
    return np.asarray(baskets @ np.log(shares + _LEAST_SHARE).T)
