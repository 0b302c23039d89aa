"""The generated levels are kept as plain SQL, so that a change to them can be read. `UPDATE=1` writes them anew."""

import os
import re
from pathlib import Path

import polars as pl
import pytest

from tests.helpers import tuned

FIXTURES = Path(__file__).parent / "levels"
BASKETS = ["abcd", "abcd", "abcd", "abcde", "abce", "ab", "a", "de"]
SALES = pl.DataFrame(
    [(store, at, item) for store in (1, 2) for at, basket in enumerate(BASKETS * store) for item in basket],
    ["store", "basket", "item"],
    orient="row",
)
EVERY_VARIANT = {
    "by": "store",
    "min_count": 1,
    "consequent": "a",
    "hierarchy": pl.DataFrame({"item": ["d", "e"], "kind": "x"}),
}


@pytest.mark.parametrize(
    ("name", "tuning", "options"),
    [
        ("plain", {"common_items": 2}, {}),
        ("variants", {"common_items": 2, "pairs_in_sql": 0, "baskets_for_bit_rows": 0}, EVERY_VARIANT),
    ],
)
def test_levels_read_as_they_are_kept(capfd, name, tuning, options):
    tuned(SALES, tuning, basket="basket", item="item", min_support=0.5, max_length=4, show_sql=True, **options)
    shown = re.sub(r"(?m)^note: .*\n", "", capfd.readouterr().err).split(";\n\n")
    of_levels = r"(?m)^(CREATE OR REPLACE TABLE|INSERT INTO) _work\.(level_\d|bitmaps_\d|frequent_buckets)"
    text = "\n".join(f"{statement};\n" for statement in shown if re.search(of_levels, statement))
    if os.environ.get("UPDATE"):
        (FIXTURES / f"{name}.sql").write_text(text)
    assert text == (FIXTURES / f"{name}.sql").read_text()
