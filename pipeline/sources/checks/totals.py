"""Finds a spreadsheet's rows of totals, which would pass for the largest customer, or for a basket with every item."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import FILE, Needs, Rows, SourceTable
from pipeline.sources.conditions import user_sql
from pipeline.sources.origins import Origin
from pipeline.sources.source import Source
from pipeline.statements import Sql, all_of, load, name, render, sql
from pipeline.text import fold

# As Excel and Calc write it, in their commoner languages.
TOTAL = (
    r"(?i)\s*((grand|sub)[ -]?)?(totals?( (result|général|general|geral))?|totale( complessivo)?|(eind)?totaal"
    r"|gesamt(ergebnis|summe)?|summe|итого|общий итог|合计|总计|合計|総計):?\s*"
)
# pandas and R call their margins so.
MARGIN = "All|Sum"
_SUBTOTAL = r"(.+) (?:Total|Result)"
# A last row is tested as a sum in so many columns, and must be the sum of at least so many cells in all.
_MAX_SUMMED_COLUMNS, _MIN_TERMS = 30, 7


class TotalRow(NamedTuple):
    """A row of totals, known by its cell in one column. `place` names its file."""

    column: str
    cell: str
    place: str


def find_rows(engine: Engine, origin: Origin, source: Source, needs: Needs) -> list[TotalRow]:
    """Find rows whose key or first cell reads as a total, unless the user's SQL spells out that cell and its column."""
    # A long table of sales that has types never was a spreadsheet.
    if not (rows := origin.rows) or not (origin.has_text or needs.wants_first):
        return []
    columns = [each for key in (*needs.key, *needs.within) for each in rows.columns if fold(each) == fold(key)]
    # Most receipts and customers have digits in them, which is far quicker to see.
    pattern, could_match = TOTAL, sql("cell >= ':' AND NOT contains(cell, '0') AND cell[-1] NOT BETWEEN '0' AND '9'")
    if needs.wants_first:
        columns, pattern, could_match = columns + rows.columns[:1], f"{TOTAL}|(?-i:{MARGIN}|{_SUBTOTAL})", sql("true")
    user_text, totals = f"{source.query} {source.where}", []
    for column in dict.fromkeys(each for each in columns if rows.type_of(each) == "VARCHAR"):
        values = {"cell": rows.original(column), "rows": rows.query, "file": name(FILE) if origin.files else sql("0")}
        query = load("sources/checks/totals", pattern=pattern, could_match=could_match, **values)
        for cell, file, times in engine.rows(query):
            is_spelt_out = render(cell.strip()) in user_text and fold(column) in user_sql.words(user_text)
            # A customer or a group may be called Total, but then has many rows.
            if is_spelt_out or (times > 1 and fold(column) not in map(fold, needs.key)):
                continue
            # "North Total" is a subtotal only if there is a "North".
            subtotal = None if re.fullmatch(TOTAL, cell) else re.fullmatch(_SUBTOTAL, cell)
            has_group = "SELECT 1 FROM ($rows) AS source WHERE $cell = $group LIMIT 1"
            if not subtotal or engine.rows(sql(has_group, group=subtotal[1], **values)):
                totals.append(TotalRow(column, cell, str(origin.files[file]) if origin.files else "The source"))
    return totals


def check_filtered_out(engine: Engine, table: SourceTable, totals: Sequence[TotalRow]) -> None:
    """Refuse a row of totals that is still in the table after `--where`."""
    query = "SELECT 1 FROM $table WHERE trim(CAST($x AS VARCHAR)) = $cell LIMIT 1"
    for each in totals:
        if engine.rows(sql(query, table=name(table.name), x=name(each.column), cell=each.cell.strip())):
            raise refusal(each)


def check_last_row(engine: Engine, table: SourceTable, columns: Sequence[Sql]) -> None:
    """Refuse a last row that is the sum of the others in every column, though no cell calls it a total."""
    numbers = [sql("coalesce(TRY_CAST($x AS DOUBLE), 0)", x=each) for each in columns[:_MAX_SUMMED_COLUMNS]]
    sums = [sql("(last($x), sum($x), count(*) FILTER ($x <> 0))", x=each) for each in numbers]
    rows, *figures = engine.row(sql("SELECT count(*), $sums FROM $table", sums=sums, table=name(table.name)))
    # Among a few small numbers, that happens by chance.
    terms = sum(filled - 1 for _, _, filled in figures if filled > 2)
    if (
        terms >= _MIN_TERMS
        and all(last >= 0 and math.isclose(2 * last, total) for last, total, _ in figures)
        and any(last > 0 for last, _, _ in figures)
    ):
        raise InputError(
            f"The last row, row {rows:,}, looks like a row of totals: it is the sum of the others in every column. "
            "Delete it or, if it is a row like the others, move it up."
        )


def without(totals: Sequence[TotalRow], rows: Rows) -> Sql:
    return all_of(sql("$x IS DISTINCT FROM $cell", x=rows.original(each.column), cell=each.cell) for each in totals)


def refusal(total: TotalRow) -> InputError:
    column = total.column if total.column.isidentifier() else name(total.column).replace('"', r"\"")
    return InputError(
        f"{total.place} has what looks like a row of totals: its {total.column} is {total.cell.strip()!r}. "
        f'Delete it, or say which rows count, as in --where "{column} IS DISTINCT FROM {render(total.cell.strip())}".'
    )
