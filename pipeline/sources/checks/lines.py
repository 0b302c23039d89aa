"""Values that have lost their digits, and columns that a shop's export fills on only one line of each basket."""

from collections.abc import Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Rows, Table
from pipeline.statements import Sql, load, name, sql
from pipeline.values import EXACT_WHOLE

_EXACT = {"DOUBLE": EXACT_WHOLE, "FLOAT": 2**24}
_ROUNDED = r"\s*-?\d([.,]\d+)?[eE]\+0?(1[1-9]|[2-9]\d)\s*"
_FIRST_LINES = 5_000


def check_digits(engine: Engine, table: Table, identifiers: Sequence[str]) -> None:
    """Long numbers that went through a float or a spreadsheet are rounded, so different ones would be merged."""
    for each in identifiers:
        if (kind := table.type_of(each)) in _EXACT:
            test = sql("abs($x) >= $most AND NOT isnan($x)", x=name(each), most=_EXACT[kind])
        elif kind == "VARCHAR" and table.has_text:
            test = sql(
                "CASE WHEN strlen($x) > 7 AND contains($x, '+') THEN regexp_full_match($x, $rounded) END",
                x=name(each),
                rounded=_ROUNDED,
            )
        else:
            continue
        query = sql("SELECT $x FROM $table WHERE $test LIMIT 1", x=name(each), table=name(table.name), test=test)
        for (value,) in engine.rows(query):
            raise InputError(
                f"Column {table.find(each)} holds {value}, a long number that has lost its last digits, so different "
                "values may have become one. Export the column again, as text or as whole numbers."
            )


def is_filled_once(engine: Engine, rows: Rows, key: Sequence[str], column: str, least: int) -> bool:
    """Whether at least so many baskets have several lines, and the column has a value on one line of each."""

    def counts(lines: Sql) -> tuple[int, ...]:
        keys, value = (
            [rows.typed_as(each) for each in key],
            sql("nullif(trim(CAST($x AS VARCHAR)), '')", x=rows.typed_as(column)),
        )
        return engine.row(load("sources/checks/filled_lines", key=keys, value=value, rows=lines))

    # One basket with the value on two lines settles it, and the first lines nearly always have one.
    if counts(sql("SELECT * FROM ($rows) AS source LIMIT $most", rows=rows.query, most=_FIRST_LINES))[-1]:
        return False
    several, once, more = counts(rows.query)
    return not more and once >= max(least, several / 2)


def has_single_lines(engine: Engine, table: Table, key: Sequence[str]) -> bool:
    query = "SELECT 1 FROM $table GROUP BY $key HAVING count(*) > 1 LIMIT 1"
    return not engine.rows(sql(query, table=name(table.name), key=[name(each) for each in key]))


def filled_once(column: str, key: Sequence[str], effect: str) -> InputError:
    of, by = (", ".join(each if each.isidentifier() else name(each) for each in names) for names in ([column], key))
    return InputError(
        f"{column} is filled on only one line of each basket, and is blank on the others, so {effect}. Give every line "
        f"its basket's value: --query 'SELECT * REPLACE (max({of}) OVER (PARTITION BY {by}) AS {of}) FROM source'"
    )
