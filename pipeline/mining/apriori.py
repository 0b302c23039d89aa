"""Apriori: find the frequent items, then grow itemsets one level at a time until none survives."""

from pipeline.engines import Engine
from pipeline.mining import levels
from pipeline.progress import Progress
from pipeline.statements import sql
from pipeline.text import counted

# A basket longer than this is no shopper's: it is a stocktake, or a key that stands for "unknown".
_GIANT = 2_000


def apriori(engine: Engine, progress: Progress, min_count: int, max_length: int | None) -> list[int]:
    """Make `level_1`, `level_2` and so on, and return the size of each that has any itemsets."""
    with progress.step("level 1") as step:
        sizes = [engine.create(levels.level(1), levels.frequent_items(min_count))]
        step.detail = f"{counted(sizes[0], 'item')} in at least {counted(min_count, 'basket')}"
    (last_item,) = engine.row(sql("SELECT max(item_id) FROM level_1"))
    k = 1
    while sizes[-1] > 1 and k != max_length:
        k += 1
        with progress.step(f"level {k}") as step, engine.joins_as_written():
            last_id = last_item + sum(sizes[1:])
            if k == 2:
                sizes.append(_pairs(engine, min_count, last_item))
            else:
                sizes.append(_extend(engine, k, min_count, last_id))
            step.detail = counted(sizes[-1], "itemset")
    engine.drop(levels.bitmaps(k - 1))
    return sizes if sizes[-1] or k == 1 else sizes[:-1]


def _pairs(engine: Engine, min_count: int, last_item: int) -> int:
    with engine.counting_in_arrays() as bits:
        spare_bits = bits - (last_item + 2).bit_length()
        buckets = 2**spare_bits - 2 if 4 <= spare_bits < bits / 2 else None
        if buckets:
            # A giant basket would fill every bucket, so a few are left out and assumed to hold every pair.
            (giants,) = engine.row(sql("SELECT count(*) FROM baskets WHERE len(item_ids) > $giant", giant=_GIANT))
            giants = giants if giants < min_count / 2 else 0
            screen = levels.promising_buckets(last_item, buckets, min_count - giants, _GIANT if giants else None)
            engine.create("promising_buckets", screen)
        return engine.create(levels.level(2), levels.numbered(levels.frequent_pairs(last_item, min_count, buckets), last_item))


def _extend(engine: Engine, k: int, min_count: int, last_id: int) -> int:
    engine.create(levels.bitmaps(k - 1), levels.pair_bitmaps() if k == 3 else levels.itemset_bitmaps(k - 1))
    engine.drop(levels.bitmaps(k - 2))
    return engine.create(levels.level(k), levels.numbered(levels.frequent_itemsets(k, min_count), last_id))
