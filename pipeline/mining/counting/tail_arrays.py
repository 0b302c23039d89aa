"""The tails of large inputs, built with NumPy a block of baskets at a time, as Arrow batches that DuckDB scans."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Stream, to_arrow, to_numpy
from pipeline.sales.layout.arrays import MAX_THREADS, IntArray, new_spool
from pipeline.statements import sql
from pipeline.threads import ordered_map

# DuckDB gives each batch to one thread, so batches are kept small enough to share out.
_TAILS_IN_A_BATCH = 65_536


def lay_out(
    engine: DuckDB, baskets: WorkingTable, max_item_id: int, per_block: int, *, has_targets: bool, with_sizes: bool
) -> Callable[[range], WorkingTable]:
    """Build the tails of the items up to `max_item_id`, from `per_block` baskets at a time. Returns `Tails.of`."""
    spool, threads = new_spool(engine), min(engine.threads, MAX_THREADS)
    tails_of = partial(_tails, max_item_id, with_sizes)
    for is_target in (True, False) if has_targets else (True,):
        test = sql("is_target = $is_target" if has_targets else "true", is_target=is_target)
        query = sql("SELECT item_ids FROM $baskets WHERE $test", baskets=baskets, test=test)
        earlier_bits = np.zeros(max_item_id + 1, np.int32)  # How many positions each item has used in earlier blocks.
        for columns, in_block, bits_by_item in ordered_map(tails_of, engine.batches(query, per_block), threads):
            positions = in_block + earlier_bits.take(to_numpy(columns["first_item"]))
            columns["position"] = to_arrow(positions if is_target else -1 - positions)
            columns["is_target"] = to_arrow(np.full(len(positions), is_target))
            spool.add(pa.record_batch(columns))
            earlier_bits += bits_by_item

    def batches_of(items: range) -> Iterator[pa.RecordBatch]:
        yield next(iter(spool))[:0]  # An empty batch gives the columns' types, even if no other follows.
        for batch in spool:
            ids = to_numpy(batch["first_item"])
            start, stop = np.searchsorted(ids, np.array([items.start - 1, items.stop - 1], ids.dtype), "right")
            yield from (batch[at : min(at + _TAILS_IN_A_BATCH, stop)] for at in range(start, stop, _TAILS_IN_A_BATCH))

    @cache
    def view_of(items: range) -> WorkingTable:
        return engine.view_of(f"tails_{items.start}_to_{items.stop - 1}", Stream(partial(batches_of, items)))

    return view_of


def _tails(max_item_id: int, with_sizes: bool, baskets: pa.RecordBatch) -> tuple[dict[str, Any], IntArray, IntArray]:
    """Return a block's tails by first item, as Arrow columns; their positions in it; and how many each item uses."""
    lists = baskets["item_ids"]
    items, offsets = to_numpy(lists.flatten()), to_numpy(lists.offsets)
    # A basket's items are sorted, so a line's tail runs from its basket's start up to the line itself.
    starts = np.repeat(offsets[:-1] - offsets[0], np.diff(offsets))
    lines = np.flatnonzero((items <= max_item_id) & (starts != np.arange(len(items), dtype=np.int32)))
    # Unsigned, so that DuckDB can tell the range of a remainder. An item that overflows is in no tail.
    items = items.astype(np.uint16 if max_item_id < 2**16 else np.uint32)

    # Sort the lines by item. Packing both into one number is several times as quick as argsort.
    line_bits = len(items).bit_length()
    kind: type[np.unsignedinteger[Any]] = np.uint32 if (max_item_id + 1) << line_bits <= 2**32 else np.uint64
    packed = items.take(lines).astype(kind) << line_bits | lines.astype(kind)
    packed.sort()
    first_items, lines = (packed >> line_bits).astype(items.dtype), (packed & (2**line_bits - 1)).astype(np.int32)
    starts = starts.take(lines)
    lengths = lines - starts

    # Only a tail of two or more items needs a bit in the bitmaps. Number those from 0 for each first item.
    bits_before = np.zeros(len(lines) + 1, np.int32)
    np.cumsum(lengths > 1, out=bits_before[1:])
    item_ends = np.searchsorted(first_items, np.arange(max_item_id + 1, dtype=items.dtype), "right")
    bits_by_item = np.diff(bits_before[item_ends], prepend=np.int32(0))
    positions = bits_before[:-1] - np.repeat(bits_before[item_ends] - bits_by_item, np.diff(item_ends, prepend=0))

    # A tail is a slice of `items`, so none is copied.
    partners = pa.ListViewArray.from_arrays(to_arrow(starts), to_arrow(lengths), to_arrow(items))
    columns = {"first_item": to_arrow(first_items), "partners": partners}
    if with_sizes:
        columns["size"] = to_arrow(np.diff(offsets).repeat(np.diff(offsets)).take(lines))
    return columns, positions, bits_by_item
