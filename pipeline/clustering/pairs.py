"""`distances`: the distance of every pair of rows."""

import math

import pyarrow

from pipeline.clustering import space
from pipeline.clustering.model import (
    read_scaled,
)
from pipeline.errors import InputError
from pipeline.options.clustering import (
    DistancesOptions,
)
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.statements import sql
from pipeline.text import counted, size

# A pair of ids and their distance, as DuckDB holds them.
_BYTES_PER_PAIR = 40


def distances(workspace: Workspace, options: DistancesOptions) -> Outcome:
    engine = workspace.engine
    rows, model, points = read_scaled(workspace, options, "distances", 0, None)
    pairs = math.comb(points.shape[1], 2)
    if (needed := pairs * _BYTES_PER_PAIR) > engine.memory:
        raise InputError(
            f"{points.shape[1]:,} rows make {pairs:,} pairs, which take {size(needed)}; there is room for "
            f"{size(engine.memory)}. Keep fewer rows with --where, or raise --memory-limit. To cluster, "
            "--method ward, single, centroid and kmeans need no table of pairs."
        )
    ids = engine.frame(sql("SELECT id FROM ids"))["id"].to_arrow()
    schema = pyarrow.schema({"id_a": ids.type, "id_b": ids.type, "distance": pyarrow.float64()})
    batches = (
        pyarrow.record_batch([pyarrow.repeat(ids[at], len(row)), ids[at + 1 :], row], schema)
        for band in space.bands(points.shape[1])
        for at, row in space.upper_rows(points[:, :], band, model.distance)
    )
    stream = pyarrow.RecordBatchReader.from_batches(schema, batches)
    with workspace.progress.step("distances") as step, engine.borrowing(stream) as query:
        step.detail = counted(workspace.stage(options.name, "distances", query), "pair")
    return rows.outcome
