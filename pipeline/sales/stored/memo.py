"""What a run notes about its source, and what that says of the next run's.

A source has parts, such as files, each with a stamp. Parts whose lines cannot be told apart are one batch, and
otherwise each is a batch of its own. A slice is a batch's lines of one day: it is stored, or dropped, whole.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

from pipeline.sales import window
from pipeline.sales.window import Period, Window


class Slice(NamedTuple):
    batch: str
    day: date | None
    checksum: str
    lines: int
    # Of those, the ones that are in no basket.
    keyless: int
    returned: int
    # Under which its lines are stored, or 0 outside the window. A later slice has a higher number.
    number: int = 0


class Totals(NamedTuple):
    lines: int
    returned: int
    keyless: int


@dataclass(frozen=True)
class Memo:
    # The options, and all else that decides what a row means.
    settings: dict[str, Any]
    # By the name of a part: its stamp, and its batch.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    slices: Sequence[Slice] = ()
    last_number: int = 0
    # By batch, the returns that were left out before a --query.
    hidden: Mapping[str, int] = field(default_factory=dict)
    # As `Delivery` has them.
    lookups: str = ""
    readings: Sequence[Sequence[str]] = ()
    # As `Keys` has them.
    keys: Sequence[str] = ()
    by: Sequence[str] = ()
    # The types of the columns that are stored, and what `Lines` says of the source.
    types: Mapping[str, str] = field(default_factory=dict)
    source_names: Mapping[str, str] = field(default_factory=dict)
    source_columns: Sequence[str] = ()
    has_text: bool = False
    # Whether the baskets have shown any sign of trouble, so that every reading must check them.
    has_signs: bool = False
    # How many there are, which shows whether someone has deleted any.
    pieces: int = 0

    def as_json(self) -> str:
        return json.dumps(vars(self), default=str)

    @classmethod
    def of_json(cls, given: dict[str, Any]) -> "Memo":
        slices = [Slice(batch, day and date.fromisoformat(day), *rest) for batch, day, *rest in given["slices"]]
        return replace(cls(**given), slices=slices)

    def totals(self) -> Totals:
        """Of the slices that are stored."""
        return Totals(*(sum(getattr(each, of) for each in self.slices if each.number) for of in Totals._fields))

    def lines_after(self, number: int) -> int:
        """In the stored slices that came after that one."""
        return sum(each.lines for each in self.slices if each.number > number)

    def to_read(self, stamps: Mapping[str, str], also: Set[str]) -> set[str]:
        """The new parts, and those of a batch that has changed or is asked for."""
        stale = {batch for part, (stamp, batch) in self.parts.items() if stamps.get(part) != stamp} | also
        return {part for part in stamps if part not in self.parts or self.parts[part][1] in stale}


@dataclass(frozen=True)
class Plan:
    """How the stored slices become this run's."""

    memo: Memo
    period: Period
    added: Sequence[Slice]
    removed: Sequence[Slice]
    # The batches that were not read, though the window now needs days of theirs that are not stored.
    lacking: Set[str]
    # The source's rows, in the window or not, that were known already and did not have to be stored again.
    reused: int


def planned(memo: Memo, unread: Set[str], found: Sequence[Slice], days: Window) -> Plan:
    """A slice that was read again, under whatever name, stays as it is stored if its checksum is the same."""
    rows, spare = Counter[date | None](), defaultdict[tuple[object, ...], list[int]](list)
    for each in [*(old := [each for each in memo.slices if each.batch in unread]), *found]:
        rows[each.day] += each.lines
    period = window.period(days, rows)
    for each in memo.slices:
        if each.number and each.batch not in unread:
            spare[each[1:-1]].append(each.number)
    slices, added = [each if period.holds(each.day) else each._replace(number=0) for each in old], list[Slice]()
    for each in sorted(found, key=lambda each: (each.day or date.min, each.batch)):
        if not period.holds(each.day):
            slices.append(each)
        elif alike := spare[each[1:-1]]:
            slices.append(each._replace(number=alike.pop()))
        else:
            added.append(each._replace(number=memo.last_number + len(added) + 1))
    known, hidden = {each[1:-1] for each in memo.slices}, sum(memo.hidden.get(each, 0) for each in unread)
    numbers = {0, *(each.number for each in slices)}
    return Plan(
        replace(memo, slices=[*slices, *added], last_number=memo.last_number + len(added)),
        period,
        added,
        [each for each in memo.slices if each.number not in numbers],
        {each.batch for each in old if period.holds(each.day) and not each.number},
        sum(each.lines for each in slices if each[1:-1] in known) + hidden,
    )
