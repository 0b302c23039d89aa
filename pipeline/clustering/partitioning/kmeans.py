"""k-means: chooses where to start Lloyd's algorithm, so that it ends at the optimum in few passes over all the rows."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from pipeline.clustering.errors import k_too_large
from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.blocks import blocks, parallel_map
from pipeline.clustering.kernels.centroids import cluster_means, nearest_centroid, two_nearest
from pipeline.clustering.partitioning.lloyd import KMeansFit, lloyd
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.progress import Progress
from pipeline.text import counted

# Starts are compared on about this many rows, or on this many for each cluster if that is more.
_CORESET_SIZE, _CORESET_SIZE_PER_CLUSTER = 5_000, 200
# With many rows, this many for each cluster will do, since a larger coreset follows a start of over so many passes.
_SMALL_SIZE_PER_CLUSTER, _FEW_PASSES = 100, 5
# The larger coreset is up to so many times the size, and has up to so many values.
_MAX_GROWTH, _MAX_CORESET_VALUES = 10, 6_000_000
# With fewer values, a pass is mostly Python, and threads only wait for each other.
_MIN_VALUES_FOR_THREADS = 20_000
# A relocation considers so many of the least useful centroids, and so many of the worst clusters.
_RELOCATION_CANDIDATES = 3
# Rows with no gaps between them take hundreds of passes to settle. Many rows stop at a gain of this share of WSS.
MIN_GAIN = 1e-5


@dataclass(frozen=True)
class KMeansSettings:
    init: str = "kmeans++"
    # With None, the number of rows decides.
    restarts: int | None = None
    max_iterations: int = 1000
    # Up to so many rows, passes always go on until no row moves.
    max_rows_to_settle: int = 100_000


@dataclass(frozen=True)
class _Coreset:
    """A weighted sample that stands in for all the rows while starts are compared."""

    points: Floats
    # How many rows each point stands for.
    weights: Floats
    max_iterations: int
    may_stall: bool

    @property
    def min_gain(self) -> float:
        """A gain of less than one point's share of WSS is within the error of sampling."""
        return 1 / len(self.weights) if self.may_stall else 0

    def fit(self, centroids: Floats, labels: Indices | None = None) -> KMeansFit:
        fit = lloyd(
            self.points, centroids, self.max_iterations, labels=labels, weights=self.weights, min_gain=self.min_gain
        )
        squares = exact.squares_to_centroids(self.points, fit.centroids, fit.labels)
        return replace(fit, wss=float((squares * self.weights).sum()))


def kmeans(
    points: Matrix, k: int, settings: KMeansSettings, seed: int, labels: Indices | None, progress: Progress
) -> KMeansFit:
    """Clusters the points, starting from these labels or else from the best of several starts on a coreset."""
    count, distinct_rows = points.shape[1], _k_distinct_rows(points, k)
    may_stall = labels is None and count > settings.max_rows_to_settle
    if labels is None:
        with progress.step(f"starts, k={k}") as step:
            # On a few hundred rows there are many near-optima, and a start costs next to nothing.
            settings = replace(settings, restarts=settings.restarts or (10 if count > 1_000 else 25))
            fit = _fit_coreset(points, distinct_rows, settings, may_stall, np.random.default_rng([seed, k]))
            rows, passes = counted(len(fit.labels), "row"), counted(fit.passes, "pass")
            step.detail = f"best of {settings.restarts}, on {rows}: {passes}"
        if len(fit.labels) == count and not fit.has_stalled:
            return fit
    centroids = fit.centroids if labels is None else cluster_means(points, labels, k)
    with progress.step(f"k-means, k={k}") as step:

        def on_pass(number: int, moved: int) -> None:
            progress.tick(step, f"pass {number}: {counted(moved, 'row')} moved")

        min_gain = MIN_GAIN if may_stall else 0
        fit = lloyd(points, centroids, settings.max_iterations, labels=labels, min_gain=min_gain, on_pass=on_pass)
        step.detail = counted(fit.passes, "pass")
    return fit


def _fit_coreset(
    points: Matrix, distinct_rows: Indices, settings: KMeansSettings, may_stall: bool, random: Generator
) -> KMeansFit:
    """Finds the best start on a coreset. If many rows will be slow to settle, it then goes on with a larger one."""
    k = len(distinct_rows)
    size = max(_CORESET_SIZE, k * (_SMALL_SIZE_PER_CLUSTER if may_stall else _CORESET_SIZE_PER_CLUSTER))
    chances = _sampling_chances(points, distinct_rows, size, random)
    coreset = _Coreset(*_draw(points, chances, random), settings.max_iterations, may_stall)
    fit = _best_start(coreset, k, settings.init, settings.restarts or 1, random)
    growth = min(_MAX_GROWTH, _MAX_CORESET_VALUES / coreset.points.size, points.shape[1] / (2 * size))
    if may_stall and fit.passes > _FEW_PASSES and growth >= 2:
        return _Coreset(*_draw(points, growth * chances, random), settings.max_iterations, may_stall).fit(fit.centroids)
    return fit


def _best_start(coreset: _Coreset, k: int, init: str, restarts: int, random: Generator) -> KMeansFit:
    """Runs Lloyd's algorithm from each start, and returns the fit with the lowest WSS."""
    restarts = restarts if k > 1 else 1
    if init == "random-partition":
        partitions = (random.permutation(np.arange(len(coreset.weights)) % k) for _ in range(restarts))
        fits = (coreset.fit(cluster_means(coreset.points, each, k, coreset.weights), each) for each in partitions)
        return min(fits, key=lambda each: each.wss)
    points, starts = products.augment(coreset.points), _draws(k, restarts, random)
    start_from = partial(_kmeans_plus_plus, points, coreset.weights)
    map_starts = partial(parallel_map, is_light=True) if coreset.points.size >= _MIN_VALUES_FOR_THREADS else map
    optima = map_starts(lambda draws: coreset.fit(start_from(draws)), starts)
    best = min(optima, key=lambda each: each.wss)
    while k > 1 and best.has_converged and (better := _relocate_centroid(coreset, best, random)):
        best = better
    return best


def _draws(k: int, starts: int, random: Generator) -> list[list[Floats]]:
    """Draws k-means++'s random numbers ahead, by start, centroid and candidate, so that starts can run in any order."""
    candidates = 2 + int(math.log(k))
    numbers = random.random((starts, 1 + (k - 1) * candidates))
    return [np.split(each, range(1, len(each), candidates)) for each in numbers]


def _kmeans_plus_plus(points: products.AugmentedPoints, weights: Floats, draws: list[Floats]) -> Floats:
    """Greedy k-means++: draws a few far-off candidates for each centroid, and keeps the one that lowers WSS most."""
    chosen, squares = list[int](), np.full(len(weights), np.inf)
    for uniforms in draws:
        cumulative = (weights * squares if chosen and squares.any() else weights).cumsum()
        candidates = np.searchsorted(cumulative / cumulative[-1], uniforms, side="right")
        trials = products.accurate_squares(points.points.take(candidates, axis=1), points)
        best = (np.minimum(trials, squares, out=trials) @ weights).argmin()
        chosen.append(candidates[best])
        squares = trials[best]
    return points.points.take(chosen, axis=1)


def _relocate_centroid(coreset: _Coreset, current: KMeansFit, random: Generator) -> KMeansFit | None:
    """Moves a centroid that is hardly needed into a cluster that fits badly, if that ends with a lower WSS.

    Restarts alone seldom get every one of many clusters right at once.
    """
    labels, k = current.labels, current.centroids.shape[1]
    _, best, second = two_nearest(coreset.points, current.centroids)
    removal_cost = np.bincount(labels, (second - best) * coreset.weights, k)
    wss = np.bincount(labels, best * coreset.weights, k)
    # A split gains at most a cluster's WSS. A removal costs less than it seems to, once the other centroids adjust.
    moves = [
        (i + j, moved, target)
        for i, moved in enumerate(removal_cost.argsort(kind="stable")[:_RELOCATION_CANDIDATES])
        for j, target in enumerate((-wss).argsort(kind="stable")[:_RELOCATION_CANDIDATES])
        if moved != target and removal_cost[moved] < 4 * wss[target]
    ]
    for _, moved, target in sorted(moves):
        chances = np.where(labels == target, best * coreset.weights, 0)
        if chances.any():
            centroids = current.centroids.copy()
            centroids[:, moved] = coreset.points[:, random.choice(len(chances), p=chances / chances.sum())]
            # A fit that has stalled could gain a little more just by going on.
            if (trial := coreset.fit(centroids)).wss < current.wss * (1 - max(1e-6, 10 * coreset.min_gain)):
                return trial
    return None


def _sampling_chances(points: Matrix, distinct_rows: Indices, size: int, random: Generator) -> Floats:
    """Returns each row's chance to be in a coreset of about this size. It is 1 for few rows, and for these k rows.

    A row is likelier to be drawn if a rough clustering fits it badly, or puts it in a small cluster. So the few far-off
    rows that deserve their own cluster are sure to be in it.
    """
    count, k = points.shape[1], len(distinct_rows)
    if count <= 2 * size:
        return np.ones(count)
    pilot = products.augment(points.take(random.choice(count, size, replace=False), axis=1))
    labels, chances = nearest_centroid(points, _kmeans_plus_plus(pilot, np.ones(size), *_draws(k, 1, random)))
    chances *= size / 3 / (chances.sum() or 1)
    chances += (size / 3 * (1 / count + 1 / (k * np.bincount(labels).clip(1)))).take(labels)
    chances[distinct_rows] = 1
    return chances


def _draw(points: Matrix, chances: Floats, random: Generator) -> tuple[Floats, Floats]:
    """Draws each point with its chance. Returns those drawn, and how many points each stands for."""
    if chances.min() >= 1:
        return points[:, :], np.ones(len(chances))
    rows = np.flatnonzero(random.random(len(chances)) < chances)
    return points.take(rows, axis=1), 1 / chances[rows].clip(max=1)


def _k_distinct_rows(points: Matrix, k: int) -> Indices:
    """Finds any k rows that all differ, or refuses this k."""
    rows = np.empty(0, np.intp)
    for part in (slice(0, min(100 * k, points.shape[1])), *blocks(points.shape[1], len(points))):
        rows = np.append(rows, np.arange(part.start, part.stop))
        rows = rows[exact.unique_points(points.take(rows, axis=1))[0]]
        if len(rows) >= k:
            return rows[:k]
    raise k_too_large(k, len(rows))
