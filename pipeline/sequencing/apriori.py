"""Apriori over time (Srikant and Agrawal, 1996): find the frequent items, then grow sequences by one item at a time.

A sequence's prefix is all of it but the last item, and its suffix is all but the first. A customer who shows a sequence
shows both, whatever the time limits. That is not so of its other parts: to drop a middle step may leave too long a gap.
So level k comes from level k - 1 by a self-join of each sequence with those whose prefix is its suffix: "a, then b" and
"b, then c" give "a, then b, then c". That statement is `sql/sequencing/levels/frequent_joins.sql`.
It joins the sequences' matches, which say who shows each and when: see `matches.py`.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.mining.tuning import Tuning
from pipeline.sequencing import matches
from pipeline.sequencing.batches import Batch, split_level, whole_level
from pipeline.sequencing.histories import CustomerHistories, Tier
from pipeline.sequencing.limits import SequenceLimits
from pipeline.statements import Hint, Sql, load, sql, stacked
from pipeline.text import counted


def frequent_sequences(
    histories: CustomerHistories, first_level: WorkingTable, limits: SequenceLimits, tuning: Tuning
) -> list[WorkingTable]:
    """Run Apriori from the frequent items. Return its levels, from 1 to the last that has any sequences."""
    engine, levels, matched = histories.engine, [first_level], matches.of_items(histories, first_level)
    limits.check_total(levels)
    while levels[-1].rows and len(levels) < limits.max_length:
        k = len(levels) + 1
        with engine.progress.step(f"level {k}") as step:
            limits.check_work(levels)
            if k == 3:
                histories = matches.with_stored_lines(histories, levels[-1])
            if k > 2:
                matched = matches.from_parents(histories, levels[-1], k - 1, matched)
            found = _count(histories, [each.merged for each in matched], levels, limits, tuning)
            step.detail = counted(found.rows, "sequence")
        if not found.rows:
            break
        levels.append(found)
    engine.drop(*{table for each in matched for table in each})
    return levels


def _count(
    histories: CustomerHistories,
    matched: Sequence[WorkingTable],
    levels: list[WorkingTable],
    limits: SequenceLimits,
    tuning: Tuning,
) -> WorkingTable:
    """Create the next level. The limit is checked after each statement and, if it is in doubt, on a sample first."""
    engine, local, parents = histories.engine, histories.engine.local, levels[-1]
    joins = partial(_frequent_joins, histories, matched, parents, len(levels) + 1)
    if stride := limits.stride_of_sample(levels, tuning):
        sample = create_in_parts(local, "sampled_sequences", joins(whole_level(local, parents)._replace(stride=stride)))
        limits.check_sample(levels, sample, stride)
    found: WorkingTable | None = None
    with engine.counting_in_arrays() as bits:
        for query in chain.from_iterable(map(joins, split_level(local, parents, bits, tuning))):
            found = local.append(found, query) if found else local.create("found_sequences", query)
            limits.check_total([*levels, found])
    assert found
    numbered = local.create(f"sequences_{len(levels) + 1}", _numbered(found, parents, len(levels) + 1))
    local.drop(found)
    return numbered


def _frequent_joins(
    histories: CustomerHistories, matched: Sequence[WorkingTable], parents: WorkingTable, k: int, batch: Batch
) -> Iterator[Sql]:
    """Yield two local queries for a batch's frequent sequences: those whose last item starts a step, and the others."""
    for starts_step in (True, False):
        join = partial(_candidates, parents, batch, starts_step=starts_step, is_of_items=k == 2)
        candidates = stacked(map(join, histories.tiers, matched))
        query = load("sequencing/levels/frequent_joins", k=k, candidates=candidates, min_count=batch.min_count)
        joins = histories.engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN))
        yield load("sequencing/levels/found", joins=joins, level=parents, starts_step=starts_step)


def _numbered(found: WorkingTable, parents: WorkingTable, k: int) -> Sql:
    earlier = [sql("prefix.item_$at, prefix.step_$at", at=at) for at in range(1, k)]
    new_columns = {"new_item": sql("item_$k", k=k), "new_step": sql("step_$k", k=k)}
    return load("sequencing/levels/level", found=found, level=parents, k=k, earlier=earlier, **new_columns)


def _candidates(
    parents: WorkingTable,
    batch: Batch,
    tier: Tier,
    matched: WorkingTable,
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
        matches=matched,
        level=parents,
        can_follow=can_follow,
        # Items have an empty middle, and all of a customer's are in one group.
        share_a_middle=sql("true" if is_of_items else "a.suffix_id = b.prefix_id"),
        is_shown=is_shown,
        **batch._asdict(),
    )
