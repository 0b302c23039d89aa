"""Whether rows that are assigned are like those that were clustered."""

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
_ROWS, _VALUES = 5_000, 2_000_000
# A feature's mean may move by so many standard deviations, and so many rows may be far off, beyond what chance allows.
_SHIFT, _FAR = 0.5, 0.05


@dataclass(frozen=True)
class Usual:
    features: list[str]
    # Scaled.
    points: Floats
    # The distance from their centroid within which 99 rows in 100 lay.
    reach: float


def usual(engine: DuckDB, stored: Catalog, model: ClusteringModel) -> Usual:
    (reach,) = engine.row(sql("SELECT quantile_disc(distance, 0.99) FROM $labels", labels=stored["labels"]))
    return Usual(model.features, model.scale(load_points(engine, stored, _rows(len(model.features)))[1])[:, :], reach)


def notice(before: Usual, points: Matrix, squares: Floats) -> str | None:
    count, known = len(squares), before.points.shape[1]
    some = np.ma.masked_invalid(points.take(np.arange(0, count, count // _rows(len(points)) + 1), axis=1))
    old, chance = np.ma.masked_invalid(before.points), math.sqrt(1 / some.shape[1] + 1 / known)
    spread = old.std(axis=1)
    shifts = ((some.mean(axis=1) - old.mean(axis=1)) / spread.clip(1e-3 * spread.max())).filled(0)
    moved = [at for at in np.argsort(-np.abs(shifts)) if abs(shifts[at]) > _SHIFT + 4 * chance]
    signs = [f"{before.features[at]} is {'higher' if shifts[at] > 0 else 'lower'}" for at in moved]
    far = float((squares > (before.reach * (1 + 1e-9)) ** 2).mean())
    if far > _FAR + 1.5 * chance or (squares > (3 * before.reach) ** 2 + 1e-12).mean() > _FAR:
        signs.insert(0, f"{far:.0%} of them lie further from their cluster's centre than nearly any of those did")
    if not signs:
        return None
    remedy = "Check their units and their period, or cluster again."
    return f"These rows are unlike those that were clustered: {listed(signs, 4)}. {remedy}"


def _rows(features: int) -> int:
    return min(_ROWS, _VALUES // features)
