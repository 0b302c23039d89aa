"""k-means: where to start Lloyd's algorithm, so that it ends at the optimum and needs few passes over all the rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.clustering import products, space
from pipeline.clustering.lloyd import Fit, lloyd
from pipeline.clustering.nearest import nearest, two_nearest
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.progress import Progress
from pipeline.text import counted

# Starts are compared on about this many rows, or on this many for each cluster if that is more.
_SAMPLE, _SAMPLE_PER_CLUSTER = 5_000, 200
# How many of the least useful centroids, and of the worst clusters, a repair considers.
_REPAIRS = 3

Random = np.random.Generator


@dataclass(frozen=True)
class Starts:
    init: str = "kmeans++"
    # None suits the number of rows.
    restarts: int | None = None
    max_iterations: int = 1000


@dataclass(frozen=True)
class _Sample:
    points: Floats
    # How many rows each point stands for.
    weights: Floats
    max_iterations: int

    def fit(self, centroids: Floats, labels: Indices | None = None) -> tuple[float, Fit]:
        fit = lloyd(self.points, centroids, self.max_iterations, labels=labels, weights=self.weights)
        squares = space.own(self.points, fit.centroids, fit.labels)
        return float((squares * self.weights).sum()), fit


def kmeans(points: Matrix, k: int, starts: Starts, seed: int, given: Indices | None, progress: Progress) -> Fit:
    witnesses = _distinct_rows(points, k)
    labels, random = given, np.random.default_rng([seed, k])
    if labels is None:
        with progress.step(f"starts, k={k}") as step:
            sample = _sample(points, witnesses, starts.max_iterations, random)
            # On a few hundred rows there are many near-optima, and a start costs next to nothing.
            restarts = starts.restarts or (10 if points.shape[1] > 1_000 else 25)
            fit = _best_start(sample, k, starts.init, restarts, random)
            step.detail = f"best of {restarts}, on {counted(len(sample.weights), 'row')}: {counted(fit.passes, 'pass')}"
        if len(sample.weights) == points.shape[1]:
            return fit
    centroids = fit.centroids if labels is None else space.means(points, labels, k)
    with progress.step(f"k-means, k={k}") as step:

        def on_pass(number: int, moved: int) -> None:
            progress.tick(step, f"pass {number}: {counted(moved, 'row')} moved")

        fit = lloyd(points, centroids, starts.max_iterations, labels=labels, on_pass=on_pass)
        step.detail = counted(fit.passes, "pass")
    return fit


def _best_start(sample: _Sample, k: int, init: str, restarts: int, random: Random) -> Fit:
    def from_partition() -> tuple[float, Fit]:
        labels = random.permutation(np.arange(len(sample.weights)) % k)
        return sample.fit(space.means(sample.points, labels, k, sample.weights), labels)

    restarts = restarts if k > 1 else 1
    if init == "kmeans++":
        draws, lifted = _draws(k, restarts, random), products.lifted(sample.points)
        fits: Iterable[tuple[float, Fit]] = space.in_parallel(
            lambda each: sample.fit(_plus_plus(lifted, sample.weights, each)), draws, is_light=True
        )
    else:
        fits = (from_partition() for _ in range(restarts))
    wss, fit = min(fits, key=lambda result: result[0])
    while init == "kmeans++" and k > 1 and fit.has_converged and (better := _repair(sample, fit, wss, random)):
        wss, fit = better
    return fit


def _draws(k: int, starts: int, random: Random) -> list[list[Floats]]:
    """For each start and centroid, a random number for each candidate. Starts can then run in any order."""
    tries = 2 + int(math.log(k))
    return [np.split(each, range(1, len(each), tries)) for each in random.random((starts, 1 + (k - 1) * tries))]


def _plus_plus(points: products.Lifted, weights: Floats, draws: list[Floats]) -> Floats:
    """Greedy k-means++: draw a few far-off candidates for each centroid, and keep the one that lowers WSS most."""
    chosen, squares = list[int](), np.full(len(weights), np.inf)
    for each in draws:
        candidates = _drawn(weights * squares if chosen and squares.any() else weights, each)
        trials = products.squares(points.points.take(candidates, axis=1), points)
        best = (np.minimum(trials, squares, out=trials) @ weights).argmin()
        chosen.append(candidates[best])
        squares = trials[best]
    return points.points.take(chosen, axis=1)


def _drawn(chances: Floats, draws: Floats) -> Indices:
    """The points on which some random numbers from 0 to 1 fall."""
    edges = chances.cumsum()
    return np.searchsorted(edges / edges[-1], draws, side="right")


def _repair(sample: _Sample, fit: Fit, wss: float, random: Random) -> tuple[float, Fit] | None:
    """Move a centroid that is hardly needed into a cluster that fits badly, if that ends lower. Restarts alone seldom
    get every one of many clusters right at once."""
    k = fit.centroids.shape[1]
    _, best, second = two_nearest(sample.points, fit.centroids)
    worth, misfit = (np.bincount(fit.labels, each * sample.weights, k) for each in (second - best, best))
    spare, worst = worth.argsort(kind="stable")[:_REPAIRS], (-misfit).argsort(kind="stable")[:_REPAIRS]
    # A split gains at most a cluster's WSS. Losing a centroid costs less than its worth once the others adjust.
    moves = [
        (i + j, a, b) for i, a in enumerate(spare) for j, b in enumerate(worst) if a != b and worth[a] < 4 * misfit[b]
    ]
    for _, moved, into in sorted(moves):
        chances = np.where(fit.labels == into, best * sample.weights, 0)
        if chances.any():
            centroids = fit.centroids.copy()
            centroids[:, moved] = sample.points[:, random.choice(len(chances), p=chances / chances.sum())]
            if (trial := sample.fit(centroids))[0] < wss * (1 - 1e-6):
                return trial
    return None


def _sample(points: Matrix, witnesses: Indices, max_iterations: int, random: Random) -> _Sample:
    """All the rows, or a weighted sample that includes the witnesses, one for each cluster.

    A row is likelier to be drawn if a rough clustering fits it badly, or puts it in a small cluster. So the few far-off
    rows that deserve their own cluster are sure to be in it.
    """
    count, k = points.shape[1], len(witnesses)
    if count <= 2 * (size := max(_SAMPLE, _SAMPLE_PER_CLUSTER * k)):
        return _Sample(points[:, :], np.ones(count), max_iterations)
    pilot = points.take(random.choice(count, size, replace=False), axis=1)
    labels, chances = nearest(points, _plus_plus(products.lifted(pilot), np.ones(size), *_draws(k, 1, random)))
    chances *= size / 3 / (chances.sum() or 1)
    chances += (size / 3 * (1 / count + 1 / (k * np.bincount(labels).clip(1)))).take(labels)
    chances[witnesses] = 1
    rows = np.flatnonzero(random.random(count) < chances)
    return _Sample(points.take(rows, axis=1), 1 / chances[rows].clip(max=1), max_iterations)


def _distinct_rows(points: Matrix, k: int) -> Indices:
    """Any k rows that all differ."""
    rows = np.empty(0, np.intp)
    for part in (slice(0, min(100 * k, points.shape[1])), *space.blocks(points.shape[1], len(points))):
        rows = np.append(rows, np.arange(part.start, part.stop))
        if len(rows := rows[space.distinct(points.take(rows, axis=1))[0]]) >= k:
            return rows[:k]
    found = f"{'is' if len(rows) == 1 else 'are'} only {counted(len(rows), 'distinct point')}"
    raise InputError(f"--k {k} is too many: there {found}. Lower --k.")
