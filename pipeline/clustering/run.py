"""The work of `cluster`, `cut` and `distances`, from reading the rows to staging the tables."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow

from pipeline.clustering import advice, output, schema
from pipeline.clustering.fit import ClusteringPlan, cut_tree, fit
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import triangle_blocks
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel, Dataset, fit_scaling
from pipeline.clustering.stored import load_model, load_points, load_tree
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.options.rows import BINARY_DISTANCES
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.dissimilarities import read_distances
from pipeline.sources.shapes.features import FeatureColumns, Features, read_features
from pipeline.sources.source import Source
from pipeline.text import counted, listed, size

# DuckDB takes so much for a pair of ids and their distance.
_BYTES_PER_PAIR = 40


def cluster(workspace: Workspace, source: Source, columns: FeatureColumns, plan: ClusteringPlan) -> Outcome:
    if plan.distance == PRECOMPUTED:
        names, distances, rows_read = read_distances(workspace, source)
        model = ClusteringModel(plan.method, PRECOMPUTED, plan.seed, ())
        dataset = Dataset(model, Ids(blocks=[pl.Series(names)]), distances, distances)
        outcome, init_labels = Outcome(rows_read), None
    else:
        dataset, features = _read_dataset(workspace, source, columns, plan)
        outcome, init_labels = features.outcome, features.labels
    result = fit(dataset.pairwise, plan, workspace.engine.spare_memory, workspace.progress, init_labels)
    stager = output.Stager(workspace, source.schema)
    output.stage_model(stager, dataset, result)
    output.stage_clusters(stager, dataset, result)
    return outcome.with_remarks(*advice.on_result(dataset, result), *advice.on_skew(dataset))


def cut(workspace: Workspace, analysis: str, plan: ClusteringPlan) -> Outcome:
    """Cuts the stored tree again. The plan says only where, since the rest is as stored."""
    with workspace.reading(analysis) as stored:
        model = load_model(workspace.engine, stored)
        if not stored.has("merges"):
            raise InputError(
                f"{model.method.replace('k', 'k-', 1)} leaves no tree to cut. Run `basketry cluster` with another --k, "
                "or with --method ward."
            )
        (ids, values), tree = load_points(workspace.engine, stored), load_tree(workspace.engine, stored)
    dataset, stager = Dataset(model, ids, values, model.scale(values)), output.Stager(workspace, analysis)
    output.stage_settings(stager, model)
    result = cut_tree(tree, dataset.pairwise, replace(plan, seed=model.seed), workspace.progress)
    output.stage_clusters(stager, dataset, result)
    return Outcome(tree.leaves, remarks=advice.on_result(dataset, result))


def distances(workspace: Workspace, source: Source, columns: FeatureColumns, scale: str, distance: str) -> Outcome:
    engine = workspace.engine
    dataset, features = _read_dataset(workspace, source, columns, ClusteringPlan("none", distance, scale))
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


def _read_dataset(
    workspace: Workspace, source: Source, columns: FeatureColumns, plan: ClusteringPlan
) -> tuple[Dataset, Features]:
    """Reads the source's features and scales them. Returns them as a dataset, and as they were read."""
    is_binary, is_mixed = plan.distance in BINARY_DISTANCES, plan.distance == "gower"
    columns = replace(columns, is_binary=is_binary, is_mixed=is_mixed)
    features = read_features(workspace, source, columns, may_use_disk=plan.method == "kmeans")
    one_hot = {f"{column}={level}" for column, levels in features.levels.items() for level in levels}
    method = "none" if is_binary else "minmax" if is_mixed else plan.scale
    methods = ["none" if each in one_hot or each in features.asymmetric else method for each in features.names]
    scaling = fit_scaling(features.names, features.values, methods)
    if constant := [each.feature for each in scaling if not each.scale]:
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    model = ClusteringModel(plan.method, plan.distance, plan.seed, scaling, features.levels, features.asymmetric)
    return Dataset(model, features.ids, features.values, model.scale(features.values)), features
