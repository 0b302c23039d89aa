"""Finds what the new buyers of each item go on to try for the first time, more often than chance would have it."""

from collections.abc import Iterator, Sequence

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import as_working_table
from pipeline.findings import evidence
from pipeline.mining.output import groups_as
from pipeline.mining.tuning import Tuning
from pipeline.sequencing import chance
from pipeline.sequencing.batches import split_level
from pipeline.sequencing.first_purchases import FirstPurchases
from pipeline.sequencing.followers import follow_new_buyers
from pipeline.sequencing.histories import CustomerHistories
from pipeline.sequencing.schema import NEXT_PURCHASES
from pipeline.sequencing.trials import TrialTables, find_trials
from pipeline.statements import Hint, Sql, load, sql

# The standard error of an expected count, as a share of it, that no number of customers would shrink.
_MODEL_ERROR = 0.05
# The other order is about as common unless this one has at least so many times its customers.
_ABOUT_AS_COMMON = 2


def next_purchases(
    histories: CustomerHistories, firsts: FirstPurchases, first_level: WorkingTable, by: Sequence[str], tuning: Tuning
) -> Sql:
    """Give the query for the table `next_purchases`. Only the frequent items can be in it, and no fee is."""
    engine, local = histories.engine, histories.engine.local
    trials = find_trials(histories, firsts, first_level)
    counts = create_in_parts(local, "tried_pairs", _count_pairs(engine, trials, first_level, tuning))
    model = chance.fit(engine, trials)
    engine.drop(trials.followed)
    shortlist = _shortlist(local, counts, model)
    rates = model.rates(shortlist)
    pairs = follow_new_buyers(histories, trials, shortlist, rates, tuning.dense_cells)
    pairs["expected"] = model.summed(rates, pairs["first_id"], pairs["next_id"]) - pairs["had_it_chances"]
    return load(
        "sequencing/next/next_purchases",
        pairs=as_working_table(local, "followed_pairs", pairs),
        items=trials.items,
        error=_MODEL_ERROR,
        surprisal=evidence.surprisal_above_chance(sql("expected")),
        about_as_common=_ABOUT_AS_COMMON,
        groups=groups_as(NEXT_PURCHASES.beside(by), sql("a.group_key")),
    )


def _count_pairs(engine: Engine, trials: TrialTables, first_level: WorkingTable, tuning: Tuning) -> Iterator[Sql]:
    """Yield local queries for the pairs that enough customers tried in that order: (prefix_id, suffix_id, count)."""
    with engine.counting_in_arrays() as bits:
        for batch in split_level(engine.local, first_level, bits, tuning):
            query = load("sequencing/next/pairs", followed=trials.followed, firsts=trials.firsts, **batch._asdict())
            joins = engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN))
            yield load("sequencing/levels/found", joins=joins, level=first_level, starts_step=True)


def _shortlist(engine: DuckDB, counts: WorkingTable, model: chance.NewItemModel) -> WorkingTable:
    """Create the table of `shortlist.sql`, with the rough expectation of the other order as `reverse_expected`."""
    items, shares = model.trials.items, model.shares()
    pairs = engine.arrays(sql("SELECT prefix_id AS first_id, suffix_id AS next_id, count FROM $counts", counts=counts))
    pairs["rough_expected"] = model.summed(shares, pairs["first_id"], pairs["next_id"])
    min_counts = engine.create("min_counts", sql("SELECT DISTINCT group_key, min_count FROM $items", items=items))
    counted = engine.view("counted_items", sql("SELECT group_key, count FROM $items", items=items))
    query = load(
        "sequencing/next/shortlist",
        pairs=as_working_table(engine, "rough_pairs", pairs),
        items=items,
        critical_values=evidence.critical_values(engine, counted, min_counts, longest=2),
        error=_MODEL_ERROR,
        surprisal=evidence.surprisal_above_chance(sql("rough_expected")),
    )
    pairs = engine.arrays(query)
    pairs["reverse_expected"] = model.summed(shares, pairs["next_id"], pairs["first_id"])
    return as_working_table(engine, "shortlist", pairs)
