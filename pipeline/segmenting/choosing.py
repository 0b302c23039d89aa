"""Finding segments that are large enough, and choosing how many by their separation and their stability."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.clustering import products, scores
from pipeline.clustering.distances import euclidean
from pipeline.clustering.kmeans import Starts, kmeans
from pipeline.clustering.lloyd import lloyd
from pipeline.clustering.nearest import nearest
from pipeline.clustering.rows import Points
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.progress import Progress

# Of hundreds of categories, most differ between customers by chance. The search looks along so many main directions.
_DIRECTIONS = 16
# Stability is the mean, over so many resamples of up to so many customers, of a segment's best overlap.
_RESAMPLES, _RESAMPLED, STABLE = 6, 4_000, 0.75
_THOROUGH, _QUICK = Starts(restarts=6, max_iterations=200), Starts(restarts=2, max_iterations=25)
# More segments are of more use, so the most are taken whose silhouette is within this share of the best.
_NEARLY = 0.9
# Two segments have a gap if customers are this much thinner midway between them than at the thinner centre.
_GAP = 0.6
_TRIMMINGS = 6
_QUIET = Progress(quiet=True)


@dataclass(frozen=True)
class Candidate:
    centres: Floats
    labels: Indices
    silhouette: float
    # The silhouette along the main directions.
    separation: float
    # For each segment: its stability, and whether a gap parts it from every other.
    stabilities: Floats
    is_apart: Sequence[bool]

    @property
    def k(self) -> int:
        return len(self.stabilities)

    @property
    def stability(self) -> float:
        return float(self.stabilities.mean())


@products.single_threaded()
def candidates(points: Floats, ks: Sequence[int], least: int, seed: int, start: Floats | None) -> list[Candidate]:
    """For each k that can have `least` customers in every segment. `start` are centres to stay near, for their k."""
    middle = points.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh((points - middle) @ (points - middle).T)[1][:, -_DIRECTIONS:]
    main, start = axes.T @ (points - middle), None if start is None else axes.T @ (start - middle)
    fitted = [centres for k in ks if (centres := _large_enough(main, k, least, seed, start)) is not None]
    if not (labelings := [nearest(main, each)[0] for each in fitted]):
        return []
    whole = scores.silhouettes(Points(points, euclidean), labelings, seed)
    along = scores.silhouettes(Points(main, euclidean), labelings, seed) if len(points) > _DIRECTIONS else whole
    return [
        Candidate(
            axes @ centres + middle,
            labels,
            a or 0,
            b or 0,
            _stabilities(main, labels, seed),
            _apart(main, centres, labels),
        )
        for centres, labels, a, b in zip(fitted, labelings, whole, along, strict=True)
    ]


def best(found: Sequence[Candidate]) -> Candidate:
    stable = [each for each in found if each.stabilities.min() >= STABLE] or [max(found, key=lambda it: it.stability)]
    stable = [each for each in stable if all(each.is_apart)] or stable
    sharpest = max(each.separation for each in stable)
    return [each for each in stable if each.separation >= min(sharpest, _NEARLY * sharpest)][-1]


def verdict(chosen: Candidate, numbers: Indices) -> str:
    apart = sorted(
        str(numbers[at] + 1) for at in range(chosen.k) if chosen.is_apart[at] and chosen.stabilities[at] >= STABLE
    )
    if len(apart) == chosen.k:
        return "These are real segments: they are stable, and there are gaps between them."
    if apart:
        return f"Real segments, with a gap all round: {', '.join(apart)}. The others have no gaps between them."
    if chosen.stability < STABLE:
        return "The data has no real segments: another sample of the same customers would be divided in another way."
    return (
        "The data has no real segments with gaps between them. "
        "These are stable bands: another sample would be divided in the same places."
    )


def _large_enough(points: Floats, k: int, least: int, seed: int, start: Floats | None) -> Floats | None:
    """The centres. Customers who would make too small a segment are left out of the fit, and join their nearest."""
    kept = points
    for _ in range(_TRIMMINGS if k * least <= points.shape[1] else 0):
        if not (fitted := _fitted(kept, k, _THOROUGH, seed, start)):
            return None
        is_small = np.bincount(nearest(points, fitted[0])[0], minlength=k) < least
        if not is_small.any():
            return fitted[0]
        kept, start = kept[:, ~is_small[fitted[1]]], None
    return None


def _fitted(
    points: Floats, k: int, starts: Starts, seed: int, start: Floats | None = None
) -> tuple[Floats, Indices] | None:
    """None if there are not k different customers."""
    try:
        fit = (
            kmeans(points, k, starts, seed, None, _QUIET)
            if start is None
            else lloyd(points, start, starts.max_iterations)
        )
    except InputError:
        return None
    return fit.centroids, fit.labels


def _stabilities(points: Floats, labels: Indices, seed: int) -> Floats:
    """As Hennig (2007) has it: a segment's Jaccard overlap with the most like it among a resample's own."""
    count, k, random = len(labels), int(labels.max()) + 1, np.random.default_rng(seed)
    judged = random.permutation(count)[: 2 * _RESAMPLED]
    own, seen, total = labels[judged], points.take(judged, axis=1), np.zeros(k)
    for at, rows in enumerate(random.integers(count, size=(_RESAMPLES, min(count, _RESAMPLED)))):
        if fitted := _fitted(points.take(rows, axis=1), k, _QUICK, seed + at):
            both = np.bincount(own * k + nearest(seen, fitted[0])[0], minlength=k * k).reshape(k, k)
            total += (both / np.maximum(both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both, 1)).max(axis=1)
    return total / _RESAMPLES


def _apart(points: Floats, centres: Floats, labels: Indices) -> list[bool]:
    """Each two segments' customers are counted along the line between their centres."""
    is_apart = [centres.shape[1] > 1] * centres.shape[1]
    for a, b in itertools.combinations(range(len(is_apart)), 2):
        line = centres[:, b] - centres[:, a]
        places = line @ (points[:, (labels == a) | (labels == b)] - centres[:, [a]]) / (line @ line)
        first, midway, last = (int((np.abs(places - at) < 1 / 8).sum()) for at in (0, 0.5, 1))
        thinner = min(first, last)
        if midway > _GAP * thinner or thinner - midway < 2 * math.sqrt(thinner + midway + 1):
            is_apart[a] = is_apart[b] = False
    return is_apart
