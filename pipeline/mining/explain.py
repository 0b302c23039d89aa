"""What the summary should say about a search: how far it went and, if it found no rules, why."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.rules import Found
from pipeline.mining.search import Criteria
from pipeline.mining.variants.targets import Targets
from pipeline.results.runs import Outcome
from pipeline.statements import load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Ended:
    found: Found
    # The rules that are stored.
    rules: WorkingTable
    baskets: Callable[[], WorkingTable]
    # A row for each group.
    groups: WorkingTable
    outcome: Outcome


def remarks(engine: Engine, ended: Ended, criteria: Criteria, selection: str | None, *, has_groups: bool) -> list[str]:
    rules, top = ended.rules.rows, criteria.top
    if not rules:
        return ["No rules: " + _why_none(engine, ended, criteria, selection)]
    if not top:
        return []
    if has_groups:
        (enough,) = engine.local.row(
            load("mining/explain/full_groups", top=top, strong_rules=ended.rules, items=ended.found.items)
        )
        short = ended.groups.rows - enough
        return [f"{counted(short, 'group')} had fewer than {top:,} rules that meet the thresholds."] * (short > 0)
    if rules < top:
        return [f"Only {rules:,} of the {top:,} rules asked for meet the other thresholds."]
    (lowest,) = engine.local.row(sql("SELECT min(count) FROM $rules", rules=ended.rules))
    return [f"These are the rules of highest support, down to {counted(lowest, 'basket')}."]


def has_pairs(engine: Engine, wanted: Targets) -> bool:
    """Whether any basket could give a rule of the kind that was asked for."""
    query = "SELECT 1 FROM $baskets WHERE array_length(item_ids) > 1 AND $is_target LIMIT 1"
    is_target = sql("is_target" if wanted.sides else "true")
    return bool(engine.rows(sql(query, baskets=wanted.baskets(), is_target=is_target)))


def _why_none(engine: Engine, ended: Ended, criteria: Criteria, selection: str | None) -> str:
    if criteria.max_length == 1:
        return "a rule needs two items, and --max-length is 1."
    found = ended.found
    longest, commonest, support, min_count = engine.row(
        load("mining/explain/basket_extremes", baskets=ended.baskets(), items=found.items)
    )
    lower = "--min-count" if min_count == criteria.min_count else "--min-support"
    if longest < 2 and ended.outcome.rows_skipped:
        return (
            "no items occur together, and lines with no key were skipped. If a key stands only on its basket's first "
            "line, fill it down: in a --query, last_value(key IGNORE NULLS) OVER (ROWS UNBOUNDED PRECEDING)."
        )
    if longest < 2 and selection:
        return (
            "no items occur together, as no basket holds more than one. Check that --basket names a purchase, and that "
            f"{selection} tests no column that is filled on only a basket's first line."
        )
    if longest < 2:
        return (
            "no items occur together, as no basket holds more than one. Check that --basket names a purchase and "
            "not a line or, if a row lists several items, use --layout list."
        )
    if criteria.targets:
        asked = " and ".join(f"--{side}" for side in criteria.targets)
        return f"none that meets the thresholds has the items of {asked}. Lower {lower} or --min-confidence."
    if len(found.levels) == 1:
        return (
            f"{'no two items occur together' if found.levels[0].rows else 'no item occurs'} in "
            f"{counted(min_count, 'basket')} or more. "
            f"Lower {lower}; the commonest item is in {counted(commonest, 'basket')}, a support of {_floor(support)}."
        )
    tables = {"subsets": found.subsets, "confident_rules": found.confident, "frequent_itemsets": found.itemsets}
    confidence, lift = engine.local.row(load("mining/explain/best_measures", items=found.items, **tables))
    if lift is None:
        return f"the highest confidence is {_floor(confidence)}. Lower --min-confidence to that, or lower {lower}."
    return f"the highest lift of a confident rule is {_floor(lift)}. Lower --min-lift to that, or lower {lower}."


def _floor(value: float) -> str:
    """Three digits, rounded down, so that the figure works as a threshold."""
    scale = 10 ** (2 - math.floor(math.log10(value)))
    return f"{math.floor(value * scale) / scale:g}"
