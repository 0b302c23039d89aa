"""Gathering numbered lines into a sorted list for each basket."""

import math
import re

from pipeline.engines import Engine, Made, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.mining.search import Tuning
from pipeline.statements import Sql, load, sql

# What gathering a line in SQL holds in memory. Lists cannot spill, so many lines go in batches.
_BYTES_PER_LINE = 40
# A key that comes back from Arrow as it went, since all its parts are of these types.
_PORTABLE = re.compile(
    r"(?:STRUCT|U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|VARCHAR|BOOLEAN|DOUBLE|DATE|TIMESTAMP|part\d+|group_key|value|\W)+"
)


def of_baskets(engine: Engine, lines: Made, codes: Made, count: int, tuning: Tuning) -> Made:
    """(basket_key, item_ids), from `count` lines, in one pass over them."""
    numbered = load("mining/layout/numbered_lines", lines=lines, codes=codes)
    is_large = isinstance(engine, DuckDB) and count > tuning.lines_in_sql
    if not (is_large and _PORTABLE.fullmatch(engine.columns(numbered)["basket_key"])):
        return engine.spread(_in_sql(engine, "baskets", numbered, count))
    assert isinstance(engine, DuckDB)
    from pipeline.mining.layout import arrays

    # A receipt's lines nearly always lie close together. Where they do not, they are put in order first.
    (is_scattered,) = engine.row(load("mining/layout/is_scattered", lines=lines, most=tuning.first_lines))
    ordered = sql("$lines\nORDER BY basket_key", lines=numbered) if is_scattered else numbered
    pieces = arrays.pieces(engine, ordered, tuning.lines_in_a_block)
    split_pieces, split_lines = engine.row(
        sql("SELECT count(*), sum(len(item_ids) + 1) FROM $pieces WHERE is_split", pieces=pieces)
    )
    merged = _in_sql(engine, "merged_baskets", load("mining/layout/split_lines", pieces=pieces), split_lines or 0)
    whole = engine.view("baskets", load("mining/layout/whole_baskets", pieces=pieces, merged=merged))
    return Made(whole, pieces.rows - split_pieces + merged.rows)


def _in_sql(engine: Engine, table: str, lines: Sql, count: int) -> Made:
    batches = math.ceil(count * _BYTES_PER_LINE / engine.memory) if engine.memory else 1
    if batches < 2:
        return engine.create(table, load("mining/layout/baskets", lines=lines))
    stored = engine.create("numbered_lines", lines)
    batch = "SELECT * FROM $lines WHERE hash(basket_key) % $of = $at"
    parts = (load("mining/layout/baskets", lines=sql(batch, lines=stored, of=batches, at=at)) for at in range(batches))
    made = create_in_parts(engine, table, parts)
    engine.drop(stored)
    return made
