"""The whole-array layouts, against those that SQL makes."""

import random
from datetime import date

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import Spool, Stream
from pipeline.errors import StatementError
from pipeline.progress import Progress
from pipeline.statements import sql
from tests.helpers import tuned
from tests.mining.test_rules_properties import IN_ARRAYS


@pytest.mark.parametrize("order", ["together", "interleaved", "scattered"])
@pytest.mark.parametrize(
    "options",
    [
        {"basket": "number"},
        {"basket": "text", "hierarchy": pl.DataFrame({"item": list("abcd"), "kind": list("xxyy")})},
        {"basket": ["text", "day"], "by": "store"},
        {"basket": "number", "by": ["day", "price"], "top": 5},
    ],
)
def test_arrays_gather_the_baskets_that_sql_does(order, options):
    """With repeated lines, lines that lack an item or a key, and baskets that span blocks."""
    rng = random.Random(0)
    rows = [
        (at or None, rng.choice(["{}", " {}"]).format(at), date(2025, 1, 1 + at % 2), [None, "a"][at % 3 > 0], item)
        for at in range(400)
        for item in rng.choices([None, *"abcdef"], k=rng.randint(1, 5))
    ]
    reach = {"together": 0, "interleaved": 30, "scattered": 1e9}[order]
    rows = [row for _, row in sorted(enumerate(rows), key=lambda each: each[0] + reach * rng.random())]
    frame = pl.DataFrame(rows, ["number", "text", "day", "store", "item"], orient="row")
    frame = frame.with_columns(price=pl.lit("1.5").cast(pl.Decimal(5, 2)))
    tuning = IN_ARRAYS | {"lines_in_a_block": 100}
    found, expected = (tuned(frame, each, item="item", min_count=3, **options) for each in (tuning, {}))
    assert_frame_equal(found.transactions, expected.transactions, check_row_order=False)
    assert_frame_equal(found.rules, expected.rules)
    assert len(found.rules) >= 5


def test_batches_wait_in_files_when_memory_is_short(tmp_path):
    batches = [pa.record_batch({"x": [at] * 100}) for at in range(5)]
    spool = Spool(tmp_path, room=2000)
    for batch in batches:
        spool.add(batch)
    assert list(spool) == list(spool) == batches
    assert len(list(tmp_path.glob("*.arrow"))) == 3


def test_a_failure_in_the_middle_of_a_stream_has_its_type(tmp_path):
    query = sql("SELECT CASE WHEN i < 3e6 THEN i ELSE error('Too late') END FROM range(4000000) t(i)")
    with pytest.raises(StatementError, match=r"^Too late\.$"):
        list(DuckDB(tmp_path, Progress()).batches(query, 1000))


def test_ctrl_c_within_a_stream_is_no_fault_of_a_statement(tmp_path):
    def batches():
        yield pa.record_batch({"x": [1]})
        raise KeyboardInterrupt

    engine = DuckDB(tmp_path, Progress())
    with pytest.raises(KeyboardInterrupt):
        engine.rows(sql("SELECT sum(x) FROM $view", view=engine.view_of("numbers", Stream(batches))))
