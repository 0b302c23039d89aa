"""Gathers lines into lists, by SQL or by `arrays.py`. A table of lines that is passed here must know its `rows`."""

import math
import re
from collections.abc import Callable, Container, Mapping
from functools import partial

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.statements import Hint, Sql, load, name, sql

# Gathering in SQL holds this much memory for each line. Lists cannot spill, so many lines go in batches.
_BYTES_PER_LINE = 40
# So many of a source's first lines show whether each basket's lines lie close together.
_SAMPLED_LINES = 20_000
# They do not if the sample has more baskets than this for each line.
_MAX_BASKETS_PER_LINE = 0.7
_BASKETS_QUERY = partial(load, "sales/layout/baskets")
# Matches the types, and the structs of them, that come back from Arrow unchanged.
_ARROW_SAFE_TYPE = re.compile(
    r"(?:STRUCT|U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|VARCHAR|BOOLEAN|DOUBLE|DATE|TIMESTAMP|part\d+|group_key|value|\W)+"
)


def gather_baskets(
    engine: Engine, lines: WorkingTable, codes: Sql, blocks: Blocks, check_baskets: Callable[[], object] | None
) -> WorkingTable:
    """Gather the lines into one row per basket, (basket_key, item_ids), in one pass over them.

    `check_baskets` is called unless that pass shows that no basket has lines of two days.
    """
    numbered = _with_item_ids(lines, codes, with_day=bool(check_baskets))
    if not (isinstance(engine, DuckDB) and _suits_arrays(engine, numbered, lines.rows, blocks)):
        if check_baskets:
            check_baskets()
        return engine.spread(gather_in_sql(engine, "baskets", numbered, lines.rows))
    from pipeline.sales.layout import arrays

    in_order = _sort_if_scattered(engine, lines, numbered, blocks)
    pieces = arrays.gather(engine, "pieces", in_order, blocks.lines_in_a_block, arrays.block_to_sets)
    spans_days = "SELECT 1 FROM $pieces WHERE is_split GROUP BY basket_key HAVING min(day) < max(day) LIMIT 1"
    if check_baskets and engine.rows(sql(spans_days, pieces=pieces)):
        check_baskets()
    query = "SELECT count(*), sum(len(item_ids) + 1) FROM $pieces WHERE is_split"
    split_piece_count, split_line_count = engine.row(sql(query, pieces=pieces))
    # The 0 keeps a basket that has no item.
    query = "SELECT basket_key, unnest(item_ids || [0]) AS item_id FROM $pieces WHERE is_split"
    merged = gather_in_sql(engine, "merged_baskets", sql(query, pieces=pieces), split_line_count or 0)
    whole = sql("$pieces WHERE NOT is_split", pieces=pieces)
    return _all_baskets(engine, whole, pieces.rows - split_piece_count, merged)


def gather_pieces(
    engine: DuckDB, lines: WorkingTable, encoded: Sql, list_names: Mapping[str, str], blocks: Blocks
) -> tuple[WorkingTable, Sql]:
    """Gather `encoded`, a query over `lines`, into pieces to store. Also give the pieces whose basket may be split.

    Each column in `list_names` becomes a list of its new name. A piece's lines agree in all the other columns.
    """
    if not _suits_arrays(engine, encoded, lines.rows, blocks, list_names):
        template = "list_transform(lines, lambda line: line.$column) AS $list"
        lists = [sql(template, column=name(column), list=name(plural)) for column, plural in list_names.items()]
        gather = partial(load, "sales/layout/pieces", list_columns=list(map(name, list_names)), lists=lists)
        # A line counts towards the memory once for each list.
        pieces = gather_in_sql(engine, "added_pieces", encoded, lines.rows * len(list_names), gather)
        return pieces, pieces
    from pipeline.sales.layout import arrays

    in_order, to_pieces = _sort_if_scattered(engine, lines, encoded, blocks), partial(arrays.block_to_lists, list_names)
    pieces = arrays.gather(engine, "marked_pieces", in_order, blocks.lines_in_a_block, to_pieces)
    types = engine.columns(encoded)  # Some change on their way through Arrow.
    casts = [
        sql("CAST($list AS $kind) AS $list", list=name(plural), kind=Sql(f"{types[column]}[]"))
        for column, plural in list_names.items()
    ]
    query = sql("SELECT * EXCLUDE (is_split) REPLACE ($casts) FROM $pieces", casts=casts, pieces=pieces)
    maybe_split = sql("(SELECT basket_key FROM $pieces WHERE is_split)", pieces=pieces)
    return WorkingTable(engine.view("added_pieces", query), pieces.rows), maybe_split


def baskets_from_pieces(
    engine: DuckDB, pieces: WorkingTable, split: WorkingTable, codes: WorkingTable, line_count: int, blocks: Blocks
) -> WorkingTable:
    """Make stored pieces into one row per basket, (basket_key, item_ids). `split` has the keys of the split baskets."""

    def lines_of(rows: Sql) -> Sql:
        lines = sql("(SELECT basket_key, unnest(spellings) AS spelling FROM $rows) AS lines", rows=rows)
        return _with_item_ids(lines, codes, with_day=False)

    if not _suits_arrays(engine, lines_of(pieces), line_count, blocks):
        return engine.spread(gather_in_sql(engine, "baskets", lines_of(pieces), line_count))
    from pipeline.sales.layout import arrays

    tables = {"pieces": pieces, "split": split}
    (piece_count,) = engine.row(sql("SELECT count(*) FROM $pieces", pieces=pieces))
    unsplit = sql("SELECT basket_key, spellings FROM $pieces ANTI JOIN $split USING (basket_key)", **tables)
    whole = arrays.recode(engine, unsplit, codes, math.ceil(blocks.lines_in_a_block * piece_count / line_count))
    split_lines = lines_of(sql("$pieces SEMI JOIN $split USING (basket_key)", **tables))
    split_piece_count = piece_count - (whole.rows if whole else 0)
    merged = gather_in_sql(engine, "merged_baskets", split_lines, line_count * split_piece_count // piece_count)
    return _all_baskets(engine, whole, whole.rows, merged) if whole else merged


def gather_in_sql(
    engine: Engine, table: str, lines: Sql, line_count: int, gather: Callable[..., Sql] = _BASKETS_QUERY
) -> WorkingTable:
    """Create a table from the query that `gather` makes of the lines, in as many batches as the memory asks for."""
    batches = math.ceil(line_count * _BYTES_PER_LINE / engine.memory) if engine.memory else 1
    if batches < 2:
        return engine.create(table, gather(lines=lines).hinted(Hint.JOINS_AS_WRITTEN))
    copy = engine.create("numbered_lines", lines)
    batch = "SELECT * FROM $lines WHERE hash(basket_key) % $batches = $at"
    queries = (gather(lines=sql(batch, lines=copy, batches=batches, at=at)) for at in range(batches))
    gathered = create_in_parts(engine, table, (each.hinted(Hint.JOINS_AS_WRITTEN) for each in queries))
    engine.drop(copy)
    return gathered


def _with_item_ids(lines: Sql, codes: Sql, *, with_day: bool) -> Sql:
    """Give each line of a basket its item's number. A line without an item has 0, which keeps its basket."""
    query = """SELECT basket_key, $day coalesce(item_id, 0) AS item_id
        FROM $lines LEFT JOIN $codes USING (spelling) WHERE basket_key IS NOT NULL"""
    # The size of a source is often unknown, and its lines must stream past the items' codes.
    return sql(query, lines=lines, codes=codes, day=sql("day," if with_day else "")).hinted(Hint.JOINS_AS_WRITTEN)


def _suits_arrays(engine: DuckDB, lines: Sql, line_count: int, blocks: Blocks, ignored: Container[str] = ()) -> bool:
    """Say whether the lines are many, and all their columns but the `ignored` can pass through Arrow unchanged."""
    return line_count > blocks.lines_in_sql and all(
        _ARROW_SAFE_TYPE.fullmatch(kind) for column, kind in engine.columns(lines).items() if column not in ignored
    )


def _sort_if_scattered(engine: DuckDB, lines: WorkingTable, query: Sql, blocks: Blocks) -> Sql:
    """Sort a query over the lines by basket, unless each basket's lines lie close together, as is usual."""
    test = "SELECT count(DISTINCT basket_key) > $most * count(basket_key) FROM (SELECT basket_key FROM $lines LIMIT $n)"
    sample_size = min(_SAMPLED_LINES, blocks.lines_in_a_block)
    (is_scattered,) = engine.row(sql(test, most=_MAX_BASKETS_PER_LINE, lines=lines, n=sample_size))
    return sql("$query\nORDER BY basket_key", query=query) if is_scattered else query


def _all_baskets(engine: DuckDB, whole: Sql, whole_count: int, merged: WorkingTable) -> WorkingTable:
    """Create the view `baskets`, of those that were one piece and those whose pieces have been merged."""
    query = "SELECT basket_key, item_ids FROM $whole UNION ALL SELECT basket_key, item_ids FROM $merged"
    return WorkingTable(engine.view("baskets", sql(query, whole=whole, merged=merged)), whole_count + merged.rows)
