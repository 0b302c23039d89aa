"""`--top N`: lower the support until there are N rules, in each group."""

import math
from collections.abc import Callable
from dataclasses import replace

from pipeline.engines import Engine
from pipeline.mining.limits import ExplosionError, Limits
from pipeline.options import RulesOptions
from pipeline.statements import load, name, sql

# A trial may find this many itemsets, and more in step with the last trial, before it counts as too bold a step.
_TRIAL_ITEMSETS = 100_000

# Mines at the thresholds in `items`, and returns the size of each level.
Trial = Callable[[Limits], list[int]]


def lower_until_enough(engine: Engine, options: RulesOptions, limits: Limits, trial: Trial) -> list[int]:
    """Each group's threshold is a share of its commonest item's count, until it has enough rules or hits its floor.

    The share halves from one trial to the next. In dense data that can overshoot by millions of itemsets, so a trial
    is cut short when it grows too fast, and the share goes back halfway. A trial that is cut short is never the result.
    """
    top = options.top or 0
    engine.create("floors", load("mining/top_floors", tested=name("target_count" if options.targets else "count")))
    engine.create("settled", sql("SELECT group_key, floor AS min_count FROM floors WHERE false"))
    too_high, too_low, found, settled, has_tried_highest = 1.0, 0.0, 0, 0, False
    while True:
        share = math.sqrt(too_high * too_low) if too_low else too_high / 2
        # Once no threshold lies between the two, the lower is needed, and a refusal there is the search's own.
        is_last_resort = too_low > too_high * (1 - 1e-12) or (too_low > 0 and not _has_room(engine, too_low, too_high))
        if is_last_resort and too_low < too_high == 1 and not has_tried_highest:
            share, is_last_resort, has_tried_highest = 1.0, False, True
        _set_thresholds(engine, too_low if is_last_resort else share)
        allowed = limits.max_itemsets if is_last_resort else _TRIAL_ITEMSETS + 4 * found + 20 * top
        try:
            sizes = trial(
                replace(limits, max_itemsets=min(allowed, limits.max_itemsets), counts_rules=not is_last_resort)
            )
        except ExplosionError:
            if is_last_resort:
                raise
            too_low = share
            continue
        before, settled = settled, engine.create("settled", load("mining/top_settled", top=top))
        if settled == engine.row(sql("SELECT count(*) FROM floors"))[0]:
            _set_thresholds(engine, share)
            return sizes
        too_high, found = too_low if is_last_resort else share, sum(sizes)
        too_low = 0.0 if is_last_resort or settled > before else too_low


def _set_thresholds(engine: Engine, share: float) -> None:
    engine.create("items", load("mining/top_thresholds", share=share))


def _has_room(engine: Engine, low: float, high: float) -> bool:
    return bool(engine.rows(load("mining/top_room", low=low, high=high)))
