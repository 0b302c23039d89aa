"""Files among which every basket's lines are scattered."""

import random

import polars as pl
import pytest

from pipeline import InputError
from tests.helpers import write
from tests.sources.helpers import counts

OPTIONS = {"basket": "basket", "item": "item", "amount": "money"}
LINES = [(basket, item, 1.5) for basket in range(200) for item in range(6)]


def save(name, lines):
    write("d/.keep", "")
    pl.DataFrame(lines, schema=["basket", "item", "money"], orient="row").write_parquet(f"d/{name}.parquet")


def scatter(lines, files=4):
    dealt = random.Random(1).sample(lines, len(lines))
    for at in range(files):
        save(f"part-{at}", dealt[at::files])


@pytest.mark.parametrize("scanned_twice", [0, 60])
def test_scattered_lines_are_no_overlap(scanned_twice):
    scatter(LINES + LINES[:scanned_twice])
    assert counts("d", **OPTIONS) == {str(item): 200 for item in range(6)}


def test_an_overlap_beside_scattered_lines_is_refused():
    scatter(LINES + LINES[:60])
    shared = [(500, item, 1.5) for item in range(3)]
    save("x", [*shared, (501, 1, 1.5)]), save("y", [*shared, (499, 1, 1.5)])
    with pytest.raises(InputError, match=r"x\.parquet and d/y\.parquet overlap: they share 3 lines"):
        counts("d", **OPTIONS)
