"""From labels to the tables that users read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.clustering import numbering, scores, space
from pipeline.clustering.model import Model, load_centroids
from pipeline.clustering.space import Floats, Indices
from pipeline.clustering.tree import Tree
from pipeline.results import audits
from pipeline.results.workspace import Workspace
from pipeline.statements import load, sql

# k-means keeps this many rows in `points`, for charts. A tree keeps them all.
SAMPLED_POINTS = 100_000


def stage_frame(workspace: Workspace, schema: str, table: str, frame: pl.DataFrame) -> None:
    with workspace.engine.borrowing(frame) as rows:
        workspace.stage(schema, table, rows, is_shown=False)


def stage_model(
    workspace: Workspace, schema: str, model: Model, ids: pl.Series, values: Floats, tree: Tree | None
) -> None:
    stage_frame(workspace, schema, "scaling", model.scaling)
    settings = sql(
        "SELECT $method AS method, $distance AS distance, $seed AS seed",
        method=model.method,
        distance=model.distance_name,
        seed=model.seed,
    )
    workspace.stage(schema, "_clustering", settings, is_shown=False)
    rows = np.arange(len(ids))
    if tree:
        merges = {
            "step": rows[1:],
            "left_node": tree.left,
            "right_node": tree.right,
            "height": tree.heights,
            "size": tree.sizes,
        }
        stage_frame(workspace, schema, "merges", pl.DataFrame(merges))
    elif len(rows) > SAMPLED_POINTS:
        rows = np.sort(np.random.default_rng(model.seed).choice(len(rows), SAMPLED_POINTS, replace=False))
    features = pl.Series(values.take(rows, axis=1).T.ravel()).reshape((len(rows), len(values))).arr.to_list()
    stage_frame(
        workspace, schema, "points", pl.DataFrame({"id": ids.gather(rows), "position": rows, "features": features})
    )


def stage_clusters(
    workspace: Workspace,
    schema: str,
    model: Model,
    ids: pl.Series,
    values: Floats,
    points: Floats,
    labelings: Sequence[Indices],
) -> list[str]:
    """Score each labeling, and store the one with the best silhouette. Returns remarks for the summary."""
    with workspace.progress.step("scores"):
        silhouettes = scores.silhouettes(points, labelings, model.distance, model.seed)
        chosen = int(np.argmax([-np.inf if each is None else each for each in silhouettes]))
        variances = np.array([pl.Series(feature - feature[0]).var(ddof=0) for feature in points], float)
        sums = []
        for at, labels in enumerate(labelings):
            spread = scores.spread(points, labels)
            sums.append(
                (
                    len(spread.sizes),
                    spread.wss.sum(),
                    spread.bss.sum(),
                    variances.sum() * len(ids),
                    silhouettes[at],
                    at == chosen,
                )
            )
            if at == chosen:
                best = spread
    with workspace.progress.step("tables"):
        columns = {
            "k": pl.Int32,
            "wss": pl.Float64,
            "bss": pl.Float64,
            "tss": pl.Float64,
            "silhouette": pl.Float64,
            "is_chosen": pl.Boolean,
        }
        with workspace.engine.borrowing(pl.DataFrame(sums, columns, orient="row")) as rows:
            workspace.stage(schema, "scores", load("clustering/scores", sums=rows))
        _stage_chosen(workspace, schema, model, ids, values, labelings[chosen], best, np.sqrt(variances))
        audits.run(workspace, schema, "one_label_per_row", "sums_of_squares_add_up", rows=len(ids))
    if len(ids) > scores.SILHOUETTE_EXACT:
        return [f"The silhouette is of a sample of {scores.SILHOUETTE_SAMPLE:,} rows, drawn with seed {model.seed}."]
    return []


def _stage_chosen(
    workspace: Workspace,
    schema: str,
    model: Model,
    ids: pl.Series,
    values: Floats,
    labels: Indices,
    spread: scores.Spread,
    deviations: Floats,
) -> None:
    k, width = len(spread.sizes), len(model.features)
    originals = spread.centroids if model.scaling["method"][0] == "none" else space.means(values, labels, k)
    with workspace.reading(schema) as stored:
        previous = load_centroids(workspace.engine, stored, model.features, "value")
    is_rerun = previous is not None and previous.shape == originals.shape and k <= numbering.MOST_TO_MATCH
    numbers = (
        numbering.by_previous(model.scale(originals), model.scale(previous))
        if is_rerun and previous is not None
        else numbering.by_size(labels)
    )
    numbers = (numbers + 1).astype(np.int32)
    stage_frame(
        workspace,
        schema,
        "labels",
        pl.DataFrame({"id": ids, "cluster": numbers[labels], "distance": np.sqrt(spread.squares)}),
    )
    clusters = pl.DataFrame({"cluster": numbers, "size": spread.sizes, "wss": spread.wss, "bss": spread.bss})
    stage_frame(workspace, schema, "clusters", clusters.sort("cluster"))
    offsets = spread.centroids - np.average(spread.centroids, axis=1, weights=spread.sizes, keepdims=True)
    centroids = {
        "cluster": numbers.repeat(width),
        "feature": model.features * k,
        "value": originals.T.ravel(),
        "scaled_value": spread.centroids.T.ravel(),
        "contrast": (offsets / np.where(deviations > 0, deviations, np.inf)[:, None]).T.ravel(),
    }
    stage_frame(workspace, schema, "centroids", pl.DataFrame(centroids).sort("cluster", maintain_order=True))
