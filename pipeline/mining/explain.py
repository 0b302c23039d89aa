"""Why a search found no rules, and which threshold to lower."""

import math

from pipeline.engines import Engine
from pipeline.options import RulesOptions
from pipeline.statements import load
from pipeline.text import counted


def why_no_rules(engine: Engine, options: RulesOptions, baskets: int, min_count: int, sizes: list[int]) -> str:
    if options.max_length == 1:
        return "No rules: a rule needs two items, and --max-length is 1."
    if len(sizes) == 1:
        longest, commonest = engine.row(load("mining/basket_extremes"))
        if longest < 2:
            return (
                "No rules: no items occur together, as no basket holds more than one. Check that --basket names a "
                "purchase and not a line or, if a row lists several items, use --layout list."
            )
        option = "--min-count" if min_count == options.min_count else "--min-support"
        found = "no two items occur together" if sizes[0] else "no item occurs"
        return (
            f"No rules: {found} in {counted(min_count, 'basket')} or more. Lower {option}; "
            f"the commonest item is in {counted(commonest, 'basket')}, a support of {_floor(commonest / baskets)}."
        )
    confidence, lift = engine.row(load("mining/best_measures", baskets=baskets))
    if lift is None:
        return f"No rules: the highest confidence is {_floor(confidence)}. Lower --min-confidence to that, or lower --min-support."
    return f"No rules: the highest lift of a confident rule is {_floor(lift)}. Lower --min-lift to that, or lower --min-support."


def _floor(value: float) -> str:
    """Three digits, rounded down, so that the figure works as a threshold."""
    scale = 10 ** (2 - math.floor(math.log10(value)))
    return f"{math.floor(value * scale) / scale:g}"
