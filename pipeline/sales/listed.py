"""Makes sales lines of rows that list an order's items in one cell, each with its own units and money."""

from dataclasses import replace

from pipeline import values
from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sales import amounts
from pipeline.sales.roles import Roles
from pipeline.sources.columns import SourceTable
from pipeline.sources.reader import reader_for
from pipeline.sources.shapes import entries, layouts
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, load, name, sql

# The entry of `Delivery.readings` which says that the amounts were shared out.
SHARED_AMOUNTS = ("the money of a cell with several items", "shared out")
UNITS = "quantity (from --item)"
_ROW, _PLACE, _OWN_AMOUNT = "(row)", "(place in the cell)", "(amount of the entry)"
# No item's price is taken to be under this share of the mean price.
_LEAST_PRICE = 0.01


def one_item_to_a_row(engine: Engine, table: SourceTable, source: Source, roles: Roles) -> tuple[SourceTable, Roles]:
    """Give each item that a cell lists a row of its own. If the cells count their items, that is the quantity."""
    assert roles.item
    item, kind = table.find(roles.item), table.type_of(roles.item)
    if not (roles.item_delimiter or kind.endswith("]")):
        return table, roles
    if roles.label or not reader_for(engine).can_split_lists:
        raise InputError(
            f"A cell of {item} lists several items, but {'--label' if roles.label else '--engine spark'} needs one "
            "item to a row. Leave that out, or export a row for each item."
        )
    cell = values.as_text(name(item), kind)
    style = None if kind.endswith("]") else entries.find_style(engine, table.name, cell)
    if kind.endswith("]"):
        listed, kind = name(item), kind.rpartition("[")[0]
    elif style and roles.item_delimiter:
        listed, kind = style.split(cell, roles.item_delimiter), "VARCHAR"
    else:
        listed, kind = layouts.split_cell(engine, table, cell, roles.item_delimiter, item), "VARCHAR"
    query = _split_rows(table, item, listed, style, is_numbered=bool(roles.amount))
    types = table.types | {item: kind} | ({UNITS: "DOUBLE"} if style else {})
    table = replace(table, name=str(engine.view("split_rows", query)), types=types, is_in_order=False)
    if source.delivery and style:
        source.delivery.readings.add((item, style.cell))
    if roles.amount:
        table = _share_amounts(engine.local, table, item, source, style)
    return table, replace(roles, quantity=UNITS) if style else roles


def _split_rows(table: SourceTable, item: str, listed: Sql, style: entries.EntryStyle | None, is_numbered: bool) -> Sql:
    """Build the query for a row for each entry. With `is_numbered`, each says which row and place it came from."""
    template = 'SELECT *, CASE WHEN len($listed) > 0 THEN $listed ELSE [NULL] END AS "(entries)", $row FROM $table'
    row = aliased(sql("row_number() OVER ()" if is_numbered else "0"), _ROW)
    query = sql(
        'SELECT * EXCLUDE ("(entries)") REPLACE (unnest("(entries)") AS $item), '
        'generate_subscripts("(entries)", 1) AS $place FROM ($rows)',
        item=name(item),
        place=name(_PLACE),
        rows=sql(template, listed=listed, row=row, table=name(table.name)),
    )
    if not style:
        return query
    number = "TRY_CAST(regexp_extract($entry, $pattern, 1) AS DOUBLE)"
    picks = {UNITS: style.units, _OWN_AMOUNT: style.amount}
    added = [aliased(sql(number, entry=name(item), pattern=each), alias) for alias, each in picks.items() if each]
    named = aliased(sql("regexp_extract($entry, $pattern, 1)", entry=name(item), pattern=style.item), item)
    return sql("SELECT * REPLACE ($named), $added FROM ($rows)", named=named, added=added, rows=query)


def _share_amounts(
    engine: DuckDB, table: SourceTable, item: str, source: Source, style: entries.EntryStyle | None
) -> SourceTable:
    """Share each row's amount among its items: by their own totals if the cell has those, and else by their prices."""
    rows = engine.create("listed_rows", sql("FROM $table", table=name(table.name)))
    columns = {"amount": amounts.source_amount(table), "row": name(_ROW), "place": name(_PLACE)}
    if style and style.amount:
        weighted = sql('SELECT *, abs(coalesce($own, 0)) AS "(weight)" FROM $rows', own=name(_OWN_AMOUNT), rows=rows)
    else:
        tidy_item = values.as_text(name(item), table.types[item])
        units = sql("abs(coalesce($units, 0))", units=name(UNITS)) if style else sql("1")
        query = "SELECT $row AS row, $item AS item, $units AS units, $amount AS total FROM $rows"
        prices = _estimate_prices(engine, sql(query, item=tidy_item, units=units, rows=rows, **columns))
        query = """SELECT lines.*, coalesce($units * coalesce("(price)", 1), 0) AS "(weight)"
            FROM $rows AS lines LEFT JOIN $prices ON "(item)" = $item"""
        weighted = sql(query, units=units, rows=rows, prices=prices, item=tidy_item)
        engine.progress.notice(
            f"A cell of {item} lists several items, so its --amount is shared among them by the prices that best fit "
            "all the totals. The money of baskets, days and customers is exact, and that of an item is an estimate."
        )
        if source.delivery:
            source.delivery.readings.add(SHARED_AMOUNTS)
    query = load("sales/shared_amounts", lines=weighted, column=name(amounts.COLUMN), **columns)
    shared = engine.create("shared_rows", query)
    return replace(table, name=str(shared), types=table.types | {amounts.COLUMN: "DOUBLE"})


def _estimate_prices(engine: DuckDB, lines: Sql) -> WorkingTable:
    """Find by least squares the prices with which the rows' units add up to their totals.

    `lines` has (row, item, units, total). A price that the totals do not settle stays near the mean.
    """
    import numpy as np
    import pyarrow
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    known = engine.arrays(sql("FROM ($lines) WHERE item IS NOT NULL AND units > 0 AND total > 0", lines=lines))
    items, item_numbers = np.unique(known["item"], return_inverse=True)
    rows, first_lines, row_numbers = np.unique(known["row"], return_index=True, return_inverse=True)
    units, totals, prices = known["units"].astype(float), known["total"].astype(float), np.zeros(0)
    if len(items):
        mean_price = totals[first_lines].sum() / units.sum()
        # Each row is divided by its total, so that a coupon on a large order counts no more than one on a small order.
        matrix = sparse.csr_array((units / totals, (row_numbers, item_numbers)))
        prices = lsqr(matrix, np.ones(len(rows)), x0=np.full(len(items), mean_price), atol=1e-10, btol=1e-10)[0]
        prices = np.maximum(prices, _LEAST_PRICE * mean_price)
    with engine.borrowing(
        pyarrow.table({"(item)": pyarrow.array(items, pyarrow.string()), "(price)": prices})
    ) as query:
        return engine.create("estimated_prices", query)
