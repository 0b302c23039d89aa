"""Features as a matrix, with a row for each feature and a column for each point: in memory, or in a scratch file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool]


@dataclass(frozen=True)
class DiskMatrix:
    """A matrix in a file, with as much of an array's interface as k-means needs. Slices must take every feature.

    It is not memory-mapped, since mapped pages count as the process's own.
    """

    path: Path
    shape: tuple[int, int]
    # The points that each feature has room for in the file.
    stride: int
    # This is applied to a feature's values, given its number, as they are read.
    convert: Callable[[int, Floats], Floats] = lambda feature, values: values
    # `take` reads at most so long a run of points at once.
    points_per_read: int = 262_144

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Floats]:
        return self._read(0, self.shape[1])

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        start, stop, _ = key[1].indices(self.shape[1])
        block = np.empty((len(self), stop - start))
        for feature, values in enumerate(self._read(start, stop)):
            block[feature] = values
        return block

    def __setitem__(self, key: tuple[slice, slice], block: Floats) -> None:
        with self.path.open("r+b") as file:
            for feature, values in enumerate(block):
                file.seek(8 * (feature * self.stride + key[1].start))
                file.write(values.data)

    def take(self, points: Indices | list[int], axis: Literal[1]) -> Floats:
        indices, taken = np.asarray(points), np.empty((len(self), len(points)))
        reads = indices // self.points_per_read
        for read in np.unique(reads):
            places = np.flatnonzero(reads == read)
            here = indices[places]
            start = int(here.min())
            for feature, values in enumerate(self._read(start, int(here.max()) + 1)):
                taken[feature, places] = values.take(here - start)
        return taken

    def _read(self, start: int, stop: int) -> Iterator[Floats]:
        """Reads a run of points one feature at a time, since thousands of features would not fit in memory."""
        with self.path.open("rb") as file:
            for feature in range(len(self)):
                file.seek(8 * (feature * self.stride + start))
                file.readinto((values := np.empty(stop - start)).data)
                yield self.convert(feature, values)


Matrix = Floats | DiskMatrix


def empty(features: int, points: int, folder: Path | None, name: str = "features") -> Matrix:
    """Allocates a matrix: in memory, unless there is a folder to put it in."""
    if folder is None:
        return np.empty((features, points))
    (path := folder / f"{name}.f64").touch()
    os.truncate(path, 8 * features * points)
    return DiskMatrix(path, (features, points), stride=points)


def truncate(matrix: Matrix, points: int) -> Matrix:
    """Keeps only the first so many points, without copying."""
    return replace(matrix, shape=(len(matrix), points)) if isinstance(matrix, DiskMatrix) else matrix[:, :points]


def point_rows(matrix: Matrix, points: Indices) -> Floats:
    """Returns these points transposed, with a row for each."""
    return matrix.take(points, axis=1).T if isinstance(matrix, DiskMatrix) else matrix.T[points]


def map_features(matrix: Matrix, convert: Callable[[int, Floats], Floats]) -> Matrix:
    """Applies a function to each feature's number and values: at once in memory, and at each read on disk."""
    if isinstance(matrix, DiskMatrix):
        return replace(matrix, convert=convert)
    result = np.empty(matrix.shape)
    for feature, values in enumerate(matrix):
        result[feature] = convert(feature, values)
    return result
