"""The sizes at which work on the lines changes its method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Blocks:
    """Thresholds that choose between methods. They change how fast a run is, and never its results."""

    # SQL gathers up to this many lines into baskets, since it takes less time than importing Arrow and NumPy. It
    # gathers an eighth as many if they have money, customers or days.
    lines_in_sql: int = 3_000_000
    # Arrow and NumPy take this many lines at a time, which is few enough to stay in the cache.
    lines_in_a_block: int = 250_000
    # Stored totals are corrected, and not recomputed, if no more than this share of the lines changes.
    changed_share: float = 0.12
