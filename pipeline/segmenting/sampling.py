"""Draws the customers among whom segments are sought, and reduces them to their principal components."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.kernels.blocks import blocks
from pipeline.matrix import Floats, Indices
from pipeline.segmenting.features import CustomerDataset

# Of hundreds of categories, most differ between customers by chance. The search keeps only so many components.
PRINCIPAL_COMPONENTS = 16


@dataclass(frozen=True)
class Sample:
    # The sampled customers' places among all customers.
    rows: Indices
    # Their principal components: as they are, and jittered for the search for gaps.
    points: Floats
    jittered: Floats
    mean: Floats
    axes: Floats

    def transform(self, points: Floats) -> Floats:
        """Projects scaled features onto the principal components."""
        return self.axes.T @ (points - self.mean)

    def inverse_transform(self, points: Floats) -> Floats:
        return self.axes @ points + self.mean


def draw_sample(dataset: CustomerDataset, size: int, seed: int, including: Indices | None = None) -> Sample:
    """Draws up to so many customers at random, adds those to include, and finds their principal components."""
    points = dataset.points
    rows = np.sort(np.random.default_rng(seed).choice(dataset.count, min(dataset.count, size), replace=False))
    if including is not None:
        rows = np.union1d(rows, including)

    def read_blocks() -> Iterator[Floats]:
        """With many categories even a sample is large, so it is read a block at a time."""
        return (points.take(rows[part], axis=1) for part in blocks(len(rows), len(points)))

    mean = np.sum([block.sum(axis=1, keepdims=True) for block in read_blocks()], axis=0) / len(rows)
    scatter = np.zeros((len(points), len(points)))
    for block in read_blocks():
        block -= mean
        scatter += block @ block.T
    axes = np.linalg.eigh(scatter)[1][:, -PRINCIPAL_COMPONENTS:].copy()
    components = np.hstack([axes.T @ (block - mean) for block in read_blocks()])
    jittered = components if dataset.jittered is None else axes.T @ (dataset.jittered[:, rows] - mean)
    return Sample(rows, components, jittered, mean, axes)
