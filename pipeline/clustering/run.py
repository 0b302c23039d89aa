"""`cluster` and `cut`. `cluster` follows a row from the source to its label."""

from dataclasses import replace

import polars as pl

from pipeline.clustering import advice, fit, medoids, output
from pipeline.clustering.fit import ClusteringPlan, Fitted
from pipeline.clustering.model import PRECOMPUTED, ClusteringModel, described
from pipeline.clustering.rows import Given, Points
from pipeline.clustering.stored import load_model, load_points, load_tree
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.options.rows import BINARY_DISTANCES
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import FeatureColumns, Features, read_features
from pipeline.sources.source import Source
from pipeline.text import listed


def cluster(workspace: Workspace, source: Source, columns: FeatureColumns, scale: str, plan: ClusteringPlan) -> Outcome:
    rows, model = read_rows(workspace, source, columns, scale, plan)
    points = model.scale(rows.values)
    memory, progress = workspace.engine.spare_memory, workspace.progress
    fitted = fit.fit(Points(points, model.distance), plan, labels=rows.labels, memory=memory, progress=progress)
    if fitted.unfinished:
        workspace.progress.notice(
            f"k-means did not converge for k = {listed(map(str, fitted.unfinished))}: rows were still moving at "
            f"--max-iterations {plan.starts.max_iterations}. Raise it to let them settle."
        )
    output.stage_model(workspace, source.schema, model, rows.ids, rows.values, fitted)
    remarks = output.stage_clusters(workspace, source.schema, model, rows.ids, rows.values, points, fitted)
    return rows.outcome.with_remarks(
        *remarks, *_on_samples(fitted), *advice.on_clusters(fitted), *advice.on_features(model, rows.values)
    )


def of_distances(workspace: Workspace, source: Source, plan: ClusteringPlan) -> Outcome:
    from pipeline.sources.shapes.dissimilarities import read_distances

    names, square, count = read_distances(workspace, source)
    model, ids = ClusteringModel(plan.method, PRECOMPUTED, plan.seed, ()), Ids(blocks=[pl.Series(names)])
    fitted = fit.fit(Given(square), plan, memory=workspace.engine.spare_memory, progress=workspace.progress)
    output.stage_model(workspace, source.schema, model, ids, square, fitted)
    remarks = output.stage_without_coordinates(workspace, source.schema, ids, fitted)
    return Outcome(count, remarks=[*remarks, *_on_samples(fitted), *advice.on_clusters(fitted)])


def cut(workspace: Workspace, analysis: str, wanted: ClusteringPlan) -> Outcome:
    """`wanted` says only where to cut."""
    with workspace.reading(analysis) as stored:
        model = load_model(workspace.engine, stored)
        if not stored.has("merges"):
            raise InputError(
                f"{model.method.replace('k', 'k-', 1)} leaves no tree to cut. Run `basketry cluster` with another --k, "
                "or with --method ward."
            )
        (ids, values), tree = load_points(workspace.engine, stored), load_tree(workspace.engine, stored)
    plan = replace(wanted, method=model.method, distance=model.distance_name, seed=model.seed)
    output.stage_settings(workspace, analysis, model)
    if model.distance_name == PRECOMPUTED:
        fitted = fit.cut(tree, Given(values), plan, workspace.progress)
        remarks = output.stage_without_coordinates(workspace, analysis, ids, fitted)
    else:
        fitted = fit.cut(tree, Points(points := model.scale(values), model.distance), plan, workspace.progress)
        remarks = output.stage_clusters(workspace, analysis, model, ids, values, points, fitted)
    return Outcome(tree.leaves, remarks=[*remarks, *advice.on_clusters(fitted)])


def read_rows(
    workspace: Workspace, source: Source, columns: FeatureColumns, scale: str, plan: ClusteringPlan
) -> tuple[Features, ClusteringModel]:
    """The source's rows, and the model that scales them."""
    is_binary, is_mixed = plan.distance in BINARY_DISTANCES, plan.distance == "gower"
    columns = replace(columns, is_mixed=is_mixed)
    rows = read_features(workspace, source, columns, is_binary=is_binary, may_spool=plan.method == "kmeans")
    flags = {*rows.asymmetric, *(f"{column}={level}" for column, levels in rows.levels.items() for level in levels)}
    method = "none" if is_binary else "minmax" if is_mixed else scale
    features = described(rows.names, rows.values, ["none" if each in flags else method for each in rows.names])
    if constant := [each.feature for each in features if not each.scale]:
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    return rows, ClusteringModel(plan.method, plan.distance, plan.seed, features, rows.levels, rows.asymmetric)


def _on_samples(fitted: Fitted) -> list[str]:
    text = (
        f"All pairs of so many rows would not fit, so the medoids come from {medoids.SAMPLES} samples. The labels and "
        "the loss are of every row."
    )
    return [text] if fitted.is_from_samples else []
