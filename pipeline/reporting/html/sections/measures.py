"""Explains each measure in a line, worked out for one of the analysis's own rules."""

import math
from collections.abc import Iterator

from pipeline.reporting.data.rules import Rule
from pipeline.reporting.wording import format_number, percent


def explain(rule: Rule, others: list[Rule]) -> Iterator[tuple[str, str, str]]:
    """Give each measure's name, its value for this rule, and its meaning. `others` may supply a redundant rule."""
    both, left, right, baskets = rule.count, rule.antecedent_count, rule.consequent_count, rule.baskets
    by_chance, misses = left * right / baskets, left * (baskets - right) / baskets
    yield "Support", percent(rule.support), f"How common it is: {both:,} of {baskets:,} baskets hold both sides."
    meaning = f"How reliable it is: of {left:,} baskets with the “if” side, {both:,} hold the “then” side too."
    yield "Confidence", percent(rule.confidence), meaning
    meaning = (
        f"How far above chance it is: {both:,} baskets, where unrelated items would share "
        f"{format_number(by_chance, 3)}. A lift of 1 means no link."
    )
    yield "Lift", format_number(rule.lift, 3), meaning
    if rule.adjusted_lift is not None:
        meaning = (
            "The same, allowing for large baskets, which hold more of everything, and for any days and stores: "
            f"unrelated sides would share {format_number(both / rule.adjusted_lift, 3)}."
        )
        yield "Adjusted lift", format_number(rule.adjusted_lift, 3), meaning
    meaning = f"The same gap as a share of all baskets: {format_number(both - by_chance, 3)} of {baskets:,}."
    yield "Leverage", format_number(rule.leverage, 3), meaning
    meaning = (
        f"Failures by chance, {format_number(misses, 3)}, over real ones, {left - both:,}. "
        "It is infinite for a rule that never fails."
    )
    yield "Conviction", "∞" if math.isinf(rule.conviction) else format_number(rule.conviction, 3), meaning
    meaning = f"How much the sides overlap: of {left + right - both:,} baskets with either, {both:,} hold both."
    yield "Jaccard", format_number(rule.jaccard, 3), meaning
    meaning = f"The mean of the confidence each way: {percent(rule.confidence)} and {percent(both / right)}."
    yield "Kulczynski", format_number(rule.kulczynski, 3), meaning
    meaning = (
        f"The chance of {both:,} or more shared baskets if the sides were unrelated. "
        "Among many rules, some get a small one by luck."
    )
    yield "p-value", format_number(rule.p_value, 2) if rule.p_value >= 1e-300 else "< 1e-300", meaning
    if rule.revenue is not None:
        meaning = (
            f"What the rule's items brought in, in the {both:,} baskets that hold them all. "
            "Rules share baskets, so their revenues must not be added up."
        )
        yield "Revenue", f"{rule.revenue:,.2f}", meaning
    example = next((f", as with {each.text}" for each in others if each.is_redundant), "")
    meaning = f"A rule is redundant when part of its “if” side predicts as well as the whole{example}."
    yield "Redundant", "Yes" if rule.is_redundant else "No", meaning
