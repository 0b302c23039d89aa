"""Checks for keys that have lost digits, and for columns that an export fills on only one line of each basket."""

import shlex
from collections.abc import Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.options.fields import join_names
from pipeline.sources.columns import Needs, Rows, SourceTable
from pipeline.sources.conditions import user_sql
from pipeline.statements import Sql, name, sql
from pipeline.text import fold
from pipeline.values import EXACT_WHOLE

# From these sizes on, a float cannot hold every whole number.
_EXACT_BELOW = {"DOUBLE": EXACT_WHOLE, "FLOAT": 2**24}
# A long number as a spreadsheet rounds it, such as 5.01235E+12.
_ROUNDED = r"\s*-?\d([.,]\d+)?[eE]\+0?(1[1-9]|[2-9]\d)\s*"
_SAMPLE_LINES = 5_000


def check_digits(engine: Engine, table: SourceTable, identifiers: Sequence[str]) -> None:
    """Refuse long numbers that a float or a spreadsheet has rounded, since different ones would be merged."""
    for each in identifiers:
        if (kind := table.type_of(each)) in _EXACT_BELOW:
            test = sql("abs($x) >= $limit AND NOT isnan($x)", x=name(each), limit=_EXACT_BELOW[kind])
        elif kind == "VARCHAR" and table.has_text:
            template = (
                "CASE WHEN $x < ':' AND strlen($x) > 7 AND contains($x, '+') THEN regexp_full_match($x, $rounded) END"
            )
            test = sql(template, x=name(each), rounded=_ROUNDED)
        else:
            continue
        query = sql("SELECT $x FROM $table WHERE $test LIMIT 1", x=name(each), table=name(table.name), test=test)
        for (value,) in engine.rows(query):
            raise InputError(
                f"Column {table.find(each)} holds {value}, a long number that has lost its last digits, so different "
                "values may have become one. Export the column again, as text or as whole numbers."
            )


def check_filled(engine: Engine, rows: Rows, selected: Rows, needs: Needs, where: str | None) -> None:
    """Refuse a basket's column that has a value on only one of its lines. `selected` are the rows after `--where`."""
    for each in needs.basket_facts:
        if each not in needs.key and _is_filled_once(engine, rows, needs.key, each, min_baskets=3):
            raise _filled_once(each, "the other lines would be parted from it")
    in_condition = user_sql.words(where or "") - set(map(fold, needs.identifiers))
    for each in rows.columns:
        is_suspect = fold(each) in in_condition and _is_filled_once(engine, rows, needs.key, each, min_baskets=1)
        if is_suspect and has_one_line_per_basket(engine, selected.query, needs.key):
            raise _filled_once(each, "--where would keep only that line")


def has_one_line_per_basket(engine: Engine, lines: Sql, key: Sequence[str]) -> bool:
    query = "SELECT 1 FROM ($lines) AS lines GROUP BY $key HAVING count(*) > 1 LIMIT 1"
    return not engine.rows(sql(query, lines=lines, key=list(map(name, key))))


def _is_filled_once(engine: Engine, rows: Rows, key: Sequence[str], column: str, min_baskets: int) -> bool:
    """Whether most baskets of several lines have the column's value on just one line, and none has it on more."""

    def count_baskets(lines: Sql) -> tuple[int, ...]:
        query = """SELECT count(*), count(*) FILTER (filled = 1), count(*) FILTER (filled > 1)
            FROM (SELECT count(nullif(trim(CAST($x AS VARCHAR)), '')) AS filled FROM ($lines) AS source
                  GROUP BY $key HAVING count(*) > 1) AS baskets"""
        return engine.row(sql(query, x=rows.original(column), lines=lines, key=list(map(rows.original, key))))

    # One basket with the value on two lines settles it, and the first lines nearly always have one.
    if count_baskets(sql("SELECT * FROM ($rows) AS source LIMIT $most", rows=rows.query, most=_SAMPLE_LINES))[-1]:
        return False
    baskets, filled_once, filled_more = count_baskets(rows.query)
    return not filled_more and filled_once >= max(min_baskets, baskets / 2)


def _filled_once(column: str, effect: str) -> InputError:
    return InputError(
        f"{column} is filled on only one line of each basket, and is blank on the others, so {effect}. To give every "
        f"line its basket's value, name it in --fill, as in --fill {shlex.quote(join_names([column]))}."
    )
