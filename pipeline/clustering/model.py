"""What a clustering knows of its features and settings, which is all that it takes to place a new row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import polars as pl

from pipeline import matrix
from pipeline.clustering import scaling
from pipeline.clustering.distances import DISTANCES, Distance, gower
from pipeline.matrix import Floats, Matrix

# In place of a distance's name. There are no features then.
PRECOMPUTED = "precomputed"


@dataclass(frozen=True)
class Feature:
    """A row of the table `scaling`."""

    feature: str
    method: str
    center: float
    scale: float
    # A value beyond these counts as if it were there.
    lowest: float | None = None
    highest: float | None = None

    def scaled(self, column: str) -> pl.Expr:
        value = pl.col(column) if self.lowest is None else pl.col(column).clip(self.lowest, self.highest)
        return scaling.scaled(value, self.method, self.center, self.scale)


@dataclass(frozen=True)
class ClusteringModel:
    method: str
    distance_name: str
    seed: int
    # In the order of a matrix's rows.
    scaling: Sequence[Feature]
    # Each category's values, which are the features column=value.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    asymmetric: Sequence[str] = ()

    @property
    def features(self) -> list[str]:
        return [each.feature for each in self.scaling]

    @cached_property
    def distance(self) -> Distance:
        if self.distance_name != "gower":
            return DISTANCES[self.distance_name]
        place = {feature: at for at, feature in enumerate(self.features)}
        categories = [[place[f"{column}={level}"] for level in levels] for column, levels in self.levels.items()]
        return partial(gower, asymmetric=[place[each] for each in self.asymmetric], categories=categories)

    @property
    def is_unscaled(self) -> bool:
        return all(each.method == "none" for each in self.scaling)

    def scale(self, values: Matrix) -> Matrix:
        def scaled(at: int, column: Floats) -> Floats:
            return pl.DataFrame({"x": column}).select(self.scaling[at].scaled("x")).to_series().to_numpy()

        return values if self.is_unscaled else matrix.converted(values, scaled)


def described(names: Sequence[str], values: Matrix, methods: Sequence[str]) -> list[Feature]:
    """Each feature, with the centre and the scale that its method finds in the values that it has."""
    found = []
    for name, column, method in zip(names, values, methods, strict=True):
        center, scale = scaling.parameters("x", method)
        known = pl.LazyFrame({"x": pl.Series(column, nan_to_null=True)})
        found.append(
            Feature(name, method, *known.select(center=center, scale=scale).collect(engine="in-memory").row(0))
        )
    return found
