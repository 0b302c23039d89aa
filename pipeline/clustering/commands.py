"""`cluster`, `cut`, `assign` and `distances`. `cluster` follows a row from the source to its label."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow

from pipeline.clustering import linkage, space, tables, tree
from pipeline.clustering.distances import DISTANCES
from pipeline.clustering.kmeans import kmeans
from pipeline.clustering.lloyd import nearest
from pipeline.clustering.model import Model, fit_scaling, load_centroids, load_model, load_points, load_tree
from pipeline.clustering.space import Floats, Indices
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
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.features import Features, read_features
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
        _check_k(ks(options.k), len(rows.ids))
        with workspace.progress.step("tree") as step:
            built = linkage.build(
                points, options.method, model.distance, workspace.engine.spare_memory - 4 * points.nbytes
            )
            step.detail = f"{counted(len(built.heights), 'merge')}, {options.method} linkage"
        labelings = _cuts(built, options)
    tables.stage_model(workspace, options.name, model, rows.ids, rows.values, built)
    rows.outcome.remarks += tables.stage_clusters(
        workspace, options.name, model, rows.ids, rows.values, points, labelings
    )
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
        (ids, values), built = load_points(workspace.engine, stored, model), load_tree(workspace.engine, stored)
    _check_k(ks(options.k), len(ids))
    tables.stage_frame(workspace, options.name, "scaling", model.scaling)
    remarks = tables.stage_clusters(
        workspace, options.name, model, ids, values, model.scale(values), _cuts(built, options)
    )
    return Outcome(len(ids), remarks=remarks)


def assign(workspace: Workspace, options: AssignOptions) -> Outcome:
    engine = workspace.engine
    with workspace.reading(options.name) as stored:
        model = load_model(engine, stored)
        centroids, originals = (
            load_centroids(engine, stored, model.features, column) for column in ("scaled_value", "value")
        )
        sizes = engine.frame(
            sql("SELECT size FROM $table ORDER BY cluster", table=stored.require("clusters", "cluster"))
        )
        if centroids is None or originals is None:
            raise InputError("The stored centroids are missing. Run `basketry cluster` again.")
        if model.method != "kmeans":
            known = model.scale(load_points(engine, stored, model)[1])
            query = "SELECT cluster - 1 FROM $points JOIN $labels USING (id) ORDER BY position"
            known_labels = (
                engine.frame(sql(query, points=stored["points"], labels=stored["labels"])).to_series().to_numpy()
            )
    means = np.average(originals, axis=1, weights=sizes["size"].to_numpy()).tolist()
    rows = read_features(
        workspace, options, model.features, is_binary=model.distance_name in BINARY_DISTANCES, means=means
    )
    with workspace.progress.step("assign") as step:
        points = model.scale(rows.values)
        if model.method == "kmeans":
            labels = nearest(points, centroids)[0]
        else:
            from pipeline.clustering.neighbours import Index

            firsts = space.distinct(known)[0]
            labels = known_labels[firsts[Index(known.take(firsts, axis=1), model.distance).nearest(points, 1)[1][:, 0]]]
        gaps = space.paired(points, np.arange(len(labels)), centroids, labels, DISTANCES["euclidean"])
        assigned = pl.DataFrame({"id": rows.ids, "cluster": (labels + 1).astype(np.int32), "distance": gaps})
        tables.stage_frame(workspace, options.name, "assignments", assigned)
        step.detail = counted(len(labels), "row")
    return rows.outcome


def distances(workspace: Workspace, options: DistancesOptions) -> Outcome:
    rows, model, points = _scaled(workspace, options, "distances", 0, None)
    pairs = len(rows.ids) * (len(rows.ids) - 1) // 2
    if pairs * _BYTES_PER_PAIR > workspace.engine.memory:
        raise InputError(
            f"{len(rows.ids):,} rows make {pairs:,} pairs, which take {size(pairs * _BYTES_PER_PAIR)}; "
            "there is room for "
            f"{size(workspace.engine.memory)}. Keep fewer rows with --where, or raise --memory-limit. To cluster, "
            "--method ward, single, centroid and kmeans need no table of pairs."
        )
    ids = rows.ids.to_arrow()
    schema = pyarrow.schema({"id_a": ids.type, "id_b": ids.type, "distance": pyarrow.float64()})

    def batches() -> Iterator[pyarrow.RecordBatch]:
        for at, row in space.upper_triangle(points, model.distance):
            yield pyarrow.record_batch([pyarrow.repeat(ids[at], len(row)), ids[at + 1 :], row], schema)

    with (
        workspace.progress.step("distances") as step,
        workspace.engine.borrowing(pyarrow.RecordBatchReader.from_batches(schema, batches())) as query,
    ):
        step.detail = counted(workspace.stage(options.name, "distances", query), "pair")
    return rows.outcome


def _scaled(
    workspace: Workspace, options: FeatureOptions, method: str, seed: int, labels: str | None
) -> tuple[Features, Model, Floats]:
    is_binary = options.distance in BINARY_DISTANCES
    rows = read_features(workspace, options, options.features, is_binary=is_binary, labels=labels)
    model = Model(
        method, options.distance, seed, fit_scaling(rows.names, rows.values, "none" if is_binary else options.scale)
    )
    if constant := model.scaling.filter(scale=0)["feature"].to_list():
        workspace.progress.notice(f"The same in every row, and so scaled to 0: {listed(constant)}.")
    return rows, model, model.scale(rows.values)


def _kmeans(workspace: Workspace, options: ClusterOptions, rows: Features, points: Floats) -> list[Indices]:
    given, wanted = None, ks(options.k)
    if rows.labels is not None:
        given = rows.labels.rank("dense").to_numpy().astype(np.intp) - 1
        if list(wanted) not in ([], [k := int(given.max()) + 1]):
            raise InputError(f"--init-labels has {counted(k, 'label')}, but --k is {options.k}. Leave out --k.")
        wanted = range(k, k + 1)
    # The largest k goes first, so that one that is too large is refused before any work.
    fits = {k: kmeans(points, k, options, given, workspace.progress) for k in reversed(wanted)}
    if unfinished := [str(k) for k in wanted if not fits[k].has_converged]:
        workspace.progress.notice(
            f"k-means did not converge for k = {listed(unfinished)}: rows were still moving at --max-iterations "
            f"{options.max_iterations}. Raise it to let them settle."
        )
    return [fits[k].labels for k in wanted]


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
    series = {name: pl.Series(values) for name, values in zip(rows.names, rows.values, strict=True)}
    return [name for name, values in series.items() if (values.skew() or 0) > _SKEWED and values.n_unique() > 2]
