"""Works out the factor by which days and stores change each itemset's expected count.

An itemset's factor is its prefix's, times a step for its last item in each dimension. That step is the ratio of the two
itemsets' overlaps, less the part that is there only because they were bought together.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from pipeline.arrays import sort_pairs
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.matrix import Floats, Indices
from pipeline.mining.overlap.profiles import Dimension, Profiles, Sales
from pipeline.mining.tallies import Tallies
from pipeline.statements import sql
from pipeline.threads import ordered_map

# One matrix product serves the itemsets of this many prefixes.
_PREFIXES_AT_A_TIME = 32
# The rates of all the items are held for as many cells at a time as make this many numbers.
_RATES_AT_A_TIME = 16_000_000
# Where most of a cell's pairs of lines lie in one basket, the rest say too little to be scaled up any further.
_MOST_IN_ONE_BASKET = 0.5


class _Level(NamedTuple):
    """The itemsets of one length, sorted by prefix and then item."""

    # Rows of the level before, and of the first level.
    prefixes: Indices
    items: Indices
    counts: Indices


def find_factors(engine: DuckDB, tallies: Tallies, items: WorkingTable, levels: Sequence[WorkingTable]) -> WorkingTable:
    """Create (prefix_id, item_id, factor) for the levels after the first.

    The levels are as Apriori gives them, but the last needs no `itemset_id`, and may have counts of 0.
    """
    sales = Sales(engine, tallies, items)
    in_order, ids = _fetch_levels(engine, levels, sales.group_of_item)
    factors = [np.ones(len(level.items)) for level in in_order]
    groups, starts = np.unique(sales.group_of_item[ids[0]], return_index=True)
    with threadpool_limits(1, "blas"):  # The products are small, and are shared between our own threads.
        for group, (start, stop) in zip(groups, pairwise([*starts, len(ids[0])]), strict=True):
            its_levels, rows = _of_items(in_order, slice(start, stop))
            for dimension in sales.dimensions(group, ids[0][start:stop]) if len(its_levels) > 1 else []:
                for at, factor in enumerate(_factors(dimension, its_levels, engine.threads)):
                    factors[at][rows[at]] *= factor
    batches = [
        pa.record_batch(
            list(map(to_arrow, (prefix_ids[level.prefixes], ids[0][level.items], factor))),
            ["prefix_id", "item_id", "factor"],
        )
        for prefix_ids, level, factor in zip(ids, in_order[1:], factors[1:], strict=True)
    ]
    with engine.borrowing(pa.Table.from_batches(batches)) as table:
        return engine.create("overlap_factors", table)


def _fetch_levels(
    engine: DuckDB, levels: Sequence[WorkingTable], group_of_item: Indices
) -> tuple[list[_Level], list[Indices]]:
    """Give the levels, group by group, and the ids of the itemsets of each but the last."""
    item_ids, counts = engine.arrays(sql("SELECT item_id, count FROM $items", items=levels[0])).values()
    order: Indices = np.lexsort((item_ids, group_of_item[item_ids]))
    in_order, ids = [_Level(np.zeros(len(order), np.int32), np.arange(len(order)), counts[order])], [item_ids[order]]
    for level in levels[1:]:
        query = "SELECT $id prefix_id, item_id, CAST(count AS INTEGER) AS count FROM $level"
        own_id = sql("" if level is levels[-1] else "CAST(itemset_id AS INTEGER) AS itemset_id,")
        table = engine.arrays(sql(query, id=own_id, level=level))
        prefixes, items = _rows_of(table.pop("prefix_id"), ids[-1]), _rows_of(table.pop("item_id"), ids[0])
        _, by_item = sort_pairs(items, np.arange(len(items), dtype=np.int32))
        prefixes, by_prefix = sort_pairs(prefixes[by_item], np.arange(len(items), dtype=np.int32))
        order = by_item[by_prefix]
        in_order.append(_Level(prefixes, items[order], table["count"][order]))
        if own_id:
            ids.append(table["itemset_id"][order])
    return in_order, ids


def _rows_of(ids: Indices, all_ids: Indices) -> Indices:
    rows = np.zeros(all_ids.max(initial=0) + 1, np.int32)
    rows[all_ids] = np.arange(len(all_ids))
    return rows[ids]


def _of_items(levels: Sequence[_Level], items: slice) -> tuple[list[_Level], list[slice]]:
    """Give the levels of one group's items, up to the last that has any, and the rows that each was cut from."""
    its_levels: list[_Level] = []
    rows = [items]
    for level in levels:
        prefixes = rows[-1] if its_levels else slice(0, 1)
        part = slice(*level.prefixes.searchsorted([prefixes.start, prefixes.stop])) if its_levels else items
        if part.start == part.stop:
            break
        its_levels.append(
            _Level(level.prefixes[part] - prefixes.start, level.items[part] - items.start, level.counts[part])
        )
        rows.append(part)
    return its_levels, rows[1:]


def _factors(dimension: Dimension, levels: Sequence[_Level], threads: int) -> Iterator[Floats]:
    """Yield each level's factors for the days, or for the stores."""
    profiles, item_counts = dimension.profiles, levels[0].counts
    steps = _steps(profiles, levels, threads)
    counted_twice = _steps(dimension.through_stores, levels, threads) if dimension.through_stores else None
    # What one basket adds to the overlap of two items that are in no other. It is the least of an itemset's items'.
    item_leverages = leverages = profiles.shares @ (profiles.weights(2) / profiles.line_shares**2)
    yield (factors := np.ones(len(item_counts)))
    for at, (smaller, level) in enumerate(pairwise(levels)):
        leverages = np.minimum(leverages[level.prefixes], item_leverages[level.items])
        own_part = leverages * level.counts / smaller.counts[level.prefixes] / item_counts[level.items]
        step = (steps[at] - own_part) / (1 - np.minimum(leverages * dimension.same_basket_share, _MOST_IN_ONE_BASKET))
        neutral = counted_twice[at] if counted_twice else 1
        # The own part is an estimate, so it may explain an overlap away, but may never turn it into a gap.
        step = np.maximum(step, np.minimum(steps[at], neutral))
        yield (factors := factors[level.prefixes] * _ratio(step, neutral))


def _steps(profiles: Profiles, levels: Sequence[_Level], threads: int) -> list[Floats]:
    """For each level after the first, give each itemset's overlap over that of its prefix."""
    overlaps = [np.ones(len(levels[0].items)), *(np.zeros(len(level.items)) for level in levels[1:])]
    weights = [profiles.weights(k) for k in range(2, len(levels) + 1)]
    width = max(1, _RATES_AT_A_TIME // len(levels[0].items))
    for cells in (slice(start, start + width) for start in range(0, len(profiles.line_shares), width)):
        rates = profiles.rates(cells)
        for k, level in enumerate(levels[1:], 2):
            edges = level.prefixes.searchsorted(np.arange(0, len(levels[k - 2].items), _PREFIXES_AT_A_TIME))
            parts = [slice(*each) for each in pairwise(np.unique([*edges, len(level.items)]))]
            work = partial(_overlaps, levels[:k], rates, weights[k - 2][cells])
            for part, overlap in zip(parts, ordered_map(work, parts, threads), strict=True):
                overlaps[k - 1][part] += overlap
    return [_ratio(overlaps[at + 1], overlaps[at][level.prefixes]) for at, level in enumerate(levels[1:])]


def _overlaps(levels: Sequence[_Level], rates: Floats, weights: Floats, part: slice) -> Floats:
    """Give the overlaps of a part of the last level, as one product of its prefixes' rates and its last items'."""
    *smaller_levels, level = levels
    first = level.prefixes[part.start]
    rows = np.arange(first, level.prefixes[part.stop - 1] + 1)
    weighted = np.tile(weights, (len(rows), 1))
    for smaller in reversed(smaller_levels):
        weighted *= rates[smaller.items[rows]]
        rows = smaller.prefixes[rows]
    items, columns = np.unique(level.items[part], return_inverse=True)
    return np.asarray((weighted @ rates[items].T)[level.prefixes[part] - first, columns])


def _ratio(above: Floats, below: Floats | float) -> Floats:
    """Divide, where nothing over nothing is 0: items that share no cell can meet in no basket."""
    return np.asarray(above / np.maximum(below, np.finfo(float).tiny))
