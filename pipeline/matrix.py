"""Features as a matrix, with a row for each feature and a column for each point: in memory, or in a scratch file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]

_POINTS_PER_READ = 262_144


@dataclass(frozen=True)
class Spooled:
    """As much of an array as k-means needs. It is not mapped, since mapped pages count as the process's own."""

    path: Path
    shape: tuple[int, int]
    # The points that each feature has room for in the file.
    stride: int
    # Applied to a feature's values, given its number, as they are read.
    convert: Callable[[int, Floats], Floats] = lambda feature, values: values

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Floats]:
        return self._features(0, self.shape[1])

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        start, stop, _ = key[1].indices(self.shape[1])
        block = np.empty((len(self), stop - start))
        for feature, values in enumerate(self._features(start, stop)):
            block[feature] = values
        return block

    def __setitem__(self, key: tuple[slice, slice], block: Floats) -> None:
        with self.path.open("r+b") as file:
            for feature, values in enumerate(block):
                file.seek(8 * (feature * self.stride + key[1].start))
                file.write(values.data)

    def take(self, points: Indices | list[int], axis: int) -> Floats:
        wanted, found = np.asarray(points), np.empty((len(self), len(points)))
        reads = wanted // _POINTS_PER_READ
        for read in np.unique(reads):
            here = wanted[places := np.flatnonzero(reads == read)]
            start = int(here.min())
            for feature, values in enumerate(self._features(start, int(here.max()) + 1)):
                found[feature, places] = values.take(here - start)
        return found

    def _features(self, start: int, stop: int) -> Iterator[Floats]:
        """One at a time, since thousands of them over a long run of points would not fit in memory."""
        with self.path.open("rb") as file:
            for feature in range(len(self)):
                file.seek(8 * (feature * self.stride + start))
                file.readinto((values := np.empty(stop - start)).data)
                yield self.convert(feature, values)


Matrix = Floats | Spooled


def empty(features: int, points: int, folder: Path | None, name: str = "features") -> Matrix:
    """In memory, unless there is a folder to put it in."""
    if folder is None:
        return np.empty((features, points))
    (path := folder / f"{name}.f64").touch()
    os.truncate(path, 8 * features * points)
    return Spooled(path, (features, points), stride=points)


def first(matrix: Matrix, points: int) -> Matrix:
    return replace(matrix, shape=(len(matrix), points)) if isinstance(matrix, Spooled) else matrix[:, :points]


def by_point(matrix: Matrix, points: Indices) -> Floats:
    """These points, with a row for each."""
    return matrix.take(points, axis=1).T if isinstance(matrix, Spooled) else matrix.T[points]


def converted(matrix: Matrix, convert: Callable[[int, Floats], Floats]) -> Matrix:
    if isinstance(matrix, Spooled):
        return replace(matrix, convert=convert)
    result = np.empty(matrix.shape)
    for feature, values in enumerate(matrix):
        result[feature] = convert(feature, values)
    return result
