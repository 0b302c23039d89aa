"""How good a clustering is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.rows import Pairs
from pipeline.matrix import Floats, Indices, Matrix

# The silhouette needs all pairs, so beyond the first figure it comes from a sample of the second.
SILHOUETTE_EXACT, SILHOUETTE_SAMPLE = 5_000, 2_000
# The sample is measured against itself, and against at least this many members of each cluster.
_LEAST_MEMBERS = 20


@dataclass(frozen=True)
class Spread:
    """Sums of squares, in the scaled space."""

    centroids: Floats
    sizes: Indices
    # For each point, its squared distance to its centroid.
    squares: Floats
    # For each cluster.
    wss: Floats
    bss: Floats


def spread(points: Matrix, labels: Indices) -> Spread:
    sizes = np.bincount(labels)
    centroids = space.means(points, labels, len(sizes))
    squares = space.own(points, centroids, labels)
    centre = space.means(centroids, np.zeros(len(sizes), np.intp), 1, sizes.astype(float))
    bss = sizes * space.between(centre, centroids, squared_euclidean)[0]
    return Spread(centroids, sizes, squares, np.bincount(labels, squares).astype(float), bss)


def silhouettes(
    pairs: Pairs,
    labelings: Sequence[Indices],
    seed: int,
    exact: int = SILHOUETTE_EXACT,
    sample: int = SILHOUETTE_SAMPLE,
) -> list[float | None]:
    """The mean silhouette of each labeling, or None where it has one cluster. They share one sweep of distances."""
    count, random = pairs.count, np.random.default_rng(seed)
    is_sampled = count > exact
    judged = np.sort(random.choice(count, sample, replace=False)) if is_sampled else np.arange(count)
    seen = [_references(labels, judged, random) for labels in labelings]
    every = np.unique(np.concatenate(seen))
    to_every, totals = pairs.among(every), np.zeros(len(labelings))
    for part in space.blocks(len(judged), len(every)):
        measured = to_every(every.searchsorted(judged[part]))
        for at, (labels, references) in enumerate(zip(labelings, seen, strict=True)):
            to_references = measured.take(every.searchsorted(references), axis=1)
            totals[at] += _widths(to_references, labels[judged[part]], labels[references]).sum()
    means = (totals / len(judged)).tolist()
    return [mean if labels.max() else None for mean, labels in zip(means, labelings, strict=True)]


def _references(labels: Indices, judged: Indices, random: np.random.Generator) -> Indices:
    """The judged rows, and more from any cluster that they would show too little of, in order of cluster."""
    sizes = np.bincount(labels)
    is_scarce = np.bincount(labels[judged], minlength=len(sizes)) < np.minimum(sizes, _LEAST_MEMBERS)
    spare = random.permutation(np.flatnonzero(is_scarce[labels]))
    spare = spare[labels[spare].argsort(kind="stable")]
    rank = np.arange(len(spare)) - labels[spare].searchsorted(labels[spare])
    rows = np.union1d(judged, spare[rank < _LEAST_MEMBERS])
    ordered: Indices = rows[labels[rows].argsort(kind="stable")]
    return ordered


def _widths(measured: Floats, own: Indices, labels: Indices) -> Floats:
    sizes, rows = np.bincount(labels), np.arange(len(own))
    if len(sizes) == 1:
        return np.zeros(len(own))
    sums = np.add.reduceat(measured, sizes.cumsum() - sizes, axis=1)
    within = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
    sums[rows, own] = np.inf
    beside = (sums / sizes).min(axis=1)
    larger = np.maximum(within, beside)
    return np.where(sizes[own] > 1, (beside - within) / np.where(larger > 0, larger, 1), 0.0)
