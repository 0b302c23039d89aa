"""`distances`: the distance of every pair of rows."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow

from pipeline.clustering import schema, space
from pipeline.clustering.fit import ClusteringPlan
from pipeline.clustering.run import read_rows
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import FeatureColumns
from pipeline.sources.source import Source
from pipeline.text import counted, size

# A pair of ids and their distance, as DuckDB holds them.
_BYTES_PER_PAIR = 40


def distances(workspace: Workspace, source: Source, columns: FeatureColumns, scale: str, distance: str) -> Outcome:
    engine = workspace.engine
    rows, model = read_rows(workspace, source, columns, scale, ClusteringPlan("distances", distance))
    points = model.scale(rows.values)
    pairs = math.comb(points.shape[1], 2)
    if (needed := pairs * _BYTES_PER_PAIR) > engine.memory:
        raise InputError(
            f"{points.shape[1]:,} rows make {pairs:,} pairs, which take {size(needed)}; there is room for "
            f"{size(engine.memory)}. Keep fewer rows with --where, or raise --memory-limit. To cluster, "
            "--method ward, single, centroid and kmeans need no table of pairs."
        )
    ids = rows.ids.take(np.arange(points.shape[1])).cast(str).rechunk().to_arrow()
    fields = pyarrow.schema({"id_a": ids.type, "id_b": ids.type, "distance": pyarrow.float64()})

    def batches() -> Iterator[pyarrow.RecordBatch]:
        for band in space.bands(len(ids)):
            measured = space.between(points[:, band], points[:, band.start + 1 :], model.distance)
            for at, row in enumerate(measured, band.start):
                later = ids[at + 1 :]
                yield pyarrow.record_batch([pyarrow.repeat(ids[at], len(later)), later, row[at - band.start :]], fields)

    stream = pyarrow.RecordBatchReader.from_batches(fields, batches())
    with workspace.progress.step("distances") as step, engine.borrowing(stream) as query:
        step.detail = counted(workspace.stage(source.schema, schema.DISTANCES, query), "pair")
    return rows.outcome
