"""Gathering numbered lines into a sorted list for each basket."""

import math
import re
from collections.abc import Callable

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


def of_baskets(
    engine: Engine, lines: Made, codes: Made, count: int, tuning: Tuning, check_baskets: Callable[[], object] | None
) -> Made:
    """(basket_key, item_ids), from `count` lines, in one pass over them.

    `check_baskets` is called unless that pass shows that no basket has lines of two days.
    """
    beside = sql("day," if check_baskets else "")
    numbered = load("mining/layout/numbered_lines", lines=lines, codes=codes, beside=beside)
    if not (isinstance(engine, DuckDB) and _is_for_arrays(engine, numbered, count, tuning)):
        if check_baskets:
            check_baskets()
        return engine.spread(in_sql(engine, "baskets", numbered, count))
    from pipeline.mining.layout import arrays

    pieces = arrays.pieces(engine, _close_together(engine, lines, numbered, tuning), tuning.lines_in_a_block)
    spanning = "SELECT 1 FROM $pieces WHERE is_split GROUP BY basket_key HAVING min(day) < max(day) LIMIT 1"
    if check_baskets and engine.rows(sql(spanning, pieces=pieces)):
        check_baskets()
    split_pieces, split_lines = engine.row(
        sql("SELECT count(*), sum(len(item_ids) + 1) FROM $pieces WHERE is_split", pieces=pieces)
    )
    merged = in_sql(engine, "merged_baskets", load("mining/layout/split_lines", pieces=pieces), split_lines or 0)
    whole = sql("SELECT basket_key, item_ids FROM $pieces WHERE NOT is_split", pieces=pieces)
    return _united(engine, whole, pieces.rows - split_pieces, merged)


def of_pieces(engine: DuckDB, lines: Made, coded: Sql, tuning: Tuning) -> tuple[Made, Sql]:
    """(slice, basket_key, spellings), with every line, and those of its rows whose basket may have others."""
    if not _is_for_arrays(engine, coded, lines.rows, tuning):
        return (pieces := in_sql(engine, "added_pieces", coded, lines.rows, "mining/layout/pieces")), pieces
    from pipeline.mining.layout import arrays

    marked = arrays.spelt_pieces(engine, _close_together(engine, lines, coded, tuning), tuning.lines_in_a_block)
    view = engine.view("spelt_pieces", sql("SELECT * EXCLUDE (is_split) FROM $marked", marked=marked))
    return Made(view, marked.rows), sql("(SELECT basket_key FROM $marked WHERE is_split)", marked=marked)


def recoded(engine: DuckDB, pieces: Made, split: Made, codes: Made, count: int, tuning: Tuning) -> Made:
    """(basket_key, item_ids), from such pieces of `count` lines. `split` has the baskets with several."""

    def numbered(rows: Sql) -> Sql:
        lines = sql("(SELECT basket_key, unnest(spellings) AS spelling FROM $rows) AS lines", rows=rows)
        return load("mining/layout/numbered_lines", lines=lines, codes=codes, beside=sql(""))

    if not _is_for_arrays(engine, numbered(pieces), count, tuning):
        return engine.spread(in_sql(engine, "baskets", numbered(pieces), count))
    from pipeline.mining.layout import arrays

    (total,) = engine.row(sql("SELECT count(*) FROM $pieces", pieces=pieces))
    alone = sql(
        "SELECT basket_key, spellings FROM $pieces ANTI JOIN $split USING (basket_key)", pieces=pieces, split=split
    )
    whole = arrays.recoded(engine, alone, codes, math.ceil(tuning.lines_in_a_block * total / count))
    others = numbered(sql("$pieces SEMI JOIN $split USING (basket_key)", pieces=pieces, split=split))
    merged = in_sql(engine, "merged_baskets", others, count * (total - (whole.rows if whole else 0)) // total)
    return _united(engine, sql("SELECT * FROM $whole", whole=whole), whole.rows, merged) if whole else merged


def in_sql(engine: Engine, table: str, lines: Sql, count: int, statement: str = "mining/layout/baskets") -> Made:
    batches = math.ceil(count * _BYTES_PER_LINE / engine.memory) if engine.memory else 1
    if batches < 2:
        return engine.create(table, load(statement, lines=lines))
    stored = engine.create("numbered_lines", lines)
    batch = "SELECT * FROM $lines WHERE hash(basket_key) % $of = $at"
    parts = (load(statement, lines=sql(batch, lines=stored, of=batches, at=at)) for at in range(batches))
    made = create_in_parts(engine, table, parts)
    engine.drop(stored)
    return made


def _is_for_arrays(engine: DuckDB, lines: Sql, count: int, tuning: Tuning) -> bool:
    return count > tuning.lines_in_sql and bool(_PORTABLE.fullmatch(engine.columns(lines)["basket_key"]))


def _close_together(engine: DuckDB, lines: Made, numbered: Sql, tuning: Tuning) -> Sql:
    """A receipt's lines nearly always lie close together. Where they do not, they are put in order first."""
    (is_scattered,) = engine.row(load("mining/layout/is_scattered", lines=lines, most=tuning.first_lines))
    return sql("$lines\nORDER BY basket_key", lines=numbered) if is_scattered else numbered


def _united(engine: DuckDB, whole: Sql, rows: int, merged: Made) -> Made:
    return Made(
        engine.view("baskets", load("mining/layout/whole_baskets", whole=whole, merged=merged)), rows + merged.rows
    )
