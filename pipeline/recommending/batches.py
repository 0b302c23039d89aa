"""Running the scorer over a table of baskets or customers, a batch at a time, so that memory stays bounded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, sort_pairs
from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.recommending.model import ItemModel
from pipeline.recommending.scorer import Scorer, SuggestionArrays
from pipeline.statements import Hint, Sql, load, sql
from pipeline.threads import ordered_map

# A batch has about this many rows, counting its recipients' items and their suggestions. Its sums fit in the cache.
_BATCH_SIZE = 16_000
# Every query has a fixed cost, so one query fetches this many batches.
_BATCHES_PER_QUERY = 60


@dataclass(frozen=True)
class Recipients:
    """The baskets, or the customers, that are to get suggestions."""

    # (recipient_id, group_id). The ids are from 1, and may have gaps. The group is null if the model does not know it.
    table: WorkingTable
    # (recipient_id, item_id): the items that each has, and perhaps those of other ids. Fetching is quickest in the
    # order of the recipients.
    items: WorkingTable


def suggest(
    engine: DuckDB, model: ItemModel, recipients: Recipients, top: int, batch_size: int = _BATCH_SIZE
) -> WorkingTable:
    """Choose each recipient's best items, as (recipient_id, item_id, rank, score, reason_ids).

    A fallback has no score and no reasons. The table replaces that of any earlier call.
    """
    scorer = Scorer(engine, model)
    per_batch = max(1, batch_size // (recipients.items.rows // max(recipients.table.rows, 1) + top))
    ranges = id_ranges(engine, recipients, top, batch_size * _BATCHES_PER_QUERY)
    return store_suggestions(engine, (_score_range(engine, scorer, recipients, ids, top, per_batch) for ids in ranges))


def as_batch(recipient_ids: IntArray, best: SuggestionArrays) -> pa.RecordBatch:
    reason_ids = pa.LargeListArray.from_arrays(to_arrow(best.reason_starts), to_arrow(best.reason_ids))
    columns = recipient_ids[best.rows], best.item_ids, best.ranks, best.scores
    names = ["recipient_id", "item_id", "rank", "score", "reason_ids"]
    return pa.record_batch([*map(to_arrow, columns), reason_ids], names)


def store_suggestions(engine: DuckDB, tables: Iterable[pa.Table]) -> WorkingTable:
    """Store tables of `as_batch`, one after another."""

    def parts() -> Iterator[Sql]:
        for table in tables:
            with engine.borrowing(table) as rows:
                yield sql(
                    "SELECT recipient_id, item_id, rank, nullif(score, 'NaN') AS score, "
                    "nullif(reason_ids, []) AS reason_ids FROM ($rows)",
                    rows=rows,
                )

    return create_in_parts(engine, "suggestions", parts())


def with_names(model: ItemModel, suggestions: Sql) -> Sql:
    """Give the suggestions with names in place of item ids: (recipient_id, rank, item, label, score, because)."""
    query = load("recommending/scoring/named_suggestions", suggestions=suggestions, items=model.items)
    return sql("(\n$query\n)", query=query.hinted(Hint.JOINS_AS_WRITTEN))


def id_ranges(engine: DuckDB, recipients: Recipients, rows_per_recipient: int, rows: int = 2_000_000) -> list[range]:
    """Split the ids into ranges that have about so many rows: the recipients' items, and some more for each."""
    (last_id,) = engine.row(sql("SELECT coalesce(max(recipient_id), 1) FROM $table", table=recipients.table))
    # Where the ids have gaps, it takes a wider range of them to find that many rows.
    width = max(1, rows * last_id // max(recipients.items.rows + rows_per_recipient * recipients.table.rows, 1))
    return [range(first, min(first + width, last_id + 1)) for first in range(1, last_id + 1, width)]


def fetch_items(
    engine: DuckDB, recipients: Recipients, ids: range, value: Sql | None, item_columns: int
) -> tuple[IntArray, IntArray, csr_array]:
    """Fetch the recipients in a range: their ids, their groups, and a user-item matrix of some value, or of 1s."""
    in_range = sql("recipient_id >= $start AND recipient_id < $stop", start=ids.start, stop=ids.stop)
    query = "SELECT recipient_id, coalesce(group_id, 0) AS group_id FROM $table WHERE $in_range ORDER BY recipient_id"
    recipient_ids, group_ids = engine.arrays(sql(query, table=recipients.table, in_range=in_range)).values()
    columns = sql("recipient_id, item_id" + (", CAST($value AS DOUBLE)" if value else ""), value=value)
    selected = sql(
        "SELECT $columns FROM $items WHERE $in_range", columns=columns, items=recipients.items, in_range=in_range
    )
    owner_ids, item_ids, *values = engine.arrays(selected).values()
    # Other ids' items sort after the last row, and are cut off.
    row_of = np.full(len(ids), len(recipient_ids), np.int32)
    row_of[recipient_ids - ids.start] = np.arange(len(recipient_ids))
    rows, order = sort_pairs(row_of.take(owner_ids - ids.start), np.arange(len(owner_ids), dtype=np.int32))
    starts = rows.searchsorted(np.arange(len(recipient_ids) + 1, dtype=np.int32)).astype(np.int32)
    order = order[: starts[-1]]
    data = values[0].take(order) if values else np.ones(len(order))
    cells = data, item_ids.astype(np.int32, copy=False).take(order), starts
    return recipient_ids, group_ids, csr_array(cells, (len(recipient_ids), item_columns))


def _score_range(
    engine: DuckDB, scorer: Scorer, recipients: Recipients, ids: range, top: int, per_batch: int
) -> pa.Table:
    """Fetch the recipients with these ids, and score them on all threads, `per_batch` at a time."""
    recipient_ids, group_ids, owned = fetch_items(engine, recipients, ids, None, scorer.item_columns)

    def score_batch(start: int) -> pa.RecordBatch:
        batch = slice(start, start + per_batch)
        return as_batch(recipient_ids[batch], scorer.suggest(owned[batch], group_ids[batch], top))

    # A range with no recipients still gives one batch, for the sake of its columns.
    return pa.Table.from_batches(
        ordered_map(score_batch, range(0, max(len(recipient_ids), 1), per_batch), engine.threads)
    )
