"""`--top N`: lower each group's minimum count, trial by trial, until it has N rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.rules import RuleSet
from pipeline.mining.search import Search
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants.targets import Targets
from pipeline.statements import load, sql

# A trial aims at so many times the itemsets of the last, so that together they cost little more than the last alone.
_GROWTH = 2.5
# In dense data, a trial can overshoot by millions of itemsets. It is stopped at so many times its aim, plus so many
# itemsets for each rule that was asked for.
_OVERSHOOT, _ITEMSETS_PER_RULE = 3, 20
# Once the aim has grown so many times over, a minimum count at which a trial was stopped may be tried again.
_GROWTH_TO_RETRY = 1.5


def find_min_counts(
    engine: Engine,
    top: int,
    run_trial: Callable[[WorkingTable, Limits], RuleSet],
    targets: Targets,
    lowest: WorkingTable,
    first_guess: WorkingTable | None,
    limits: Limits,
    tuning: Tuning,
) -> tuple[WorkingTable, RuleSet]:
    """Return each group's minimum count, and the last trial, which holds all the rules that reach it.

    That count is the one of the group's Nth rule or, if it has too few rules, the one that `lowest` allows.
    """
    tested_count = sql("target_count" if targets.item_ids else "count")
    query = load("mining/variants/top_first", items=targets.items, lowest=lowest, tested_count=tested_count)
    if first_guess:
        guessed = (
            "SELECT groups.* REPLACE (guess.min_count AS min_count)\n"
            "FROM (\n$groups\n) AS groups JOIN $guess AS guess USING (group_key)"
        )
        query = sql(guessed, groups=query, guess=first_guess)
    groups, aim = engine.create("top_groups", query), tuning.trial_itemsets
    while True:
        # If no count lies between this one and one that is too high, there is no smaller step to fall back on.
        (can_step_back,) = engine.row(sql("SELECT bool_or(too_high - min_count > 1) FROM $groups", groups=groups))
        allowed = min(limits.max_itemsets, _OVERSHOOT * aim + _ITEMSETS_PER_RULE * top * groups.rows)
        try:
            if can_step_back:
                trial = run_trial(groups, replace(limits, max_itemsets=allowed))
            else:
                trial = run_trial(groups, replace(limits, applies_to_rules=False))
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
            return groups, trial


def prune_levels(engine: Engine, search: Search, levels: Sequence[WorkingTable]) -> list[WorkingTable]:
    """Cut the levels of a trial with lower minimum counts down to what this search would find."""
    query = "SELECT level.* FROM $level AS level JOIN $items USING (item_id) WHERE level.$tested_count >= min_count"
    values = {"items": search.items, "tested_count": search.tested_count}
    first, *rest = (engine.create(level, sql(query, level=level, **values)) for level in levels)
    return [first, *(level for level in rest if level.rows)]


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
