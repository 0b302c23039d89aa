"""What a search looks for, what it runs on, and how one of its levels is shared between statements."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.engines import Engine, Made
from pipeline.sales.blocks import Blocks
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
class Tuning(Blocks):
    """The sizes at which the work changes its method. No result depends on them."""

    # Up to this, SQL lays out the tails in less time than Arrow and NumPy take to load.
    pairs_in_sql: int = 5_000_000
    # The first bitmaps are made for so many lines at a time, which bounds their memory.
    lines_per_batch: int = 16_000_000
    # The pairs of this many items fit in 20 bits, and their counters in the cache.
    common_items: int = 2**10 - 3
    # A basket longer than this is no shopper's: it is a stocktake, or a key that stands for "unknown".
    giant_basket: int = 2_000
    # A level with more candidates runs in batches, so that it can be stopped as soon as it has too many.
    candidates_per_batch: int = 10_000_000
    # A level with fewer candidates is about as quick to count as to foresee.
    worth_a_forecast: int = 3_000_000
    # A prime, so that no pattern in the ids falls into one slice.
    slices: int = 101
    # One slice might hold a freak prefix. So many would not.
    sampled_slices: int = 4
    # A trial of `--top` with fewer itemsets is no quicker.
    trial_itemsets: int = 30_000
    # With `--incremental`: fewer stored lines are as quick to search afresh.
    lines_worth_a_margin: int = 1_000_000
    # A night's search grows with the lines since the base. From this share on, a new base pays for itself.
    recent_share: float = 0.12
    # A base with more itemsets than this, and than its lines warrant, is given up.
    margin_itemsets: int = 300_000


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
    items: Made
    # The lowest of the groups' thresholds, and whether they differ.
    min_count: int
    has_groups: bool = False
    # Only rules with certain items are wanted. An itemset then matters only if it is frequent among the baskets that
    # hold those items, which is its `target_count`. That family is closed under subsets, so Apriori still applies.
    has_targets: bool = False
    # (rarer_id, commoner_id): each item with its groups in a product hierarchy. No itemset may hold such a pair.
    relatives: Made | None = None
    tuning: Tuning = Tuning()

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
    items: Made,
    least: Made,
    *,
    has_targets: bool = False,
    relatives: Made | None = None,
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
