"""`--top N`: lower the support until there are N rules, in each group."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.rules import Found
from pipeline.mining.search import Search
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants.targets import Targets
from pipeline.statements import load, sql

# Mines at the given thresholds.
Trial = Callable[[WorkingTable, Limits], Found]
# A trial aims at so many times the itemsets of the last, and is cut short at so many times its aim.
_GROWTH, _TOO_BOLD = 2.5, 3


def lower_until_enough(
    engine: Engine,
    top: int,
    wanted: Targets,
    floors: WorkingTable,
    limits: Limits,
    trial: Trial,
    tuning: Tuning,
    first: WorkingTable | None = None,
) -> tuple[Found, WorkingTable]:
    """The last trial, and each group's threshold: the count of its Nth rule, or its floor.

    Each trial is a few times the size of the last, so together they cost little more than the last alone. In dense data
    a step can overshoot by millions of itemsets, so such a trial is cut short, and the next goes half as far.
    """
    tested, aim = sql("target_count" if wanted.sides else "count"), tuning.trial_itemsets
    query = load("mining/variants/top_first", items=wanted.items, thresholds=floors, tested=tested)
    if first:  # Thresholds that are known to be near the last.
        query = load("mining/variants/top_given", groups=query, first=first)
    groups = engine.create("top_groups", query)
    while True:
        # Once no threshold lies between this and one that is too high, it is needed, and a refusal is the search's own.
        (has_room,) = engine.row(sql("SELECT bool_or(above - min_count > 1) FROM $groups", groups=groups))
        allowed = min(limits.max_itemsets, _TOO_BOLD * aim + 20 * top * groups.rows)
        try:
            found = trial(
                groups, replace(limits, max_itemsets=allowed) if has_room else replace(limits, counts_rules=False)
            )
        except ExplosionError:
            if not has_room:
                raise
            groups = engine.create("top_groups", load("mining/variants/top_halfway", groups=groups))
            continue
        last_aim, aim = aim, max(aim, int(_GROWTH * sum(level.rows for level in found.levels)))
        tables = {"strong_rules": found.strong, "items": found.items, "itemsets": found.itemsets, "groups": groups}
        steps = {"growth": _GROWTH, "fewest": tuning.trial_itemsets / groups.rows, "has_grown": aim > 1.5 * last_aim}
        groups = engine.create(
            "top_groups", load("mining/variants/top_next", top=top, tested=tested, **tables, **steps)
        )
        if engine.row(sql("SELECT count(above) FROM $groups", groups=groups)) == (0,):
            return found, groups


def levels_within(engine: Engine, search: Search, levels: Sequence[WorkingTable]) -> list[WorkingTable]:
    """What this search would find, from the levels of one with lower thresholds."""
    values = {"items": search.items, "tested": search.tested}
    first, *rest = (engine.create(each, load("mining/variants/top_level", level=each, **values)) for each in levels)
    return [first, *(level for level in rest if level.rows)]


def pruned(engine: Engine, top: int, rules: WorkingTable, items: WorkingTable, order: WorkingTable) -> WorkingTable:
    """The N rules of highest support in each group."""
    return engine.create(
        "top_rules", load("mining/variants/top_rules", top=top, strong_rules=rules, items=items, ordered_itemsets=order)
    )
