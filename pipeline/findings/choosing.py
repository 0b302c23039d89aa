"""Chooses one group's highlights from its best candidates, so that each says something new."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

# A group has this many highlights on the first screen, and at most this many in all.
FIRST_SCREEN, MOST_HIGHLIGHTS = 10, 100


class Candidate(NamedTuple):
    """A row of `sql/findings/highlights/shortlist.sql`."""

    place: int
    items: Sequence[int]
    is_across: bool
    is_in_doubt: bool


class _Pick(NamedTuple):
    is_across: bool
    # Its items, with a family counted as one item. A family's number is negated, to tell it from an item's.
    theme: set[int]
    # The family that it stands for, or 0.
    family: int


def choose(ranked: Sequence[Candidate], family_of: Mapping[int, int], chosen_items: Set[int]) -> dict[int, int] | None:
    """Give the chosen places in order, each with the family that it stands for, or 0.

    On the first screen no two themes share an item. Then each kind, across categories or not, is filled up to a screen
    of its own in the same way. After that, no two themes are equal.
    Returns None if the choice reaches a candidate that is in doubt, and so needs a longer list.
    """
    picks: dict[int, _Pick] = {}
    both = (False, True)
    for kinds, room in (
        (both, FIRST_SCREEN),
        ((True,), FIRST_SCREEN),
        ((False,), FIRST_SCREEN),
        (both, MOST_HIGHLIGHTS),
    ):
        themes = [each.theme for each in picks.values() if each.is_across in kinds]
        for candidate in (each for each in ranked if each.is_across in kinds):
            if len(themes) >= room:
                break
            if candidate.is_in_doubt:
                return None
            pick = _describe(candidate, family_of, chosen_items)
            is_repeat = any(pick.theme & each for each in themes) if room == FIRST_SCREEN else pick.theme in themes
            has_family = pick.family and any(pick.family == each.family for each in picks.values())
            if not (is_repeat or has_family or candidate.place in picks):
                picks[candidate.place] = pick
                themes.append(pick.theme)
        if len(picks) < FIRST_SCREEN:  # If the first screen cannot be filled, the list ends there.
            break
    return {place: pick.family for place, pick in picks.items()}


def _describe(candidate: Candidate, family_of: Mapping[int, int], chosen_items: Set[int]) -> _Pick:
    families = [family_of[item] for item in candidate.items if item in family_of]
    theme = {-family_of[item] if item in family_of else item for item in candidate.items if item not in chosen_items}
    return _Pick(candidate.is_across, theme, next((each for each in families if families.count(each) > 1), 0))
