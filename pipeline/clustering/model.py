"""What a clustering knows of its features and settings, which is all that it takes to place a new row."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pipeline import matrix
from pipeline.clustering import scaling
from pipeline.clustering.distances import DISTANCES, Distance
from pipeline.matrix import Floats, Matrix


@dataclass(frozen=True)
class Feature:
    """A row of the table `scaling`."""

    feature: str
    method: str
    center: float
    scale: float


@dataclass(frozen=True)
class Model:
    method: str
    distance_name: str
    seed: int
    # In the order of a matrix's rows.
    scaling: Sequence[Feature]

    @property
    def features(self) -> list[str]:
        return [each.feature for each in self.scaling]

    @property
    def distance(self) -> Distance:
        return DISTANCES[self.distance_name]

    @property
    def is_unscaled(self) -> bool:
        return all(each.method == "none" for each in self.scaling)

    def scale(self, values: Matrix) -> Matrix:
        def scaled(at: int, column: Floats) -> Floats:
            each = self.scaling[at]
            expression = scaling.scaled("x", each.method, each.center, each.scale)
            return pl.DataFrame({"x": column}).select(expression).to_series().to_numpy()

        return values if self.is_unscaled else matrix.converted(values, scaled)


def described(names: Sequence[str], values: Matrix, method: str) -> list[Feature]:
    """Each feature, with the centre and the scale that the method finds in its values."""
    center, scale = scaling.parameters("x", method)
    found = (
        pl.LazyFrame({"x": each}).select(center=center, scale=scale).collect(engine="in-memory") for each in values
    )
    return [Feature(name, method, *row.row(0)) for name, row in zip(names, found, strict=True)]
