"""Finding segments that are large enough, and choosing how many by their separation and their stability."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.clustering import numbering, products, scores, space
from pipeline.clustering.distances import euclidean
from pipeline.clustering.kmeans import Starts, kmeans
from pipeline.clustering.nearest import nearest
from pipeline.clustering.rows import Points
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.progress import Progress
from pipeline.segmenting import sampling
from pipeline.segmenting.measuring import Measured
from pipeline.segmenting.sampling import Sample
from pipeline.text import counted

# Segments are found among at most so many customers. Every customer then joins the nearest.
SAMPLE = 20_000
# Stability is the mean, over so many resamples of up to so many customers, of a segment's best overlap.
_RESAMPLES, _RESAMPLED, STABLE = 6, 4_000, 0.75
_THOROUGH, _QUICK = Starts(restarts=6, max_iterations=200), Starts(restarts=2, max_iterations=25)
# More segments are of more use, so the most are taken whose silhouette is within this share of the best.
_NEARLY = 0.9
# Two segments have a gap if customers are this much thinner midway between them than at the thinner centre.
_GAP = 0.6
# New segments outdo the stored ones if they would move this share of the customers, and the sum of squares would fall
# by this share of their own, within or between, whichever is less. Seasons alone make up to 0.13 on public data.
_MOVED, _GAIN = 0.05, 0.2
_TRIMMINGS = 6
_QUIET = Progress(quiet=True)


@dataclass(frozen=True)
class Candidate:
    # Along the main directions, as is `separation`, the silhouette. One segment alone has none.
    centres: Floats
    labels: Indices
    separation: float | None
    # For each segment: its stability, and whether a gap parts it from every other.
    stabilities: Floats
    is_apart: Sequence[bool]

    @property
    def k(self) -> int:
        return len(self.stabilities)

    @property
    def stability(self) -> float:
        return float(self.stabilities.mean())


@dataclass(frozen=True)
class Division:
    # With every customer's label.
    chosen: Candidate
    # Each label's segment, from 0. One that has carried over may have no customers, and so no label.
    numbers: Indices
    # A column for each segment, in order of number.
    centres: Floats
    # Those candidates that have a label for every customer.
    scored: list[Candidate]

    @property
    def clusters(self) -> Indices:
        """Each customer's segment, from 1."""
        return self.numbers[self.chosen.labels] + 1

    @property
    def stabilities(self) -> dict[int, float]:
        return dict(zip((self.numbers + 1).tolist(), self.chosen.stabilities.tolist(), strict=True))


@products.single_threaded()
def searched(measured: Measured, ks: Sequence[int], least: int, seed: int) -> Division:
    """The best division into any of these numbers of segments, with `least` customers in each."""
    count, sample = measured.points.shape[1], sampling.drawn(measured, SAMPLE, seed)
    # A sample must show a segment to be large enough with room to spare.
    scaled = least * len(sample.rows) / count
    needed = max(1, math.ceil(scaled + 3 * math.sqrt(scaled))) if count > SAMPLE else least
    fitted = [centres for k in ks if (centres := _large_enough(sample.points, k, needed, seed)) is not None]
    tried = _judged(sample, fitted, [nearest(sample.points, each)[0] for each in fitted], seed)
    while tried:
        best = _best(tried)
        centres = sample.restored(best.centres)
        chosen = replace(best, labels=nearest(measured.points, centres)[0])
        if np.bincount(chosen.labels, minlength=best.k).min() >= max(least, 1):
            numbers = numbering.by_size(chosen.labels)
            scored = [chosen] if count > SAMPLE else [chosen if each is best else each for each in tried]
            return Division(chosen, numbers, centres[:, numbers.argsort()], scored)
        tried = [each for each in tried if each is not best]
    raise InputError(
        f"{counted(count, 'customer')} cannot be divided into {ks[0]} or more different segments of at least "
        f"{least:,} each. Lower --k or --min-size."
    )


@products.single_threaded()
def carried(measured: Measured, centres: Floats, least: int, seed: int) -> tuple[Division, bool]:
    """The division that stored centres make, and whether a new one into as many segments would be much better."""
    numbers, labels = np.unique(nearest(measured.points, centres)[0], return_inverse=True)
    # The sample must have someone from every segment.
    sample = sampling.drawn(measured, SAMPLE, seed, np.unique(labels, return_index=True)[1])
    own = labels[sample.rows]
    (judged,) = _judged(sample, [space.means(sample.points, own, len(numbers))], [own], seed)
    chosen, needed = replace(judged, labels=labels), math.ceil(least * len(own) / len(labels))
    is_outdone = _is_outdone(sample.points, sample.projected(centres), needed, seed)
    return Division(chosen, numbers, centres, [chosen]), is_outdone


def verdict(division: Division) -> str:
    is_apart = dict(zip(division.stabilities, division.chosen.is_apart, strict=True))
    unstable = sorted(cluster for cluster, stability in division.stabilities.items() if stability < STABLE)
    real = sorted(cluster for cluster in is_apart if is_apart[cluster] and cluster not in unstable)
    bands = sorted(is_apart.keys() - {*unstable, *real})
    if len(real) == len(is_apart):
        return "These are real segments: they are stable, and there are gaps between them."
    if len(unstable) == len(is_apart):
        return "The data has no real segments: another sample of the same customers would be divided in another way."
    no_gaps = "The data has no real segments with gaps between them."
    if len(bands) == len(is_apart):
        return f"{no_gaps} These are stable bands: another sample would be divided in the same places."
    sentences = [f"{_these(real)} real: stable, with a gap all round." if real else no_gaps]
    if bands:
        sentences.append(f"{_these(bands)} stable, but with no gap all round.")
    if unstable:
        sentences.append(f"{_these(unstable)} not stable: another sample would be divided in another way there.")
    return " ".join(sentences)


def _is_outdone(points: Floats, centres: Floats, least: int, seed: int) -> bool:
    if (rival := _large_enough(points, centres.shape[1], max(least, 1), seed)) is None:
        return False
    (old, squares), new = nearest(points, centres), nearest(points, rival)[0]
    spread, moved = scores.spread(points, new), (numbering.by_previous(rival, centres)[new] != old).mean()
    gain = squares.sum() - spread.wss.sum()
    return bool(moved > _MOVED and gain > _GAIN * min(spread.wss.sum(), spread.bss.sum()))


def _these(clusters: Sequence[int]) -> str:
    *others, last = map(str, clusters)
    return f"Segments {', '.join(others)} and {last} are" if others else f"Segment {last} is"


def _judged(sample: Sample, centres: Sequence[Floats], labelings: Sequence[Indices], seed: int) -> list[Candidate]:
    silhouettes = scores.silhouettes(Points(sample.points, euclidean), labelings, seed) if labelings else []
    return [
        Candidate(
            own, labels, silhouette, _stabilities(sample.points, labels, seed), _apart(sample.smoothed, own, labels)
        )
        for own, labels, silhouette in zip(centres, labelings, silhouettes, strict=True)
    ]


def _best(found: Sequence[Candidate]) -> Candidate:
    stable = [each for each in found if each.stabilities.min() >= STABLE] or [max(found, key=lambda it: it.stability)]
    stable = [each for each in stable if all(each.is_apart)] or stable
    sharpest = max(each.separation or 0 for each in stable)
    return [each for each in stable if (each.separation or 0) >= min(sharpest, _NEARLY * sharpest)][-1]


def _large_enough(points: Floats, k: int, least: int, seed: int) -> Floats | None:
    """The centres. Customers who would make too small a segment are left out of the fit, and join their nearest."""
    kept = points
    for _ in range(_TRIMMINGS if k * least <= points.shape[1] else 0):
        if not (fitted := _fitted(kept, k, _THOROUGH, seed)):
            return None
        is_small = np.bincount(nearest(points, fitted[0])[0], minlength=k) < least
        if not is_small.any():
            return fitted[0]
        kept = kept[:, ~is_small[fitted[1]]]
    return None


def _fitted(points: Floats, k: int, starts: Starts, seed: int) -> tuple[Floats, Indices] | None:
    """None if there are not k different customers."""
    try:
        fit = kmeans(points, k, starts, seed, None, _QUIET)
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
    return (total / _RESAMPLES).round(2)  # As it is shown, so that no verdict contradicts the figure.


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
