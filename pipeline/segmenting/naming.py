"""Names and descriptions in a shop's words. Each is made from the figures that are stored beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.text import counted, money

# A category names a segment if it is so many times as much of its spending as of everyone's, and so much more of it.
_FAVOURED, _NOTICEABLE = 1.2, 0.005


class Typical(NamedTuple):
    """As `segmenting/typical` has it."""

    cluster: int
    customers: int
    revenue: float
    recency: int
    frequency: int
    monetary: float
    recency_rank: float
    frequency_rank: float
    monetary_rank: float


class Trait(NamedTuple):
    value: str
    share: float
    overall: float


def by_value(typical: Typical) -> tuple[str, str]:
    is_frequent = typical.frequency >= 3
    if typical.monetary_rank >= 0.8 and typical.frequency_rank >= 0.7 and is_frequent:
        kind = "best customers"
    elif typical.frequency_rank >= (0.65 if typical.frequency < 10 else 0.5) and is_frequent:
        kind = "regulars"
    elif typical.monetary_rank >= 0.65:
        kind = "big spenders"
    elif typical.frequency == 1:
        kind = "one-time buyers"
    else:
        kind = "light buyers" if typical.frequency > 10 else "occasional buyers"
    if typical.recency >= 90 and typical.recency_rank >= 0.45:
        state = "lapsed "
    elif typical.recency >= 21 and typical.recency_rank >= (0.45 if typical.frequency_rank >= 0.65 else 0.55):
        state = "fading "
    else:
        state = "recent " * (typical.recency_rank <= 0.45 and "buyers" in kind)
    return (state + kind).capitalize(), f"Typically last bought {_ago(typical.recency)}, {_habit(typical)}."


def by_mix(typical: Typical, traits: Sequence[Trait]) -> tuple[str, str]:
    ranked = sorted(traits, key=lambda each: (each.overall - each.share, each.value))
    most = [each for each in ranked if each.share >= max(each.overall * _FAVOURED, each.overall + _NOTICEABLE)][:3]
    least = [each for each in ranked if each.overall >= max(each.share * _FAVOURED, each.share + _NOTICEABLE)][-1:]
    habit = f"Typically {_habit(typical)}."
    if not most:
        lack = [f"but only {each.share:.1%} on {each.value} (all customers: {each.overall:.1%})" for each in least]
        name = f"A bit of everything{''.join(f', little {each.value}' for each in least)}"
        return name, f"{', '.join(['Spend much as all customers do', *lack])}. {habit}"
    first, *others = most
    spending = [f"Spend {first.share:.1%} on {first.value} (all customers: {first.overall:.1%})"]
    spending += [f"{each.share:.1%} on {each.value} ({each.overall:.1%})" for each in others]
    leading = [each.value for each in most[:2] if 3 * (each.share - each.overall) >= first.share - first.overall]
    return ("Mostly " * (first.share > 0.5) or "More ") + " and ".join(leading), f"{', '.join(spending)}. {habit}"


def distinct(names: Sequence[str], typicals: Sequence[Typical], kept: Sequence[bool]) -> list[str]:
    """Names that repeat are told apart by the measure in which they differ most, or by number. The user's own stay."""
    result = list(names)
    for name in (name for name, count in Counter(names).items() if count > 1):
        alike = {at: each for at, each in enumerate(typicals) if names[at] == name}
        marks = [
            (
                [it.monetary_rank for it in alike.values()],
                [f"about {money(it.monetary)} each" for it in alike.values()],
            ),
            ([it.recency_rank for it in alike.values()], [f"last seen {_ago(it.recency)}" for it in alike.values()]),
        ]
        words = max(marks, key=lambda each: max(each[0]) - min(each[0]))[1]
        for at, word in zip(alike, words, strict=True):
            result[at] = name if kept[at] else f"{name}, {word if words.count(word) == 1 else f'segment {at + 1}'}"
    return result


def _habit(typical: Typical) -> str:
    times = {1: "once", 2: "twice"}.get(typical.frequency, f"{typical.frequency:,} times")
    return f"came {times} and spent {money(typical.monetary)}{' in all' * (typical.frequency > 1)}"


def _ago(days: int) -> str:
    if days < 2:
        return "within a day"
    for unit, length, most in (("day", 1, 14), ("week", 7, 60), ("month", 30.44, 730)):
        if days < most:
            return f"{counted(round(days / length), unit)} ago"
    return f"{round(days / 365.25)} years ago"
