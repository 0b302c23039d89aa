"""The rows to cluster, with their ids, their values and the model that scales them."""

from dataclasses import dataclass

from pipeline.clustering.kernels.pairwise import Pairwise, Points, Precomputed
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel
from pipeline.ids import Ids
from pipeline.matrix import Matrix


@dataclass(frozen=True)
class Dataset:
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
