"""Gathers lines into the pieces that are stored, and has the steps that `sets.py` shares with that.

Either works by SQL or by `arrays.py`. A table of lines that is passed to them must know its `rows`.
"""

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
# Matches the types, and the structs of them, that come back from Arrow unchanged.
_ARROW_SAFE_TYPE = re.compile(
    r"(?:STRUCT|U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|VARCHAR|BOOLEAN|DOUBLE|DATE|TIMESTAMP|part\d+|group_key|value|\W)+"
)


def gather_pieces(
    engine: DuckDB, lines: WorkingTable, encoded: Sql, list_names: Mapping[str, str], blocks: Blocks
) -> tuple[WorkingTable, Sql]:
    """Gather `encoded`, a query over `lines`, into pieces to store. Also give the pieces whose basket may be split.

    Each column in `list_names` becomes a list of its new name. A piece's lines agree in all the other columns.
    """
    if not (lines.rows > blocks.lines_in_sql and suits_arrays(engine, encoded, list_names)):
        template = "list_transform(lines, lambda line: line.$column) AS $list"
        lists = [sql(template, column=name(column), list=name(plural)) for column, plural in list_names.items()]
        gather = partial(load, "sales/layout/pieces", list_columns=list(map(name, list_names)), lists=lists)
        # A line counts towards the memory once for each list.
        pieces = gather_in_sql(engine, "added_pieces", encoded, lines.rows * len(list_names), gather)
        return pieces, pieces
    from pipeline.sales.layout import arrays

    in_order, to_pieces = sort_if_scattered(engine, lines, encoded, blocks), partial(arrays.block_to_lists, list_names)
    pieces = arrays.gather(engine, "marked_pieces", in_order, blocks.lines_in_a_block, to_pieces)
    types = engine.columns(encoded)  # Some change on their way through Arrow.
    casts = [
        sql("CAST($list AS $kind) AS $list", list=name(plural), kind=Sql(f"{types[column]}[]"))
        for column, plural in list_names.items()
    ]
    query = sql("SELECT * EXCLUDE (is_split) REPLACE ($casts) FROM $pieces", casts=casts, pieces=pieces)
    maybe_split = sql("(SELECT basket_key FROM $pieces WHERE is_split)", pieces=pieces)
    return WorkingTable(engine.view("added_pieces", query), pieces.rows), maybe_split


def gather_in_sql(engine: Engine, table: str, lines: Sql, line_count: int, gather: Callable[..., Sql]) -> WorkingTable:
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


def suits_arrays(engine: DuckDB, query: Sql, ignored: Container[str] = ()) -> bool:
    """Say whether all the columns of a query but the `ignored` can pass through Arrow unchanged."""
    types = engine.columns(query)
    return all(_ARROW_SAFE_TYPE.fullmatch(kind) for column, kind in types.items() if column not in ignored)


def sort_if_scattered(engine: DuckDB, lines: WorkingTable, query: Sql, blocks: Blocks) -> Sql:
    """Sort a query over the lines by basket, unless each basket's lines lie close together, as is usual."""
    test = "SELECT count(DISTINCT basket_key) > $most * count(basket_key) FROM (SELECT basket_key FROM $lines LIMIT $n)"
    sample_size = min(_SAMPLED_LINES, blocks.lines_in_a_block)
    (is_scattered,) = engine.row(sql(test, most=_MAX_BASKETS_PER_LINE, lines=lines, n=sample_size))
    return sql("$query\nORDER BY basket_key", query=query) if is_scattered else query
