"""Gathers lines, or stored pieces, into sets of items: the baskets, and the customers' purchases."""

import math
from collections.abc import Callable, Mapping
from functools import partial

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.sales.layout.lists import gather_in_sql, sort_if_scattered, suits_arrays
from pipeline.sales.money import Money
from pipeline.sales.roles import BASKET_COLUMNS, Roles
from pipeline.statements import Hint, Sql, aliased, joined, leading, load, name, sql

# In SQL, lines with amounts take this many times the memory of those without.
_TIMES_THE_BYTES_WITH_AMOUNTS = 3
# Lines with more than a key and an item are this many times the work there, since checking them takes another pass.
_TIMES_THE_WORK_WITH_MORE_COLUMNS = 8


def gather_baskets(
    engine: Engine, lines: WorkingTable, numbered: Sql, blocks: Blocks, check_baskets: Callable[[], object] | None
) -> WorkingTable:
    """Gather `numbered`, which `with_item_ids` has made of the lines, into `Baskets.table`, in one pass over them.

    `check_baskets` is called unless that pass shows that it could refuse nothing.
    """
    pieces = _gather_sets(engine, "pieces", lines, numbered, blocks)
    if check_baskets and (not pieces or _are_suspect(engine, pieces)):
        check_baskets()
    if not pieces:
        return engine.spread(baskets_in_sql(engine, "baskets", numbered, lines.rows))
    types = engine.columns(numbered)
    query = "SELECT count(*), sum(len(item_ids) + 1) FROM $pieces WHERE is_split"
    split_piece_count, split_line_count = engine.row(sql(query, pieces=pieces))
    of_lines = {each: name(each) for each in BASKET_COLUMNS} | {"amount": sql("unnest(amounts) AS amount")}
    columns = leading(value for column, value in of_lines.items() if column in types)
    # The 0 keeps a basket that has no item.
    query = "SELECT basket_key, $columns unnest(item_ids || [0]) AS item_id FROM $pieces WHERE is_split"
    merged = baskets_in_sql(engine, "merged_baskets", sql(query, columns=columns, pieces=pieces), split_line_count or 0)
    whole = sql("$pieces WHERE NOT is_split", pieces=pieces)
    return _all_baskets(engine, whole, pieces.rows - split_piece_count, merged)


def gather_purchases(
    engine: DuckDB, lines: WorkingTable, numbered: Sql, is_kept: Sql, blocks: Blocks
) -> tuple[WorkingTable, int | None]:
    """Gather the numbered lines whose day `is_kept` into the table of `Sales.purchases`.

    Also count all the baskets, if that pass shows that a check could refuse none.
    """
    one_by_one = """SELECT customer, max(day) AS day, [item_id] AS item_ids
        FROM ($lines) WHERE item_id > 0 AND $is_kept GROUP BY customer, basket_key, item_id"""
    has_any = engine.rows(sql("SELECT 1 FROM ($lines) LIMIT 1", lines=numbered))
    if not (has_any and (pieces := _gather_sets(engine, "purchase_pieces", lines, numbered, blocks))):
        return engine.create("purchases", sql(one_by_one, lines=numbered, is_kept=is_kept)), None
    split = sql("SELECT *, unnest(item_ids) AS item_id FROM $pieces WHERE is_split", pieces=pieces)
    merged = engine.create("merged_purchases", sql(one_by_one, lines=split, is_kept=is_kept))
    query = "SELECT customer, day, item_ids FROM $pieces WHERE NOT is_split AND $is_kept UNION ALL FROM $merged"
    purchases = engine.view("purchases", sql(query, pieces=pieces, is_kept=is_kept, merged=merged))
    if _are_suspect(engine, pieces):
        return purchases, None
    query = "SELECT $all - count(*) + count(DISTINCT basket_key) FROM $pieces WHERE is_split"
    return purchases, engine.row(sql(query, all=pieces.rows, pieces=pieces))[0]


def baskets_from_pieces(
    engine: DuckDB, pieces: Sql, split: Sql, codes: WorkingTable, line_count: int, blocks: Blocks
) -> WorkingTable:
    """Make stored pieces into `Baskets.table`. `split` has the keys of the split baskets.

    `pieces` is a query with the columns of `select_pieces`.
    """
    if not _is_worth_arrays(engine, pieces, line_count, blocks):
        return engine.spread(baskets_in_sql(engine, "baskets", lines_of_pieces(engine, pieces, codes), line_count))
    from pipeline.sales.layout import arrays

    tables = {"pieces": pieces, "split": split}
    (piece_count,) = engine.row(sql("SELECT count(*) FROM ($pieces)", pieces=pieces))
    unsplit = sql("FROM ($pieces) ANTI JOIN $split USING (basket_key)", **tables)
    whole = arrays.recode(engine, unsplit, codes, math.ceil(blocks.lines_in_a_block * piece_count / line_count))
    split_lines = lines_of_pieces(engine, sql("FROM ($pieces) SEMI JOIN $split USING (basket_key)", **tables), codes)
    split_piece_count = piece_count - (whole.rows if whole else 0)
    merged = baskets_in_sql(engine, "merged_baskets", split_lines, line_count * split_piece_count // piece_count)
    return _all_baskets(engine, whole, whole.rows, merged) if whole else merged


def select_pieces(pieces: Sql, roles: Roles, money: Money) -> Sql:
    """Give a query for those columns of stored pieces that baskets are made of."""
    columns = list(map(name, roles.basket_columns))
    if roles.amount:
        units = money.units(name("amount"))
        columns.append(sql("list_transform(amounts, lambda amount: $units) AS amounts", units=units))
    return sql("SELECT basket_key, $columns spellings FROM $pieces", columns=leading(columns), pieces=pieces)


def lines_of_pieces(engine: DuckDB, pieces: Sql, codes: Sql) -> Sql:
    """Give the numbered lines of a query for stored pieces, with any money and `BASKET_COLUMNS` that it has."""
    types = engine.columns(pieces)
    amount = sql("unnest(amounts) AS amount," if "amounts" in types else "")
    lines = sql("(SELECT *, $amount unnest(spellings) AS spelling FROM ($pieces))", amount=amount, pieces=pieces)
    kept = {each: each in types for each in BASKET_COLUMNS} | {"amount": "amounts" in types}
    columns = {each: name(each) for each, is_kept in kept.items() if is_kept}
    return with_item_ids(lines, codes, columns)


def with_item_ids(lines: Sql, codes: Sql, columns: Mapping[str, Sql]) -> Sql:
    """Give each line of a basket its item's number. A line without an item has 0, which keeps its basket."""
    query = """SELECT basket_key, $columns coalesce(item_id, 0) AS item_id
        FROM $lines LEFT JOIN $codes USING (spelling) WHERE basket_key IS NOT NULL"""
    picks = leading(aliased(value, each) for each, value in columns.items())
    # The size of a source is often unknown, and its lines must stream past the items' codes.
    return sql(query, lines=lines, codes=codes, columns=picks).hinted(Hint.JOINS_AS_WRITTEN)


def baskets_in_sql(engine: Engine, table: str, lines: Sql, line_count: int) -> WorkingTable:
    """Gather numbered lines into a table with the columns of `Baskets.table`."""
    types = engine.columns(lines)
    of_basket = [name(each) for each in BASKET_COLUMNS if each in types]
    values = {"of_basket": leading(of_basket), "least": leading(sql("min($x) AS $x", x=each) for each in of_basket)}
    if "amount" not in types:
        return gather_in_sql(engine, table, lines, line_count, partial(load, "sales/layout/baskets", **values))
    gather = partial(load, "sales/layout/baskets_with_amounts", money_type=Sql(types["amount"]), **values)
    return gather_in_sql(engine, table, lines, line_count * _TIMES_THE_BYTES_WITH_AMOUNTS, gather)


def _is_worth_arrays(engine: DuckDB, query: Sql, line_count: int, blocks: Blocks) -> bool:
    """Say whether to make baskets of a query's lines, or pieces, with `arrays.py`."""
    work = line_count if len(engine.columns(query)) == 2 else line_count * _TIMES_THE_WORK_WITH_MORE_COLUMNS
    return work > blocks.lines_in_sql and suits_arrays(engine, query)


def _gather_sets(engine: Engine, view: str, lines: WorkingTable, numbered: Sql, blocks: Blocks) -> WorkingTable | None:
    """Gather numbered lines into pieces with `arrays.py`, or give None if they do not suit it."""
    if not (isinstance(engine, DuckDB) and _is_worth_arrays(engine, numbered, lines.rows, blocks)):
        return None
    from pipeline.sales.layout import arrays

    in_order = sort_if_scattered(engine, lines, numbered, blocks)
    return arrays.gather(engine, view, in_order, blocks.lines_in_a_block, arrays.block_to_sets)


def _are_suspect(engine: Engine, pieces: WorkingTable) -> bool:
    """Say whether any key might be reused, or most baskets have their total repeated on each line."""
    types = engine.columns(sql("FROM $pieces", pieces=pieces))
    tests = [sql("min($x) < max($x)", x=name(each)) for each in BASKET_COLUMNS if each in types]
    query = "SELECT 1 FROM $pieces WHERE is_split GROUP BY basket_key HAVING $differ LIMIT 1"
    if tests and engine.rows(sql(query, pieces=pieces, differ=joined(" OR ", tests))):
        return True
    query = """SELECT 2 * count(*) FILTER (may_repeat_total OR is_split) >= count(*)
        FROM $pieces WHERE may_repeat_total OR is_split OR len(item_ids) > 1"""
    return "amounts" in types and bool(engine.row(sql(query, pieces=pieces))[0])


def _all_baskets(engine: Engine, whole: Sql, whole_count: int, merged: WorkingTable) -> WorkingTable:
    """Create the view `baskets`, of those that were one piece and those whose pieces have been merged."""
    columns = list(map(name, engine.columns(sql("FROM $merged", merged=merged))))
    query = sql("SELECT $columns FROM $whole UNION ALL FROM $merged", columns=columns, whole=whole, merged=merged)
    return WorkingTable(engine.view("baskets", query), whole_count + merged.rows)
