"""The work of `distances`: stages the distance of every pair of rows."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow

from pipeline.clustering import schema
from pipeline.clustering.fit import ClusteringPlan
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import triangle_blocks
from pipeline.clustering.run import read_dataset
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import FeatureColumns
from pipeline.sources.source import Source
from pipeline.text import counted, size

# DuckDB takes so much for a pair of ids and their distance.
_BYTES_PER_PAIR = 40


def distances(workspace: Workspace, source: Source, columns: FeatureColumns, scale: str, distance: str) -> Outcome:
    engine = workspace.engine
    dataset, features = read_dataset(workspace, source, columns, ClusteringPlan("none", distance, scale))
    points, pairs = dataset.points, math.comb(dataset.count, 2)
    if (needed := pairs * _BYTES_PER_PAIR) > engine.memory:
        raise InputError(
            f"{dataset.count:,} rows make {pairs:,} pairs, which take {size(needed)}; there is room for "
            f"{size(engine.memory)}. Keep fewer rows with --where, or raise --memory-limit. To cluster, "
            "--method ward, single, centroid and kmeans need no table of pairs."
        )
    ids = dataset.ids.take(np.arange(dataset.count)).cast(str).rechunk().to_arrow()
    fields = pyarrow.schema({"id_a": ids.type, "id_b": ids.type, "distance": pyarrow.float64()})

    def batches() -> Iterator[pyarrow.RecordBatch]:
        for part in triangle_blocks(len(ids)):
            block = exact.cdist(points[:, part], points[:, part.start + 1 :], dataset.model.distance)
            for at, row in enumerate(block, part.start):
                later = ids[at + 1 :]
                yield pyarrow.record_batch([pyarrow.repeat(ids[at], len(later)), later, row[at - part.start :]], fields)

    stream = pyarrow.RecordBatchReader.from_batches(fields, batches())
    with workspace.progress.step("distances") as step, engine.borrowing(stream) as query:
        step.detail = counted(workspace.stage(source.schema, schema.DISTANCES, query), "pair")
    return features.outcome
