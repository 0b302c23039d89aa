"""Tests whether segments are real: whether they survive resampling, and whether gaps lie between them."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.clustering.kernels.centroids import nearest_centroid
from pipeline.clustering.partitioning.kmeans import KMeansSettings, kmeans
from pipeline.clustering.partitioning.lloyd import KMeansFit
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.progress import Progress

# A segment is stable from this mean overlap, over so many bootstrap samples of up to so many customers.
MIN_STABILITY, _BOOTSTRAPS, _BOOTSTRAP_SIZE = 0.75, 6, 4_000
_QUICK_KMEANS = KMeansSettings(restarts=2, max_iterations=25)
# Two segments have a gap if customers midway between them are under this share as dense as at the sparser centre.
_MAX_GAP_DENSITY = 0.6


def try_kmeans(points: Floats, k: int, settings: KMeansSettings, seed: int) -> KMeansFit | None:
    """Runs k-means quietly, or returns None if there are not k different customers."""
    try:
        return kmeans(points, k, settings, seed, None, Progress(quiet=True))
    except InputError:
        return None


def bootstrap_stabilities(points: Floats, labels: Indices, seed: int) -> Floats:
    """Returns each segment's mean Jaccard overlap with its best match in a bootstrap sample, as in Hennig (2007)."""
    count, k, random = len(labels), int(labels.max()) + 1, np.random.default_rng(seed)
    compared = random.permutation(count)[: 2 * _BOOTSTRAP_SIZE]
    compared_points, total = points.take(compared, axis=1), np.zeros(k)
    for at, rows in enumerate(random.integers(count, size=(_BOOTSTRAPS, min(count, _BOOTSTRAP_SIZE)))):
        if fit := try_kmeans(points.take(rows, axis=1), k, _QUICK_KMEANS, seed + at):
            new_labels = nearest_centroid(compared_points, fit.centroids)[0]
            both = np.bincount(labels[compared] * k + new_labels, minlength=k * k).reshape(k, k)
            either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
            total += (both / np.maximum(either, 1)).max(axis=1)
    return (total / _BOOTSTRAPS).round(2)  # As it is shown, so that no verdict contradicts the figure.


def density_gaps(points: Floats, centres: Floats, labels: Indices) -> list[bool]:
    """Says of each segment whether a gap parts it from every other, along the line between their centres."""
    k = centres.shape[1]
    has_gaps = [k > 1] * k
    for a, b in itertools.combinations(range(k), 2):
        line = centres[:, b] - centres[:, a]
        positions = line @ (points[:, (labels == a) | (labels == b)] - centres[:, [a]]) / (line @ line)
        at_a, midway, at_b = (int((np.abs(positions - at) < 1 / 8).sum()) for at in (0, 0.5, 1))
        sparser = min(at_a, at_b)
        # The dip must also be more than two standard errors of the counts.
        if midway > _MAX_GAP_DENSITY * sparser or sparser - midway < 2 * math.sqrt(sparser + midway + 1):
            has_gaps[a] = has_gaps[b] = False
    return has_gaps


def verdict(stabilities: Mapping[int, float], has_gaps: Mapping[int, bool]) -> str:
    """Says in words which segments are real, which are only stable, and which are neither. Both go by number."""
    unstable = sorted(cluster for cluster, stability in stabilities.items() if stability < MIN_STABILITY)
    real = sorted(cluster for cluster in stabilities if has_gaps[cluster] and cluster not in unstable)
    only_stable = sorted(stabilities.keys() - {*unstable, *real})
    if len(real) == len(stabilities):
        return "These are real segments: they are stable, and there are gaps between them."
    if len(unstable) == len(stabilities):
        return "The data has no real segments: another sample of the same customers would be divided in another way."
    no_gaps = "The data has no real segments with gaps between them."
    if len(only_stable) == len(stabilities):
        return f"{no_gaps} These are stable bands: another sample would be divided in the same places."
    sentences = [f"{_segments_are(real)} real: stable, with a gap all round." if real else no_gaps]
    if only_stable:
        sentences.append(f"{_segments_are(only_stable)} stable, but with no gap all round.")
    if unstable:
        sentences.append(f"{_segments_are(unstable)} not stable: another sample would be divided in another way there.")
    return " ".join(sentences)


def _segments_are(clusters: Sequence[int]) -> str:
    *others, last = map(str, clusters)
    return f"Segments {', '.join(others)} and {last} are" if others else f"Segment {last} is"
