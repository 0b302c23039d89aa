"""Divides the customers: by a search for large enough segments and a choice of k, or by the stored centres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.clustering import numbering, scores
from pipeline.clustering.distances import euclidean
from pipeline.clustering.kernels import products
from pipeline.clustering.kernels.centroids import cluster_means, nearest_centroid
from pipeline.clustering.kernels.pairwise import Points
from pipeline.clustering.partitioning.kmeans import KMeansSettings
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.segmenting import validation
from pipeline.segmenting.features import CustomerDataset
from pipeline.segmenting.sampling import Sample, draw_sample
from pipeline.text import counted

# Segments are found among at most so many customers. Every customer then joins the nearest.
SAMPLE_SIZE = 20_000
_THOROUGH_KMEANS = KMeansSettings(restarts=6, max_iterations=200)
# k-means is run so many times at most, each without the customers who made too small a segment before.
_MAX_TRIMMINGS = 6
# More segments are of more use, so the most are taken whose silhouette is at least this share of the best.
_MIN_SILHOUETTE_SHARE = 0.9
# New segments outdo the stored ones if they would move this share of the customers, and the sum of squares would fall
# by this share of their own, within or between, whichever is less. Seasons alone make up to 0.13 on public data.
_MIN_MOVED_SHARE, _MIN_GAIN = 0.05, 0.2


@dataclass(frozen=True)
class ScoredPartition:
    # The centres and the silhouette are in the sample's principal components. One segment alone has no silhouette.
    centres: Floats
    labels: Indices
    silhouette: float | None
    # For each label: its stability, and whether a gap parts it from every other.
    stabilities: Floats
    has_gaps: Sequence[bool]

    @property
    def k(self) -> int:
        return len(self.stabilities)

    @property
    def stability(self) -> float:
        return float(self.stabilities.mean())


@dataclass(frozen=True)
class Segmentation:
    """The chosen partition of all the customers, with its segments numbered."""

    chosen: ScoredPartition
    # Each label's segment, from 0. One that has carried over may have no customers, and so no label.
    numbers: Indices
    # The scaled centres, with a column for each segment in order of number.
    centres: Floats
    # The partitions that have a label for every customer, and so can be listed in `scores`.
    scored: list[ScoredPartition]

    @property
    def clusters(self) -> Indices:
        """Each customer's segment, from 1."""
        return self.numbers[self.chosen.labels] + 1

    @property
    def stabilities(self) -> dict[int, float]:
        return dict(zip((self.numbers + 1).tolist(), self.chosen.stabilities.tolist(), strict=True))

    @property
    def verdict(self) -> str:
        return validation.verdict(self.stabilities, dict(zip(self.stabilities, self.chosen.has_gaps, strict=True)))


@products.single_threaded()
def find_segments(
    dataset: CustomerDataset, ks: Sequence[int], min_size: int, seed: int, sample_size: int = SAMPLE_SIZE
) -> Segmentation:
    """Finds the best segments of `min_size` or more, for any of the ks, in a sample. Everyone joins the nearest."""
    sample, is_sampled = draw_sample(dataset, sample_size, seed), dataset.count > sample_size
    # A sample must show a segment to be large enough with room to spare.
    expected = min_size * len(sample.rows) / dataset.count
    needed = max(1, math.ceil(expected + 3 * math.sqrt(expected))) if is_sampled else min_size
    fits = [centres for k in ks if (centres := _trimmed_kmeans(sample.points, k, needed, seed)) is not None]
    partitions = _score(sample, fits, [nearest_centroid(sample.points, each)[0] for each in fits], seed)
    while partitions:
        best = _best_partition(partitions)
        centres = sample.inverse_transform(best.centres)
        chosen = replace(best, labels=nearest_centroid(dataset.points, centres)[0])
        if np.bincount(chosen.labels, minlength=best.k).min() >= max(min_size, 1):
            numbers = numbering.by_size(chosen.labels)
            scored = [chosen] if is_sampled else [chosen if each is best else each for each in partitions]
            return Segmentation(chosen, numbers, centres[:, numbers.argsort()], scored)
        partitions = [each for each in partitions if each is not best]
    raise InputError(
        f"{counted(dataset.count, 'customer')} cannot be divided into {ks[0]} or more different segments of at least "
        f"{min_size:,} each. Lower --k or --min-size."
    )


@products.single_threaded()
def apply_centres(dataset: CustomerDataset, centres: Floats, min_size: int, seed: int) -> tuple[Segmentation, bool]:
    """Divides the customers by the stored centres, and says whether as many new segments would be much better."""
    numbers, labels = np.unique(nearest_centroid(dataset.points, centres)[0], return_inverse=True)
    # The sample must have someone from every segment.
    sample = draw_sample(dataset, SAMPLE_SIZE, seed, including=np.unique(labels, return_index=True)[1])
    sample_labels = labels[sample.rows]
    (partition,) = _score(sample, [cluster_means(sample.points, sample_labels, len(numbers))], [sample_labels], seed)
    chosen, needed = replace(partition, labels=labels), math.ceil(min_size * len(sample.rows) / dataset.count)
    is_outdone = _is_outdone(sample.points, sample.transform(centres), max(needed, 1), seed)
    return Segmentation(chosen, numbers, centres, [chosen]), is_outdone


def _is_outdone(points: Floats, centres: Floats, min_size: int, seed: int) -> bool:
    if (rival := _trimmed_kmeans(points, centres.shape[1], min_size, seed)) is None:
        return False
    (old_labels, old_squares), new_labels = nearest_centroid(points, centres), nearest_centroid(points, rival)[0]
    moved = (numbering.by_previous(rival, centres)[new_labels] != old_labels).mean()
    sums = scores.sums_of_squares(points, new_labels)
    gain = old_squares.sum() - sums.wss.sum()
    return bool(moved > _MIN_MOVED_SHARE and gain > _MIN_GAIN * min(sums.wss.sum(), sums.bss.sum()))


def _score(sample: Sample, fits: Sequence[Floats], labelings: Sequence[Indices], seed: int) -> list[ScoredPartition]:
    """Scores each set of centres, with its labels of the sample."""
    silhouettes = scores.silhouettes(Points(sample.points, euclidean), labelings, seed) if labelings else []
    partitions = []
    for centres, labels, silhouette in zip(fits, labelings, silhouettes, strict=True):
        stabilities = validation.bootstrap_stabilities(sample.points, labels, seed)
        has_gaps = validation.density_gaps(sample.jittered, centres, labels)
        partitions.append(ScoredPartition(centres, labels, silhouette, stabilities, has_gaps))
    return partitions


def _best_partition(partitions: Sequence[ScoredPartition]) -> ScoredPartition:
    """Prefers stable partitions, then those with gaps, and then the largest k whose silhouette is nearly the best."""
    stable = [each for each in partitions if each.stabilities.min() >= validation.MIN_STABILITY]
    stable = stable or [max(partitions, key=lambda each: each.stability)]
    preferred = [each for each in stable if all(each.has_gaps)] or stable
    best = max(each.silhouette or 0 for each in preferred)
    return [each for each in preferred if (each.silhouette or 0) >= min(best, _MIN_SILHOUETTE_SHARE * best)][-1]


def _trimmed_kmeans(points: Floats, k: int, min_size: int, seed: int) -> Floats | None:
    """Finds k centres that each have `min_size` points, if it can.

    Customers who would make too small a segment are left out of the fit, and join their nearest.
    """
    if k * min_size > points.shape[1]:
        return None
    kept = points
    for _ in range(_MAX_TRIMMINGS):
        if not (fit := validation.try_kmeans(kept, k, _THOROUGH_KMEANS, seed)):
            return None
        is_small = np.bincount(nearest_centroid(points, fit.centroids)[0], minlength=k) < min_size
        if not is_small.any():
            return fit.centroids
        kept = kept[:, ~is_small[fit.labels]]
    return None
