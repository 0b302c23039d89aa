"""What a search looks for, and how one of its levels is shared between statements."""

import math
from dataclasses import dataclass

# A level with more candidates than this runs in batches, so that it can be stopped as soon as it has too many.
_CANDIDATES_PER_BATCH = 10_000_000


@dataclass(frozen=True)
class Search:
    # With groups, the lowest of their thresholds. An item belongs to one group, and `items` has each one's own.
    min_count: int
    has_groups: bool = False
    # Only rules with certain items are wanted. An itemset then matters only if it is frequent among the baskets that
    # hold those items, which is its `target_count`. That family is closed under subsets, so Apriori still applies.
    has_targets: bool = False
    # `relatives` pairs each item with its groups in a product hierarchy, and no itemset may hold such a pair.
    has_hierarchy: bool = False
    # `baskets` is in so many batches, each small enough to work on in memory.
    basket_batches: int = 1
    # Sets a trial run's tables apart.
    namespace: str = ""
    # Bitmaps have only so many of each first item's baskets, the longest. Their counts are then lower bounds.
    longest_baskets: int | None = None

    def level(self, k: int) -> str:
        return f"{self.namespace}level_{k}"

    def bitmaps(self, k: int) -> str:
        return f"{'longest_' if self.longest_baskets else self.namespace}bitmaps_{k}"

    @property
    def baskets(self) -> str:
        return "marked_baskets" if self.has_targets else "baskets"

    @property
    def mark(self) -> str | None:
        """The column that tells which baskets hold the items asked for."""
        return "is_target" if self.has_targets else None

    @property
    def counts(self) -> list[str]:
        return ["count", "target_count"] if self.has_targets else ["count"]

    @property
    def tested(self) -> str:
        """The count that must reach the threshold."""
        return self.counts[-1]


@dataclass(frozen=True)
class Batch:
    """One of several statements that share some work between them."""

    number: int = 0
    of: int = 1

    def holds(self, prefix: str) -> str | None:
        return f"{prefix} % {self.of} = {self.number}" if self.of > 1 else None


def batches(candidates: float) -> list[Batch]:
    total = max(1, math.ceil(candidates / _CANDIDATES_PER_BATCH))
    return [Batch(number, total) for number in range(total)]
