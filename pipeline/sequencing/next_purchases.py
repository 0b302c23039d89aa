"""Finds what the new buyers of each item go on to try for the first time, more often than chance would have it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.spool import to_arrow
from pipeline.findings import evidence
from pipeline.mining.output import groups_as
from pipeline.mining.tuning import Tuning
from pipeline.sequencing import apriori, chance
from pipeline.sequencing.first_purchases import FirstPurchases
from pipeline.sequencing.histories import Histories
from pipeline.sequencing.schema import NEXT_PURCHASES
from pipeline.statements import Hint, Sql, load, sql

# A cell should have about this many visits. A quiet shop's cells span several days, but no more than this many. A busy
# one's days are each split into up to this many stages, by how many items the customers had tried.
_VISITS_PER_CELL, _LONGEST_PERIOD, _MOST_STAGES = 30, 7, 8
# The standard error of an expected count, as a share of it, that no number of customers would shrink.
_MODEL_ERROR = 0.08
# The other order is about as common unless this one has at least so many times its customers.
ABOUT_AS_COMMON = 2


def next_purchases(
    histories: Histories, firsts: FirstPurchases, first_level: WorkingTable, by: Sequence[str], tuning: Tuning
) -> Sql:
    """Give the query for the table `next_purchases`. Only the frequent items can be in it, and no fee is."""
    engine, local = histories.engine, histories.engine.local
    query = """SELECT sequence_id, sibling, items.* FROM $level JOIN $items AS items ON item_id = item_1
        WHERE NOT is_fee"""
    items = local.create("tried_items", sql(query, level=first_level, items=firsts.items))
    query = "SELECT visit_id, sequence_id, sibling, times FROM $firsts JOIN $items USING (item_id) ORDER BY visit_id"
    tried = engine.create("tried", sql(query, firsts=firsts.table, items=items))
    trials = _find_trials(histories, firsts)
    query = load("sequencing/next/followed", trials=trials, opening_days=firsts.opening_days)
    followed = engine.create("followed", query.hinted(Hint.JOINS_AS_WRITTEN))

    counts = _count_pairs(histories, tried, followed, first_level, tuning)
    model = chance.fit(engine, tried, trials, followed, first_level.rows)
    pairs = _beyond_chance(histories, counts, model, items)
    query = "SELECT first_id, next_id FROM $pairs UNION SELECT next_id, first_id FROM $pairs"
    first_times, next_times = sql("first_times"), sql("next_times")
    query = load(
        "sequencing/next/details",
        wanted=local.create("wanted_pairs", sql(query, pairs=pairs)),
        followed=followed,
        firsts=tried,
        items=first_level.rows,
        chance_of_this_order=chance.chance_of_coming_first(first_times, next_times),
        chance_of_other_order=chance.chance_of_coming_first(next_times, first_times),
    )
    details = local.create("pair_details", engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN)))
    engine.drop(tried, trials, followed)
    return load(
        "sequencing/next/next_purchases",
        pairs=pairs,
        details=details,
        items=items,
        about_as_common=ABOUT_AS_COMMON,
        groups=groups_as(NEXT_PURCHASES.beside(by), sql("a.group_key")),
    )


def _find_trials(histories: Histories, firsts: FirstPurchases) -> WorkingTable:
    query = """SELECT group_id, CAST(least(ceil($wanted * $days / visits), $longest) AS INTEGER) AS period_days
        FROM $groups"""
    values = {"wanted": _VISITS_PER_CELL, "days": histories.last_day + 1, "longest": _LONGEST_PERIOD}
    query = load(
        "sequencing/next/trials",
        firsts=firsts.table,
        visits=histories.visits,
        periods=histories.engine.local.create("periods", sql(query, groups=histories.groups, **values)),
        visits_per_cell=_VISITS_PER_CELL,
        most_stages=_MOST_STAGES,
    )
    return histories.engine.create("trials", query)


def _count_pairs(
    histories: Histories, tried: WorkingTable, followed: WorkingTable, first_level: WorkingTable, tuning: Tuning
) -> WorkingTable:
    """Create the pairs that enough customers tried in that order, in the local engine: (prefix_id, suffix_id, count)."""
    engine, local = histories.engine, histories.engine.local
    (min_count,) = local.row(sql("SELECT min(min_count) FROM $level", level=first_level))
    with engine.counting_in_arrays() as bits:
        counts = (
            load("sequencing/next/pairs", followed=followed, firsts=tried, min_count=min_count, **batch)
            for batch in apriori.batches(histories, first_level, bits, tuning)
        )
        parts = (
            load(
                "sequencing/levels/found",
                joins=engine.fetched(each.hinted(Hint.JOINS_AS_WRITTEN)),
                level=first_level,
                starts_step=True,
            )
            for each in counts
        )
        return create_in_parts(local, "tried_pairs", parts)


def _beyond_chance(
    histories: Histories, counts: WorkingTable, model: chance.NewItemModel, items: WorkingTable
) -> WorkingTable:
    """Create (first_id, next_id, count, expected, reverse_expected, critical_value), for the significant pairs."""
    local = histories.engine.local
    pairs = local.arrays(sql("SELECT prefix_id AS first_id, suffix_id AS next_id, count FROM $counts", counts=counts))
    pairs["expected"] = model.expected(pairs["first_id"], pairs["next_id"])
    pairs["reverse_expected"] = model.expected(pairs["next_id"], pairs["first_id"])
    min_counts = local.create("min_counts", sql("SELECT DISTINCT group_key, min_count FROM $items", items=items))
    query = """SELECT pairs.*, critical_value
        FROM (SELECT *, 1 AS dispersion, $error AS error FROM ($pairs)) AS pairs
        JOIN (SELECT sequence_id AS first_id, group_key FROM $items) USING (first_id)
        JOIN $critical_values USING (group_key)
        WHERE $is_above_chance"""
    values = {
        "items": items,
        "critical_values": evidence.critical_values(
            local, sql("(SELECT group_key, count FROM $items)", items=items), min_counts, longest=2
        ),
        "error": _MODEL_ERROR,
        "is_above_chance": evidence.is_above_chance(sql("expected")),
    }
    with local.borrowing(pa.table({each: to_arrow(column) for each, column in pairs.items()})) as rows:
        return local.create("next_pairs", sql(query, pairs=rows, **values))
