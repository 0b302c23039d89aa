"""Customers as points: by their value, or by the mix of what they buy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from pipeline import matrix
from pipeline.clustering import space
from pipeline.clustering.model import ClusteringModel, Feature, described
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.matrix import Floats, Matrix
from pipeline.results.runs import Outcome
from pipeline.sales import customers as histories
from pipeline.sales.model import Sales
from pipeline.segmenting.settings import Settings
from pipeline.statements import as_table, load, sql
from pipeline.text import listed

VALUE = ("recency", "frequency", "monetary")
MOST_CATEGORIES = 2_000
# A customer's shares are blended with the shop's, as if they had so many more baskets like everyone else's.
_USUAL_BASKETS = 3
# This share of the customers at each end count as the next one in, so that a few extremes make no segment.
_EXTREME = 0.01
# Nobody tells yesterday's customers from last week's.
_RECENT = 7
# Beside the matrices of a mix: what the blocks, the principal components and the silhouette take, and ids and labels.
_WORKING_MEMORY, _BYTES_PER_CUSTOMER = 400_000_000, 200


@dataclass(frozen=True)
class Bought:
    # (customer, recency, frequency, monetary), and with a mix (customer, category, amount).
    customers: WorkingTable
    spent: WorkingTable | None
    outcome: Outcome
    # The day that recency is counted from, and how many days the sales span up to it.
    as_of: date
    days: int


@dataclass(frozen=True)
class Measured:
    model: ClusteringModel
    ids: Ids
    values: Matrix
    points: Matrix
    # With a mix, each feature's share of all spending.
    overall: Sequence[float] = ()
    # By value, the points as if days and baskets could be counted in fractions.
    smoothed: Floats | None = None


def bought(sales: Sales) -> Bought:
    """The lines stay on their engine, and the sums come back."""
    summed, outcome = histories.summed(sales.engine, sales.visits, sales.period)
    spent = histories.spent_by_category(sales.engine, sales.lines) if sales.roles.category else None
    as_of = sales.period.as_of
    return Bought(summed, spent, outcome, as_of, (as_of - sales.period.days[0]).days + 1)


def as_before(engine: DuckDB, found: Bought, earlier: Settings, model: ClusteringModel) -> Measured:
    """On the scales, or over the categories, with which the stored segments were found."""
    if not found.spent:
        return by_value(engine, found.customers, model, model.seed)
    overall = dict(zip(earlier.features, earlier.overall, strict=True))
    seen = engine.rows(load("segmenting/overall_shares", spent=found.spent, customers=found.customers))
    if new := [each for each, _ in seen if each not in overall]:
        engine.progress.notice(f"Left out, as new since the segments were found: {listed(new)}.")
    return by_mix(engine, found, overall, model.seed)


def by_value(engine: DuckDB, customers: WorkingTable, model: ClusteringModel | None, seed: int) -> Measured:
    rows = engine.frame(sql("FROM $customers ORDER BY customer", customers=customers))
    values = np.array([rows[each].to_numpy() for each in VALUE], float)
    if not model:
        # Someone whose refunds cancel their purchases counts as the least of those who spent something.
        lowest, highest = np.quantile(
            values[:, (values[2] > 0) | (values[2] <= 0).all()], [_EXTREME, 1 - _EXTREME], axis=1
        )
        lowest[0] = max(lowest[0], min(_RECENT, np.median(values[0])))
        features = described(VALUE, values.clip(lowest[:, None], highest[:, None]), ["log"] * len(VALUE))
        ranges = zip(features, lowest.tolist(), highest.tolist(), strict=True)
        model = ClusteringModel(
            "kmeans", "euclidean", seed, [replace(each, lowest=low, highest=high) for each, low, high in ranges]
        )
    return Measured(
        model, Ids(blocks=[rows["customer"]]), values, model.scale(values), smoothed=_smoothed(model, values)
    )


def _smoothed(model: ClusteringModel, values: Floats) -> Floats:
    """Nobody comes one and a half times, but that is no gap between kinds of customer."""
    spread = np.array([row.clip(each.lowest, each.highest) for row, each in zip(values, model.scaling, strict=True)])
    spread[:2] += np.random.default_rng(model.seed).uniform(-0.5, 0.5, spread[:2].shape)
    unclipped = [replace(each, lowest=None, highest=None) for each in model.scaling]
    return replace(model, scaling=unclipped).scale(spread)[:, :]


def overall_shares(engine: DuckDB, found: Bought) -> dict[str, float]:
    shares = dict(engine.rows(load("segmenting/overall_shares", spent=found.spent, customers=found.customers)))
    if not 1 < len(shares) <= MOST_CATEGORIES:
        raise InputError(
            f"--mix needs a column with 2 to {MOST_CATEGORIES:,} values, such as a department or a category. "
            f"This one has {len(shares):,}."
        )
    return shares


def by_mix(engine: DuckDB, found: Bought, overall: Mapping[str, float], seed: int) -> Measured:
    """The root of each share, as in Hellinger's distance: a category counts more the larger it is, but less than in
    proportion."""
    model = ClusteringModel("kmeans", "euclidean", seed, [Feature(each, "root", 0.0, 1.0) for each in overall])
    query = (
        "SELECT customer, frequency, row_number() OVER (ORDER BY customer) - 1 AS position FROM $all ORDER BY position"
    )
    numbered = engine.create("numbered_customers", sql(query, all=found.customers))
    rows = engine.frame(sql("FROM $numbered ORDER BY position", numbered=numbered))
    categories = as_table([(each, at) for at, each in enumerate(overall)], category="VARCHAR", place="SMALLINT")
    placed = engine.create(
        "placed", load("segmenting/placed", spent=found.spent, customers=numbered, categories=categories)
    )
    values, points = _room_for(engine, len(overall), len(rows))
    for part in space.blocks(len(rows), len(overall)):
        query = "SELECT * FROM $placed WHERE position >= $first AND position < $stop"
        cells = engine.arrays(sql(query, placed=placed, first=part.start, stop=part.stop))
        spent = np.zeros((len(overall), part.stop - part.start))
        spent[cells["place"], cells["position"] - part.start] = cells["amount"]
        values[:, part] = shares = _blended(spent, rows["frequency"][part].to_numpy(), list(overall.values()))
        points[:, part] = (
            pl.DataFrame({"x": shares.ravel()}).select(model.scaling[0].scaled("x")).to_numpy().reshape(shares.shape)
        )
    return Measured(model, Ids(blocks=[rows["customer"]]), values, points, list(overall.values()))


def _room_for(engine: DuckDB, categories: int, customers: int) -> tuple[Matrix, Matrix]:
    """For the shares and for their roots. DuckDB gives way to the blocks in which they are worked on."""
    size = 2 * 8 * categories * customers
    working = min(_WORKING_MEMORY, 5 * size) + _BYTES_PER_CUSTOMER * customers
    folder = engine.scratch if size + working > engine.spare_memory else None
    engine.make_room(working if folder else size + working)
    return matrix.empty(categories, customers, folder), matrix.empty(categories, customers, folder, "points")


def _blended(spent: Floats, baskets: Floats, overall: Sequence[float]) -> Floats:
    totals = spent.sum(axis=0)
    own = np.where(totals > 0, baskets / (baskets + _USUAL_BASKETS), 0)
    blended: Floats = spent * (own / np.where(totals > 0, totals, 1)) + np.outer(overall, 1 - own)
    return blended
