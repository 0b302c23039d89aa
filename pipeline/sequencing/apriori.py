"""Apriori over time (Srikant and Agrawal, 1996): find the frequent items, then grow sequences by one item at a time.

A sequence's prefix is all of it but the last item, and its suffix is all but the first. A customer who shows a sequence
shows both, whatever the time limits. That is not so of its other parts: to drop a middle step may leave too long a gap.
So level k comes from level k - 1 by a self-join of each sequence with those whose prefix is its suffix: "a, then b" and
"b, then c" give "a, then b, then c". That statement is `sql/sequencing/levels/frequent_joins.sql`.

It joins matches. A match is a sequence and a customer who shows it, with two bitmaps of their visits:

- `ends`: every visit on which the sequence can end. The earliest alone would not do, since the next step may be too
  long after that one, and yet soon enough after a later one.
- `reach`: every visit that is soon enough after one of those to be the next step.

With a limit on the span, a customer has a match for each `deadline`, which is the last visit that its start allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pipeline.engines import WorkingTable
from pipeline.mining.tuning import Tuning
from pipeline.sequencing.batches import Batch, split_level
from pipeline.sequencing.bitmaps import Bitmaps
from pipeline.sequencing.histories import BLOCK, Histories, Tier
from pipeline.sequencing.limits import SequenceLimits
from pipeline.statements import Hint, Sql, load, sql, stacked
from pipeline.text import counted


@dataclass(frozen=True)
class Level:
    """The frequent sequences of one length, and their matches."""

    # In the local engine, with the columns of `sql/sequencing/levels/level.sql`.
    sequences: WorkingTable
    # For each tier: (customer_id, sequence_id, deadline, ends, reach).
    matches: Sequence[WorkingTable]


def frequent_sequences(
    histories: Histories, first_level: WorkingTable, limits: SequenceLimits, tuning: Tuning
) -> list[WorkingTable]:
    """Run Apriori from the frequent items. Return its levels, from 1 to the last that has any sequences."""
    engine, levels, level = histories.engine, [first_level], None
    limits.check_total(levels)
    while levels[-1].rows and len(levels) < limits.max_length:
        k = len(levels) + 1
        with engine.progress.step(f"level {k}") as step:
            limits.check_work(levels)
            level = _with_matches(histories, levels[-1], k - 1, level)
            found = _count(histories, level, levels, limits, tuning)
            step.detail = counted(found.rows, "sequence")
        if not found.rows:
            break
        levels.append(found)
    engine.drop(*level.matches if level else ())
    return levels


def _count(
    histories: Histories, level: Level, levels: list[WorkingTable], limits: SequenceLimits, tuning: Tuning
) -> WorkingTable:
    """Create the next level. The limit is checked after each statement."""
    engine, local, k = histories.engine, histories.engine.local, len(levels) + 1
    # A cluster needs only these columns.
    query = "SELECT sequence_id, prefix_id, suffix_id, sibling, starts_step FROM $level"
    links = local.create("sequence_links", sql(query, level=level.sequences))
    found: WorkingTable | None = None
    with engine.counting_in_arrays() as bits:
        for batch in split_level(local, level.sequences, bits, tuning):
            for starts_step in (True, False):
                join = partial(_candidates, histories, links, batch, starts_step=starts_step, is_of_items=k == 2)
                candidates = stacked(map(join, histories.tiers, level.matches))
                query = load("sequencing/levels/frequent_joins", k=k, candidates=candidates, min_count=batch.min_count)
                joins = engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN))
                query = load("sequencing/levels/found", joins=joins, level=level.sequences, starts_step=starts_step)
                found = local.append(found, query) if found else local.create("found_sequences", query)
                limits.check_total([*levels, found])
    assert found
    earlier = [sql("prefix.$column", column=Sql(f"{each}_{at}")) for at in range(1, k) for each in ("item", "step")]
    query = load("sequencing/levels/level", found=found, level=level.sequences, earlier=earlier, k=k, previous=k - 1)
    numbered = local.create(f"sequences_{k}", query)
    local.drop(found)
    return numbered


def _candidates(
    histories: Histories,
    links: WorkingTable,
    batch: Batch,
    tier: Tier,
    matches: WorkingTable,
    *,
    starts_step: bool,
    is_of_items: bool,
) -> Sql:
    """Give the self-join of one tier's matches, for the candidates whose last item starts a step, or for the others."""
    can_follow, is_shown = sql("true"), tier.bitmaps.overlap("a.reach" if starts_step else "a.ends", "b.ends")
    if not is_of_items:
        can_follow = sql("starts_step = $wanted", wanted=starts_step)
    elif not starts_step:  # The items of a step are in ascending order.
        can_follow = sql("sequence_id > $first", first=batch.first)
        is_shown = sql("a.sibling < b.sibling AND $test", test=is_shown)
    return load(
        "sequencing/levels/candidates",
        matches=histories.merged(tier, matches, sql("sequence_id")),
        links=links,
        can_follow=can_follow,
        # Items have an empty middle, and all of a customer's are in one group.
        share_a_middle=sql("true" if is_of_items else "a.suffix_id = b.prefix_id"),
        is_shown=is_shown,
        **batch._asdict(),
    )


def _with_matches(histories: Histories, sequences: WorkingTable, k: int, parents: Level | None) -> Level:
    """Find the matches of level k, from those of the level before, which are then dropped."""
    engine, tables = histories.engine, []
    for at, tier in enumerate(histories.tiers):
        bitmaps, table = tier.bitmaps, f"matches_{k}_in_{tier.bitmaps.words}_words"
        if not parents:
            query = """SELECT customer_id, sequence_id, deadline, $words
                FROM $purchases JOIN $items ON item_1 = item_id"""
            values = {"purchases": tier.purchases, "items": sequences, "words": bitmaps.columns("ends", "reach")}
            tables.append(engine.view(table, sql(query, **values)))
            continue

        def ends(word: int, bitmaps: Bitmaps = bitmaps) -> Sql:
            later, same_day = (bitmaps.shared(each, "b.ends", word) for each in ("a.reach", "a.ends"))
            return sql("CASE WHEN starts_step THEN $later ELSE $same_day END", later=later, same_day=same_day)

        def reach(word: int, bitmaps: Bitmaps = bitmaps) -> Sql:
            following = bitmaps.columns("following")[word]
            in_time = bitmaps.between(sql("0"), sql("ended.deadline"), word)
            return sql("bit_or($following) & $in_time", following=following, in_time=in_time)

        query = load(
            "sequencing/levels/matches",
            k=k,
            block=BLOCK,
            sequences=sequences,
            parents=parents.matches[at],
            merged_parents=histories.merged(tier, parents.matches[at], sql("sequence_id")),
            visits=tier.visits,
            ends=bitmaps.each("ends", ends),
            has_ends=bitmaps.overlap("ends", "ends"),
            is_an_end=bitmaps.overlap("ends", "visit"),
            all_ends=bitmaps.union("visit", "ends"),
            reach=bitmaps.each("reach", reach),
        )
        tables.append(engine.create(table, query.hinted(Hint.JOINS_AS_WRITTEN)))
    engine.drop(*parents.matches if parents else ())
    return Level(sequences, tables)
