"""The generated levels are kept as plain SQL, so that a change to them can be read. `UPDATE=1` writes them anew."""

import os
from functools import partial
from pathlib import Path

import pytest

from pipeline.engines import WorkingTable
from pipeline.mining import bitmaps, levels
from pipeline.mining.layout import tails
from pipeline.mining.search import Batch, Search, Tails
from pipeline.statements import load

FIXTURES = Path(__file__).parent / "levels"
IN_SQL = Tails(partial(tails.in_sql, WorkingTable("baskets"), has_targets=False), 0, 0)
PLAIN = Search(lambda: IN_SQL, WorkingTable("searched_items"), 10)
LAID_OUT = Tails(lambda items: WorkingTable(f"tails_{items[0]}_to_{items[-1]}"), 0, 0, has_positions=True)
EVERY_VARIANT = Search(lambda: LAID_OUT, WorkingTable("searched_items"), 10, True, True, WorkingTable("relatives"))


@pytest.mark.parametrize(
    ("name", "search", "batch"), [("plain", PLAIN, Batch()), ("variants", EVERY_VARIANT, Batch(1, 2))]
)
def test_levels_read_as_they_are_kept(name, search, batch):
    statements = [
        levels.frequent_items(search),
        levels.common_pairs(search, last_item=1021, last_id=3000),
        levels.promising_buckets(search, range(1022, 3001), buckets=62, giants=0),
        levels.rare_pairs(
            search, range(1022, 3001), levels.Screen(WorkingTable("promising_buckets"), 62), last_id=4000
        ),
        bitmaps.pair_bitmaps(search, load("mining/levels/siblings", level=WorkingTable("level_2")), range(1, 2501)),
        levels.frequent_itemsets(search, 3, WorkingTable("bitmaps_2"), batch, last_id=5000),
        bitmaps.itemset_bitmaps(
            load("mining/levels/siblings", level=WorkingTable("level_3")), WorkingTable("bitmaps_2"), 3
        ),
    ]
    text = "\n".join(f"{statement};\n" for statement in statements)
    if os.environ.get("UPDATE"):
        (FIXTURES / f"{name}.sql").write_text(text)
    assert text == (FIXTURES / f"{name}.sql").read_text()
