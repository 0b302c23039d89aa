"""Finds what the new buyers of each item go on to try for the first time, more often than chance would have it."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.findings import evidence
from pipeline.mining.output import groups_as
from pipeline.mining.tuning import Tuning
from pipeline.sequencing import chance
from pipeline.sequencing.batches import split_level
from pipeline.sequencing.first_purchases import FirstPurchases
from pipeline.sequencing.histories import Histories
from pipeline.sequencing.schema import NEXT_PURCHASES
from pipeline.sequencing.trials import Trials, find_trials
from pipeline.statements import Hint, Sql, load, sql

# The standard error of an expected count, as a share of it, that no number of customers would shrink.
_MODEL_ERROR = 0.05
# The other order is about as common unless this one has at least so many times its customers.
_ABOUT_AS_COMMON = 2


def next_purchases(
    histories: Histories, firsts: FirstPurchases, first_level: WorkingTable, by: Sequence[str], tuning: Tuning
) -> Sql:
    """Give the query for the table `next_purchases`. Only the frequent items can be in it, and no fee is."""
    engine, local = histories.engine, histories.engine.local
    trials = find_trials(histories, firsts, first_level)
    counts = create_in_parts(local, "tried_pairs", _count_pairs(engine, trials, first_level, tuning))
    model = chance.fit(engine, trials, first_level.rows)
    pairs = _beyond_chance(local, counts, model, trials.items)
    first_times, next_times = sql("first_times"), sql("next_times")
    query = load(
        "sequencing/next/details",
        pairs=pairs,
        items=first_level.rows,
        firsts=trials.firsts,
        trials=trials.visits,
        followed=trials.followed,
        chance_of_this_order=chance.chance_of_coming_first(first_times, next_times),
        chance_of_other_order=chance.chance_of_coming_first(next_times, first_times),
    )
    return load(
        "sequencing/next/next_purchases",
        pairs=pairs,
        details=local.create("pair_details", engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN))),
        items=trials.items,
        about_as_common=_ABOUT_AS_COMMON,
        groups=groups_as(NEXT_PURCHASES.beside(by), sql("a.group_key")),
    )


def _count_pairs(engine: Engine, trials: Trials, first_level: WorkingTable, tuning: Tuning) -> Iterator[Sql]:
    """Yield local queries for the pairs that enough customers tried in that order: (prefix_id, suffix_id, count)."""
    with engine.counting_in_arrays() as bits:
        for batch in split_level(engine.local, first_level, bits, tuning):
            query = load("sequencing/next/pairs", followed=trials.followed, firsts=trials.firsts, **batch._asdict())
            joins = engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN))
            yield load("sequencing/levels/found", joins=joins, level=first_level, starts_step=True)


def _beyond_chance(
    engine: DuckDB, counts: WorkingTable, model: chance.NewItemModel, items: WorkingTable
) -> WorkingTable:
    """Create the significant pairs, with the columns of `beyond_chance.sql` and `reverse_expected`."""
    query = "SELECT DISTINCT group_key, min_count FROM $items"
    min_counts = engine.create("min_counts", sql(query, items=items))
    counted = engine.view("counted_items", sql("SELECT group_key, count FROM $items", items=items))
    values = {
        "items": items,
        "critical_values": evidence.critical_values(engine, counted, min_counts, longest=2),
        "error": _MODEL_ERROR,
        "surprisal": evidence.surprisal_above_chance(sql("expected")),
        "error_rate": evidence.ERROR_RATE,
    }
    pairs = engine.arrays(sql("SELECT prefix_id AS first_id, suffix_id AS next_id, count FROM $counts", counts=counts))
    pairs["expected"] = model.expected(pairs["first_id"], pairs["next_id"])
    with engine.borrowing(pa.table({each: to_arrow(column) for each, column in pairs.items()})) as rows:
        pairs = engine.arrays(load("sequencing/next/beyond_chance", pairs=rows, **values))
    pairs["reverse_expected"] = model.expected(pairs["next_id"], pairs["first_id"])
    with engine.borrowing(pa.table({each: to_arrow(column) for each, column in pairs.items()})) as rows:
        return engine.create("next_pairs", rows)
