"""Works out how much of each item's revenue comes from customers who also buy one of its substitutes.

A heavy buyer has probably bought some substitute by chance, and that does not show that they would switch. So the share
is of the money that chance leaves uncovered: (covered - by chance) / (all - by chance). A buyer's chance is the share
of those in their band who have bought a substitute, among those who have never bought the item.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import IntArray
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Flags, Floats
from pipeline.recommending.substitutes.histories import Histories, size_bands
from pipeline.recommending.substitutes.matrices import rows_of_cells, with_values
from pipeline.sales.layout.arrays import in_threads


@dataclass(frozen=True)
class RankedSubstitutes:
    """A row for each item and substitute."""

    item_id: IntArray
    # From 1, and at most 31, since each is given a bit.
    rank: IntArray
    substitute_id: IntArray
    score: Floats
    is_variant: Flags


@dataclass(frozen=True)
class Coverage:
    """Figures on all the histories, whether or not they are in the panel."""

    # For each row of the substitutes: the customers who have bought both.
    shared_buyers: IntArray
    # By item id.
    buyers: IntArray
    covered_share: Floats
    plain_covered_share: Floats


class _Totals(NamedTuple):
    """Sums over customers. Most have a row for each band, and a column for each item that has a substitute."""

    buyers: Floats
    spent: Floats
    covered_buyers: Floats
    covered_spent: Floats
    # Those who have bought any of its substitutes, with the item or without.
    substitute_buyers: Floats
    # This has a row for each rank.
    shared_buyers: Floats
    # By item id, for every item.
    all_buyers: Floats


def measure_coverage(engine: DuckDB, histories: Histories, ranked: RankedSubstitutes) -> Coverage:
    item_ids, columns = np.unique(ranked.item_id, return_inverse=True)
    width, customers = len(histories.is_product), np.bincount(size_bands(histories.item_counts()), minlength=1)
    # Each rank has its own bit, so that one product says which of each item's substitutes a customer has bought.
    cells = ranked.substitute_id.astype(np.int32), columns.astype(np.int32)
    bits = csr_array(((1 << ranked.rank - 1).astype(np.int32), cells), (width, len(item_ids)))
    total_block = partial(_total_block, item_ids, bits, len(customers), int(ranked.rank.max(initial=1)))
    blocks = in_threads(engine, total_block, histories.matrices())
    totals = next(blocks)
    for block in blocks:
        totals = _Totals(*map(np.add, totals, block))

    others = customers[:, None] - totals.buyers
    chance = _share(totals.substitute_buyers - totals.covered_buyers, others)
    # A band in which everyone buys the item has nobody to compare with, and says nothing.
    beyond_chance = ((totals.covered_spent - chance * totals.spent) * (others > 0)).sum(axis=0)
    left_by_chance = ((1 - chance) * totals.spent * (others > 0)).sum(axis=0)
    plain, adjusted = np.zeros(width), np.zeros(width)
    plain[item_ids] = _share(totals.covered_spent.sum(axis=0), totals.spent.sum(axis=0))
    adjusted[item_ids] = _share(beyond_chance, left_by_chance)
    return Coverage(
        shared_buyers=totals.shared_buyers[ranked.rank - 1, columns].astype(np.int64),
        buyers=totals.all_buyers.astype(np.int64),
        covered_share=adjusted.clip(0, plain).round(6),
        plain_covered_share=plain.round(6),
    )


def _total_block(item_ids: IntArray, bits: csr_array, bands: int, ranks: int, spent: csr_array) -> _Totals:
    """Sum over some customers, given what each has spent on each item."""
    band, width = size_bands(np.diff(spent.indptr)), len(item_ids)
    has_substitutes = with_values(spent) @ bits
    # Refunds may have left a customer's sum below 0, which is no money to cover.
    own = with_values(spent, spent.data.clip(0))[:, item_ids]
    covered_bits = with_values(own) * has_substitutes

    def by_band(matrix: csr_array, values: Floats | None = None) -> Floats:
        cells = (band.astype(np.int64) * width).take(rows_of_cells(matrix)) + matrix.indices
        return np.bincount(cells, values, bands * width).reshape(bands, width).astype(float, copy=False)

    covered = own * with_values(covered_bits)
    shared = [np.bincount(covered_bits.indices, covered_bits.data >> rank & 1, width) for rank in range(ranks)]
    return _Totals(
        buyers=by_band(own),
        spent=by_band(own, own.data),
        covered_buyers=by_band(covered_bits),
        covered_spent=by_band(covered, covered.data),
        substitute_buyers=by_band(has_substitutes),
        shared_buyers=np.array(shared, float),
        all_buyers=np.bincount(spent.indices, minlength=spent.shape[1]).astype(float),
    )


def _share(part: Floats, whole: Floats) -> Floats:
    """Divide, with 0 where there is nothing to divide by."""
    return np.asarray(np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0))
