"""What `tails` does, by whole-array calls, a block at a time. Nothing is counted here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Stream, to_arrow, to_numpy
from pipeline.sales.layout.arrays import MOST_THREADS, Numbers, new_spool
from pipeline.statements import sql
from pipeline.threads import mapped

# DuckDB gives each batch to one thread.
_TAILS_IN_A_BATCH = 65_536


@dataclass(frozen=True)
class _Block:
    """The tails of some baskets, by first item. A tail is a stretch of `items`, so none is copied."""

    items: Numbers
    first_items: Numbers
    starts: Numbers
    sizes: Numbers
    # Among the block's tails of the same first item that hold a pair, and how many of those each item has.
    positions: Numbers
    totals: Numbers
    # Of each tail's whole basket, if they are wanted.
    basket_sizes: Numbers | None


def tails(
    engine: DuckDB, baskets: WorkingTable, last_item: int, rows: int, *, has_targets: bool, has_sizes: bool
) -> Callable[[range], WorkingTable]:
    """A view of (first_item, partners, position, is_target), for any range of first items, `rows` baskets at a time."""
    spool = new_spool(engine)
    for is_target in (True, False) if has_targets else (True,):
        test = sql("is_target = $wanted" if has_targets else "true", wanted=is_target)
        batches = engine.batches(sql("SELECT item_ids FROM $baskets WHERE $test", baskets=baskets, test=test), rows)
        before = np.zeros(last_item + 1, np.int32)
        for each in mapped(partial(_tails, last_item, has_sizes), batches, min(engine.threads, MOST_THREADS)):
            spool.add(_as_batch(each, before, is_target=is_target))
            before += each.totals

    def within(items: range) -> Iterator[pa.RecordBatch]:
        yield next(iter(spool))[:0]
        for batch in spool:
            ids = to_numpy(batch["first_item"])
            start, stop = np.searchsorted(ids, np.array([items.start - 1, items.stop - 1], ids.dtype), "right")
            yield from (batch[at : min(at + _TAILS_IN_A_BATCH, stop)] for at in range(start, stop, _TAILS_IN_A_BATCH))

    @cache
    def view(items: range) -> WorkingTable:
        return engine.view_of(f"tails_{items.start}_to_{items.stop - 1}", Stream(partial(within, items)))

    return view


def _tails(last_item: int, has_sizes: bool, baskets: pa.RecordBatch) -> _Block:
    lists = baskets["item_ids"]
    items, edges = to_numpy(lists.flatten()), to_numpy(lists.offsets)
    starts = np.repeat(edges[:-1] - edges[0], np.diff(edges))
    lines = np.flatnonzero((items <= last_item) & (starts != np.arange(len(items), dtype=np.int32)))
    # Unsigned, so that DuckDB sees a remainder's range. An item that overflows is in no tail.
    items = items.astype(np.uint16 if last_item < 2**16 else np.uint32)
    room = len(items).bit_length()
    kind: type[np.unsignedinteger[Any]] = np.uint32 if (last_item + 1) << room <= 2**32 else np.uint64
    packed = items.take(lines).astype(kind) << room | lines.astype(kind)
    packed.sort()
    first_items, lines = (packed >> room).astype(items.dtype), (packed & (2**room - 1)).astype(np.int32)
    starts = starts.take(lines)
    sizes = lines - starts
    counted = np.zeros(len(lines) + 1, np.int32)
    np.cumsum(sizes > 1, out=counted[1:])
    ends = np.searchsorted(first_items, np.arange(last_item + 1, dtype=items.dtype), "right")
    totals = np.diff(counted[ends], prepend=np.int32(0))
    positions = counted[:-1] - np.repeat(counted[ends] - totals, np.diff(ends, prepend=0))
    whole = np.diff(edges).repeat(np.diff(edges)).take(lines) if has_sizes else None
    return _Block(items, first_items, starts, sizes, positions, totals, whole)


def _as_batch(block: _Block, before: Numbers, *, is_target: bool) -> pa.RecordBatch:
    positions = block.positions + before.take(block.first_items)
    partners = pa.ListViewArray.from_arrays(*map(to_arrow, (block.starts, block.sizes, block.items)))
    return pa.record_batch(
        {
            "first_item": to_arrow(block.first_items),
            "partners": partners,
            "position": to_arrow(positions if is_target else -1 - positions),
            "is_target": to_arrow(np.full(len(positions), is_target)),
            **({} if block.basket_sizes is None else {"size": to_arrow(block.basket_sizes)}),
        }
    )
