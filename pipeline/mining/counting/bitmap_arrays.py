"""The bitmaps of level 2 for large inputs, laid out with NumPy as Arrow batches that DuckDB scans.

Each basket first becomes a row of bits, with one for each item that is the partner in some pair. A pair's bitmap is
then its partner's column of bits, in the rows of the baskets that hold its first item.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.arrays import IntArray, expand_ranges, slices_of_size
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Stream, to_arrow, to_numpy
from pipeline.mining.counting.bitmaps import BASKETS_PER_ROW
from pipeline.mining.search import Search
from pipeline.sales.layout.arrays import in_threads, new_spool
from pipeline.statements import Sql, sql

_Bytes = NDArray[np.uint8]

# The baskets go in rounds that take up to about this much memory, and this many blocks of lines. Each round starts
# every bitmap on a new row.
_BYTES_PER_ROUND, _BLOCKS_PER_ROUND, _BYTES_PER_LINE = 300_000_000, 64, 16
# This many rows of bitmaps are made at a time, which is few enough to stay in the cache, and this many make a batch.
_ROWS_AT_A_TIME, _ROWS_IN_A_BATCH = 1_024, 32_768
# Baskets are sorted by this many partners. With the bits for a row's number, that leaves 24 for an item's rank.
_SORTED_PARTNERS, _ROW_BITS = 16, 23
_REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


@dataclass(frozen=True)
class _Pairs:
    """The pairs that need bitmaps, in the order of their first items and then their partners."""

    itemset_ids: IntArray
    first_items: IntArray
    partners: IntArray
    # By item id: how many pairs have it as their first item, and which bit of a basket's row is its own, or else -1.
    # The last entry of each stands for all higher ids.
    pair_counts: IntArray
    bits: IntArray
    row_bytes: int


class _Baskets(NamedTuple):
    """Some baskets, as rows of bits."""

    rows: _Bytes
    # For each row: its bits for the commonest partners, with the commonest of all highest.
    commonest: IntArray
    # For each line that needs a bit in its item's bitmaps: that item, and its basket's row.
    line_items: IntArray
    line_rows: IntArray


class _Blocks(NamedTuple):
    """The baskets of one round, shared out among the blocks of their items' bitmaps."""

    # The last row is empty, and fills each item's last block.
    rows: _Bytes
    # For each block: its first item, and the rows of its baskets, in the lowest `_ROW_BITS` of each number.
    first_items: IntArray
    members: IntArray


def lay_out(engine: DuckDB, search: Search, siblings: Sql, name: str) -> WorkingTable:
    """Create the view that `bitmaps.py` describes, for the pairs that the query `siblings` gives."""
    pairs, spool, row_count, block_count = _read_pairs(engine, siblings), new_spool(engine), 0, 0
    for is_target in (True, False) if search.has_targets else (True,):
        for blocks in _rounds(engine, search, pairs, is_target=is_target):
            numbers = block_count + np.arange(len(blocks.first_items), dtype=np.int32)
            block_count += len(numbers)
            make_bitmaps = partial(_bitmaps, pairs, blocks, numbers if is_target else -1 - numbers)
            parts = slices_of_size(pairs.pair_counts[blocks.first_items], _ROWS_IN_A_BATCH)
            for batch in in_threads(engine, make_bitmaps, parts):
                spool.add(batch)
                row_count += len(batch)
    return WorkingTable(engine.view_of(name, Stream(spool.__iter__)), row_count)


def _read_pairs(engine: DuckDB, siblings: Sql) -> _Pairs:
    query = sql("SELECT itemset_id, prefix_id, item_id FROM ($siblings) ORDER BY prefix_id, item_id", siblings=siblings)
    itemset_ids, first_items, partners = engine.arrays(query).values()
    pair_counts, distinct = np.bincount(first_items, minlength=first_items[-1] + 2), np.unique(partners)
    bits = np.full(len(pair_counts), -1, np.int32)
    bits[distinct] = np.arange(len(distinct))
    return _Pairs(itemset_ids, first_items, partners, pair_counts, bits, row_bytes=len(distinct) // 8 + 2)


def _rounds(engine: DuckDB, search: Search, pairs: _Pairs, *, is_target: bool) -> Iterator[_Blocks]:
    """Read the target baskets, or the others, as many at a time as there is room for."""
    tails, room = search.tails, min(_BYTES_PER_ROUND, engine.spare_memory // 8)
    assert tails.baskets_at_a_time
    at_a_time = min(tails.baskets_at_a_time, max(1, room // pairs.row_bytes // 16), 2**_ROW_BITS - 1)
    bytes_per_basket = 2 * pairs.row_bytes + _BYTES_PER_LINE * search.tuning.lines_in_a_block / tails.baskets_at_a_time
    test = sql("is_target = $is_target" if search.has_targets else "true", is_target=is_target)
    batches = engine.batches(sql("SELECT item_ids FROM $all WHERE $test", all=tails.baskets, test=test), at_a_time)
    parts = in_threads(engine, partial(_as_bits, pairs), batches)
    most_baskets = min(room / bytes_per_basket, _BLOCKS_PER_ROUND * at_a_time, 2**_ROW_BITS - 1)
    while in_round := list(islice(parts, max(1, int(most_baskets / at_a_time)))):
        yield _share_out(engine, pairs, in_round)


def _as_bits(pairs: _Pairs, baskets: pa.RecordBatch) -> _Baskets:
    """Lay out the baskets that could hold a larger itemset: those with two partners before some first item."""
    lists = baskets["item_ids"]
    items, sizes = to_numpy(lists.flatten()), np.diff(to_numpy(lists.offsets))
    line_baskets = np.arange(len(lists), dtype=np.int32).repeat(sizes)
    is_partner = (pairs.bits >= 0).take(items, mode="clip")
    partner_lines = np.flatnonzero(is_partner)
    # A basket's items are sorted, so a line needs a bit if the last partner but one before it is of the same basket.
    holders = np.append(np.full(2, -1, np.int32), line_baskets.take(partner_lines))
    lines = np.flatnonzero((pairs.pair_counts > 0).take(items, mode="clip"))
    partners_before = is_partner.cumsum(dtype=np.int32) - is_partner
    lines = lines[holders.take(partners_before.take(lines)) == line_baskets.take(lines)]

    # The other baskets' bits all go to a row 0, which is then dropped.
    has_row = np.zeros(len(lists), bool)
    has_row[line_baskets.take(lines)] = True
    row_of = np.where(has_row, has_row.cumsum(), 0)
    rows, bits = np.zeros((has_row.sum() + 1, pairs.row_bytes), np.uint8), pairs.bits.take(items.take(partner_lines))
    cells = row_of.take(holders[2:]) * pairs.row_bytes + (bits >> 3)
    np.add.at(rows.ravel(), cells, (1 << (bits & 7)).astype(np.uint8))
    commonest = _REVERSED_BITS.take(rows[1:, 0]).astype(np.uint16) << 8 | _REVERSED_BITS.take(rows[1:, 1])
    return _Baskets(
        rows[1:], commonest, items.take(lines), (row_of.take(line_baskets.take(lines)) - 1).astype(np.int32)
    )


def _share_out(engine: DuckDB, pairs: _Pairs, parts: Sequence[_Baskets]) -> _Blocks:
    """Put each item's baskets in blocks, sorted by which of the commonest partners they hold.

    Most long itemsets have some of those, and so their bits crowd into a few blocks, and the rest can be left out.
    """
    rows = np.concatenate([*(each.rows for each in parts), np.zeros((1, pairs.row_bytes), np.uint8)])
    commonest = np.concatenate([each.commonest for each in parts])
    first_rows = np.cumsum([0, *(len(each.rows) for each in parts)])
    first_lines = np.cumsum([0, *(len(each.line_items) for each in parts)])
    # A line is packed into one number, so that one sort does it all: its item's rank, those partners, and its row.
    first_items, ranks = np.flatnonzero(pairs.pair_counts), np.cumsum(pairs.pair_counts > 0) - 1
    packed = np.empty(first_lines[-1] + len(first_items) * BASKETS_PER_ROW, np.int64)

    def pack(at: int) -> IntArray:
        items, line_rows = parts[at].line_items, parts[at].line_rows + first_rows[at]
        order = ranks.take(items) << _SORTED_PARTNERS | commonest.take(line_rows)
        np.bitwise_or(order << _ROW_BITS, line_rows, out=packed[first_lines[at] : first_lines[at + 1]])
        return np.bincount(items, minlength=len(pairs.bits))

    line_counts = sum(in_threads(engine, pack, range(len(parts))))
    last_orders = (ranks + 1 << _SORTED_PARTNERS) - 1
    padding = (last_orders << _ROW_BITS | len(rows) - 1).repeat(-line_counts % BASKETS_PER_ROW)
    packed = packed[: first_lines[-1] + len(padding)]
    packed[first_lines[-1] :] = padding
    packed.sort()
    by_block = packed.reshape(-1, BASKETS_PER_ROW)
    return _Blocks(rows, first_items[by_block[:, 0] >> _SORTED_PARTNERS + _ROW_BITS], by_block)


def _bitmaps(pairs: _Pairs, blocks: _Blocks, numbers: IntArray, part: slice) -> pa.RecordBatch:
    """Make a row for each pair and block of its first item, unless it would have no bit set."""
    first_items, row_starts = blocks.first_items[part], (blocks.members[part] & 2**_ROW_BITS - 1) * pairs.row_bytes
    starts = pairs.first_items.searchsorted(first_items)
    block_of, pair_of = expand_ranges(starts, starts + pairs.pair_counts[first_items])
    bits = pairs.bits[pairs.partners[pair_of]]
    words = np.empty((len(bits), BASKETS_PER_ROW // 64), np.uint64)
    for start in range(0, len(bits), _ROWS_AT_A_TIME):
        some = slice(start, start + _ROWS_AT_A_TIME)
        # Up to eight partners share a byte of the rows, which is fetched once for all of them.
        needed, which = np.unique(block_of[some] * pairs.row_bytes + (bits[some] >> 3), return_inverse=True)
        cells = row_starts[needed // pairs.row_bytes]
        cells += (needed % pairs.row_bytes)[:, None]
        columns = blocks.rows.take(cells)[which]
        columns &= (1 << (bits[some, None] & 7)).astype(np.uint8)
        words[some] = np.packbits(columns).view(np.uint64).reshape(len(columns), -1)

    kept = np.flatnonzero(words.any(axis=1))
    table = {
        "prefix_id": pairs.first_items[pair_of[kept]],
        "itemset_id": pairs.itemset_ids[pair_of[kept]],
        "item_id": pairs.partners[pair_of[kept]],
        "block": numbers[part][block_of[kept]],
        **{f"b{at}": word.take(kept) for at, word in enumerate(words.T)},
    }
    return pa.record_batch({column: to_arrow(values) for column, values in table.items()})
