"""Average linkage where most similarities are 0, and only the others are given."""

import numpy as np

from pipeline.matrix import Floats, Indices


def clusters(a: Indices, b: Indices, similarity: Floats, threshold: float) -> tuple[Indices, Indices]:
    """Merges clusters until no two have a mean similarity of `threshold` or more.

    `similarity[i]` is that of the points `a[i]` and `b[i]`. Returns the points, and each one's cluster,
    which is named by its lowest point.

    Each round merges all the clusters that are each other's best. A merge never makes a mean higher than the two that
    it replaces, so this gives what merging one at a time would, and a cluster with no good link can be left out.
    """
    points, ends = np.unique(np.concatenate([a, b]), return_inverse=True)
    count, totals = len(points), similarity
    a, b, labels = ends[: len(a)], ends[len(a) :], np.arange(count)
    while len(a):
        keys, at = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
        a, b, totals = keys // count, keys % count, np.bincount(at, totals).astype(float)
        sizes = np.bincount(labels, minlength=count)
        means = totals / (sizes[a] * sizes[b])
        good = np.flatnonzero(means >= threshold)
        # Ties go in a scrambled order. In the order of the points, they would allow only one merge in a round.
        good = good[np.lexsort((keys[good] * 2_654_435_761 % 2**32, -means[good]))]
        places, best = np.arange(len(good)), np.full(count, len(good))
        np.minimum.at(best, a[good], places)
        np.minimum.at(best, b[good], places)
        mutual = good[(best[a[good]] == places) & (best[b[good]] == places)]
        into = np.arange(count)
        into[b[mutual]] = a[mutual]
        kept = (best[a] < len(good)) & (best[b] < len(good)) & (into[a] != into[b])
        a, b, totals, labels = into[a[kept]], into[b[kept]], totals[kept], into[labels]
    return points, points[labels]
