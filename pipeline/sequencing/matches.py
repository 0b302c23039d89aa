"""Finds the matches of a level's sequences. A match is a sequence and a customer who shows it, with two bitmaps:

- `ends`: every visit on which the sequence can end. The earliest alone would not do, since the next step may be too
  long after that one, and yet soon enough after a later one.
- `reach`: every visit that is soon enough after one of those to be the next step.

With a limit on the span, a customer has a match for each `deadline`, which is the last visit that its start allows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.sequencing.bitmaps import Bitmaps
from pipeline.sequencing.histories import CustomerHistories, Tier
from pipeline.statements import Hint, Sql, load, sql


class Matches(NamedTuple):
    """One tier's matches of one level."""

    # (customer_id, sequence_id, deadline, ends, reach).
    by_deadline: WorkingTable
    # One row per customer and sequence, whatever the deadline. With no limit on the span, it is the same table.
    merged: WorkingTable


def of_items(histories: CustomerHistories, level: WorkingTable) -> list[Matches]:
    """Give the matches of level 1, which are the purchases of the frequent items."""
    query, found = "SELECT customer_id, sequence_id, deadline, $words FROM $purchases JOIN $level USING (item_id)", []
    for tier in histories.tiers:
        rows = sql(query, purchases=tier.purchases, level=level, words=tier.bitmaps.columns("ends", "reach"))
        found.append(_with_merged(histories, tier, histories.engine.view(_name(1, tier), rows)))
    return found


def with_stored_lines(histories: CustomerHistories, pairs: WorkingTable) -> CustomerHistories:
    """Store the lines of the items that end a sequence of level 2, if every later level is going to read them."""
    if not histories.time_limits.has_gap:
        return histories
    query, tiers = "SELECT * FROM $lines WHERE item_id IN (SELECT item_id FROM $pairs)", []
    for tier in histories.tiers:
        lines = sql(query, lines=tier.lines, pairs=pairs).hinted(Hint.JOINS_AS_WRITTEN)
        tiers.append(replace(tier, lines=histories.engine.create(f"stored_{tier.lines}", lines)))
    return replace(histories, tiers=tiers)


def from_parents(
    histories: CustomerHistories, level: WorkingTable, k: int, parents: Sequence[Matches]
) -> list[Matches]:
    """Create the matches of level k from those of the level before, which are then dropped."""
    engine, tables = histories.engine, []
    query = "SELECT sequence_id, prefix_id, suffix_id, starts_step, item_id FROM $level"
    sequences = engine.local.create("matched_sequences", sql(query, level=level))
    last_items = engine.local.create("last_items", sql("SELECT DISTINCT item_id FROM $level", level=level))
    for tier, of_tier in zip(histories.tiers, parents, strict=True):
        ended = load(
            "sequencing/levels/ends",
            k=k,
            sequences=sequences,
            parents=of_tier.by_deadline,
            merged_parents=of_tier.merged,
            ends=_new_ends(tier.bitmaps),
            has_ends=tier.bitmaps.overlap("ends", "ends"),
        )
        if histories.time_limits.has_gap:
            query = _reach_within_gap(tier, ended, last_items)
        else:
            query = _reach_without_gap(tier.bitmaps, ended)
        table = engine.create(_name(k, tier), query.hinted(Hint.JOINS_AS_WRITTEN))
        engine.drop(*set(of_tier))
        tables.append(_with_merged(histories, tier, table))
    return tables


def _with_merged(histories: CustomerHistories, tier: Tier, table: WorkingTable) -> Matches:
    if not histories.time_limits.has_span:
        return Matches(table, table)
    query = sql("$merged ORDER BY customer_id", merged=histories.merged(tier, table, sql("sequence_id")))
    return Matches(table, histories.engine.create(f"merged_{table}", query))


def _new_ends(bitmaps: Bitmaps) -> Sql:
    """A SELECT list for the ends of the suffix, `b`, that follow the prefix, `a`, or that are on the same day."""

    def word(at: int) -> Sql:
        later, same_day = (bitmaps.shared(each, "b.ends", at) for each in ("a.reach", "a.ends"))
        return sql("CASE WHEN starts_step THEN $later ELSE $same_day END", later=later, same_day=same_day)

    return bitmaps.each("ends", word)


def _reach_within_gap(tier: Tier, ended: Sql, last_items: WorkingTable) -> Sql:
    bitmaps = tier.bitmaps

    def word(at: int) -> Sql:
        in_time = bitmaps.between(sql("0"), sql("deadline"), at)
        return sql("bit_or($word) & $in_time", word=bitmaps.columns("following")[at], in_time=in_time)

    return load(
        "sequencing/levels/reach_within_gap",
        ended=ended,
        lines=tier.lines,
        last_items=last_items,
        words=bitmaps.columns("visit", "following"),
        is_an_end=bitmaps.overlap("ends", "visit"),
        ends=bitmaps.union("visit", "ends"),
        reach=bitmaps.each("reach", word),
    )


def _reach_without_gap(bitmaps: Bitmaps, ended: Sql) -> Sql:
    ends = bitmaps.columns("ends")
    return load(
        "sequencing/levels/reach_without_gap",
        ended=ended,
        ends=ends,
        first_end=bitmaps.earliest(ends.__getitem__),
        reach=bitmaps.each("reach", lambda at: bitmaps.between(sql("first_end + 1"), sql("deadline"), at)),
    )


def _name(k: int, tier: Tier) -> str:
    return f"matches_{k}_in_{tier.bitmaps.words}_words"
