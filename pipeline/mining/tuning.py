"""The sizes at which mining changes its method. `make bench ONLY=tuning` shows what each one saves."""

from dataclasses import dataclass

from pipeline.sales.blocks import Blocks


@dataclass(frozen=True)
class Tuning(Blocks):
    """Thresholds that affect only time and memory. No result depends on them, and tests make them tiny."""

    # Up to this many pairs in all the baskets, SQL builds the tails in less time than Arrow and NumPy take to load.
    pairs_in_sql: int = 5_000_000
    # NumPy makes the pairs' bitmaps if the average pair's first item is in this many of the baskets of a round.
    baskets_for_bit_rows: int = 1_000
    # A statement takes on about this many candidates, or lines to make into bitmaps. That bounds its memory, and lets a
    # level be stopped as soon as it has too many itemsets.
    rows_per_statement: int = 10_000_000
    # The pairs of this many of the commonest items fit in 20 bits, so an array that stays in the cache can count them.
    common_items: int = 2**10 - 3
    # A basket with more items than this is no shopper's: it is a stocktake, or a key that stands for "unknown".
    giant_basket: int = 2_000
    # A level with fewer candidates than this is about as quick to count as to forecast.
    candidates_worth_a_forecast: int = 3_000_000
    # The first trials of `--top` aim at this many itemsets, since smaller trials are no quicker.
    trial_itemsets: int = 30_000
    # With `--incremental`, fewer stored lines than this are as quick to mine afresh.
    lines_worth_correcting: int = 1_000_000
    # A word of a customer's bitmap stands for this many visits. With more, a shift would overflow a BIGINT.
    visits_per_word: int = 62
    # A level of sequences with fewer comparisons than this is about as quick to count as to sample.
    comparisons_worth_a_sample: int = 500_000_000
    # New buyers are followed in blocks of customers, whose table of customers by items has about this many cells.
    dense_cells: int = 16_000_000
