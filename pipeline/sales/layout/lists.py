"""Gathering numbered lines into a sorted list for each basket."""

import math
import re
from collections.abc import Callable, Container, Mapping
from functools import partial

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.statements import Hint, Sql, load, name, sql

# What gathering a line in SQL holds in memory. Lists cannot spill, so many lines go in batches.
_BYTES_PER_LINE = 40
# A source's first lines show whether each basket's lines lie close together. So many are enough.
_SAMPLED_LINES = 20_000
_BASKETS = partial(load, "sales/layout/baskets")
# A key that comes back from Arrow as it went, since all its parts are of these types.
_PORTABLE = re.compile(
    r"(?:STRUCT|U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|VARCHAR|BOOLEAN|DOUBLE|DATE|TIMESTAMP|part\d+|group_key|value|\W)+"
)


def of_baskets(
    engine: Engine,
    lines: WorkingTable,
    codes: WorkingTable,
    count: int,
    blocks: Blocks,
    check_baskets: Callable[[], object] | None,
) -> WorkingTable:
    """(basket_key, item_ids), from `count` lines, in one pass over them.

    `check_baskets` is called unless that pass shows that no basket has lines of two days.
    """
    beside = sql("day," if check_baskets else "")
    numbered = load("sales/layout/numbered_lines", lines=lines, codes=codes, beside=beside).hinted(
        Hint.JOINS_AS_WRITTEN
    )
    if not (isinstance(engine, DuckDB) and _is_for_arrays(engine, numbered, count, blocks)):
        if check_baskets:
            check_baskets()
        return engine.spread(in_sql(engine, "baskets", numbered, count))
    from pipeline.sales.layout import arrays

    pieces = arrays.pieces(engine, _close_together(engine, lines, numbered, blocks), blocks.lines_in_a_block)
    spanning = "SELECT 1 FROM $pieces WHERE is_split GROUP BY basket_key HAVING min(day) < max(day) LIMIT 1"
    if check_baskets and engine.rows(sql(spanning, pieces=pieces)):
        check_baskets()
    split_pieces, split_lines = engine.row(
        sql("SELECT count(*), sum(len(item_ids) + 1) FROM $pieces WHERE is_split", pieces=pieces)
    )
    merged = in_sql(engine, "merged_baskets", load("sales/layout/split_lines", pieces=pieces), split_lines or 0)
    whole = sql("SELECT basket_key, item_ids FROM $pieces WHERE NOT is_split", pieces=pieces)
    return _united(engine, whole, pieces.rows - split_pieces, merged)


def of_pieces(
    engine: DuckDB, lines: WorkingTable, coded: Sql, lists: Mapping[str, str], blocks: Blocks
) -> tuple[WorkingTable, Sql]:
    """The coded lines, with the columns in `lists` gathered into lists of those new names.

    A row is a piece of a basket: lines that agree in all the other columns. Also gives the pieces whose basket may
    have others.
    """
    if not _is_for_arrays(engine, coded, lines.rows, blocks, lists):
        parts = [sql("list_transform(lines, lambda line: line.$x) AS $to", x=name(x), to=name(lists[x])) for x in lists]
        gather = partial(load, "sales/layout/pieces", listed=list(map(name, lists)), lists=parts)
        return (pieces := in_sql(engine, "added_pieces", coded, lines.rows * len(lists), gather)), pieces
    from pipeline.sales.layout import arrays

    marked = arrays.listed(engine, _close_together(engine, lines, coded, blocks), lists, blocks.lines_in_a_block)
    types = engine.columns(coded)  # Some change on their way through Arrow.
    casts = [sql("CAST($x AS $kind[]) AS $x", x=name(called), kind=Sql(types[each])) for each, called in lists.items()]
    query = sql("SELECT * EXCLUDE (is_split) REPLACE ($casts) FROM $marked", casts=casts, marked=marked)
    view = engine.view("listed_pieces", query)
    return WorkingTable(view, marked.rows), sql("(SELECT basket_key FROM $marked WHERE is_split)", marked=marked)


def recoded(
    engine: DuckDB, pieces: WorkingTable, split: WorkingTable, codes: WorkingTable, count: int, blocks: Blocks
) -> WorkingTable:
    """(basket_key, item_ids), from such pieces of `count` lines. `split` has the baskets with several."""

    def numbered(rows: Sql) -> Sql:
        lines = sql("(SELECT basket_key, unnest(spellings) AS spelling FROM $rows) AS lines", rows=rows)
        return load("sales/layout/numbered_lines", lines=lines, codes=codes, beside=sql("")).hinted(
            Hint.JOINS_AS_WRITTEN
        )

    if not _is_for_arrays(engine, numbered(pieces), count, blocks):
        return engine.spread(in_sql(engine, "baskets", numbered(pieces), count))
    from pipeline.sales.layout import arrays

    (total,) = engine.row(sql("SELECT count(*) FROM $pieces", pieces=pieces))
    alone = sql(
        "SELECT basket_key, spellings FROM $pieces ANTI JOIN $split USING (basket_key)", pieces=pieces, split=split
    )
    whole = arrays.recoded(engine, alone, codes, math.ceil(blocks.lines_in_a_block * total / count))
    others = numbered(sql("$pieces SEMI JOIN $split USING (basket_key)", pieces=pieces, split=split))
    merged = in_sql(engine, "merged_baskets", others, count * (total - (whole.rows if whole else 0)) // total)
    return _united(engine, sql("SELECT * FROM $whole", whole=whole), whole.rows, merged) if whole else merged


def in_sql(engine: Engine, table: str, lines: Sql, count: int, gather: Callable[..., Sql] = _BASKETS) -> WorkingTable:
    """The table that `gather` makes of `count` lines, in as many batches as the memory asks for."""
    batches = math.ceil(count * _BYTES_PER_LINE / engine.memory) if engine.memory else 1
    if batches < 2:
        return engine.create(table, gather(lines=lines).hinted(Hint.JOINS_AS_WRITTEN))
    stored = engine.create("numbered_lines", lines)
    batch = "SELECT * FROM $lines WHERE hash(basket_key) % $of = $at"
    parts = (
        gather(lines=sql(batch, lines=stored, of=batches, at=at)).hinted(Hint.JOINS_AS_WRITTEN) for at in range(batches)
    )
    made = create_in_parts(engine, table, parts)
    engine.drop(stored)
    return made


def _is_for_arrays(engine: DuckDB, lines: Sql, count: int, blocks: Blocks, listed: Container[str] = ()) -> bool:
    return count > blocks.lines_in_sql and all(
        _PORTABLE.fullmatch(kind) for column, kind in engine.columns(lines).items() if column not in listed
    )


def _close_together(engine: DuckDB, lines: WorkingTable, numbered: Sql, blocks: Blocks) -> Sql:
    """A receipt's lines nearly always lie close together. Where they do not, they are put in order first."""
    (is_scattered,) = engine.row(
        load("sales/layout/is_scattered", lines=lines, most=min(_SAMPLED_LINES, blocks.lines_in_a_block))
    )
    return sql("$lines\nORDER BY basket_key", lines=numbered) if is_scattered else numbered


def _united(engine: DuckDB, whole: Sql, rows: int, merged: WorkingTable) -> WorkingTable:
    return WorkingTable(
        engine.view("baskets", load("sales/layout/whole_baskets", whole=whole, merged=merged)), rows + merged.rows
    )
