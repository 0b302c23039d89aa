"""What `lists` does, by whole-array calls, a block at a time. Nothing is counted here."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Spool, Stream, to_arrow, to_numpy
from pipeline.statements import Sql, sql
from pipeline.threads import mapped

Numbers = NDArray[np.integer[Any]]

# More would wait for the one thread that reads, and each holds a block.
MOST_THREADS = 8
# Looking for repeated keys may take a third of the memory.
_BYTES_PER_PIECE = 3 * 24


def pieces(engine: DuckDB, lines: Sql, block: int) -> WorkingTable:
    """(basket_key, item_ids) for each basket of each block, and `is_split` if it may have another row too.

    Any further column of the lines, such as their day, is kept, and a basket has a row for each of its values.
    """
    return _marked(engine, "pieces", lines, block, _pieces)


def listed(engine: DuckDB, lines: Sql, lists: Mapping[str, str], block: int) -> WorkingTable:
    """Likewise, with each of the columns in `lists` as a list of that new name. These keep every line, in its order."""
    return _marked(engine, "marked_pieces", lines, block, partial(_listed, lists))


def _marked(
    engine: DuckDB, name: str, lines: Sql, block: int, work: Callable[[pa.RecordBatch], pa.RecordBatch]
) -> WorkingTable:
    spool, edges = new_spool(engine), [0]
    for batch in mapped(work, engine.batches(lines, block), min(engine.threads, MOST_THREADS)):
        spool.add(batch)
        edges.append(edges[-1] + len(batch))
    is_split = np.zeros(edges[-1], bool)

    def marked() -> Iterator[pa.RecordBatch]:
        for batch, marks in zip(spool, np.split(is_split, edges[1:-1]), strict=True):
            yield batch.append_column("is_split", to_arrow(marks))

    view = engine.view_of(name, Stream(marked))
    for places in _repeated(engine, view, len(is_split)):
        is_split[places] = True
    return WorkingTable(view, len(is_split))


def _repeated(engine: DuckDB, pieces: WorkingTable, count: int) -> Iterator[Numbers]:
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


def recoded(engine: DuckDB, pieces: Sql, codes: WorkingTable, block: int) -> WorkingTable | None:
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
        ids = _sorted_lists(np.arange(len(lists)), lengths, items)
        return pa.record_batch({"basket_key": batch["basket_key"], "item_ids": ids})

    spool, rows = new_spool(engine), 0
    for each in mapped(recode, engine.batches(pieces, block), min(engine.threads, MOST_THREADS)):
        spool.add(each)
        rows += len(each)
    return WorkingTable(engine.view_of("recoded", Stream(spool.__iter__)), rows) if rows else None


def _pieces(lines: pa.RecordBatch) -> pa.RecordBatch:
    """A row for each value of all but the last column, with that one's numbers as a sorted set."""
    keys, items = lines.select(range(lines.num_columns - 1)), to_numpy(lines.columns[-1])
    runs, lengths = _runs(keys)
    baskets = _numbered(runs.to_struct_array())
    lists = _sorted_lists(baskets, lengths, items)
    a_run = np.empty(len(lists), np.int32)
    a_run[baskets] = np.arange(len(baskets))
    return runs.take(to_arrow(a_run)).append_column("item_ids", lists)


def _listed(lists: Mapping[str, str], lines: pa.RecordBatch) -> pa.RecordBatch:
    runs, lengths = _runs(lines.drop_columns(list(lists)))
    values, starts = lines.select(list(lists)), np.cumsum(lengths) - lengths
    # Lines of several tills may alternate, and a return may stand among purchases, so runs are sorted and joined.
    places = _numbered(runs["basket_key"]) * 2
    if "is_return" in runs.schema.names:
        places = places + to_numpy(runs["is_return"].cast(pa.uint8()))
    if (np.diff(places) < 0).any():
        order = np.argsort(places, kind="stable")
        lengths, old_starts = lengths[order], starts[order]
        starts = np.cumsum(lengths) - lengths
        values = values.take(to_arrow(np.repeat(old_starts - starts, lengths) + np.arange(len(lines))))
        runs, joined = _runs(runs.take(to_arrow(order)))
        starts = starts[np.cumsum(joined) - joined]
    edges = to_arrow(np.append(starts, len(lines)).astype(np.int32))
    for column, called in lists.items():
        runs = runs.append_column(called, pa.ListArray.from_arrays(edges, values[column]))
    return runs


def _runs(rows: pa.RecordBatch) -> tuple[pa.RecordBatch, Numbers]:
    """A row for each run of equal rows, and the lengths of the runs."""
    import pyarrow.compute as pc

    is_end = np.zeros(len(rows) + 1, bool)
    for each in _plain_columns(rows.columns):
        is_end[to_numpy(pc.run_end_encode(each).run_ends)] = True
    ends = np.flatnonzero(is_end)
    return rows.take(to_arrow(ends - 1)), np.diff(ends, prepend=0)


def _plain_columns(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    """Each struct as its fields, since older Arrows find no runs in a struct."""
    for each in columns:
        yield from _plain_columns(each.flatten()) if pa.types.is_struct(each.type) else [each]


def _sorted_lists(baskets: Numbers, lengths: Numbers, items: Numbers) -> pa.ListArray:
    """Each run of items, of those lengths, goes to its basket's list, which has no repeat and no 0."""
    count, room = int(baskets.max()) + 1, int(items.max()).bit_length()
    # With its basket in the high bits, one sort puts every line in place. Narrow numbers sort twice as fast.
    kind: type[np.unsignedinteger[Any]] = np.uint32 if count << room < 2**32 else np.uint64
    packed = np.repeat(baskets.astype(kind) << room, lengths)
    packed |= items.astype(kind)
    packed.sort()
    ids = (packed & (2**room - 1)).astype(np.int32)
    edges = np.cumsum(np.bincount(baskets + 1, lengths), dtype=np.int32)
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


def new_spool(engine: DuckDB) -> Spool:
    """Files that were just written are about as quick to read."""
    return Spool(engine.scratch, min(engine.spare_memory // 16, 50_000_000))
