"""Makes rows into points, by the settings of a clustering and the scaling of its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import polars as pl

from pipeline import matrix
from pipeline.clustering import scaling
from pipeline.clustering.distances import DISTANCES, Distance, gower
from pipeline.clustering.kernels.pairwise import Pairwise, Points, Precomputed
from pipeline.ids import Ids
from pipeline.matrix import Floats, Matrix

# This stands in place of a distance's name when the source holds distances. There are no features then.
PRECOMPUTED = "precomputed"


@dataclass(frozen=True)
class FeatureScaling:
    """How one feature is scaled. It is a row of the table `scaling`."""

    feature: str
    method: str
    center: float
    scale: float
    # A value beyond these counts as if it were there.
    lowest: float | None = None
    highest: float | None = None

    def apply(self, values: Floats) -> Floats:
        column = pl.col("x") if self.lowest is None else pl.col("x").clip(self.lowest, self.highest)
        scaled = scaling.scaled(column, self.method, self.center, self.scale)
        return pl.DataFrame({"x": values}).select(scaled).to_series().to_numpy()


@dataclass(frozen=True)
class ClusteringModel:
    method: str
    distance_name: str
    seed: int
    # These are in the order of a matrix's rows.
    scaling: Sequence[FeatureScaling]
    # Each category's values, which are the features column=value.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The binary features that Gower's distance leaves out where both rows have 0.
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
        """Makes features in original units into points."""
        if self.is_unscaled:
            return values
        return matrix.map_features(values, lambda at, feature: self.scaling[at].apply(feature))


@dataclass(frozen=True)
class Dataset:
    """The rows to cluster."""

    model: ClusteringModel
    ids: Ids
    # The features in original units, and scaled. With --precomputed, both are the matrix of distances.
    values: Matrix
    points: Matrix

    @property
    def count(self) -> int:
        return int(self.values.shape[1])

    @property
    def pairwise(self) -> Pairwise:
        if self.model.distance_name == PRECOMPUTED:
            return Precomputed(self.values[:, :])
        return Points(self.points, self.model.distance)


def fit_scaling(names: Sequence[str], values: Matrix, methods: Sequence[str]) -> list[FeatureScaling]:
    """Finds each feature's centre and scale by its method, from the values that are not missing."""
    features = []
    for name, column, method in zip(names, values, methods, strict=True):
        center, scale = scaling.parameters("x", method)
        frame = pl.LazyFrame({"x": pl.Series(column, nan_to_null=True)})
        parameters = frame.select(center=center, scale=scale).collect(engine="in-memory").row(0)
        features.append(FeatureScaling(name, method, *parameters))
    return features
