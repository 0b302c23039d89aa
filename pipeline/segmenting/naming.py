"""Names and descriptions in a shop's words, and whether a name that was given earlier is still true."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pipeline.segmenting.figures import Trait, Typical
from pipeline.text import counted, money

# A category names a segment if it is so many times as much of its spending as of everyone's, and so much more of it.
_FAVOURED, _NOTICEABLE = 1.2, 0.005
# It is then true for as long as it is so many times as much.
_STILL_FAVOURED = 1.05
_EVERYTHING = "A bit of everything"
_DAYS = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
# What tells two segments of one name apart. The figures are in names that release 0.3.0 gave.
_QUALIFIER = re.compile(
    r", (?:segment \d+|(?P<word>(?:\w+er|\w+est|middle) (?:spend|absence))|about (?P<money>-?[\d,.]+) each"
    r"|last seen (?:within a day|(?P<count>\d+) (?P<unit>day|week|month|year)s? ago))$"
)


class Claim(NamedTuple):
    """A word is harder to earn than to keep, so that one night's noise cannot make it false."""

    is_earned: Callable[[Typical], bool]
    is_true: Callable[[Typical], bool]


# A name is a state and then a kind: of each, the first that is earned.
_STATES: dict[str, Claim] = {
    "lapsed ": Claim(
        lambda it: it.recency >= (90 if it.recency_rank >= 0.45 else 180),
        lambda it: it.recency >= 60,
    ),
    "fading ": Claim(
        lambda it: it.recency >= (21 if it.recency_rank >= (0.45 if it.frequency_rank >= 0.65 else 0.55) else 90),
        lambda it: (14 if it.recency_rank >= 0.35 else 60) <= it.recency < 270,
    ),
    "recent ": Claim(
        lambda it: it.recency <= 30 and it.recency_rank <= 0.45 and "buyers" in _first_earned(_KINDS, it),
        lambda it: it.recency <= 45 and it.recency_rank <= 0.55,
    ),
    "": Claim(lambda it: True, lambda it: it.recency < 135),
}
_KINDS: dict[str, Claim] = {
    "best customers": Claim(
        lambda it: it.monetary_rank >= 0.8 and it.frequency_rank >= 0.7 and it.frequency >= 3,
        lambda it: it.monetary_rank >= 0.7 and it.frequency_rank >= 0.6,
    ),
    "regulars": Claim(
        lambda it: it.frequency >= 4 and it.frequency_rank >= (0.65 if it.frequency < 10 else 0.5),
        lambda it: it.frequency >= 3 and it.frequency_rank >= (0.5 if it.frequency < 8 else 0.4),
    ),
    "big spenders": Claim(
        lambda it: it.monetary_rank >= 0.65 and _spends(it, 1.1),
        lambda it: it.monetary_rank >= 0.55 and _spends(it, 1),
    ),
    "one-time buyers": Claim(lambda it: it.one_time_share >= 2 / 3, lambda it: it.one_time_share > 0.5),
    "occasional buyers": Claim(
        lambda it: it.frequency <= 10,
        lambda it: it.frequency <= 15 and (it.frequency <= 4 or it.frequency_rank <= 0.75),
    ),
    "light buyers": Claim(lambda it: it.monetary_rank <= 0.4, lambda it: it.monetary_rank <= 0.5),
    "ordinary buyers": Claim(lambda it: True, lambda it: it.monetary_rank >= 0.25),
}
# For a measure: the words for the segments of one name, from the lowest, by how many they are.
_QUALIFIERS = {
    "monetary_rank": {2: ("lower spend", "higher spend"), 3: ("lowest spend", "middle spend", "highest spend")},
    "recency_rank": {
        2: ("shorter absence", "longer absence"),
        3: ("shortest absence", "middle absence", "longest absence"),
    },
}


def names(segments: Sequence[Typical], *, is_by_mix: bool) -> dict[int, str]:
    """By the segment's number. They all differ, and hold no figure that tomorrow would make stale."""
    found = {each.cluster: _by_mix(each) if is_by_mix else _by_value(each) for each in segments}
    for name in [name for name, count in Counter(found.values()).items() if count > 1]:
        alike = [each for each in segments if found[each.cluster] == name]
        measure = max(_QUALIFIERS, key=lambda measure: _narrowest_step(alike, measure))
        words = _qualifiers(alike, measure) if _narrowest_step(alike, measure) >= 0.1 else {}
        for each in alike:
            found[each.cluster] = f"{name}, {words.get(each.cluster, f'segment {each.cluster}')}"
    return found


def description(segment: Typical, *, is_by_mix: bool) -> str:
    times = {1: "once", 2: "twice"}.get(segment.frequency, f"{segment.frequency:,} times")
    habit = f"came {times} and spent {money(segment.monetary)}{' in all' if segment.frequency > 1 else ''}"
    if not is_by_mix:
        return f"Typically last bought {_ago(segment.recency)}, {habit}."
    if not segment.traits:
        return f"Spend nothing in any category. Typically {habit}."
    if most := _favoured(segment.traits):
        spending = [f"Spend {_compared(most[0], 'all customers: ')}", *map(_compared, most[1:])]
    else:
        lack = (f"but only {_compared(each, 'all customers: ')}" for each in _shunned(segment.traits))
        spending = ["Spend much as all customers do", *lack]
    return f"{', '.join(spending)}. Typically {habit}."


def untrue(given: Mapping[int, str], segments: Sequence[Typical], *, is_by_mix: bool) -> list[int]:
    """The segments whose figures contradict the names that `names` once gave them."""
    stems = {cluster: _QUALIFIER.sub("", name) for cluster, name in given.items()}
    is_true = _is_true_by_mix if is_by_mix else _is_true_by_value
    found = []
    for each in segments:
        alike = [other for other in segments if stems[other.cluster] == stems[each.cluster]]
        if not (is_true(stems[each.cluster], each) and _is_qualifier_true(given[each.cluster], each, alike)):
            found.append(each.cluster)
    return found


def _by_value(segment: Typical) -> str:
    return (_first_earned(_STATES, segment) + _first_earned(_KINDS, segment)).capitalize()


def _is_true_by_value(name: str, segment: Typical) -> bool:
    state = next(each for each in _STATES if name.lower().startswith(each))
    kind = _KINDS.get(name.lower().removeprefix(state))
    return _STATES[state].is_true(segment) and (not kind or kind.is_true(segment))


def _first_earned(claims: dict[str, Claim], segment: Typical) -> str:
    return next(word for word, claim in claims.items() if claim.is_earned(segment))


def _spends(segment: Typical, times: float) -> bool:
    """Whether both its middle customer and its average one spend over so many times the mean of all customers."""
    return min(segment.monetary, segment.revenue / segment.customers) > times * max(segment.overall_mean, 0)


def _by_mix(segment: Typical) -> str:
    if not (most := _favoured(segment.traits)):
        return _EVERYTHING + "".join(f", little {each.value}" for each in _shunned(segment.traits))
    leading = [each for each in most[:2] if 3 * each.excess >= most[0].excess]
    return ("Mostly " if most[0].share >= 0.55 else "More ") + " and ".join(each.value for each in leading)


def _is_true_by_mix(name: str, segment: Typical) -> bool:
    traits = {each.value: each for each in segment.traits}
    if name.startswith(_EVERYTHING):
        little = traits.get(name.partition(", little ")[2])
        has_a_taste = any(each.share >= max(1.5 * each.overall, each.overall + 0.02) for each in segment.traits)
        return not has_a_taste and (not little or little.overall >= _STILL_FAVOURED * little.share)
    word, _, rest = name.partition(" ")
    # A category's own name may hold " and ".
    readings = [[rest], *([rest[: at.start()], rest[at.end() :]] for at in re.finditer(" and ", rest))]
    return any(
        all(each in traits and traits[each].share >= _STILL_FAVOURED * traits[each].overall for each in reading)
        and (word == "More" or sum(traits[each].share for each in reading) > 0.5)
        for reading in readings
    )


def _favoured(traits: Sequence[Trait]) -> list[Trait]:
    found = [each for each in traits if _is_well_above(each.share, each.overall, len(traits))]
    return sorted(found, key=lambda each: (-each.excess, each.value))[:3]


def _shunned(traits: Sequence[Trait]) -> list[Trait]:
    found = [each for each in traits if _is_well_above(each.overall, each.share, len(traits))]
    return sorted(found, key=lambda each: (each.excess, each.value))[:1]


def _is_well_above(share: float, other: float, categories: int) -> bool:
    """Among very many categories, a gap as large as an average one's whole share is noticeable too."""
    return share >= max(other * _FAVOURED, other + min(_NOTICEABLE, 1 / categories))


def _narrowest_step(alike: Sequence[Typical], measure: str) -> float:
    ranks = sorted(getattr(each, measure) for each in alike)
    return float(min(higher - lower for lower, higher in itertools.pairwise(ranks)))


def _qualifiers(alike: Sequence[Typical], measure: str) -> dict[int, str]:
    ranked = sorted(alike, key=lambda each: getattr(each, measure))
    words = _QUALIFIERS[measure].get(len(alike), ())
    return {each.cluster: word for each, word in zip(ranked, words, strict=False)}


def _is_qualifier_true(name: str, segment: Typical, alike: Sequence[Typical]) -> bool:
    if not (found := _QUALIFIER.search(name)):
        return True
    if found["money"]:
        return math.isclose(float(found["money"].replace(",", "")), segment.monetary, rel_tol=0.2)
    if found["unit"]:
        return math.isclose(int(found["count"]) * _DAYS[found["unit"]], segment.recency, rel_tol=0.34, abs_tol=3)
    return not found["word"] or any(
        _qualifiers(alike, measure).get(segment.cluster, found["word"]) == found["word"] for measure in _QUALIFIERS
    )


def _compared(trait: Trait, label: str = "") -> str:
    digits = 2 if max(trait.share, trait.overall) < 0.01 else 1
    return f"{trait.share:.{digits}%} on {trait.value} ({label}{trait.overall:.{digits}%})"


def _ago(days: int) -> str:
    if days < 2:
        return "within a day"
    unit = "day" if days < 14 else "week" if days < 60 else "month" if days < 730 else "year"
    return f"{counted(round(days / _DAYS[unit]), unit)} ago"
