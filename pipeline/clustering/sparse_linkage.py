"""Average linkage on a sparse similarity matrix, of which only the entries that are not 0 are given."""

import numpy as np

from pipeline.matrix import Floats, Indices


def average_linkage(a: Indices, b: Indices, similarity: Floats, threshold: float) -> tuple[Indices, Indices]:
    """Merges clusters until no two have a mean similarity of `threshold` or more.

    `similarity[i]` is that of the points `a[i]` and `b[i]`. Returns the points, and each one's cluster,
    which is named by its lowest point.

    Each round merges all the clusters that are each other's best. A merge never makes a mean higher than the two that
    it replaces, so this gives what merging one at a time would, and a cluster with no link that strong can be left out.
    """
    points, endpoints = np.unique(np.concatenate([a, b]), return_inverse=True)
    count, totals = len(points), similarity
    a, b, labels = endpoints[: len(a)], endpoints[len(a) :], np.arange(count)
    while len(a):
        keys, at = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
        a, b, totals = keys // count, keys % count, np.bincount(at, totals).astype(float)
        sizes = np.bincount(labels, minlength=count)
        means = totals / (sizes[a] * sizes[b])
        strong = np.flatnonzero(means >= threshold)
        # Ties go in a scrambled order. In the order of the points, they would allow only one merge in a round.
        strong = strong[np.lexsort((keys[strong] * 2_654_435_761 % 2**32, -means[strong]))]
        places, best = np.arange(len(strong)), np.full(count, len(strong))
        np.minimum.at(best, a[strong], places)
        np.minimum.at(best, b[strong], places)
        reciprocal = strong[(best[a[strong]] == places) & (best[b[strong]] == places)]
        merged_into = np.arange(count)
        merged_into[b[reciprocal]] = a[reciprocal]
        kept = (best[a] < len(strong)) & (best[b] < len(strong)) & (merged_into[a] != merged_into[b])
        a, b, totals, labels = merged_into[a[kept]], merged_into[b[kept]], totals[kept], merged_into[labels]
    return points, points[labels]
