"""Finds the highest scores in each row of a sparse table, for the scorer and for offers."""

import numpy as np
from scipy.sparse import csr_array

from pipeline.matrix import Floats, Indices

# This is above any score, so a row's number and a score can be sorted as one whole number.
_SCORE_LIMIT = 2**40


def top_in_rows(rows: Indices, scores: Floats | Indices, ids: Indices, top: int) -> Indices:
    """Find the indices of each row's `top` whole scores, from the highest. Ties go to the lower id. Rows are sorted."""
    keys = rows * _SCORE_LIMIT - scores.astype(np.int64)
    counts = np.bincount(rows)
    ends = counts.cumsum()
    # A sort of bare numbers is many times quicker than `lexsort`. It finds each row's cutoff, which few scores reach.
    cutoffs = np.sort(keys)[np.minimum(ends - counts + top, ends) - 1]
    (shortlist,) = (keys <= cutoffs[rows]).nonzero()
    ranked: Indices = shortlist[np.lexsort((ids[shortlist], keys[shortlist]))]
    return ranked[places_in_rows(rows[ranked]) < top]


def places_in_rows(rows: Indices) -> Indices:
    """Count from 0 within each run of a sorted array: [4, 4, 7] gives [0, 1, 0]."""
    return np.arange(len(rows)) - rows.searchsorted(rows)


def row_numbers(matrix: csr_array) -> Indices:
    """Give the row of each stored cell."""
    return np.arange(matrix.shape[0]).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
