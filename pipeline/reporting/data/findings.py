"""Reads the first highlights, families, pairs kept apart and changes, for the terminal and the report alike."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from pipeline.findings.schema import CHANGES, FAMILIES, HIGHLIGHTS, PAIRS
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.groups import GroupKey
from pipeline.reporting.data.items import captions

# So many rows are read for each that is shown, since most repeat an item of a row before them.
_PAIRS_READ, _CHANGES_READ = 200, 500


class Highlight(NamedTuple):
    group: GroupKey
    antecedent: list[str]
    consequent: list[str]
    rule: str
    baskets: int
    confidence: float
    lift: float
    adjusted_lift: float
    revenue: float | None
    customers: int | None
    family: str | None
    family_size: int | None
    # How many more groups have a highlight of these items.
    other_groups: int

    @property
    def items(self) -> list[str]:
        return self.antecedent + self.consequent


class NegativePair(NamedTuple):
    """Two items that are kept apart: they share a basket less often than chance would have it."""

    group: GroupKey
    items: list[str]
    pair: str
    baskets: int
    expected: float
    adjusted_lift: float


class RuleChange(NamedTuple):
    """A rule whose confidence differs between the two sides of a comparison."""

    group: GroupKey
    antecedent: list[str]
    consequent: list[str]
    rule: str
    baskets: int
    antecedent_baskets: int
    other_baskets: int
    other_antecedent_baskets: int

    @property
    def items(self) -> list[str]:
        return self.antecedent + self.consequent


class Family(NamedTuple):
    group: GroupKey
    name: str
    # From the best selling.
    items: list[str]


Finding = Highlight | NegativePair | RuleChange | Family
_Row = TypeVar("_Row", bound=Finding)


def highlights(analysis: StoredAnalysis, most: int) -> list[Highlight]:
    """Read the first highlights. Groups take turns, and a set of items that stands out in several is given once."""
    families = analysis.stored["families"]
    rows = analysis.grouped_rows("reporting/findings/leading_highlights", HIGHLIGHTS, families=families, most=most)
    return [Highlight(*row) for row in rows]


def negative_pairs(analysis: StoredAnalysis, most: int) -> list[NegativePair]:
    """Read the pairs that are furthest below chance, with no item twice."""
    names = captions(analysis, ["_pair_items"])
    rows = analysis.grouped_rows("reporting/findings/pairs_apart", PAIRS, captions=names, most=_PAIRS_READ * most)
    return _without_repeated_items(NegativePair(*row) for row in rows)[:most]


def changes(analysis: StoredAnalysis, most: int) -> list[RuleChange]:
    """Read the surest changes, with no item twice."""
    rows = analysis.grouped_rows("reporting/findings/leading_changes", CHANGES, most=_CHANGES_READ * most)
    return _without_repeated_items(RuleChange(*row) for row in rows)[:most]


def families(analysis: StoredAnalysis) -> list[Family]:
    """Read every family, from the best selling."""
    rows = analysis.grouped_rows("reporting/findings/family_members", FAMILIES, captions=captions(analysis))
    return [Family(*row) for row in rows]


def _without_repeated_items(rows: Iterable[_Row]) -> list[_Row]:
    kept, seen = list[_Row](), set[str]()
    for row in rows:
        if seen.isdisjoint(row.items):
            seen.update(row.items)
            kept.append(row)
    return kept
