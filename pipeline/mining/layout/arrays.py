"""The layouts of `lists` and `tails` by whole-array calls, a block at a time. Nothing is counted here."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import Made
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Spool, Stream, to_arrow, to_numpy
from pipeline.statements import Sql, sql
from pipeline.threads import mapped

Numbers = NDArray[np.integer[Any]]

# More would wait for the one thread that reads, and each holds a block.
_MOST_THREADS = 8
# DuckDB gives each batch to one thread.
_TAILS_IN_A_BATCH = 65_536
# Looking for repeated keys may take a third of the memory.
_BYTES_PER_PIECE = 3 * 24


def pieces(engine: DuckDB, lines: Sql, block: int) -> Made:
    """(basket_key, item_ids) for each basket of each block, and `is_split` if it may have another row too.

    Any further column of the lines, such as their day, is kept, and a basket has a row for each of its values.
    """
    return _marked(engine, "pieces", lines, block, _pieces)


def spelt_pieces(engine: DuckDB, lines: Sql, block: int) -> Made:
    """Likewise (slice, basket_key, spellings, is_split), with a spelling for every line."""
    return _marked(engine, "marked_pieces", lines, block, partial(_pieces, column="spellings", is_set=False))


def _marked(
    engine: DuckDB, name: str, lines: Sql, block: int, work: Callable[[pa.RecordBatch], pa.RecordBatch]
) -> Made:
    spool, edges = _spool(engine), [0]
    for batch in mapped(work, engine.batches(lines, block), min(engine.threads, _MOST_THREADS)):
        spool.add(batch)
        edges.append(edges[-1] + len(batch))
    is_split = np.zeros(edges[-1], bool)

    def marked() -> Iterator[pa.RecordBatch]:
        for batch, marks in zip(spool, np.split(is_split, edges[1:-1]), strict=True):
            yield batch.append_column("is_split", to_arrow(marks))

    view = engine.view_of(name, Stream(marked))
    for places in _repeated(engine, view, len(is_split)):
        is_split[places] = True
    return Made(view, len(is_split))


def _repeated(engine: DuckDB, pieces: Made, count: int) -> Iterator[Numbers]:
    """The places of all the pieces that share their key with another, and by chance of a few more."""
    room, passes = count.bit_length(), math.ceil(count * _BYTES_PER_PIECE / engine.spare_memory)
    for share in range(passes):
        found, start = [], 0
        for batch in engine.batches(sql("SELECT hash(basket_key) FROM $pieces", pieces=pieces), 1_000_000):
            hashes = to_numpy(batch[0]) >> room
            packed = hashes << room | np.arange(start, start := start + len(batch), dtype=np.uint64)
            found.append(packed[hashes % passes == share] if passes > 1 else packed)
        packed = np.concatenate(found)
        del found
        packed.sort()
        alike = np.flatnonzero(packed[1:] ^ packed[:-1] < 2**room)
        yield packed[np.concatenate([alike, alike + 1])] & (2**room - 1)


def recoded(engine: DuckDB, pieces: Sql, codes: Made, block: int) -> Made | None:
    """(basket_key, item_ids), from (basket_key, spellings), `block` rows at a time. None if there are none."""
    given = engine.arrays(sql("SELECT spelling, item_id FROM $codes ORDER BY spelling", codes=codes))
    spellings = given["spelling"]
    tiers = np.arange(len(spellings)) - np.searchsorted(spellings, spellings)
    # A row for each spelling, padded with 0. Any that has no item takes the last.
    meanings = np.zeros((spellings[-1] + 2, tiers.max() + 1), np.int32)
    meanings[spellings, tiers] = given["item_id"]

    def recode(batch: pa.RecordBatch) -> pa.RecordBatch:
        lists = batch["spellings"]
        items = meanings.take(to_numpy(lists.flatten()), axis=0, mode="clip").ravel()
        lengths = np.diff(to_numpy(lists.offsets)) * meanings.shape[1]
        ids = _sorted_lists(np.arange(len(lists)), lengths, items, is_set=True)
        return pa.record_batch({"basket_key": batch["basket_key"], "item_ids": ids})

    spool, rows = _spool(engine), 0
    for each in mapped(recode, engine.batches(pieces, block), min(engine.threads, _MOST_THREADS)):
        spool.add(each)
        rows += len(each)
    return Made(engine.view_of("recoded", Stream(spool.__iter__)), rows) if rows else None


def _pieces(lines: pa.RecordBatch, column: str = "item_ids", *, is_set: bool = True) -> pa.RecordBatch:
    """A row for each value of all but the last column, with that one's numbers as a list."""
    import pyarrow.compute as pc

    keys, items = lines.select(range(lines.num_columns - 1)), to_numpy(lines.columns[-1])
    is_end = np.zeros(len(items) + 1, bool)
    for each in keys.columns:
        is_end[to_numpy(pc.run_end_encode(each).run_ends)] = True
    ends = np.flatnonzero(is_end)
    runs = keys.take(to_arrow(ends - 1))
    baskets = _numbered(runs.to_struct_array())
    lists = _sorted_lists(baskets, np.diff(ends, prepend=0), items, is_set=is_set)
    a_run = np.empty(len(lists), np.int32)
    a_run[baskets] = np.arange(len(baskets))
    return runs.take(to_arrow(a_run)).append_column(column, lists)


def _sorted_lists(baskets: Numbers, lengths: Numbers, items: Numbers, *, is_set: bool) -> pa.ListArray:
    """Each run of items, of those lengths, goes to its basket's list. A set has no repeat, and no 0."""
    count, room = int(baskets.max()) + 1, int(items.max()).bit_length()
    # With its basket in the high bits, one sort puts every line in place. Narrow numbers sort twice as fast.
    kind: type[np.unsignedinteger[Any]] = np.uint32 if count << room < 2**32 else np.uint64
    packed = np.repeat(baskets.astype(kind) << room, lengths)
    packed |= items.astype(kind)
    packed.sort()
    ids = (packed & (2**room - 1)).astype(np.int32)
    edges = np.cumsum(np.bincount(baskets + 1, lengths), dtype=np.int32)
    if is_set:
        is_dropped = ids == 0
        is_dropped[1:] |= packed[1:] == packed[:-1]
        if len(dropped := np.flatnonzero(is_dropped)):
            ids, edges = ids[~is_dropped], (edges - np.searchsorted(dropped, edges)).astype(np.int32)
    return pa.ListArray.from_arrays(to_arrow(edges), to_arrow(ids))


def _numbered(keys: pa.Array) -> Numbers:
    """From 0, with the same number for equal keys."""
    if pa.types.is_struct(keys.type):
        first, *others = map(_numbered, keys.flatten())
        for part in others:
            first = _numbered(to_arrow(first.astype(np.int64) * len(keys) + part))
        return first
    return to_numpy(keys.dictionary_encode(null_encoding="encode").indices)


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
    engine: DuckDB, baskets: Made, last_item: int, rows: int, *, has_targets: bool, has_sizes: bool
) -> Callable[[range], Made]:
    """A view of (first_item, partners, position, is_target), for any range of first items, `rows` baskets at a time."""
    spool = _spool(engine)
    for is_target in (True, False) if has_targets else (True,):
        test = sql("is_target = $wanted" if has_targets else "true", wanted=is_target)
        batches = engine.batches(sql("SELECT item_ids FROM $baskets WHERE $test", baskets=baskets, test=test), rows)
        before = np.zeros(last_item + 1, np.int32)
        for each in mapped(partial(_tails, last_item, has_sizes), batches, min(engine.threads, _MOST_THREADS)):
            spool.add(_as_batch(each, before, is_target=is_target))
            before += each.totals

    def within(items: range) -> Iterator[pa.RecordBatch]:
        yield next(iter(spool))[:0]
        for batch in spool:
            ids = to_numpy(batch["first_item"])
            start, stop = np.searchsorted(ids, np.array([items.start - 1, items.stop - 1], ids.dtype), "right")
            yield from (batch[at : min(at + _TAILS_IN_A_BATCH, stop)] for at in range(start, stop, _TAILS_IN_A_BATCH))

    @cache
    def view(items: range) -> Made:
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


def _spool(engine: DuckDB) -> Spool:
    """Files that were just written are about as quick to read."""
    return Spool(engine.scratch, min(engine.spare_memory // 16, 50_000_000))
