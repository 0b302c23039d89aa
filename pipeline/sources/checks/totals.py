"""A spreadsheet's rows of totals, which would pass for the largest customer, or for a basket with every item."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import FILE, Needs, Rows, Table, find
from pipeline.sources.conditions import user_sql
from pipeline.sources.files.file import DataFile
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
_COLUMNS_TO_ADD, _ENOUGH_TERMS = 30, 7


class Total(NamedTuple):
    column: str
    cell: str
    place: str


def find_in(engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs, said: str) -> list[Total]:
    """By the key or the first column. The user's SQL, `said`, judges one that it spells out with its column."""
    keys = [find(each, rows.types) for each in (*needs.key, *needs.within)]
    found = []
    for column in dict.fromkeys([*keys, *rows.columns[: needs.wants_first]]):
        if rows.type_of(column) != "VARCHAR":
            continue
        pattern = f"{TOTAL}|(?-i:{MARGIN}|{_SUBTOTAL})" if needs.wants_first else TOTAL
        values = {"cell": rows.typed_as(column), "rows": rows.query}
        has_words = sql("true" if needs.wants_first else "cell >= ':' AND NOT contains(cell, '0')")
        query = load(
            "sources/checks/totals",
            file=name(FILE) if files else sql("0"),
            pattern=pattern,
            has_words=has_words,
            **values,
        )
        for cell, file, most in engine.rows(query):
            is_judged = render(cell.strip()) in said and fold(column) in user_sql.words(said)
            # A customer or a group may be called Total, but then has many rows.
            if (most > 1 and column not in keys[: len(needs.key)]) or is_judged:
                continue
            part = None if re.fullmatch(TOTAL, cell) else re.fullmatch(_SUBTOTAL, cell)
            query = sql("SELECT 1 FROM ($rows) AS source WHERE $cell = $part LIMIT 1", part=part and part[1], **values)
            if not part or engine.rows(query):
                found.append(Total(column, cell, str(files[file]) if files else "The source"))
    return found


def check_last_row(engine: Engine, table: Table, columns: Sequence[Sql]) -> None:
    """With no cell to call it a total, a row is known as one by being the sum of the others in every column."""
    numbers = [sql("coalesce(TRY_CAST($x AS DOUBLE), 0)", x=each) for each in columns[:_COLUMNS_TO_ADD]]
    sums = [sql("(last($x), sum($x), count(*) FILTER ($x <> 0))", x=each) for each in numbers]
    rows, *found = engine.row(sql("SELECT count(*), $sums FROM $table", sums=sums, table=name(table.name)))
    # Among a few small numbers, that happens by chance.
    terms = sum(filled - 1 for _, _, filled in found if filled > 2)
    if (
        terms >= _ENOUGH_TERMS
        and all(last >= 0 and math.isclose(2 * last, total) for last, total, _ in found)
        and any(last > 0 for last, _, _ in found)
    ):
        raise InputError(
            f"The last row, row {rows:,}, looks like a row of totals: it is the sum of the others in every column. "
            "Delete it or, if it is a row like the others, move it up."
        )


def without(totals: Sequence[Total], rows: Rows) -> Sql:
    return all_of(sql("$x IS DISTINCT FROM $cell", x=rows.typed_as(each.column), cell=each.cell) for each in totals)


def refusal(total: Total) -> InputError:
    column = total.column if total.column.isidentifier() else name(total.column).replace('"', r"\"")
    return InputError(
        f"{total.place} has what looks like a row of totals: its {total.column} is {total.cell.strip()!r}. "
        f'Delete it, or say which rows count, as in --where "{column} IS DISTINCT FROM {render(total.cell.strip())}".'
    )
