"""The tails of large inputs, built with NumPy a block of baskets at a time, as Arrow batches that DuckDB scans."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from pipeline.arrays import sort_pairs
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Stream, to_arrow, to_numpy
from pipeline.sales.layout.arrays import in_threads, new_spool
from pipeline.statements import Sql

# DuckDB gives each batch to one thread, so batches are kept small enough to share out.
_TAILS_IN_A_BATCH = 65_536


def lay_out(
    engine: DuckDB, baskets: Sql, max_item_id: int, at_a_time: int, *, is_scanned_often: bool
) -> Callable[[range], WorkingTable]:
    """Build the tails of the items up to `max_item_id`, from a query for baskets. Returns `Tails.of`."""
    spool, money_spool = (new_spool(engine, is_scanned_often=is_scanned_often) for _ in range(2))
    for tails, money in in_threads(engine, partial(_tails, max_item_id), engine.batches(baskets, at_a_time)):
        spool.add(tails)
        if money is not None:
            money_spool.add(money)

    def batches_of(items: range) -> Iterator[pa.RecordBatch]:
        for tails, money in zip_longest(spool, money_spool):
            ids = to_numpy(tails["first_item"])
            start, stop = np.searchsorted(ids, np.array([items.start - 1, items.stop - 1], ids.dtype), "right")
            # Even an empty batch gives the columns' types.
            for at in range(start, max(stop, start + 1), _TAILS_IN_A_BATCH):
                batch = tails[at : min(at + _TAILS_IN_A_BATCH, stop)]
                yield batch if money is None else _with_amounts(batch, money["amount"])

    @cache
    def view_of(items: range) -> WorkingTable:
        return engine.view_of(f"tails_{items.start}_to_{items.stop - 1}", Stream(partial(batches_of, items)))

    return view_of


def _tails(max_item_id: int, baskets: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch | None]:
    """Give a block's tails, in the order of their first items, and any money of its lines, in the baskets' order."""
    lists = baskets["item_ids"]
    items, offsets = to_numpy(lists.flatten()), to_numpy(lists.offsets)
    # A basket's items are sorted, so a line's tail runs from its basket's start up to the line itself.
    starts = np.repeat(offsets[:-1] - offsets[0], np.diff(offsets))
    with_tails = np.flatnonzero((items <= max_item_id) & (starts != np.arange(len(items), dtype=np.int32)))
    # Unsigned, so that DuckDB can tell the range of a remainder. An item that overflows is in no tail.
    items = items.astype(np.uint16 if max_item_id < 2**16 else np.uint32)
    first_items, lines = sort_pairs(items.take(with_tails), with_tails.astype(np.int32))
    starts = starts.take(lines)

    # A tail is a slice of the block's own array, so none is copied.
    partners = pa.ListViewArray.from_arrays(to_arrow(starts), to_arrow(lines - starts), to_arrow(items))
    columns = {"first_item": to_arrow(first_items), "partners": partners}
    if carried := [each for each in baskets.schema.names if each not in ("item_ids", "amounts")]:
        line_baskets = to_arrow(np.arange(len(lists), dtype=np.int32).repeat(np.diff(offsets)).take(lines))
        columns |= {each: baskets[each].take(line_baskets) for each in carried}
    money = pa.record_batch({"amount": baskets["amounts"].flatten()}) if "amounts" in baskets.schema.names else None
    return pa.record_batch(columns), money


def _with_amounts(tails: pa.RecordBatch, money: pa.Array) -> pa.RecordBatch:
    """Add `amount` and `amounts`, as the tails are scanned. To keep them in the spool would double its size."""
    starts, lengths = tails["partners"].offsets, tails["partners"].sizes
    own = money.take(to_arrow(to_numpy(starts) + to_numpy(lengths)))
    amounts = pa.ListViewArray.from_arrays(to_arrow(to_numpy(starts)), to_arrow(to_numpy(lengths)), money)
    return tails.append_column("amount", own).append_column("amounts", amounts)
