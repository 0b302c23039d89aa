"""Detects drift: rows given to `assign` that are unlike those that were clustered."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.model import ClusteringModel
from pipeline.clustering.stored import load_points
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats, Matrix
from pipeline.results.catalog import Catalog
from pipeline.statements import sql
from pipeline.text import listed

# So many rows of each side are compared, or fewer if they would have over so many values.
_MAX_ROWS, _MAX_VALUES = 5_000, 2_000_000
# A row is an outlier if it is further from its centroid than this share of the clustered rows were. It is a decimal,
# since a double would round, and could pick the next row.
_RADIUS_QUANTILE = sql("0.99")
# Beyond what chance allows, a feature's mean may move by so many standard deviations, and this share may be outliers.
_MAX_SHIFT, _MAX_OUTLIER_SHARE = 0.5, 0.05


@dataclass(frozen=True)
class DriftBaseline:
    """A scaled sample of the clustered rows, and the distance from their centroids within which nearly all lay."""

    features: list[str]
    points: Floats
    radius: float


def load_baseline(engine: DuckDB, stored: Catalog, model: ClusteringModel) -> DriftBaseline:
    query = "SELECT quantile_disc(distance, $quantile) FROM $labels"
    (radius,) = engine.row(sql(query, quantile=_RADIUS_QUANTILE, labels=stored["labels"]))
    # The sample is drawn without the features, which may be too wide to sort.
    sample = "position IN (SELECT position FROM $points ORDER BY hash(position) LIMIT $rows)"
    _, values = load_points(
        engine, stored, sql(sample, points=stored["points"], rows=_sample_size(len(model.features)))
    )
    return DriftBaseline(model.features, model.scale(values)[:, :], radius)


def warning(baseline: DriftBaseline, points: Matrix, squares: Floats) -> str | None:
    """Says how the points differ from the baseline, if they do. `squares` are those to their centroids."""
    count = len(squares)
    new = np.ma.masked_invalid(points.take(np.arange(0, count, count // _sample_size(len(points)) + 1), axis=1))
    old = np.ma.masked_invalid(baseline.points)
    standard_error, deviations = math.sqrt(1 / new.shape[1] + 1 / old.shape[1]), old.std(axis=1)
    shifts = ((new.mean(axis=1) - old.mean(axis=1)) / deviations.clip(1e-3 * deviations.max())).filled(0)
    moved = [at for at in np.argsort(-np.abs(shifts)) if abs(shifts[at]) > _MAX_SHIFT + 4 * standard_error]
    signs = [f"{baseline.features[at]} is {'higher' if shifts[at] > 0 else 'lower'}" for at in moved]
    outliers = float((squares > (baseline.radius * (1 + 1e-9)) ** 2).mean())
    far_outliers = (squares > (3 * baseline.radius) ** 2 + 1e-12).mean()
    if outliers > _MAX_OUTLIER_SHARE + 1.5 * standard_error or far_outliers > _MAX_OUTLIER_SHARE:
        signs.insert(0, f"{outliers:.0%} of them lie further from their cluster's centre than nearly any of those did")
    if not signs:
        return None
    remedy = "Check their units and their period, or cluster again."
    return f"These rows are unlike those that were clustered: {listed(signs, 4)}. {remedy}"


def _sample_size(features: int) -> int:
    return min(_MAX_ROWS, _MAX_VALUES // features)
