"""The sizes at which work on the lines changes its method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Blocks:
    """No result depends on these."""

    # Up to this, SQL gathers the baskets in less time than Arrow and NumPy take to load.
    lines_in_sql: int = 3_000_000
    # Few enough to stay in the cache.
    lines_in_a_block: int = 250_000
    # Stored totals are corrected, and not made afresh, if no more than this share of the lines changes.
    changed_share: float = 0.1
