"""Each measure in a line, worked out for one of the analysis's own rules."""

import math
from dataclasses import dataclass

from pipeline.reporting.data.rules import Rule
from pipeline.reporting.wording import figure, percent


@dataclass(frozen=True)
class Measure:
    name: str
    value: str
    meaning: str


def explained(rule: Rule, listed: list[Rule]) -> list[Measure]:
    both, left, right, baskets = rule.count, rule.antecedent_count, rule.consequent_count, rule.baskets
    by_chance, misses = left * right / baskets, left * (baskets - right) / baskets
    redundant = next((f", as with {each.text}" for each in listed if each.is_redundant), "")
    found = [
        ("Support", percent(rule.support), f"How common it is: {both:,} of {baskets:,} baskets hold both sides."),
        (
            "Confidence",
            percent(rule.confidence),
            f"How reliable it is: of {left:,} baskets with the “if” side, {both:,} hold the “then” side too.",
        ),
        (
            "Lift",
            figure(rule.lift, 3),
            f"How far above chance it is: {both:,} baskets, where unrelated items would share {figure(by_chance, 3)}. "
            "A lift of 1 means no link.",
        ),
        (
            "Leverage",
            figure(rule.leverage, 3),
            f"The same gap as a share of all baskets: {figure(both - by_chance, 3)} of {baskets:,}.",
        ),
        (
            "Conviction",
            "∞" if math.isinf(rule.conviction) else figure(rule.conviction, 3),
            f"Failures by chance, {figure(misses, 3)}, over real ones, {left - both:,}. "
            "It is infinite for a rule that never fails.",
        ),
        (
            "Jaccard",
            figure(rule.jaccard, 3),
            f"How much the sides overlap: of {left + right - both:,} baskets with either, {both:,} hold both.",
        ),
        (
            "Kulczynski",
            figure(rule.kulczynski, 3),
            f"The mean of the confidence each way: {percent(rule.confidence)} and {percent(both / right)}.",
        ),
        (
            "p-value",
            figure(rule.p_value, 2) if rule.p_value >= 1e-300 else "< 1e-300",
            f"The chance of {both:,} or more shared baskets if the sides were unrelated. "
            "Among many rules, some get a small one by luck.",
        ),
    ]
    if rule.adjusted_lift is not None:
        meaning = (
            "The same, allowing for large baskets, which hold more of everything: unrelated sides would share "
            f"{figure(both / rule.adjusted_lift, 3)}."
        )
        found.insert(3, ("Adjusted lift", figure(rule.adjusted_lift, 3), meaning))
    if rule.revenue is not None:
        meaning = (
            f"What the rule's items brought in, in the {both:,} baskets that hold them all. "
            "Rules share baskets, so their revenues must not be added up."
        )
        found.append(("Revenue", f"{rule.revenue:,.2f}", meaning))
    meaning = f"A rule is redundant when part of its “if” side predicts as well as the whole{redundant}."
    return [Measure(*each) for each in (*found, ("Redundant", "Yes" if rule.is_redundant else "No", meaning))]
