"""Gathers lines into lists with Arrow and NumPy, a block of lines at a time.

The results wait in scratch files, which DuckDB scans in place. A basket whose lines lie in several blocks comes out as
several pieces, for `sets.py` to merge.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.arrays import IntArray, run_starts, sort_pairs
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Spool, Stream, to_arrow, to_numpy
from pipeline.statements import Sql, sql
from pipeline.threads import Part, Result, ordered_map

_Transform = Callable[[pa.RecordBatch], pa.RecordBatch]

# More threads would only wait for the one that reads, and each holds a block.
_MAX_THREADS = 8
# Looking for repeated keys holds 24 bytes for each piece, and may take a third of the memory.
_BYTES_PER_PIECE = 3 * 24
_OF_A_LINE = ("item_id", "amount")


def gather(engine: DuckDB, view_name: str, lines: Sql, block_size: int, to_pieces: _Transform) -> WorkingTable:
    """Make each block of lines into pieces, and mark with `is_split` those whose basket may have another.

    `to_pieces` is `block_to_sets` or `block_to_lists`.
    """
    spool, sizes = _transform_blocks(engine, lines, block_size, to_pieces)
    is_split = np.zeros(sum(sizes), bool)

    def marked_blocks() -> Iterator[pa.RecordBatch]:
        for block, marks in zip(spool, np.split(is_split, np.cumsum(sizes)[:-1]), strict=True):
            yield block.append_column("is_split", to_arrow(marks))

    # The marks are filled in after the view exists, since DuckDB hashes the keys through it.
    view = engine.view_of(view_name, Stream(marked_blocks))
    for positions in _find_repeated_keys(engine, view, len(is_split)):
        is_split[positions] = True
    return WorkingTable(view, len(is_split))


def recode(engine: DuckDB, pieces: Sql, codes: WorkingTable, block_size: int) -> WorkingTable | None:
    """Turn the pieces' `spellings` into `item_ids`, with any `amounts` in step. Give None if there are no pieces."""
    pairs = engine.arrays(sql("SELECT spelling, item_id FROM $codes ORDER BY spelling", codes=codes))
    spellings = pairs["spelling"]
    # With a hierarchy, a spelling stands for several items. Each has a column of the spelling's row, padded with 0.
    columns = np.arange(len(spellings)) - np.searchsorted(spellings, spellings)
    # The extra last row is all 0, and any higher spelling is clipped to it.
    items_of_spelling = np.zeros((spellings[-1] + 2, columns.max() + 1), np.int32)
    items_of_spelling[spellings, columns] = pairs["item_id"]

    def recode_block(block: pa.RecordBatch) -> pa.RecordBatch:
        lists = block["spellings"]
        items = items_of_spelling.take(to_numpy(lists.flatten()), axis=0, mode="clip").ravel()
        lengths = np.diff(to_numpy(lists.offsets)) * items_of_spelling.shape[1]
        amounts = None
        if "amounts" in block.schema.names:
            amounts = block["amounts"].flatten().take(to_arrow(np.arange(len(items)) // items_of_spelling.shape[1]))
        sets = _sorted_sets(np.arange(len(lists), dtype=np.int32), lengths, items, amounts)
        return pa.record_batch(dict(zip(block.schema.names, block.columns, strict=True)) | sets).drop_columns(
            "spellings"
        )

    spool, sizes = _transform_blocks(engine, pieces, block_size, recode_block)
    return WorkingTable(engine.view_of("recoded", Stream(spool.__iter__)), sum(sizes)) if any(sizes) else None


def in_threads(engine: DuckDB, work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    return ordered_map(work, parts, min(engine.threads, _MAX_THREADS))


def new_spool(engine: DuckDB, *, is_scanned_often: bool = False) -> Spool:
    """Make a spool. Most keep little in memory, since files that were just written are quick to read a few times."""
    return Spool(engine.scratch, min(engine.spare_memory // 16, 500_000_000 if is_scanned_often else 50_000_000))


def _transform_blocks(engine: DuckDB, query: Sql, block_size: int, transform: _Transform) -> tuple[Spool, list[int]]:
    """Transform each block of a query's rows, on several threads. Give the results, and how many rows each has."""
    spool, sizes = new_spool(engine), []
    for block in in_threads(engine, transform, engine.batches(query, block_size)):
        spool.add(block)
        sizes.append(len(block))
    return spool, sizes


def _find_repeated_keys(engine: DuckDB, pieces: WorkingTable, count: int) -> Iterator[IntArray]:
    """Yield the positions of all the pieces that share their key with another, and by chance of a few more.

    Each piece becomes one integer, with its key's hash in the high bits and its position in the low. Sorting those
    puts equal hashes side by side. Where memory is short, each of several passes takes a share of the hashes.
    """
    position_bits, passes = count.bit_length(), math.ceil(count * _BYTES_PER_PIECE / engine.spare_memory)
    for share in range(passes):
        chunks, start = [], 0
        for batch in engine.batches(sql("SELECT hash(basket_key) FROM $pieces", pieces=pieces), 1_000_000):
            hashes = to_numpy(batch[0]) >> position_bits
            packed = hashes << position_bits | np.arange(start, start + len(batch), dtype=np.uint64)
            chunks.append(packed[hashes % passes == share] if passes > 1 else packed)
            start += len(batch)
        packed = np.concatenate(chunks)
        del chunks
        packed.sort()
        equals_next = np.flatnonzero(packed[1:] ^ packed[:-1] < 2**position_bits)
        yield packed[np.concatenate([equals_next, equals_next + 1])] & (2**position_bits - 1)


def block_to_sets(lines: pa.RecordBatch) -> pa.RecordBatch:
    """Group a block by all its columns but `item_id` and any `amount`, which become those of `_sorted_sets`."""
    amounts = lines["amount"] if "amount" in lines.schema.names else None
    runs, lengths = run_length_encode(lines.select([each for each in lines.schema.names if each not in _OF_A_LINE]))
    piece_of_run = _dictionary_encode(runs.to_struct_array())
    sets = _sorted_sets(piece_of_run, lengths, to_numpy(lines["item_id"]), amounts)
    run_of_piece = np.empty(len(sets["item_ids"]), np.int32)  # Any one of a piece's runs has its key.
    run_of_piece[piece_of_run] = np.arange(len(piece_of_run))
    pieces = runs.take(to_arrow(run_of_piece))
    return pa.record_batch(dict(zip(pieces.schema.names, pieces.columns, strict=True)) | sets)


def block_to_lists(list_names: Mapping[str, str], lines: pa.RecordBatch) -> pa.RecordBatch:
    """Make each run of lines that agree in all other columns into a row, with those of `list_names` as lists."""
    runs, lengths = run_length_encode(lines.drop_columns(list(list_names)))
    values, starts = lines.select(list(list_names)), np.cumsum(lengths) - lengths
    # Lines of several tills may alternate, and a return may stand among purchases, so runs are sorted and joined.
    sort_keys = _dictionary_encode(runs["basket_key"]) * 2  # The lowest bit is for `is_return`.
    if "is_return" in runs.schema.names:
        sort_keys = sort_keys + to_numpy(runs["is_return"].cast(pa.uint8()))
    if (np.diff(sort_keys) < 0).any():
        order = np.argsort(sort_keys, kind="stable")
        lengths, old_starts = lengths[order], starts[order]
        starts = np.cumsum(lengths) - lengths
        values = values.take(to_arrow(np.repeat(old_starts - starts, lengths) + np.arange(len(lines))))
        runs, runs_joined = run_length_encode(runs.take(to_arrow(order)))
        starts = starts[np.cumsum(runs_joined) - runs_joined]
    offsets = to_arrow(np.append(starts, len(lines)).astype(np.int32))
    for column, plural in list_names.items():
        runs = runs.append_column(plural, pa.ListArray.from_arrays(offsets, values[column]))
    return runs


def run_length_encode(rows: pa.RecordBatch) -> tuple[pa.RecordBatch, IntArray]:
    """Give one row for each run of equal rows, and the lengths of the runs."""
    import pyarrow.compute as pc

    is_end = np.zeros(len(rows) + 1, bool)
    for each in _flatten_structs(rows.columns):
        is_end[to_numpy(pc.run_end_encode(each).run_ends)] = True
    ends = np.flatnonzero(is_end)
    return rows.take(to_arrow(ends - 1)), np.diff(ends, prepend=0)


def _flatten_structs(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    """Yield the columns with each struct as its fields, since older Arrows find no runs in a struct."""
    for each in columns:
        yield from _flatten_structs(each.flatten()) if pa.types.is_struct(each.type) else [each]


def _sorted_sets(
    piece_of_run: IntArray, lengths: IntArray, items: IntArray, amounts: pa.Array | None
) -> dict[str, pa.Array]:
    """Give each piece its `item_ids`, sorted, with no repeat and no 0. The lines come in runs of `lengths`.

    With the lines' amounts, it also gets `amounts`, which has each item's sum. It gets `may_repeat_total` too if it has
    several lines, unless two of them are seen to have cost different sums.
    """
    item_bits = int(items.max()).bit_length()
    # With its piece in the high bits, one sort puts every line in place. Narrow numbers sort twice as fast.
    kind: type[np.signedinteger[Any]] = np.int32 if int(piece_of_run.max()) + 1 << item_bits < 2**31 else np.int64
    packed: IntArray = np.repeat(piece_of_run.astype(kind) << item_bits, lengths) | items
    if amounts is None:
        packed.sort()
    else:
        packed, order = sort_pairs(packed, np.arange(len(packed), dtype=np.int32))
    ids = (packed & (2**item_bits - 1)).astype(np.int32, copy=False)
    is_dropped = ids == 0
    is_dropped[1:] |= packed[1:] == packed[:-1]
    line_offsets = np.cumsum(np.bincount(piece_of_run + 1, lengths), dtype=np.int32)
    dropped = np.flatnonzero(is_dropped)
    offsets = to_arrow((line_offsets - np.searchsorted(dropped, line_offsets)).astype(np.int32))
    sets = {"item_ids": pa.ListArray.from_arrays(offsets, to_arrow(ids[~is_dropped] if len(dropped) else ids))}
    if amounts is None:
        return sets

    money, starts = to_numpy(amounts).take(order), run_starts(packed)
    sums = np.diff(money.cumsum().take(np.append(starts[1:], len(money)) - 1), prepend=0)[ids.take(starts) > 0]
    first, last = money.take(line_offsets[:-1]), money.take(line_offsets[1:] - 1)
    may_repeat_total = (np.diff(line_offsets) > 1) & ((first == last) | (np.minimum(first, last) <= 0))
    return sets | {
        "amounts": pa.ListArray.from_arrays(offsets, to_arrow(sums)),
        "may_repeat_total": to_arrow(may_repeat_total),
    }


def _dictionary_encode(keys: pa.Array) -> IntArray:
    """Number the keys from 0, with the same number for equal keys. They may be structs."""
    if pa.types.is_struct(keys.type):
        codes, *other_fields = map(_dictionary_encode, keys.flatten())
        for field in other_fields:
            codes = _dictionary_encode(to_arrow(codes.astype(np.int64) * len(keys) + field))
        return codes
    return to_numpy(keys.dictionary_encode(null_encoding="encode").indices)
