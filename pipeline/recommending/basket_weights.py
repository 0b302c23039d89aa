"""Learning the weights that score a basket, from the pairs that `affinities` counted.

Among the commonest items, each is predicted from all the others at once by ridge regression, as in EASE (Steck, 2019).
So two items that say the same thing share the credit, and a substitute gets a negative weight. A rarer item's weights
come from its partners: the items that it is bought with more often than chance would have it.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.spool import to_arrow, to_numpy
from pipeline.findings.affinities import Pairs
from pipeline.mining.encoding import EncodedBaskets
from pipeline.recommending.model import ITEM_ID_LIMIT, WEIGHT_SCALE
from pipeline.statements import load, sql

# This many of the commonest items are in the regression: 64 MB of matrix, and a second or two.
_REGRESSED_ITEMS = 4_000
# Each item keeps this many of its largest weights from the regression.
_WEIGHTS_PER_ITEM = 128
# An item also gets weights for this many of its best partners, except where both are in the regression.
_PARTNERS_PER_ITEM = 32
# A basket's weight is how much it counts as evidence. A large basket holds many pairs by chance, so its weight is
# 1 over the square root of its size. That is scaled to a whole number, so that the sums are the same in any order.
_BASKET_SCALE = 1024
_BASKET_WEIGHT = sql("CAST(round($scale / sqrt(size)) AS INTEGER)", scale=_BASKET_SCALE)
# An item's ridge penalty is this many baskets, plus this share of its own. These, and the share of each intercept that
# is kept, were chosen on the months before those that docs/benchmarks.md reports.
_RIDGE_BASKETS, _RIDGE_SHARE, _INTERCEPT_SHARE = 12, 0.1, 0.6
# Two items are partners if they meet this many standard deviations more often than chance would have it.
_MIN_Z_SCORE = 3
# This many baskets are added to an item's own when its partners are scored, so that a rare item's luck counts for less.
_SHRINKAGE_BASKETS = 10
# A partner's weight is this share of its score, since a basket's other items often point the same way.
_PARTNER_SHARE = 0.5
# The largest weights are picked for this many items at a time, which bounds the memory that it takes.
_ITEMS_PER_BLOCK = 256

_Matrix = NDArray[np.float32]
# The columns item_id, suggested and weight.
_WeightColumns = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]


def best_partners(
    engine: Engine, pairs: WorkingTable, items: WorkingTable, min_count: int, per_item: int
) -> WorkingTable:
    """Find the items that each item makes likeliest, as (item_id, partner_id, score)."""
    query = load(
        "recommending/affinities/partners",
        pairs=pairs,
        items=items,
        min_count=min_count,
        per_item=per_item,
        min_z_score=_MIN_Z_SCORE,
        shrinkage=_SHRINKAGE_BASKETS,
        id_limit=ITEM_ID_LIMIT,
    )
    return engine.create("partners", query)


def learn_weights(
    engine: Engine, encoded: EncodedBaskets, pairs: Pairs, regressed_items: int = _REGRESSED_ITEMS
) -> WorkingTable:
    """Learn `ItemModel.weights`. `engine` has the baskets, and may be Spark; the weights are made in its local one."""
    local = engine.local
    # Items are numbered from the commonest, so those in the regression are the ids up to `last_id`.
    (last_frequent_id,) = local.row(sql("SELECT coalesce(max(item_id), 0) FROM $level", level=pairs.frequent))
    last_id = min(last_frequent_id, regressed_items)
    no_rows = np.zeros(0, np.int32)
    blocks = [(no_rows, no_rows, no_rows), *_regress_groups(engine, encoded, pairs, last_id)]
    columns = [to_arrow(np.concatenate(column)) for column in zip(*blocks, strict=True)]
    partners = best_partners(local, pairs.tested, encoded.items, pairs.search.min_count, _PARTNERS_PER_ITEM)
    with local.borrowing(pa.table(columns, ["item_id", "suggested", "weight"])) as regressed:
        query = sql(
            "FROM ($regressed) UNION ALL SELECT item_id, partner_id, CAST(score * $scale AS INTEGER) "
            "FROM $partners WHERE greatest(item_id, partner_id) > $last_id",
            regressed=regressed,
            partners=partners,
            scale=WEIGHT_SCALE * _PARTNER_SHARE,
            last_id=last_id,
        )
        return local.create("weights", query)


def _regress_groups(engine: Engine, encoded: EncodedBaskets, pairs: Pairs, last_id: int) -> Iterator[_WeightColumns]:
    """Run the regression for each `--by` group, and give the weights that are kept, a block at a time."""
    query = load(
        "recommending/affinities/item_sums",
        baskets=encoded.baskets.table(),
        items=encoded.items,
        group=encoded.baskets.keys.group("basket_key"),
        basket_weight=_BASKET_WEIGHT,
        last_id=last_id,
    )
    items = engine.local.arrays(engine.fetched(query))
    pair_sums = _pair_sums(engine, pairs, last_id)
    for group_id in np.unique(items["group_id"]):
        in_group = items["group_id"] == group_id
        # An item 0 is imagined in every basket. Its weights are the intercepts.
        ids = np.append(0, items["item_id"][in_group]).astype(np.int32)
        item_sums = np.append(items["group_sum"][in_group][0], items["item_sum"][in_group])
        gram = pair_sums[np.ix_(ids, ids)]
        gram[:, 0] = item_sums
        weights = _ridge_regression(gram, item_sums)
        yield np.zeros(len(ids) - 1, np.int32), ids[1:], _scale_weights(weights[0, 1:] * _INTERCEPT_SHARE)
        yield from _largest_weights(weights[1:, 1:], ids[1:])


def _largest_weights(weights: _Matrix, ids: NDArray[np.int32]) -> Iterator[_WeightColumns]:
    """Keep the weights of each row that are furthest from 0. `ids` has the item of each row, and of each column."""
    per_item = min(_WEIGHTS_PER_ITEM, len(ids))
    for start in range(0, len(ids), _ITEMS_PER_BLOCK):
        block = weights[start : start + _ITEMS_PER_BLOCK]
        columns = np.argpartition(-np.abs(block), per_item - 1, axis=1)[:, :per_item]
        largest = _scale_weights(np.take_along_axis(block, columns, axis=1))
        rows, places = largest.nonzero()
        yield ids[start + rows], ids[columns[rows, places]], largest[rows, places]


def _scale_weights(weights: _Matrix) -> NDArray[np.int32]:
    return np.rint(weights * WEIGHT_SCALE).astype(np.int32)


def _pair_sums(engine: Engine, pairs: Pairs, last_id: int) -> _Matrix:
    """Sum the weights of the baskets that hold each pair of items. The matrix is filled below its diagonal."""
    sums = np.zeros((last_id + 1, last_id + 1), np.float32)
    with engine.counting_in_arrays() as key_bits:
        # Both items of a pair must fit in the key of the array of counters. DuckDB keeps 3 values of each for itself.
        items_per_query = 2 ** (key_bits - (last_id + 3).bit_length()) - 3
        for first_id in range(1, last_id + 1, items_per_query):
            ids = range(first_id, min(first_id + items_per_query, last_id + 1))
            query = load(
                "recommending/affinities/pair_sums",
                tails=pairs.search.tails.of(ids),
                basket_weight=_BASKET_WEIGHT,
                first_id=ids[0],
                last_id=ids[-1],
                id_count=len(ids),
            )
            for batch in engine.local.batches(engine.fetched(query), 1_000_000):
                rarer_ids, commoner_ids, pair_sums = map(to_numpy, batch.columns)
                sums[rarer_ids, commoner_ids] = pair_sums
    return sums


def _ridge_regression(gram: _Matrix, item_sums: _Matrix) -> _Matrix:
    """Solve EASE in closed form. Cell [i, j] of the result is the weight of item i in predicting item j.

    `gram` is the Gram matrix, of which only the part below the diagonal is read. It is overwritten, to save memory.
    """
    from scipy.linalg import lapack

    np.fill_diagonal(gram, item_sums * (1 + _RIDGE_SHARE) + _RIDGE_BASKETS * _BASKET_SCALE)
    # The inverse is by Cholesky's factors, and fills one triangle.
    inverse: _Matrix = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0].T
    diagonal = inverse.diagonal().copy()
    np.fill_diagonal(inverse, 0)
    inverse += inverse.T
    inverse /= -diagonal
    return inverse
