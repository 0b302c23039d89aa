"""What the summary should say about a search: which defaults applied and, if it found no rules, why."""

import math

from pipeline.engines import Engine
from pipeline.options import RulesOptions
from pipeline.options.mining import DEFAULT_COUNT
from pipeline.results.runs import Outcome
from pipeline.statements import load, sql
from pipeline.text import counted


def remarks(engine: Engine, options: RulesOptions, sizes: list[int], outcome: Outcome) -> list[str]:
    found = []
    if "min_count" in options.thresholds and not options.min_count:
        found.append(f"An itemset needs at least {DEFAULT_COUNT} baskets, the default --min-count with --by or --top.")
    rules, lowest = engine.row(sql("SELECT count(*), min(count) FROM strong_rules"))
    if not rules:
        found.append("No rules: " + _why_none(engine, options, sizes, outcome))
    elif options.top and options.by:
        (short,) = engine.row(load("mining/top_shortfall", top=options.top))
        if short:
            found.append(f"{counted(short, 'group')} had fewer than {options.top:,} rules that meet the thresholds.")
    elif options.top and rules < options.top:
        found.append(f"Only {rules:,} of the {options.top:,} rules asked for meet the other thresholds.")
    elif options.top:
        found.append(f"These are the rules of highest support, down to {counted(lowest, 'basket')}.")
    return found


def _why_none(engine: Engine, options: RulesOptions, sizes: list[int], outcome: Outcome) -> str:
    if options.max_length == 1:
        return "a rule needs two items, and --max-length is 1."
    longest, commonest, support, min_count = engine.row(load("mining/basket_extremes"))
    lower = "--min-count" if min_count == options.thresholds.get("min_count") else "--min-support"
    if longest < 2 and outcome.rows_skipped:
        return (
            "no items occur together, and lines with no key were skipped. If a key stands only on its basket's first "
            "line, fill it down: in a --query, last_value(key IGNORE NULLS) OVER (ROWS UNBOUNDED PRECEDING)."
        )
    if longest < 2 and (options.where or options.query):
        return (
            "no items occur together, as no basket holds more than one. Check that --basket names a purchase, and that "
            f"--{'where' if options.where else 'query'} tests no column that is filled on only a basket's first line."
        )
    if longest < 2:
        return (
            "no items occur together, as no basket holds more than one. Check that --basket names a purchase and "
            "not a line or, if a row lists several items, use --layout list."
        )
    if options.targets:
        asked = " and ".join(f"--{side}" for side in options.targets)
        return f"none that meets the thresholds has the items of {asked}. Lower {lower} or --min-confidence."
    if len(sizes) == 1:
        return (
            f"{'no two items occur together' if sizes[0] else 'no item occurs'} in "
            f"{counted(min_count, 'basket')} or more. "
            f"Lower {lower}; the commonest item is in {counted(commonest, 'basket')}, a support of {_floor(support)}."
        )
    confidence, lift = engine.row(load("mining/best_measures"))
    if lift is None:
        return f"the highest confidence is {_floor(confidence)}. Lower --min-confidence to that, or lower {lower}."
    return f"the highest lift of a confident rule is {_floor(lift)}. Lower --min-lift to that, or lower {lower}."


def _floor(value: float) -> str:
    """Three digits, rounded down, so that the figure works as a threshold."""
    scale = 10 ** (2 - math.floor(math.log10(value)))
    return f"{math.floor(value * scale) / scale:g}"
