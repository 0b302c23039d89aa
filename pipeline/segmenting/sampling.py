"""The customers among whom segments are sought, along the main directions in which they differ."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.clustering import space
from pipeline.matrix import Floats, Indices
from pipeline.segmenting.measuring import Measured

# Of hundreds of categories, most differ between customers by chance. The search looks along so many main directions.
DIRECTIONS = 16


@dataclass(frozen=True)
class Sample:
    # Their places among all customers, and their principal components.
    rows: Indices
    points: Floats
    middle: Floats
    axes: Floats
    # The same customers, as gaps are looked for among them.
    smoothed: Floats

    def projected(self, points: Floats) -> Floats:
        return self.axes.T @ (points - self.middle)

    def restored(self, points: Floats) -> Floats:
        """From the main directions back to the features."""
        return self.axes @ points + self.middle


def drawn(measured: Measured, most: int, seed: int, including: Indices | None = None) -> Sample:
    """With many categories even a sample is large, so it is read a block at a time."""
    points, count = measured.points, measured.points.shape[1]
    rows = np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))
    rows = rows if including is None else np.union1d(rows, including)

    def blocks() -> Iterator[Floats]:
        return (points.take(rows[part], axis=1) for part in space.blocks(len(rows), len(points)))

    middle = np.sum([block.sum(axis=1, keepdims=True) for block in blocks()], axis=0) / len(rows)
    scatter = np.zeros((len(points), len(points)))
    for block in blocks():
        block -= middle
        scatter += block @ block.T
    axes = np.linalg.eigh(scatter)[1][:, -DIRECTIONS:].copy()
    main = np.hstack([axes.T @ (block - middle) for block in blocks()])
    smoothed = main if measured.smoothed is None else axes.T @ (measured.smoothed[:, rows] - middle)
    return Sample(rows, main, middle, axes, smoothed)
