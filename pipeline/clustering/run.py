"""`cluster` and `cut`. `cluster` follows a row from the source to its label."""

import polars as pl

from pipeline.clustering import fit, output, scaling
from pipeline.clustering.fit import Plan
from pipeline.clustering.model import Model, described
from pipeline.clustering.rows import Points
from pipeline.clustering.stored import load_model, load_points, load_tree
from pipeline.errors import InputError
from pipeline.options.rows import BINARY_DISTANCES
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import Features, Measured, read_features
from pipeline.sources.source import Source
from pipeline.text import listed

# Spending typically has a skewness of 5 to 20, and an exponential distribution has 2.
_SKEWED = 3


def cluster(workspace: Workspace, source: Source, columns: Measured, scale: str, plan: Plan) -> Outcome:
    rows, model = read_rows(workspace, source, columns, scale, plan)
    points = model.scale(rows.values)
    fitted = fit.fit(
        points, plan, labels=rows.labels, memory=workspace.engine.spare_memory, progress=workspace.progress
    )
    if fitted.unfinished:
        workspace.progress.notice(
            f"k-means did not converge for k = {listed(map(str, fitted.unfinished))}: rows were still moving at "
            f"--max-iterations {plan.starts.max_iterations}. Raise it to let them settle."
        )
    output.stage_model(workspace, source.analysis, model, rows.ids, rows.values, fitted.tree)
    rows.outcome.remarks += output.stage_clusters(
        workspace, source.analysis, model, rows.ids, rows.values, points, fitted
    )
    if scale != "log" and (skewed := _skewed(rows)):
        rows.outcome.remarks.append(
            f"Very skewed: {listed(skewed, 6)}. A few large values will dominate the clusters; try --scale log."
        )
    return rows.outcome


def cut(workspace: Workspace, analysis: str, ks: range, height: float | None) -> Outcome:
    with workspace.reading(analysis) as stored:
        model = load_model(workspace.engine, stored)
        if not stored.has("merges"):
            raise InputError(
                "k-means leaves no tree to cut. Run `basketry cluster` with another --k, or with --method ward."
            )
        (ids, values), tree = load_points(workspace.engine, stored), load_tree(workspace.engine, stored)
    points, plan = model.scale(values), Plan(model.method, model.distance_name, ks, height, model.seed)
    fitted = fit.cut(tree, Points(points, model.distance), plan, workspace.progress)
    output.stage_settings(workspace, analysis, model)
    return Outcome(tree.leaves, remarks=output.stage_clusters(workspace, analysis, model, ids, values, points, fitted))


def read_rows(
    workspace: Workspace, source: Source, columns: Measured, scale: str, plan: Plan
) -> tuple[Features, Model]:
    """The source's rows, and the model that scales them."""
    is_binary = plan.distance in BINARY_DISTANCES
    rows = read_features(workspace, source, columns, is_binary=is_binary, may_spool=plan.method == "kmeans")
    features = described(rows.names, rows.values, "none" if is_binary else scale)
    if constant := [each.feature for each in features if not each.scale]:
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    return rows, Model(plan.method, plan.distance, plan.seed, features)


def _skewed(rows: Features) -> list[str]:
    """A rare flag is skewed too, but no logarithm helps it."""
    series = zip(rows.names, map(pl.Series, rows.values), strict=True)
    return [
        name
        for name, values in series
        if (values.skew() or 0) > _SKEWED
        and not values.is_in([values.min(), values.max()]).all()
        and pl.select(scaling.varies(pl.lit(values))).item()
    ]
