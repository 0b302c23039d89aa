"""An incremental run beside a fresh one, which is the oracle."""

from polars.testing import assert_frame_equal

import pipeline
from pipeline.commands import affinities, rules
from tests.helpers import tuned

DB = "shop.duckdb"
# Every shortcut is taken, however few the lines.
EAGER = {"lines_worth_correcting": 0, "changed_share": 10}
IN_ARRAYS = {"lines_in_sql": 0, "pairs_in_sql": 0, "baskets_for_bit_rows": 0, "lines_in_a_block": 16}
_TABLES = {
    rules: ("items", "transactions", "itemsets", "rules", "highlights", "families"),
    affinities: ("pairs", "highlights", "families", "neighbours", "_weights"),
}
_RUN = (
    "SELECT rows_read, rows_skipped, rows_without_item, rows_returned, last_day FROM runs ORDER BY run_id DESC LIMIT 1"
)


def night(source, module=rules, tuning=EAGER, **options):
    """Run incrementally, and check that every table is as a fresh run gives it, or that both refuse alike."""
    try:
        fresh = tuned(source, {}, module, **options)
    except pipeline.InputError as refusal:
        try:
            tuned(source, tuning, module, incremental=True, db=DB, **options)
        except pipeline.InputError as error:
            assert str(error) == str(refusal)
            return None
        raise AssertionError(f"Only the fresh run was refused: {refusal}") from None
    result = tuned(source, tuning, module, incremental=True, db=DB, **options)
    for query in [*(f"FROM {table} ORDER BY ALL" for table in _TABLES[module]), _RUN]:
        assert_frame_equal(result.sql(query), fresh.sql(query), rel_tol=1e-12, abs_tol=0)
    return result


def reused(result):
    return result.runs["rows_reused"][-1]
