"""Makes customers into points: by their recency, frequency and monetary value (RFM), or by the mix of what they buy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from pipeline import matrix
from pipeline.clustering.kernels.blocks import blocks
from pipeline.clustering.model import ClusteringModel, Dataset, FeatureScaling, fit_scaling
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.matrix import Floats, Matrix
from pipeline.results.runs import Outcome
from pipeline.sales import customers as histories
from pipeline.sales.model import Sales
from pipeline.segmenting.settings import Settings
from pipeline.statements import as_table, sql
from pipeline.text import listed

_RFM = ("recency", "frequency", "monetary")
_MAX_CATEGORIES = 2_000
# A customer's shares are shrunk towards the shop's, as if they had so many more baskets like everyone else's.
_PRIOR_BASKETS = 3
# This share of the customers at each end count as the next one in, so that a few extremes make no segment.
_WINSORISED_SHARE = 0.01
# Fewer days than this count as this many, since nobody tells yesterday's customers from last week's.
_MIN_RECENCY = 7
# Beside the matrices of a mix: what the blocks, the principal components and the silhouette take, and ids and labels.
_WORKING_MEMORY, _BYTES_PER_CUSTOMER = 400_000_000, 200


@dataclass(frozen=True)
class CustomerTotals:
    # (customer, recency, frequency, monetary)
    customers: WorkingTable
    # With --mix: (customer, category, amount)
    spending: WorkingTable | None
    outcome: Outcome
    # The day that recency is counted from, and how many days the sales span up to it.
    as_of: date
    days: int


@dataclass(frozen=True)
class CustomerDataset(Dataset):
    # With --mix, each category's share of all spending.
    overall_shares: Sequence[float] = ()
    # Without it, the points as if days and baskets could be counted in fractions.
    jittered: Floats | None = None


def sum_customers(sales: Sales) -> CustomerTotals:
    """Sums the lines on their own engine, and brings only the totals back."""
    customers, outcome = histories.sum_visits(sales.engine, sales.visits, sales.period)
    spending = histories.spent_by_category(sales.engine, sales.lines) if sales.roles.category else None
    as_of = sales.period.as_of
    return CustomerTotals(customers, spending, outcome, as_of, (as_of - sales.period.days[0]).days + 1)


def new_dataset(engine: DuckDB, totals: CustomerTotals, seed: int) -> CustomerDataset:
    """Makes the points on scales, or over categories, that come from these customers."""
    if not totals.spending:
        ids, values = _read_rfm(engine, totals.customers)
        return _rfm_dataset(ClusteringModel("kmeans", "euclidean", seed, _fit_rfm_scaling(values)), ids, values)
    shares = _overall_shares(engine, totals)
    if not 1 < len(shares) <= _MAX_CATEGORIES:
        raise InputError(
            f"--mix needs a column with 2 to {_MAX_CATEGORIES:,} values, such as a department or a category. "
            f"This one has {len(shares):,}."
        )
    return _mix_dataset(engine, totals, shares, seed)


def dataset_as_stored(
    engine: DuckDB, totals: CustomerTotals, earlier: Settings, model: ClusteringModel
) -> CustomerDataset:
    """Makes the points on the scales, or over the categories, with which the stored segments were found."""
    if not totals.spending:
        return _rfm_dataset(model, *_read_rfm(engine, totals.customers))
    if new := [each for each in _overall_shares(engine, totals) if each not in earlier.overall_shares]:
        engine.progress.notice(f"Left out, as new since the segments were found: {listed(new)}.")
    return _mix_dataset(engine, totals, earlier.overall_shares, model.seed)


def _read_rfm(engine: DuckDB, customers: WorkingTable) -> tuple[Ids, Floats]:
    rows = engine.frame(sql("FROM $customers ORDER BY customer", customers=customers))
    return Ids(blocks=[rows["customer"]]), np.array([rows[each].to_numpy() for each in _RFM], float)


def _fit_rfm_scaling(values: Floats) -> list[FeatureScaling]:
    """Winsorises each measure, and finds its logarithmic scale."""
    recency, _, monetary = values
    # Someone whose refunds cancel their purchases counts as the least of those who spent something.
    spenders = values[:, (monetary > 0) | (monetary <= 0).all()]
    lowest, highest = np.quantile(spenders, [_WINSORISED_SHARE, 1 - _WINSORISED_SHARE], axis=1)
    lowest[0] = max(lowest[0], min(_MIN_RECENCY, np.median(recency)))
    scaling = fit_scaling(_RFM, values.clip(lowest[:, None], highest[:, None]), ["log"] * len(_RFM))
    ranges = zip(scaling, lowest.tolist(), highest.tolist(), strict=True)
    return [replace(each, lowest=low, highest=high) for each, low, high in ranges]


def _rfm_dataset(model: ClusteringModel, ids: Ids, values: Floats) -> CustomerDataset:
    # Nobody comes one and a half times, but that is no gap between kinds of customer. So whole numbers are jittered.
    jittered = np.array([row.clip(each.lowest, each.highest) for row, each in zip(values, model.scaling, strict=True)])
    jittered[:2] += np.random.default_rng(model.seed).uniform(-0.5, 0.5, jittered[:2].shape)  # Recency and frequency.
    unclipped = replace(model, scaling=[replace(each, lowest=None, highest=None) for each in model.scaling])
    return CustomerDataset(model, ids, values, model.scale(values), jittered=unclipped.scale(jittered)[:, :])


def _overall_shares(engine: DuckDB, totals: CustomerTotals) -> dict[str, float]:
    """Returns each category's share of all that these customers have spent, from the largest."""
    query = """
        SELECT category, CAST(sum(amount) / sum(sum(amount)) OVER () AS DOUBLE) AS share
        FROM $spending SEMI JOIN $customers USING (customer)
        GROUP BY category ORDER BY sum(amount) DESC, category"""
    return dict(engine.rows(sql(query, spending=totals.spending, customers=totals.customers)))


def _mix_dataset(engine: DuckDB, totals: CustomerTotals, overall: Mapping[str, float], seed: int) -> CustomerDataset:
    """Takes the root of each share of spending, as Hellinger's distance does.

    So a category counts more the larger it is, but less than in proportion.
    """
    query = """
        SELECT customer, frequency, row_number() OVER (ORDER BY customer) - 1 AS position
        FROM $customers ORDER BY position"""
    numbered = engine.create("numbered_customers", sql(query, customers=totals.customers))
    customers = engine.frame(sql("FROM $numbered ORDER BY position", numbered=numbered))
    categories = as_table([(each, at) for at, each in enumerate(overall)], category="VARCHAR", feature="SMALLINT")
    query = """
        SELECT position, feature, CAST(amount AS DOUBLE) AS amount
        FROM $spending JOIN $numbered USING (customer) JOIN ($categories) USING (category)
        ORDER BY position"""
    cells = engine.create("mix_cells", sql(query, spending=totals.spending, numbered=numbered, categories=categories))
    model = ClusteringModel("kmeans", "euclidean", seed, [FeatureScaling(each, "root", 0.0, 1.0) for each in overall])
    values, points = _allocate(engine, len(overall), len(customers))
    for part in blocks(len(customers), len(overall)):
        query = "SELECT * FROM $cells WHERE position >= $start AND position < $stop"
        block = engine.arrays(sql(query, cells=cells, start=part.start, stop=part.stop))
        amounts = np.zeros((len(overall), part.stop - part.start))
        amounts[block["feature"], block["position"] - part.start] = block["amount"]
        values[:, part] = shares = _shrunk_shares(amounts, customers["frequency"][part].to_numpy(), [*overall.values()])
        # Every category is scaled alike, so one expression takes the whole block.
        points[:, part] = model.scaling[0].apply(shares.ravel()).reshape(shares.shape)
    return CustomerDataset(model, Ids(blocks=[customers["customer"]]), values, points, list(overall.values()))


def _allocate(engine: DuckDB, categories: int, customers: int) -> tuple[Matrix, Matrix]:
    """Allocates the matrices of the shares and their roots. DuckDB gives way to the work that is done on them."""
    size = 2 * 8 * categories * customers
    working = min(_WORKING_MEMORY, 5 * size) + _BYTES_PER_CUSTOMER * customers
    folder = engine.scratch if size + working > engine.spare_memory else None
    engine.make_room(working if folder else size + working)
    return matrix.empty(categories, customers, folder), matrix.empty(categories, customers, folder, "points")


def _shrunk_shares(amounts: Floats, baskets: Floats, overall: Sequence[float]) -> Floats:
    """Blends each customer's shares with the shop's. The fewer their baskets, the less their own count."""
    totals = amounts.sum(axis=0)
    weights = np.where(totals > 0, baskets / (baskets + _PRIOR_BASKETS), 0)
    shares: Floats = amounts * (weights / np.where(totals > 0, totals, 1)) + np.outer(overall, 1 - weights)
    return shares
