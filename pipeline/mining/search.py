"""What a search looks for, what it runs on, and how one of its levels is shared between statements."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.tuning import Tuning
from pipeline.statements import Sql, load, sql


@dataclass(frozen=True)
class Criteria:
    """What itemsets and rules must meet. A threshold of None does not apply."""

    min_support: float | None
    min_count: int | None
    min_confidence: float
    min_lift: float | None
    max_length: int | None
    # 0 is any number.
    max_consequent: int
    max_itemsets: int
    top: int | None
    # The items asked for, by the side of the rule that must have one.
    targets: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Tails:
    # For a range of first items, the table (first_item, partners), and with targets `is_target`.
    of: Callable[[range], Sql]
    # The pairs that all the baskets hold, and how many baskets are giants.
    pairs: float
    giants: int
    # Whether it has `position` too, as `bitmaps` numbers the tails.
    has_positions: bool = False


@dataclass(frozen=True)
class Search:
    # It gives the same each time. A search whose counts are known already never calls it.
    layout: Callable[[], Tails]
    # (item_id, group_key, count, baskets, min_count), and with targets `target_count`. An item belongs to one group.
    items: WorkingTable
    # The lowest of the groups' thresholds, and whether they differ.
    min_count: int
    has_groups: bool = False
    # Only rules with certain items are wanted. An itemset then matters only if it is frequent among the baskets that
    # hold those items, which is its `target_count`. That family is closed under subsets, so Apriori still applies.
    has_targets: bool = False
    # (rarer_id, commoner_id): each item with its groups in a product hierarchy. No itemset may hold such a pair.
    relatives: WorkingTable | None = None
    tuning: Tuning = field(default_factory=Tuning)

    @property
    def tails(self) -> Tails:
        return self.layout()

    @property
    def tested(self) -> Sql:
        """The count that must reach the threshold."""
        return sql("target_count" if self.has_targets else "count")

    def if_targets(self, part: Sql) -> Sql:
        return part if self.has_targets else sql("")

    def split(self, candidates: float) -> list["Batch"]:
        total = max(1, math.ceil(candidates / self.tuning.candidates_per_batch))
        return [Batch(number, total) for number in range(total)]

    def ranges(self, engine: Engine, items: range, parts: float) -> list[range]:
        """These items, in about so many ranges that are each as much work."""
        if parts <= 1:
            return [items]
        query = load(
            "mining/levels/item_ranges", items=self.items, first=items[0], last=items[-1], parts=math.ceil(parts)
        )
        stops = [last + 1 for (last,) in engine.local.rows(query)]
        return list(map(range, [items.start, *stops], stops))


def searching(
    engine: Engine,
    layout: Callable[[], Tails],
    items: WorkingTable,
    least: WorkingTable,
    *,
    has_targets: bool = False,
    relatives: WorkingTable | None = None,
    tuning: Tuning,
) -> Search:
    """At the thresholds that `least` gives each group."""
    items = engine.create("searched_items", load("mining/levels/searched_items", items=items, thresholds=least))
    lowest, highest = engine.row(sql("SELECT min(min_count), max(min_count) FROM $items", items=items))
    return Search(layout, items, lowest, lowest < highest, has_targets, relatives, tuning)


@dataclass(frozen=True)
class Batch:
    """One of several statements that share some work between them."""

    number: int = 0
    of: int = 1

    def holds(self, prefix: Sql) -> Sql | None:
        return sql("$prefix % $of = $number", prefix=prefix, of=self.of, number=self.number) if self.of > 1 else None
