"""The summary's remarks on a search: how far `--top` went or, if there are no rules, why."""

import math

from pipeline.engines import Engine
from pipeline.mining.output import MiningResult
from pipeline.statements import load, sql
from pipeline.text import counted


def remarks(engine: Engine, result: MiningResult, filter_option: str | None) -> list[str]:
    """The remarks, if there are any. `filter_option` is any option that may have left some of a basket's lines out."""
    rules, top = result.rules, result.criteria.top
    if not rules.rows:
        return ["No rules: " + _why_no_rules(engine, result, filter_option)]
    if not top:
        return []
    if result.baskets.keys.by:
        query = "SELECT 1 FROM $rules JOIN $items ON item_id = moved_item GROUP BY group_key HAVING count(*) >= $top"
        full_groups = len(engine.local.rows(sql(query, rules=rules, items=result.items, top=top)))
        if short := result.min_counts.rows - full_groups:
            return [f"{counted(short, 'group')} had fewer than {top:,} rules that meet the thresholds."]
        return []
    if rules.rows < top:
        return [f"Only {rules.rows:,} of the {top:,} rules asked for meet the other thresholds."]
    (lowest,) = engine.local.row(sql("SELECT min(count) FROM $rules", rules=rules))
    return [f"These are the rules of highest support, down to {counted(lowest, 'basket')}."]


def is_too_strict(engine: Engine, result: MiningResult) -> bool:
    """Whether there are no rules, though lower thresholds would give some."""
    if result.rules.rows:
        return False
    query = "SELECT 1 FROM $baskets WHERE array_length(item_ids) > 1 AND $is_target LIMIT 1"
    is_target = sql("is_target" if result.targets.item_ids else "true")
    return bool(engine.rows(sql(query, baskets=result.targets.baskets(), is_target=is_target)))


def _why_no_rules(engine: Engine, result: MiningResult, filter_option: str | None) -> str:
    criteria, rule_set = result.criteria, result.rule_set
    if criteria.max_length == 1:
        return "a rule needs two items, and --max-length is 1."
    longest, commonest, support, min_count = engine.row(
        load("mining/explain/basket_extremes", baskets=result.baskets.table(), items=rule_set.items)
    )
    if longest < 2:
        return _why_no_pairs(filter_option, has_skipped_lines=bool(result.baskets.outcome.rows_skipped))
    option = "--min-count" if min_count == criteria.min_count else "--min-support"
    if criteria.targets:
        sides = " and ".join(f"--{side}" for side in criteria.targets)
        return f"none that meets the thresholds has the items of {sides}. Lower {option} or --min-confidence."
    if len(rule_set.levels) == 1:
        return (
            f"{'no two items occur together' if rule_set.levels[0].rows else 'no item occurs'} in "
            f"{counted(min_count, 'basket')} or more. Lower {option}; the commonest item is in "
            f"{counted(commonest, 'basket')}, a support of {_rounded_down(support)}."
        )
    tables = {"subsets": rule_set.subsets, "confident_rules": rule_set.confident, "itemsets": rule_set.itemsets}
    confidence, lift = engine.local.row(load("mining/explain/best_measures", items=rule_set.items, **tables))
    if lift is None:
        highest = _rounded_down(confidence)
        return f"the highest confidence is {highest}. Lower --min-confidence to that, or lower {option}."
    highest = _rounded_down(lift)
    return f"the highest lift of a confident rule is {highest}. Lower --min-lift to that, or lower {option}."


def _why_no_pairs(filter_option: str | None, *, has_skipped_lines: bool) -> str:
    """The likeliest reason that no basket holds two items."""
    if has_skipped_lines:
        return (
            "no items occur together, and lines with no key were skipped. If a key stands only on its basket's first "
            "line, fill it down: in a --query, last_value(key IGNORE NULLS) OVER (ROWS UNBOUNDED PRECEDING)."
        )
    if filter_option:
        return (
            "no items occur together, as no basket holds more than one. Check that --basket names a purchase, and that "
            f"{filter_option} tests no column that is filled on only a basket's first line."
        )
    return (
        "no items occur together, as no basket holds more than one. Check that --basket names a purchase and "
        "not a line or, if a row lists several items, use --layout list."
    )


def _rounded_down(value: float) -> str:
    """Write a figure with three digits, rounded down so that it works as a threshold."""
    scale = 10 ** (2 - math.floor(math.log10(value)))
    return f"{math.floor(value * scale) / scale:g}"
