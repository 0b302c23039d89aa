"""k-medoids: the k rows to which all the rows are nearest in sum, by swapping one at a time, as PAM does.

A candidate is tried against every medoid in one pass, and a good swap is made at once (Schubert and Rousseeuw, 2021).
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.clustering import space
from pipeline.clustering.rows import Pairs
from pipeline.errors import InputError
from pipeline.matrix import Indices
from pipeline.text import counted

Square = NDArray[np.floating[Any]]
Random = np.random.Generator

# Starts are compared on so many rows, or on so many for each cluster.
_PILOT, _PILOT_PER_CLUSTER = 1_000, 10
# All pairs of more rows than this would take too long. So many samples, of so many rows, then stand in for them.
MOST_ROWS, SAMPLES, SAMPLE = 20_000, 5, 4_000
# Distances to compare at a time, so that they stay in the cache.
_TILE = 250_000


@dataclass(frozen=True)
class Medoids:
    rows: Indices
    labels: Indices
    # The sum of each row's distance to its medoid.
    loss: float


def room(memory: int) -> int:
    """The most rows whose pairs may all be held."""
    return min(MOST_ROWS, math.isqrt(max(memory, 10**7) // 5))


def medoids(pairs: Pairs, ks: range, restarts: int | None, seed: int, most: int) -> list[Medoids]:
    """For each k. Past `most` rows, each sample holds the best medoids so far, which are judged on all the rows."""
    if pairs.count <= most:
        whole = _square(pairs, np.arange(pairs.count))
        return [_labelled(pairs, _solved(whole, k, restarts, np.random.default_rng([seed, k]))) for k in ks]
    found = []
    for k in ks:
        random, best = np.random.default_rng([seed, k]), None
        for _ in range(SAMPLES):
            rows = random.choice(pairs.count, min(most, max(SAMPLE, 20 * k)), replace=False)
            rows = np.union1d(rows, best.rows if best else rows)
            trial = _labelled(pairs, rows[_solved(_square(pairs, rows), k, restarts or 3, random)])
            best = best if best and best.loss <= trial.loss else trial
        assert best
        found.append(best)
    return found


def _square(pairs: Pairs, rows: Indices) -> Square:
    """A large one is in single precision. That can only miss a swap which would gain under a millionth."""
    square, measure = np.empty((len(rows), len(rows)), float if len(rows) <= _PILOT else np.float32), pairs.among(rows)

    def fill(part: slice) -> None:
        square[part] = measure(np.arange(part.start, part.stop))

    space.for_each(fill, space.blocks(len(rows), 2 * len(rows)))
    return square


def _solved(square: Square, k: int, restarts: int | None, random: Random) -> Indices:
    rows, size = np.arange(len(square)), max(_PILOT, _PILOT_PER_CLUSTER * k)
    if len(rows) > size:
        # The far-off rows that deserve a cluster of their own must be among them.
        rows = np.union1d(random.choice(rows, size, replace=False), _drawn(square, k, random))
    pilot = square[np.ix_(rows, rows)] if len(rows) < len(square) else square
    starts = [_built(pilot, k), *(_drawn(pilot, k, random) for _ in range((restarts or 10) - 1))]
    ends = space.in_parallel(partial(_swapped, pilot), starts, is_light=True)
    best: Indices = rows[min(ends, key=lambda each: round(float(pilot[each].min(axis=0).sum(dtype=float)), 9))]
    return best if pilot is square else _swapped(square, best)


def _built(square: Square, k: int) -> Indices:
    """PAM's own start: each medoid in turn is the row that lowers the loss most."""
    chosen, nearest = list[int](), np.full(len(square), np.inf, square.dtype)
    for _ in range(k):
        _check_distinct(nearest, len(chosen), k)
        losses = np.where(nearest > 0, np.minimum(square, nearest).sum(axis=1), np.inf)
        chosen.append(int(losses.argmin()))
        nearest = np.minimum(nearest, square[chosen[-1]])
    return np.array(chosen)


def _drawn(square: Square, k: int, random: Random) -> Indices:
    """A random start, in which a row is likelier the further it is from those before."""
    chosen = [int(random.integers(len(square)))]
    nearest = square[chosen[0]].astype(float)
    while len(chosen) < k:
        _check_distinct(nearest, len(chosen), k)
        chosen.append(int(random.choice(len(square), p=nearest / nearest.sum())))
        nearest = np.minimum(nearest, square[chosen[-1]])
    return np.array(chosen)


def _check_distinct(nearest: Square, chosen: int, k: int) -> None:
    if not nearest.any():
        found = f"{'is' if chosen == 1 else 'are'} only {counted(chosen, 'distinct point')}"
        raise InputError(f"--k {k} is too many: there {found}. Lower --k.")


def _swapped(square: Square, start: Indices) -> Indices:
    """Go round the candidates, a few at a time, until a whole round finds no swap that lowers the loss."""
    count, chosen = len(square), start.copy()
    if len(chosen) == 1:
        return np.array([square.sum(axis=1, dtype=float).argmin()])
    parts, at, quiet = list(space.slices(count, max(8, min(_TILE // count, count // 8)))), 0, 0
    nearest, spare, members = _standing(square, chosen)
    while quiet < len(parts):
        part = parts[at % len(parts)]
        gaps = square[part] - nearest
        # Any row gains if the candidate is nearer. A row of the medoid that goes may lose, up to its next nearest.
        losses = np.minimum(np.maximum(gaps, 0), spare) @ members
        changes = losses + np.minimum(gaps, 0, out=gaps).sum(axis=1, keepdims=True)
        row, leaving = divmod(int(changes.argmin()), len(chosen))
        trial = np.where(np.arange(len(chosen)) == leaving, part.start + row, chosen)
        if changes[row, leaving] < 0 and square[trial].min(axis=0).sum(dtype=float) < nearest.sum(dtype=float) * (
            1 - 1e-12
        ):
            chosen, quiet = trial, 0
            nearest, spare, members = _standing(square, chosen)
        else:
            at, quiet = at + 1, quiet + 1
    return chosen


def _standing(square: Square, chosen: Indices) -> tuple[Square, Square, Square]:
    """Each row's distance to its medoid, how much further the next is, and a matrix that marks its cluster."""
    distances, every = square[chosen], np.arange(len(square))
    labels = distances.argmin(axis=0)
    nearest, distances[labels, every] = distances[labels, every], np.inf
    return nearest, distances.min(axis=0) - nearest, np.eye(len(chosen), dtype=square.dtype)[labels]


def _labelled(pairs: Pairs, rows: Indices) -> Medoids:
    """A row that is as near to two medoids goes to the earlier."""
    rows = np.sort(rows)
    labels, distances = pairs.nearest(rows)
    labels[rows] = np.arange(len(rows))
    return Medoids(rows, labels, float(distances.sum()))
