"""`--top N`: lower each group's minimum count, trial by trial, until it has N rules."""

from dataclasses import replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import rules
from pipeline.mining.guards.limits import ExplosionError
from pipeline.mining.miner import Miner
from pipeline.mining.rules import RuleSet
from pipeline.mining.search import Levels
from pipeline.statements import load, sql

# A trial aims at this many times the itemsets of the last, so that together they cost little more than the last alone.
_GROWTH = 2.5
# In dense data, a trial can overshoot by millions of itemsets. It is stopped at a multiple of its aim, plus some
# itemsets for each rule that was asked for.
_OVERSHOOT, _ITEMSETS_PER_RULE = 3, 20
# Once the aim has grown this many times over, a minimum count at which a trial was stopped may be tried again.
_GROWTH_TO_RETRY = 1.5


def find_min_counts(miner: Miner, top: int) -> tuple[WorkingTable, Levels]:
    """Return each group's minimum count, and the last trial's levels, which hold all the itemsets that reach it.

    That count is the one of the group's Nth rule or, if it has too few rules, the lowest that the task allows.
    `top_first.sql` explains the columns of `groups`.
    """
    task = miner.task
    engine, targets, tuning = task.engine.local, task.targets, task.tuning
    tested_count = sql("target_count" if targets.item_ids else "count")
    query = load("mining/variants/top_first", items=targets.items, lowest=task.min_counts, tested_count=tested_count)
    if miner.last_min_counts:
        guessed = (
            "SELECT groups.* REPLACE (guess.min_count AS min_count)\n"
            "FROM (\n$groups\n) AS groups JOIN $guess AS guess USING (group_key)"
        )
        query = sql(guessed, groups=query, guess=miner.last_min_counts)
    groups, aim = engine.create("top_groups", query), tuning.trial_itemsets
    while True:
        # If no count lies between this one and one that is too high, there is no smaller step to fall back on.
        (can_step_back,) = engine.row(sql("SELECT bool_or(too_high - min_count > 1) FROM $groups", groups=groups))
        limits = task.limits
        if can_step_back:
            allowed = min(limits.max_itemsets, _OVERSHOOT * aim + _ITEMSETS_PER_RULE * top * groups.rows)
            limits = replace(limits, max_itemsets=allowed, applies_to_rules=True)
        try:
            trial = rules.generate(task, miner.mine_trial(groups, limits), limits)
        except ExplosionError:
            if not can_step_back:
                raise
            groups = _step_back(engine, groups)
            continue
        last_aim, aim = aim, max(aim, int(_GROWTH * sum(level.rows for level in trial.levels)))
        query = load(
            "mining/variants/top_next",
            top=top,
            groups=groups,
            strong_rules=trial.strong,
            items=trial.items,
            itemsets=trial.itemsets,
            tested_count=tested_count,
            growth=_GROWTH,
            fewest_itemsets=tuning.trial_itemsets / groups.rows,
            may_retry=aim > _GROWTH_TO_RETRY * last_aim,
        )
        groups = engine.create("top_groups", query)
        if engine.row(sql("SELECT count(too_high) FROM $groups", groups=groups)) == (0,):
            return groups, trial.levels


def top_rules(engine: Engine, top: int, rule_set: RuleSet, ordered_itemsets: WorkingTable) -> WorkingTable:
    """Keep the N strong rules of highest support in each group."""
    tables = {"strong_rules": rule_set.strong, "items": rule_set.items, "ordered_itemsets": ordered_itemsets}
    return engine.create("top_rules", load("mining/variants/top_rules", top=top, **tables))


def _step_back(engine: Engine, groups: WorkingTable) -> WorkingTable:
    """After a trial that was stopped, move each group halfway back to the count that gave too few rules."""
    query = (
        "SELECT group_key, lowest, greatest(min_count, (min_count + too_high) // 2) AS min_count,\n"
        "    too_high, min_count AS too_low\n"
        "FROM $groups"
    )
    return engine.create("top_groups", sql(query, groups=groups))
