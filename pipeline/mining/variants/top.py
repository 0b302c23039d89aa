"""`--top N`: lower the support until there are N rules, in each group."""

import math
from collections.abc import Callable
from dataclasses import replace

from pipeline.engines import Engine, Made
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.rules import Found
from pipeline.mining.search import Tuning
from pipeline.mining.variants.targets import Targets
from pipeline.statements import load, sql

# Mines at the given thresholds.
Trial = Callable[[Made, Limits], Found]


def lower_until_enough(
    engine: Engine, top: int, wanted: Targets, floors: Made, limits: Limits, trial: Trial, tuning: Tuning
) -> tuple[Found, Made]:
    """The last trial, and each group's threshold: the count of its Nth rule, or its floor.

    A group's trial threshold is a share of its commonest item's count, and the share halves from one trial to the next.
    In dense data that can overshoot by millions of itemsets, so a trial is cut short when it grows too fast, and the
    share goes back halfway. A trial that is cut short is never the result.
    """
    tested = sql("target_count" if wanted.sides else "count")
    ranges = engine.create(
        "ranges", load("mining/variants/top_ranges", items=wanted.items, thresholds=floors, tested=tested)
    )
    settled = engine.create("settled", sql("SELECT * FROM $floors WHERE false", floors=floors))
    too_high, too_low, itemsets, has_tried_highest = 1.0, 0.0, 0, False
    while True:
        share = math.sqrt(too_high * too_low) if too_low else too_high / 2
        # Once no threshold lies between the two, the lower is needed, and a refusal there is the search's own.
        room = load("mining/variants/top_room", ranges=ranges, settled=settled, low=too_low, high=too_high)
        is_last_resort = too_low > too_high * (1 - 1e-12) or (too_low > 0 and not engine.rows(room))
        if is_last_resort and too_low < too_high == 1 and not has_tried_highest:
            share, is_last_resort, has_tried_highest = 1.0, False, True
        share = too_low if is_last_resort else share
        tried = engine.create(
            "tried", load("mining/variants/top_thresholds", ranges=ranges, settled=settled, share=share)
        )
        allowed = min(limits.max_itemsets, tuning.trial_itemsets + 4 * itemsets + 20 * top)
        try:
            found = trial(
                tried, replace(limits, counts_rules=False) if is_last_resort else replace(limits, max_itemsets=allowed)
            )
        except ExplosionError:
            if is_last_resort:
                raise
            too_low = share
            continue
        tables = {"strong_rules": found.strong, "items": found.items, "ranges": ranges, "tried": tried}
        before, settled = settled.rows, engine.create("settled", load("mining/variants/top_settled", top=top, **tables))
        if settled.rows == ranges.rows:
            return found, settled
        too_high, itemsets = share, sum(level.rows for level in found.levels)
        too_low = 0.0 if is_last_resort or settled.rows > before else too_low


def pruned(engine: Engine, top: int, rules: Made, items: Made, order: Made) -> Made:
    """The N rules of highest support in each group."""
    return engine.create(
        "top_rules", load("mining/variants/top_rules", top=top, strong_rules=rules, items=items, ordered_itemsets=order)
    )
