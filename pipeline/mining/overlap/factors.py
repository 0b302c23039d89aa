"""Works out the factor by which days and stores change each itemset's expected count.

An itemset's factor is its prefix's, times a step for its last item. That step is the ratio of the two itemsets'
overlaps, less the part that is there only because they were bought together.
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
from pipeline.mining.overlap import model
from pipeline.mining.overlap.counts import Counts
from pipeline.mining.overlap.model import Effects, Model
from pipeline.mining.tallies import Tallies
from pipeline.statements import sql
from pipeline.threads import ordered_map

# One matrix product serves the itemsets of this many prefixes.
_PREFIXES_AT_A_TIME = 16
# Where most of a cell's pairs of lines lie in one basket, the rest say too little to be scaled up any further.
_MOST_IN_ONE_BASKET = 0.5
# An item's effects do not quite multiply. On simulated shops, a factor was off by about the first of these where two of
# its items sold very unevenly, and by up to the second where they were seldom on sale together.
_ERROR_IF_UNEVEN, _ERROR_IF_APART = 0.12, 0.25


class _Level(NamedTuple):
    """The itemsets of one length, sorted by prefix and then item."""

    # Rows of the level before, and of the first level.
    prefixes: Indices
    items: Indices
    counts: Indices


class _Sets(NamedTuple):
    """What is worked out for some itemsets. Each array has a column for each."""

    factors: Floats
    # A row for the second most uneven of its items, and one for the most.
    unevenness: Floats
    # A row for the stores, one for what the sizes add to those, and one for what the days add to both.
    overlaps: Floats
    # A row for the stores and one for the days, with the least leverage of any of its items.
    leverages: Floats


def find_factors(engine: DuckDB, tallies: Tallies, items: WorkingTable, levels: Sequence[WorkingTable]) -> WorkingTable:
    """Create (prefix_id, item_id, factor, error) for the levels after the first.

    The error says how far off the factor may be, as a relative standard deviation.
    The levels are as Apriori gives them, but the last needs no `itemset_id`, and may have counts of 0.
    """
    counts = Counts(engine, tallies, items)
    in_order, ids = _fetch_levels(engine, levels, counts.group_of_item)
    results = [np.zeros((2, len(level.items))) for level in in_order]
    groups, starts = np.unique(counts.group_of_item[ids[0]], return_index=True)
    with threadpool_limits(1, "blas"):  # The products are small, and are shared between our own threads.
        for group, (start, stop) in zip(groups, pairwise([*starts, len(ids[0])]), strict=False):
            its_levels, rows = _of_items(in_order, slice(start, stop))
            if len(its_levels) > 1:
                fitted = model.fit(counts.of_group(group), ids[0][start:stop])
                for at, part, sets in _work_out(fitted, its_levels, engine.threads):
                    results[at][:, rows[at]][:, part] = sets.factors, _errors(sets)
    batches = [
        pa.record_batch(
            list(map(to_arrow, (prefix_ids[level.prefixes], ids[0][level.items], *result))),
            ["prefix_id", "item_id", "factor", "error"],
        )
        for prefix_ids, level, result in zip(ids, in_order[1:], results[1:], strict=True)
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


def _work_out(fitted: Model, levels: Sequence[_Level], threads: int) -> Iterator[tuple[int, slice, _Sets]]:
    """Yield each part of each level after the first: the level's index, the part's rows, and its results."""
    ones, leverages = np.ones(len(levels[0].items)), np.array([fitted.stores.leverages, fitted.days.leverages])
    items = prefixes = _Sets(ones, np.array([0 * ones, fitted.unevenness]), np.array([ones] * 3), leverages)
    for at, level in enumerate(levels[1:], 1):
        edges = level.prefixes.searchsorted(np.arange(0, len(prefixes.factors), _PREFIXES_AT_A_TIME))
        parts, done = [slice(*each) for each in pairwise(np.unique([*edges, len(level.items)]))], []
        extend = partial(_extend, fitted, levels[: at + 1], items, prefixes)
        for part, sets in zip(parts, ordered_map(extend, parts, threads), strict=True):
            yield at, part, sets
            if level is not levels[-1]:
                done.append(sets)
        if done:
            prefixes = _Sets(*(np.concatenate(column, axis=-1) for column in zip(*done, strict=True)))


def _extend(fitted: Model, levels: Sequence[_Level], items: _Sets, prefixes: _Sets, part: slice) -> _Sets:
    """Work out a part of the last level from its prefixes."""
    rows, last_items, counts = (column[part] for column in levels[-1])
    overlap_of = partial(_overlaps, levels[:-1], rows, *np.unique(last_items, return_inverse=True))
    stores = overlap_of(fitted.stores)
    with_sizes = stores * overlap_of(fitted.strata)
    with_days = with_sizes * overlap_of(fitted.days)
    stores, with_sizes, with_days = (each.sum(axis=0, dtype=float) for each in (stores, with_sizes, with_days))
    of_sizes = _ratio(with_sizes, stores * overlap_of(fitted.strata_alone)[0])
    overlaps = np.array([stores, of_sizes, _ratio(with_days, with_sizes)])
    store_step, size_step, day_step = _ratio(overlaps, prefixes.overlaps[:, rows])

    leverages = np.minimum(prefixes.leverages[:, rows], items.leverages[:, last_items])
    own_parts = leverages * (counts / levels[-2].counts[rows] / levels[0].counts[last_items])
    in_one_basket = np.minimum(leverages * fitted.same_basket_share, _MOST_IN_ONE_BASKET)
    steps = np.array([store_step * size_step, day_step])
    own_parts[0] *= size_step
    # The own part is an estimate, so it may explain an overlap away, but may never turn it into a gap.
    steps = np.maximum((steps - own_parts) / (1 - in_one_basket), np.minimum(steps, 1))
    (second, most), new = prefixes.unevenness[:, rows], fitted.unevenness[last_items]
    unevenness = np.array([np.clip(new, second, most), np.maximum(new, most)])
    return _Sets(prefixes.factors[rows] * steps.prod(axis=0), unevenness, overlaps, leverages)


def _overlaps(
    smaller: Sequence[_Level], prefixes: Indices, items: Indices, columns: Indices, effects: Effects
) -> Floats:
    """Give a row for each class, with the overlap of each prefix and the item at its place of `columns` in `items`.

    It is one product, of the effects of a run of prefixes and those of all the items.
    """
    rows = np.arange(prefixes[0], prefixes[-1] + 1)
    weighted = effects.weights(len(smaller) + 1)[:, None]
    for level in reversed(smaller):
        values = effects.values[level.items[rows]]
        weighted = weighted * (values if isinstance(values, np.ndarray) else values.toarray())
        weighted *= effects.scales[level.items[rows]].T[:, :, None]
        rows = level.prefixes[rows]
    of_prefixes, of_items = np.concatenate(weighted), effects.values[items]
    if 2 * len(cells := np.flatnonzero(of_prefixes.any(axis=0))) < of_prefixes.shape[1]:  # Rare items are in few cells.
        of_prefixes, of_items = of_prefixes[:, cells], of_items[:, cells]
    products = (of_items @ of_prefixes.T).reshape(len(items), len(weighted), -1)
    scales = effects.scales.take(items.take(columns), axis=0)
    return np.ascontiguousarray((products[columns, :, prefixes - prefixes[0]] * scales).T)


def _errors(sets: _Sets) -> Floats:
    if_uneven: Floats = _ERROR_IF_UNEVEN * np.minimum(sets.unevenness[0], 1)
    return if_uneven + _ERROR_IF_APART * np.maximum(1 - sets.factors, 0)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Divide, where anything over nothing is 0: items that share no cell can meet in no basket."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
