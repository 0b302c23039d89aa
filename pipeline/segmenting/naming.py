"""Names and describes segments in a shop's words, and checks whether an earlier name is still true."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pipeline.segmenting.summaries import CategoryShare, SegmentSummary
from pipeline.text import counted, money

# A category names a segment if its share there is this many times its overall share, and higher by this much.
_MIN_RATIO, _MIN_DIFFERENCE = 1.2, 0.005
# The name stays true for as long as the ratio is at least this.
_MIN_RATIO_TO_KEEP = 1.05
_EVERYTHING = "A bit of everything"
_DAYS = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
# This ending tells two segments of one name apart. Those with figures are in names that release 0.3.0 gave.
_QUALIFIER_PATTERN = re.compile(
    r", (?:segment \d+|(?P<word>(?:\w+er|\w+est|middle) (?:spend|absence))|about (?P<money>-?[\d,.]+) each"
    r"|last seen (?:within a day|(?P<count>\d+) (?P<unit>day|week|month|year)s? ago))$"
)


class _NamingRule(NamedTuple):
    """Says when a word is given, and when it is still true. The first is stricter, so noise cannot undo a name."""

    is_earned: Callable[[SegmentSummary], bool]
    is_true: Callable[[SegmentSummary], bool]


class _Qualifier(NamedTuple):
    """A measure that tells segments of one name apart, with the adjectives for two or three, from the lowest."""

    noun: str
    rank: Callable[[SegmentSummary], float]
    adjectives: dict[int, tuple[str, ...]]

    def narrowest_step(self, namesakes: Sequence[SegmentSummary]) -> float:
        return min(higher - lower for lower, higher in itertools.pairwise(sorted(map(self.rank, namesakes))))

    def words(self, namesakes: Sequence[SegmentSummary]) -> dict[int, str]:
        """Returns the words for each segment by its number, or none if the segments are too many."""
        pairs = zip(sorted(namesakes, key=self.rank), self.adjectives.get(len(namesakes), ()), strict=False)
        return {each.cluster: f"{adjective} {self.noun}" for each, adjective in pairs}


# A name by value is a state and then a kind, as in "Lapsed regulars". Of each, the first that is earned is taken.
_STATES: dict[str, _NamingRule] = {
    "lapsed ": _NamingRule(
        lambda seg: seg.recency >= (90 if seg.recency_rank >= 0.45 else 180),
        lambda seg: seg.recency >= 60,
    ),
    "fading ": _NamingRule(
        lambda seg: seg.recency >= (21 if seg.recency_rank >= (0.45 if seg.frequency_rank >= 0.65 else 0.55) else 90),
        lambda seg: (14 if seg.recency_rank >= 0.35 else 60) <= seg.recency < 270,
    ),
    "recent ": _NamingRule(
        lambda seg: seg.recency <= 30 and seg.recency_rank <= 0.45 and "buyers" in _first_earned(_KINDS, seg),
        lambda seg: seg.recency <= 45 and seg.recency_rank <= 0.55,
    ),
    "": _NamingRule(lambda seg: True, lambda seg: seg.recency < 135),
}
_KINDS: dict[str, _NamingRule] = {
    "best customers": _NamingRule(
        lambda seg: seg.monetary_rank >= 0.8 and seg.frequency_rank >= 0.7 and seg.frequency >= 3,
        lambda seg: seg.monetary_rank >= 0.7 and seg.frequency_rank >= 0.6,
    ),
    "regulars": _NamingRule(
        lambda seg: seg.frequency >= 4 and seg.frequency_rank >= (0.65 if seg.frequency < 10 else 0.5),
        lambda seg: seg.frequency >= 3 and seg.frequency_rank >= (0.5 if seg.frequency < 8 else 0.4),
    ),
    "big spenders": _NamingRule(
        lambda seg: seg.monetary_rank >= 0.65 and _spends_over(seg, 1.1),
        lambda seg: seg.monetary_rank >= 0.55 and _spends_over(seg, 1),
    ),
    "one-time buyers": _NamingRule(lambda seg: seg.one_time_share >= 2 / 3, lambda seg: seg.one_time_share > 0.5),
    "occasional buyers": _NamingRule(
        lambda seg: seg.frequency <= 10,
        lambda seg: seg.frequency <= 15 and (seg.frequency <= 4 or seg.frequency_rank <= 0.75),
    ),
    "light buyers": _NamingRule(lambda seg: seg.monetary_rank <= 0.4, lambda seg: seg.monetary_rank <= 0.5),
    "ordinary buyers": _NamingRule(lambda seg: True, lambda seg: seg.monetary_rank >= 0.25),
}
# Segments of one name are told apart by one of these, if their ranks differ by so much.
_MIN_RANK_STEP = 0.1
_QUALIFIERS = (
    _Qualifier("spend", lambda seg: seg.monetary_rank, {2: ("lower", "higher"), 3: ("lowest", "middle", "highest")}),
    _Qualifier(
        "absence", lambda seg: seg.recency_rank, {2: ("shorter", "longer"), 3: ("shortest", "middle", "longest")}
    ),
)


def names(segments: Sequence[SegmentSummary], *, is_by_mix: bool) -> dict[int, str]:
    """Names each segment, by its number. The names all differ, and hold no figure that tomorrow would make stale."""
    by_cluster = {each.cluster: _name_by_mix(each) if is_by_mix else _name_by_value(each) for each in segments}
    for name in [name for name, count in Counter(by_cluster.values()).items() if count > 1]:
        namesakes = [each for each in segments if by_cluster[each.cluster] == name]
        qualifier = max(_QUALIFIERS, key=lambda each: each.narrowest_step(namesakes))
        words = qualifier.words(namesakes) if qualifier.narrowest_step(namesakes) >= _MIN_RANK_STEP else {}
        for each in namesakes:
            by_cluster[each.cluster] = f"{name}, {words.get(each.cluster, f'segment {each.cluster}')}"
    return by_cluster


def description(segment: SegmentSummary, *, is_by_mix: bool) -> str:
    """Describes the segment's median customer, and with --mix what they favour."""
    times = {1: "once", 2: "twice"}.get(segment.frequency, f"{segment.frequency:,} times")
    habit = f"came {times} and spent {money(segment.monetary)}{' in all' if segment.frequency > 1 else ''}"
    if not is_by_mix:
        return f"Typically last bought {_ago(segment.recency)}, {habit}."
    if not segment.categories:
        return f"Spend nothing in any category. Typically {habit}."
    if favoured := _over_indexed(segment.categories):
        spending = [f"Spend {_share_text(favoured[0], 'all customers: ')}", *map(_share_text, favoured[1:])]
    else:
        lack = (f"but only {_share_text(each, 'all customers: ')}" for each in _under_indexed(segment.categories))
        spending = ["Spend much as all customers do", *lack]
    return f"{', '.join(spending)}. Typically {habit}."


def misnamed(stored_names: Mapping[int, str], segments: Sequence[SegmentSummary], *, is_by_mix: bool) -> list[int]:
    """Lists the segments whose figures contradict the names that `names` once gave them."""
    stems = {cluster: _QUALIFIER_PATTERN.sub("", name) for cluster, name in stored_names.items()}
    is_true = _is_true_by_mix if is_by_mix else _is_true_by_value
    clusters = []
    for each in segments:
        namesakes = [other for other in segments if stems[other.cluster] == stems[each.cluster]]
        if not (is_true(stems[each.cluster], each) and _is_qualifier_true(stored_names[each.cluster], each, namesakes)):
            clusters.append(each.cluster)
    return clusters


def _name_by_value(segment: SegmentSummary) -> str:
    return (_first_earned(_STATES, segment) + _first_earned(_KINDS, segment)).capitalize()


def _is_true_by_value(name: str, segment: SegmentSummary) -> bool:
    state = next(each for each in _STATES if name.lower().startswith(each))
    kind = _KINDS.get(name.lower().removeprefix(state))
    return _STATES[state].is_true(segment) and (not kind or kind.is_true(segment))


def _first_earned(rules: dict[str, _NamingRule], segment: SegmentSummary) -> str:
    return next(word for word, rule in rules.items() if rule.is_earned(segment))


def _spends_over(segment: SegmentSummary, times: float) -> bool:
    """Says whether both its median and its mean spending are over so many times the mean of all customers."""
    return min(segment.monetary, segment.revenue / segment.customers) > times * max(segment.overall_mean, 0)


def _name_by_mix(segment: SegmentSummary) -> str:
    if not (favoured := _over_indexed(segment.categories)):
        return _EVERYTHING + "".join(f", little {each.value}" for each in _under_indexed(segment.categories))
    leading = [each for each in favoured[:2] if 3 * each.excess >= favoured[0].excess]
    return ("Mostly " if favoured[0].share >= 0.55 else "More ") + " and ".join(each.value for each in leading)


def _is_true_by_mix(name: str, segment: SegmentSummary) -> bool:
    categories = {each.value: each for each in segment.categories}
    if name.startswith(_EVERYTHING):
        little = categories.get(name.partition(", little ")[2])
        has_a_taste = any(each.share >= max(1.5 * each.overall, each.overall + 0.02) for each in segment.categories)
        return not has_a_taste and (not little or little.overall >= _MIN_RATIO_TO_KEEP * little.share)
    word, _, rest = name.partition(" ")
    # A category's own name may hold " and ".
    readings = [[rest], *([rest[: at.start()], rest[at.end() :]] for at in re.finditer(" and ", rest))]
    favoured = {each.value for each in segment.categories if each.share >= _MIN_RATIO_TO_KEEP * each.overall}
    return any(
        favoured.issuperset(reading) and (word == "More" or sum(categories[each].share for each in reading) > 0.5)
        for reading in readings
    )


def _over_indexed(categories: Sequence[CategoryShare]) -> list[CategoryShare]:
    """Returns up to three categories on which the segment spends well above the usual share, from the furthest."""
    above = [each for each in categories if _is_well_above(each.share, each.overall, len(categories))]
    return sorted(above, key=lambda each: (-each.excess, each.value))[:3]


def _under_indexed(categories: Sequence[CategoryShare]) -> list[CategoryShare]:
    """Returns the one category on which the segment spends furthest below the usual share, if any is well below."""
    below = [each for each in categories if _is_well_above(each.overall, each.share, len(categories))]
    return sorted(below, key=lambda each: (each.excess, each.value))[:1]


def _is_well_above(share: float, other: float, categories: int) -> bool:
    # Among very many categories, a gap as large as an average one's whole share is noticeable too.
    return share >= max(other * _MIN_RATIO, other + min(_MIN_DIFFERENCE, 1 / categories))


def _is_qualifier_true(name: str, segment: SegmentSummary, namesakes: Sequence[SegmentSummary]) -> bool:
    if not (ending := _QUALIFIER_PATTERN.search(name)):
        return True
    if ending["money"]:
        return math.isclose(float(ending["money"].replace(",", "")), segment.monetary, rel_tol=0.2)
    if ending["unit"]:
        return math.isclose(int(ending["count"]) * _DAYS[ending["unit"]], segment.recency, rel_tol=0.34, abs_tol=3)
    word = ending["word"]
    return not word or any(each.words(namesakes).get(segment.cluster, word) == word for each in _QUALIFIERS)


def _share_text(category: CategoryShare, label: str = "") -> str:
    digits = 2 if max(category.share, category.overall) < 0.01 else 1
    return f"{category.share:.{digits}%} on {category.value} ({label}{category.overall:.{digits}%})"


def _ago(days: int) -> str:
    if days < 2:
        return "within a day"
    unit = "day" if days < 14 else "week" if days < 60 else "month" if days < 730 else "year"
    return f"{counted(round(days / _DAYS[unit]), unit)} ago"
