"""The manifest of a line store, and the plan of which partitions a run adds and removes. Nothing here runs SQL."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

from pipeline.sales.window import Period, Window, period_from_counts


class Partition(NamedTuple):
    """What the manifest knows of one extract's lines of one day."""

    extract: str
    day: date | None
    checksum: str
    lines: int
    # How many of the lines are in no basket: for lacking a key, and for being returns that are left out.
    keyless: int
    returned: int
    # The `partition_id` of its pieces, which is higher for one that was stored later. 0 if it is outside the window.
    id: int = 0

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """A value that is equal for partitions with the same lines, whichever extract they came from."""
        return self.day, self.checksum, self.lines, self.keyless, self.returned


def count_lines(partitions: Iterable[Partition]) -> int:
    return sum(each.lines for each in partitions)


@dataclass(frozen=True)
class Manifest:
    """What a run records about its source and its line store."""

    # The options, and all else that decides what a row means.
    settings: dict[str, Any]
    # For each part of the source, a pair: its stamp, and the name of its extract.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # All the source's partitions, stored or not.
    partitions: Sequence[Partition] = ()
    # The highest id that any partition has had. An id is never used again.
    last_id: int = 0
    # For each extract, how many returns were dropped before a --query.
    returns_left_out: Mapping[str, int] = field(default_factory=dict)
    # From the `Delivery`: the lookup tables' checksum, and what the reader inferred of each column's type and notation.
    lookups: str = ""
    readings: Sequence[Sequence[str]] = ()
    # The source's columns that name a basket, and its group.
    keys: Sequence[str] = ()
    by: Sequence[str] = ()
    # The type of each column of the lines that is stored, other than the spelling.
    types: Mapping[str, str] = field(default_factory=dict)
    # These are copied from the `Lines`.
    source_names: Mapping[str, str] = field(default_factory=dict)
    source_columns: Sequence[str] = ()
    has_text: bool = False
    # Whether any baskets have looked suspect, so that every later run must check them in full.
    has_suspect_baskets: bool = False
    # How many pieces are stored, which shows whether someone has deleted any.
    piece_count: int = 0

    def to_json(self) -> str:
        return json.dumps(vars(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> "Manifest | None":
        """Rebuild a manifest, or give None if it has another form, as another version's may."""
        try:
            parsed = json.loads(text)
            rows = parsed["partitions"]
            partitions = [Partition(extract, day and date.fromisoformat(day), *rest) for extract, day, *rest in rows]
            return replace(cls(**parsed), partitions=partitions)
        except (KeyError, TypeError, ValueError):
            return None

    @property
    def stored(self) -> list[Partition]:
        """The partitions that are in the window, and so in the line store."""
        return [each for each in self.partitions if each.id]

    def parts_to_read(self, stamps: Mapping[str, str], extracts: Set[str]) -> set[str]:
        """Choose among the source's present parts: the new ones, and those of a changed extract or of `extracts`."""
        stale = {extract for part, (stamp, extract) in self.parts.items() if stamps.get(part) != stamp} | extracts
        return {part for part in stamps if part not in self.parts or self.parts[part][1] in stale}


@dataclass(frozen=True)
class PartitionPlan:
    """Which partitions a run adds and removes, and the manifest that results."""

    manifest: Manifest
    period: Period
    added: Sequence[Partition]
    removed: Sequence[Partition]
    # The extracts that were not read but must be, since the window now takes in days of theirs that are not stored.
    missing_extracts: Set[str]
    # How many of the source's rows, in the window or not, were known already and did not have to be stored again.
    reused_rows: int


def plan_partitions(old: Manifest, unread: Set[str], read: Sequence[Partition], window: Window) -> PartitionPlan:
    """Plan the new line store, from the old partitions of the `unread` extracts and those that were just `read`.

    A partition that was read again stays as it is stored if its lines are the same, even if its file was renamed.
    """
    carried = [each for each in old.partitions if each.extract in unread]
    rows_by_day = Counter[date | None]()
    for each in (*carried, *read):
        rows_by_day[each.day] += each.lines
    period = period_from_counts(window, rows_by_day)
    reusable_ids = defaultdict(list)
    for each in old.stored:
        if each.extract not in unread:
            reusable_ids[each.fingerprint].append(each.id)
    not_added = [each if period.includes(each.day) else each._replace(id=0) for each in carried]
    added: list[Partition] = []
    for each in sorted(read, key=lambda each: (each.day or date.min, each.extract)):
        if not period.includes(each.day):
            not_added.append(each)
        elif ids := reusable_ids[each.fingerprint]:
            not_added.append(each._replace(id=ids.pop()))
        else:
            added.append(each._replace(id=old.last_id + len(added) + 1))
    staying_ids, known = {each.id for each in not_added}, {each.fingerprint for each in old.partitions}
    reused_lines = count_lines(each for each in not_added if each.fingerprint in known)
    return PartitionPlan(
        manifest=replace(old, partitions=[*not_added, *added], last_id=old.last_id + len(added)),
        period=period,
        added=added,
        removed=[each for each in old.stored if each.id not in staying_ids],
        missing_extracts={each.extract for each in carried if period.includes(each.day) and not each.id},
        reused_rows=reused_lines + sum(old.returns_left_out.get(each, 0) for each in unread),
    )
