"""The pairs and items that customers bought again, laid out with NumPy as Arrow batches that DuckDB sums.

Most customers who bought a pair did so once, so its repeats say all that its count does not. To find those is far
quicker than to tell all its customers apart, since a pair can be a repeat only where the customer has bought both of
its items more than once.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from pipeline.arrays import IntArray, expand_ranges, run_starts, slices_of_size, sort_pairs
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Stream, to_arrow, to_numpy
from pipeline.sales.layout.arrays import in_threads, new_spool, run_length_encode
from pipeline.statements import sql

# This many pairs are sorted at a time, which is few enough to stay in the cache.
_PAIRS_AT_A_TIME = 100_000


def lay_out(engine: DuckDB, baskets: WorkingTable, max_item_id: int, at_a_time: int) -> WorkingTable:
    """Create a view with the rows of `sql/findings/pairs/repeats.sql`, and those of some pairs that are not counted."""
    query = "SELECT customer, item_ids FROM $baskets WHERE customer IS NOT NULL AND len(item_ids) > 0 ORDER BY customer"
    blocks = _whole_customers(engine.batches(sql(query, baskets=baskets), at_a_time))
    spool = new_spool(engine)
    spool.add(_as_batch([], [], []))  # It gives the columns' types, even if no other follows.
    for batch in in_threads(engine, lambda block: _repeats(block, max_item_id), blocks):
        spool.add(batch)
    return engine.view_of("repeated_pairs", Stream(spool.__iter__))


def _whole_customers(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cut batches that are in the order of their customers afresh, so that no customer is in two."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        _, lengths = run_length_encode(batch.select(["customer"]))
        if last_start := len(batch) - int(lengths[-1]):
            yield pa.concat_batches([*held, batch[:last_start]])
            held = []
        held.append(batch[last_start:])
    if held:
        yield pa.concat_batches(held)


def _repeats(baskets: pa.RecordBatch, max_item_id: int) -> pa.RecordBatch:
    lists, (_, visits) = baskets["item_ids"], run_length_encode(baskets.select(["customer"]))
    items, sizes = to_numpy(lists.flatten()), np.diff(to_numpy(lists.offsets))
    customers = np.arange(len(visits)).repeat(visits).repeat(sizes)
    # The lines of one customer and item make a run. Only those in a run of several are kept.
    keys, lines = sort_pairs(customers * (int(items.max()) + 1) + items, np.arange(len(items), dtype=np.int32))
    run_lengths = np.diff(run_starts(keys), append=len(keys))
    lines = lines[(run_lengths > 1).repeat(run_lengths)]
    run_lengths = run_lengths[run_lengths > 1]
    is_kept = np.zeros(len(items), bool)
    is_kept[lines] = True

    # Among the kept lines, a line's tail runs from its basket's start up to the line itself.
    kept_items, kept_before = items[is_kept], np.append(0, is_kept.cumsum())
    starts, stops = kept_before.take((sizes.cumsum() - sizes).repeat(sizes).take(lines)), kept_before.take(lines)
    stops = np.where(items.take(lines) <= max_item_id, stops, starts)
    runs, run_edges = (
        np.arange(len(run_lengths), dtype=np.int32).repeat(run_lengths),
        np.append(0, run_lengths.cumsum()),
    )
    item_of_run = items.take(lines.take(run_edges[:-1]))
    first_items, partners, counts = [item_of_run], [np.zeros_like(item_of_run)], [run_lengths]
    for part in slices_of_size(np.bincount(runs, stops - starts), _PAIRS_AT_A_TIME):
        some = slice(run_edges[part.start], run_edges[part.stop])
        tails, places = expand_ranges(starts[some], stops[some])
        run_of_pair, partner = sort_pairs((runs[some] - np.int32(part.start)).take(tails), kept_items.take(places))
        again = np.flatnonzero((run_of_pair[1:] == run_of_pair[:-1]) & (partner[1:] == partner[:-1]))
        firsts = run_starts(again - np.arange(len(again)))  # The repeats of one pair stand side by side.
        first_items.append(item_of_run[part].take(run_of_pair.take(again.take(firsts))))
        partners.append(partner.take(again.take(firsts)))
        counts.append(np.diff(firsts, append=len(again)) + 1)
    return _as_batch(first_items, partners, counts)


def _as_batch(*columns: Sequence[IntArray]) -> pa.RecordBatch:
    whole = (np.concatenate([np.zeros(0, np.int32), *parts], dtype=np.int32) for parts in columns)
    return pa.record_batch(list(map(to_arrow, whole)), ["prefix_id", "item_id", "baskets"])
