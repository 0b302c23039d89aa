"""k-medoids: finds the k rows to which all the rows are nearest in sum, by PAM's swaps.

A candidate is tried against every medoid in one pass, and a good swap is made at once (Schubert and Rousseeuw, 2021).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pipeline.clustering.errors import k_too_large
from pipeline.clustering.kernels.blocks import blocks, parallel_for, parallel_map, slices
from pipeline.clustering.kernels.pairwise import Pairwise
from pipeline.matrix import Indices

Distances = NDArray[np.floating[Any]]

# Starts are compared on so many rows, or on so many for each cluster if that is more.
_PILOT_SIZE, _PILOT_SIZE_PER_CLUSTER = 1_000, 10
# Where the rows are too many for a full distance matrix, so many samples, of so many rows, stand in for them.
CLARA_SAMPLES, _CLARA_SAMPLE_SIZE = 5, 4_000
# Distances to compare at a time, so that they stay in the cache.
_TILE = 250_000


@dataclass(frozen=True)
class Medoids:
    rows: Indices
    labels: Indices
    # The sum of each row's distance to its medoid.
    loss: float


def kmedoids(pairwise: Pairwise, ks: range, restarts: int | None, seed: int, max_rows: int) -> list[Medoids]:
    """Finds the medoids for each k: by PAM on up to `max_rows` rows, and by CLARA on more."""
    if pairwise.count > max_rows:
        return [_clara(pairwise, k, restarts or 3, max_rows, np.random.default_rng([seed, k])) for k in ks]
    matrix = _distance_matrix(pairwise, np.arange(pairwise.count))
    return [_label_rows(pairwise, _pam(matrix, k, restarts or 10, np.random.default_rng([seed, k]))) for k in ks]


def _clara(pairwise: Pairwise, k: int, restarts: int, max_rows: int, random: Generator) -> Medoids:
    """Runs PAM on several samples, each of which holds the best medoids so far, and judges them on all the rows."""
    best = None
    for _ in range(CLARA_SAMPLES):
        rows = random.choice(pairwise.count, min(max_rows, max(_CLARA_SAMPLE_SIZE, 20 * k)), replace=False)
        rows = np.union1d(rows, best.rows if best else rows)
        trial = _label_rows(pairwise, rows[_pam(_distance_matrix(pairwise, rows), k, restarts, random)])
        if not best or trial.loss < best.loss:
            best = trial
    assert best
    return best


def _distance_matrix(pairwise: Pairwise, rows: Indices) -> Distances:
    # Single precision can only miss a swap which would gain under a millionth.
    matrix = np.empty((len(rows), len(rows)), float if len(rows) <= _PILOT_SIZE else np.float32)
    measure = pairwise.submatrix(rows)

    def fill(part: slice) -> None:
        matrix[part] = measure(np.arange(part.start, part.stop))

    parallel_for(fill, blocks(len(rows), 2 * len(rows)))
    return matrix


def _pam(matrix: Distances, k: int, restarts: int, random: Generator) -> Indices:
    """Compares several starts on a pilot sample, and goes on swapping the best of them on all the rows."""
    rows, size = np.arange(len(matrix)), max(_PILOT_SIZE, _PILOT_SIZE_PER_CLUSTER * k)
    if len(rows) > size:
        # The far-off rows that deserve a cluster of their own must be among them.
        rows = np.union1d(random.choice(rows, size, replace=False), _random_start(matrix, k, random))
    pilot = matrix[np.ix_(rows, rows)] if len(rows) < len(matrix) else matrix
    starts = [_pam_build(pilot, k), *(_random_start(pilot, k, random) for _ in range(restarts - 1))]
    optima = parallel_map(partial(_pam_swap, pilot), starts, is_light=True)
    best: Indices = rows[min(optima, key=lambda medoids: round(_loss(pilot, medoids), 9))]
    return best if pilot is matrix else _pam_swap(matrix, best)


def _pam_build(matrix: Distances, k: int) -> Indices:
    """PAM's BUILD start: each medoid in turn is the row that lowers the loss most."""
    medoids, nearest = list[int](), np.full(len(matrix), np.inf, matrix.dtype)
    while len(medoids) < k:
        if not nearest.any():
            raise k_too_large(k, len(medoids))
        losses = np.where(nearest > 0, np.minimum(matrix, nearest).sum(axis=1), np.inf)
        medoids.append(int(losses.argmin()))
        nearest = np.minimum(nearest, matrix[medoids[-1]])
    return np.array(medoids)


def _random_start(matrix: Distances, k: int, random: Generator) -> Indices:
    """Draws medoids as k-means++ does: a row is likelier the further it is from those before."""
    medoids = [int(random.integers(len(matrix)))]
    nearest = matrix[medoids[0]].astype(float)
    while len(medoids) < k:
        if not nearest.any():
            raise k_too_large(k, len(medoids))
        medoids.append(int(random.choice(len(matrix), p=nearest / nearest.sum())))
        nearest = np.minimum(nearest, matrix[medoids[-1]])
    return np.array(medoids)


def _pam_swap(matrix: Distances, medoids: Indices) -> Indices:
    """PAM's SWAP: goes round the candidates, a few at a time, until a whole round has no swap that lowers the loss."""
    count, k = len(matrix), len(medoids)
    if k == 1:
        return np.array([matrix.sum(axis=1, dtype=float).argmin()])
    parts, at, parts_without_swap = list(slices(count, max(8, min(_TILE // count, count // 8)))), 0, 0
    nearest, margins, membership = _swap_cache(matrix, medoids)
    while parts_without_swap < len(parts):
        part = parts[at % len(parts)]
        gaps = matrix[part] - nearest
        # Any row gains if the candidate is nearer. A row of the medoid that goes may lose, up to its next nearest.
        losses = np.minimum(np.maximum(gaps, 0), margins) @ membership
        changes = losses + np.minimum(gaps, 0, out=gaps).sum(axis=1, keepdims=True)
        row, leaving = divmod(int(changes.argmin()), k)
        trial = np.where(np.arange(k) == leaving, part.start + row, medoids)
        if changes[row, leaving] < 0 and _loss(matrix, trial) < nearest.sum(dtype=float) * (1 - 1e-12):
            medoids, parts_without_swap = trial, 0
            nearest, margins, membership = _swap_cache(matrix, medoids)
        else:
            at, parts_without_swap = at + 1, parts_without_swap + 1
    return medoids


def _swap_cache(matrix: Distances, medoids: Indices) -> tuple[Distances, Distances, Distances]:
    """Returns each row's distance to its medoid, how much further its second nearest is, and its one-hot cluster."""
    distances, rows = matrix[medoids], np.arange(len(matrix))
    labels = distances.argmin(axis=0)
    nearest, distances[labels, rows] = distances[labels, rows], np.inf
    return nearest, distances.min(axis=0) - nearest, np.eye(len(medoids), dtype=matrix.dtype)[labels]


def _loss(matrix: Distances, medoids: Indices) -> float:
    return float(matrix[medoids].min(axis=0).sum(dtype=float))


def _label_rows(pairwise: Pairwise, medoids: Indices) -> Medoids:
    """Gives every row its nearest medoid. A row that is as near to two goes to the earlier."""
    medoids = np.sort(medoids)
    labels, distances = pairwise.nearest(medoids)
    labels[medoids] = np.arange(len(medoids))
    return Medoids(medoids, labels, float(distances.sum()))
