"""How many itemsets a large search would find, from following a few slices of it to the end.

What grows from one prefix never meets what grows from another, so a slice of the prefixes can be mined by itself.
"""

from dataclasses import replace

from pipeline.engines import Engine
from pipeline.mining import bitmaps, levels
from pipeline.mining.search import Batch, Search
from pipeline.mining.trees import select

# A prime, so that no pattern in the ids falls into one slice.
SLICES = 101
# One slice might hold a freak prefix. So many would not.
_WITNESSES = 4


def exceeds(engine: Engine, search: Search, k: int, max_length: int | None, most: float) -> bool:
    """Whether the levels above k clearly hold more than `most` itemsets. It needs the bitmaps of level k."""
    trial = replace(search, namespace="trial_")
    return all(_is_larger(engine, trial, k, Batch(at, SLICES), max_length, most / SLICES) for at in range(_WITNESSES))


def _is_larger(engine: Engine, trial: Search, k: int, part: Batch, max_length: int | None, most: float) -> bool:
    engine.create(trial.bitmaps(k), select("*", from_=f"bitmaps_{k}", where=[part.holds("prefix_id")]))
    found = 0
    while True:
        k += 1
        size = engine.create(trial.level(k), levels.frequent_itemsets(trial, k, Batch(), 0))
        found += size
        if is_going_on := size and found <= most and k != max_length:
            engine.create(trial.bitmaps(k), bitmaps.of_itemsets(trial, k))
        engine.drop(trial.level(k), trial.bitmaps(k - 1))
        if not is_going_on:
            return found > most
