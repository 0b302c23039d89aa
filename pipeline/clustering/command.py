"""`cluster` and `cut`. `cluster` follows a row from the source to its label."""

import numpy as np
import polars as pl

from pipeline.clustering import linkage, scaling, tables, tree
from pipeline.clustering.kmeans import kmeans
from pipeline.clustering.model import (
    load_model,
    load_points,
    load_tree,
    read_scaled,
)
from pipeline.errors import InputError
from pipeline.matrix import Indices, Matrix
from pipeline.options.clustering import (
    ClusterOptions,
    CutOptions,
    ks,
)
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.features import Features
from pipeline.text import counted, listed

# Spending typically has a skewness of 5 to 20, and an exponential distribution has 2.
_SKEWED = 3


def cluster(workspace: Workspace, options: ClusterOptions) -> Outcome:
    rows, model, points = read_scaled(workspace, options, options.method, options.seed, options.init_labels)
    built = None
    if options.method == "kmeans":
        labelings = _kmeans(workspace, options, rows, points)
    else:
        _check_k(ks(options.k), points.shape[1])
        with workspace.progress.step("tree") as step:
            memory = workspace.engine.spare_memory - 4 * points[:, :].nbytes
            built = linkage.build(points[:, :], options.method, model.distance, memory)
            step.detail = f"{counted(len(built.heights), 'merge')}, {options.method} linkage"
        labelings = _cuts(built, options)
    tables.stage_model(workspace, options.name, model, rows.values, built)
    rows.outcome.remarks += tables.stage_clusters(workspace, options.name, model, rows.values, points, labelings)
    if options.scale != "log" and (skewed := _skewed(rows)):
        rows.outcome.remarks.append(
            f"Very skewed: {listed(skewed, 6)}. A few large values will dominate the clusters; try --scale log."
        )
    return rows.outcome


def cut(workspace: Workspace, options: CutOptions) -> Outcome:
    with workspace.reading(options.name) as stored:
        model = load_model(workspace.engine, stored)
        if not stored.has("merges"):
            raise InputError(
                "k-means leaves no tree to cut. Run `basketry cluster` with another --k, or with --method ward."
            )
        values, built = load_points(workspace.engine, stored, model), load_tree(workspace.engine, stored)
    _check_k(ks(options.k), built.leaves)
    tables.stage_frame(workspace, options.name, "scaling", model.scaling)
    remarks = tables.stage_clusters(workspace, options.name, model, values, model.scale(values), _cuts(built, options))
    return Outcome(built.leaves, remarks=remarks)


def _kmeans(workspace: Workspace, options: ClusterOptions, rows: Features, points: Matrix) -> list[Indices]:
    given, wanted = rows.labels, ks(options.k)
    if given is not None:
        if list(wanted) not in ([], [k := int(given.max()) + 1]):
            raise InputError(f"--init-labels has {counted(k, 'label')}, but --k is {options.k}. Leave out --k.")
        wanted = range(k, k + 1)
    # The largest k goes first, so that one that is too large is refused before any work.
    labelings, unfinished = list[Indices](), list[str]()
    for k in reversed(wanted):
        fit = kmeans(points, k, options, given, workspace.progress)
        # A range keeps labels for every k, so they take as few bytes as they can.
        labelings.insert(0, fit.labels.astype(np.min_scalar_type(k)))
        unfinished[:0] = [] if fit.has_converged else [str(k)]
    if unfinished:
        workspace.progress.notice(
            f"k-means did not converge for k = {listed(unfinished)}: rows were still moving at --max-iterations "
            f"{options.max_iterations}. Raise it to let them settle."
        )
    return labelings


def _cuts(built: tree.Tree, options: ClusterOptions | CutOptions) -> list[Indices]:
    wanted = ks(options.k) if options.height is None else [tree.clusters_at(built, options.height)]
    return [tree.cut(built, k) for k in wanted]


def _check_k(wanted: range, rows: int) -> None:
    if wanted and wanted[-1] > rows:
        raise InputError(
            f"--k {wanted[-1]} is too many: "
            f"there {'is' if rows == 1 else 'are'} only {counted(rows, 'row')}. Lower --k."
        )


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
