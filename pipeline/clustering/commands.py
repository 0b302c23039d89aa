"""`cluster`, `cut`, `assign` and `distances`. `cluster` follows a row from the source to its label."""

import math

import numpy as np
import polars as pl
import pyarrow

from pipeline.clustering import linkage, space, tables, tree
from pipeline.clustering.distances import squared_euclidean
from pipeline.clustering.kmeans import kmeans
from pipeline.clustering.lloyd import nearest
from pipeline.clustering.model import Model, fit_scaling, load_centroids, load_model, load_points, load_tree
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options.clustering import (
    BINARY_DISTANCES,
    AssignOptions,
    ClusterOptions,
    CutOptions,
    DistancesOptions,
    FeatureOptions,
    ks,
)
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.features import Features, read_features
from pipeline.sources.matrix import Floats, Indices, Matrix
from pipeline.statements import sql
from pipeline.text import counted, listed, size

# A pair of ids and their distance, as DuckDB holds them.
_BYTES_PER_PAIR = 40
# Spending typically has a skewness of 5 to 20, and an exponential distribution has 2.
_SKEWED = 3


def cluster(workspace: Workspace, options: ClusterOptions) -> Outcome:
    rows, model, points = _scaled(workspace, options, options.method, options.seed, options.init_labels)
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


def assign(workspace: Workspace, options: AssignOptions) -> Outcome:
    engine = workspace.engine
    with workspace.reading(options.name) as stored:
        model = load_model(engine, stored)
        centroids, originals = (
            load_centroids(engine, stored, model.features, each) for each in ("scaled_value", "value")
        )
        if centroids is None or originals is None or not stored.has("clusters"):
            raise InputError("The stored centroids are missing. Run `basketry cluster` again.")
        sizes = [
            size for (size,) in engine.rows(sql("SELECT size FROM $table ORDER BY cluster", table=stored["clusters"]))
        ]
        leaves = None if model.method == "kmeans" else _leaves(engine, stored, model)
    means, is_binary = np.average(originals, axis=1, weights=sizes).tolist(), model.distance_name in BINARY_DISTANCES
    rows = read_features(workspace, options, model.features, is_binary=is_binary, may_spool=not leaves, means=means)
    with workspace.progress.step("assign") as step:
        points = model.scale(rows.values)
        if leaves:
            from pipeline.clustering.neighbours import Index

            labels = leaves[1][Index(leaves[0], model.distance).nearest(points[:, :], 1)[1][:, 0]]
            squares = space.own(points, centroids, labels, squared_euclidean)
        else:
            labels, squares = nearest(points, centroids)
        tables.stage_labels(workspace, options.name, "assignments", labels + 1, squares)
        step.detail = counted(len(labels), "row")
    return rows.outcome


def distances(workspace: Workspace, options: DistancesOptions) -> Outcome:
    engine = workspace.engine
    rows, model, points = _scaled(workspace, options, "distances", 0, None)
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
        for at, row in space.upper_triangle(points[:, :], model.distance)
    )
    stream = pyarrow.RecordBatchReader.from_batches(schema, batches)
    with workspace.progress.step("distances") as step, engine.borrowing(stream) as query:
        step.detail = counted(workspace.stage(options.name, "distances", query), "pair")
    return rows.outcome


def _leaves(engine: DuckDB, stored: Catalog, model: Model) -> tuple[Floats, Indices]:
    """A stored tree's distinct points, scaled, and their labels from 0."""
    points = model.scale(load_points(engine, stored, model))[:, :]
    query = sql("SELECT cluster - 1 FROM ids JOIN $labels USING (id) ORDER BY ids.rowid", labels=stored["labels"])
    firsts = space.distinct(points)[0]
    return points.take(firsts, axis=1), engine.frame(query).to_series().to_numpy()[firsts]


def _scaled(
    workspace: Workspace, options: FeatureOptions, method: str, seed: int, labels: str | None
) -> tuple[Features, Model, Matrix]:
    is_binary = options.distance in BINARY_DISTANCES
    rows = read_features(
        workspace, options, options.features, is_binary=is_binary, may_spool=method == "kmeans", labels=labels
    )
    model = Model(
        method, options.distance, seed, fit_scaling(rows.names, rows.values, "none" if is_binary else options.scale)
    )
    if constant := model.scaling.filter(scale=0)["feature"].to_list():
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    return rows, model, model.scale(rows.values)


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
        if (values.skew() or 0) > _SKEWED and not values.is_in([values.min(), values.max()]).all()
    ]
