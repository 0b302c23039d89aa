"""How many baskets of a sample would hold both sides of a rule, if those were unrelated there.

The count that their shares would give is multiplied by how much more than usual the two sides sell in baskets of one
size, on the same days, and in the same stores. Each side of a rule is taken as one item. SQL counts each side in each
stratum, and the sums over the strata are products of NumPy rows.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings.changes.counting import count_itemsets
from pipeline.matrix import Floats
from pipeline.mining.tallies import stratum_of
from pipeline.statements import Hint, load, name, sql

Indices = NDArray[np.intp]
Columns = dict[str, Any]

# In a stratum of a few baskets, any two items that met would be expected to. So small ones are merged, up to this size.
_LEAST_BASKETS = 50
# They are also merged so that a sample has at most so many strata of each kind.
_MOST_STRATA = {"size": 1_000_000, "day": 100, "store": 500}
# Rare items seldom share a stratum, so an overlap is drawn towards 1, as if by so many more meetings at that rate.
_PRIOR_MEETINGS = 2
# No rule that occurs is called impossible.
_LEAST_ROOM = 0.01
# Rows are multiplied about so many numbers at a time, which is few enough to stay in the cache.
_BLOCK = 100_000


@dataclass(frozen=True)
class _Strata:
    """One sample's strata of one kind."""

    # For each stratum: its baskets, the sum of their sizes and of the squares of those, and the largest size.
    baskets: Floats
    lines: Floats
    squares: Floats
    largest: Floats
    # A row for each side of a rule that the sample has, and a last of zeros: its baskets in each stratum.
    counts: Floats
    # For each itemset_id, its row of `counts`, and for each row, its number of items.
    row_of: Indices
    lengths: Floats


def expected_counts(
    engine: DuckDB,
    baskets: WorkingTable,
    attributes: Collection[str],
    itemsets: WorkingTable,
    rules: WorkingTable,
    totals: WorkingTable,
) -> WorkingTable:
    """Create (rule_id, sample_id, expected) for the `rules` of each sample. `totals` has their itemsets' counts."""
    query = "FROM $itemsets WHERE len(item_ids) = 1 OR itemset_id IN (SELECT unnest([left_id, right_id]) FROM $rules)"
    rule_sides = engine.create("rule_sides", sql(query, itemsets=itemsets, rules=rules))
    query = """SELECT rule_id, rules.sample_id, left_id, right_id, coalesce(count, 0) AS count
        FROM $rules AS rules LEFT JOIN $totals AS totals ON itemset_id = whole_id AND totals.sample_id = rules.sample_id
        ORDER BY rules.sample_id"""
    asked = engine.arrays(sql(query, rules=rules, totals=totals))
    expected = np.ones(rules.rows)
    for kind in ("size", *(each for each in ("day", "store") if each in attributes)):
        strata, counts = _count_by_stratum(engine, baskets, rule_sides, kind)
        for sample_id in np.unique(asked["sample_id"]):
            rows = _rows_of(asked, sample_id)
            own = _strata_of(strata, counts, sample_id, itemsets.rows)
            left, right = own.row_of[asked["left_id"][rows]], own.row_of[asked["right_id"][rows]]
            sizes = own.baskets if kind == "size" else own.lines
            expected[rows] *= _overlap(own.counts, sizes, left, right, asked["count"][rows])
            if kind == "size":
                held = own.counts.sum(axis=1)
                expected[rows] *= held[left] * held[right] / own.baskets.sum() * _room(own, left, right)
    table = pa.table({"rule_id": asked["rule_id"], "sample_id": asked["sample_id"], "expected": expected})
    with engine.borrowing(table) as borrowed:
        return engine.create("expected_counts", borrowed)


def _overlap(counts: Floats, sizes: Floats, left: Indices, right: Indices, together: Floats) -> Floats:
    """How many times as often a basket of one side shares its stratum with another basket of the other, as by chance.

    A basket that holds both sides shares a stratum with itself, which says nothing. Such baskets are taken to be spread
    over the strata as the rarer side is, and are left out.
    """
    held, weights = counts.sum(axis=1), sizes.sum() / np.maximum(sizes, 1)
    usual_weight = (counts * weights).sum(axis=1) / np.maximum(held, 1)
    weight = np.maximum(usual_weight[np.where(held[left] <= held[right], left, right)], 1)
    observed = np.maximum(_row_products(counts, weights, left, right) - together * weight, 0)
    prior = _PRIOR_MEETINGS * weight
    overlap: Floats = (observed + prior) / (held[left] * held[right] - together + prior)
    return overlap


def _room(strata: _Strata, left: Indices, right: Indices) -> Floats:
    """How far the count is lowered by items' competing for the room in a basket of a given size."""
    shares = strata.counts / strata.baskets
    mean_size = strata.lines / strata.baskets
    # The variance of size that unrelated items would give. Items that are in no rule are rare, so their squares are 0.
    unrelated = mean_size - np.square(shares[strata.lengths == 1]).sum(axis=0)
    observed = strata.squares / strata.baskets - mean_size**2
    correction = np.divide(observed - unrelated, unrelated**2, out=np.zeros_like(observed), where=unrelated > 1e-9)
    weights = np.where(strata.largest > 1, strata.baskets, 0)
    competing = _row_products(shares * (1 - shares) * strata.lengths[:, None], weights * correction, left, right)
    corrected = _row_products(shares, weights, left, right) + competing
    plain = _row_products(shares, strata.baskets, left, right)
    room: Floats = np.maximum(np.divide(corrected, plain, out=np.ones_like(plain), where=plain > 0), _LEAST_ROOM)
    return room


def _row_products(matrix: Floats, weights: Floats, left: Indices, right: Indices) -> Floats:
    """For each pair of rows, the weighted sum of their products."""
    weighted, sums, step = matrix * weights, np.empty(len(left)), max(1, _BLOCK // len(weights))
    for start in range(0, len(left), step):
        block = slice(start, start + step)
        sums[block] = (weighted[left[block]] * matrix[right[block]]).sum(axis=1)
    return sums


def _count_by_stratum(
    engine: DuckDB, baskets: WorkingTable, itemsets: WorkingTable, kind: str
) -> tuple[Columns, Columns]:
    """Fetch the strata of one kind, and the itemsets' counts in them. Both are in order of sample."""
    value = stratum_of(name("size")) if kind == "size" else name(kind)
    # Neighbouring sizes or days are alike, and so are merged. Of the stores, the smallest are.
    order = {"size": sql("value DESC"), "day": sql("value"), "store": sql("baskets, value")}[kind]
    limits = {"least_baskets": _LEAST_BASKETS, "most_strata": _MOST_STRATA[kind]}
    values = engine.create(
        "strata", load("findings/changes/strata", baskets=baskets, value=value, order=order, **limits)
    )
    query = """SELECT part, item_ids FROM (SELECT sample_id, $value AS value, item_ids FROM $baskets) AS baskets
        JOIN $strata AS strata
            ON strata.sample_id = baskets.sample_id AND strata.value IS NOT DISTINCT FROM baskets.value"""
    parted = sql(query, value=value, baskets=baskets, strata=values).hinted(Hint.JOINS_AS_WRITTEN)
    counts = count_itemsets(engine, "stratum_counts", parted, sql("FROM $itemsets", itemsets=itemsets))
    strata = sql(
        """SELECT part, sample_id, sum(baskets)::DOUBLE AS baskets, sum(lines)::DOUBLE AS lines,
            sum(squares)::DOUBLE AS squares, max(largest)::DOUBLE AS largest
        FROM $values GROUP BY part, sample_id ORDER BY part""",
        values=values,
    )
    query = """SELECT sample_id, part, itemset_id, len(item_ids) AS length, count
        FROM $counts JOIN ($strata) USING (part) JOIN $itemsets USING (itemset_id) ORDER BY sample_id"""
    return engine.arrays(strata), engine.arrays(sql(query, counts=counts, strata=strata, itemsets=itemsets))


def _strata_of(strata: Columns, counts: Columns, sample_id: int, itemset_count: int) -> _Strata:
    """Lay one sample's counts out as a matrix."""
    own, cells = _rows_of(strata, sample_id), _rows_of(counts, sample_id)
    held, rows = np.unique(counts["itemset_id"][cells], return_inverse=True)
    matrix, lengths = np.zeros((len(held) + 1, own.stop - own.start)), np.zeros(len(held) + 1)
    matrix[rows, counts["part"][cells] - strata["part"][own.start]] = counts["count"][cells]
    lengths[rows] = counts["length"][cells]
    row_of = np.full(itemset_count + 1, len(held))
    row_of[held] = np.arange(len(held))
    sizes = {each: strata[each][own] for each in ("baskets", "lines", "squares", "largest")}
    return _Strata(**sizes, counts=matrix, row_of=row_of, lengths=lengths)


def _rows_of(columns: Columns, sample_id: int) -> slice:
    first, last = (columns["sample_id"].searchsorted(sample_id, side) for side in ("left", "right"))
    return slice(int(first), int(last))
