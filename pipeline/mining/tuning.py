"""The sizes at which mining changes its method."""

from dataclasses import dataclass

from pipeline.sales.blocks import Blocks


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
