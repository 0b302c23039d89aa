"""Splits the work of extending a level's sequences between statements, which bounds the memory that each one needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.tuning import Tuning
from pipeline.statements import load, sql

# Each statement reads all the matches, so it should make at least this many comparisons for each.
_COMPARISONS_PER_MATCH = 10


class Batch(NamedTuple):
    """A range of a level's ids, the range of their suffixes, and the lowest threshold of any group."""

    first: int
    last: int
    first_suffix: int
    last_suffix: int
    min_count: int
    # Only every so many of the ids are in it.
    stride: int = 1


def whole_level(engine: DuckDB, level: WorkingTable) -> Batch:
    query = """SELECT 1, count(*), coalesce(min(suffix_id), 0), coalesce(max(suffix_id), 0), coalesce(min(min_count), 1)
        FROM $level"""
    return Batch(*engine.row(sql(query, level=level)))


def split_level(engine: DuckDB, level: WorkingTable, array_bits: int, tuning: Tuning) -> Iterator[Batch]:
    """Yield at least one batch. Each has as many sequences as an array has counters for or, if that is quick, more."""
    whole = whole_level(engine, level)
    if not level.rows:
        yield whole
        return
    work = engine.arrays(
        sql("$work ORDER BY sequence_id", work=load("sequencing/levels/work", level=level, min_count=0))
    )
    done, suffixes = np.cumsum(work["comparisons"]), work["suffix_id"]
    # A key of n values takes up the bits of n + 1.
    partner_bits = (int(work["candidates"].max()) + 1).bit_length()
    in_an_array = max(1, 2 ** max(0, array_bits - partner_bits) - 2)
    enough = max(tuning.rows_per_statement, _COMPARISONS_PER_MATCH * work["count"].sum())
    start = 0
    while start < level.rows:
        stop = min(max(start + in_an_array, int(np.searchsorted(done, done[start] + enough))), level.rows)
        yield Batch(start + 1, stop, int(suffixes[start]), int(suffixes[stop - 1]), whole.min_count)
        start = stop
