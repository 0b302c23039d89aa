"""`--bands`: numeric attributes, cut into ranges that are common enough to be items."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.sources.columns import Table
from pipeline.sources.values import numbers
from pipeline.statements import Sql, joined, load, name, sql
from pipeline.text import fold
from pipeline.values import is_number

# A column with no more different values than this keeps each of them.
_FEW = 20


class Band(NamedTuple):
    attribute: str
    item: str
    lowest: float
    highest: float


def cut(engine: Engine, table: Table, columns: Sequence[str], parts: int, decimal: str | None) -> list[Band]:
    """Each numeric column's bands, in ascending order. Codes such as 007 are no numbers."""
    columns = [each for each in columns if table.types[each] == "VARCHAR" or is_number(table.types[each])]
    counts = [sql("approx_count_distinct($x)", x=name(each)) for each in columns]
    guesses = engine.row(sql("SELECT $counts FROM $table", counts=counts, table=name(table.name))) if columns else ()
    varied = [each for each, guess in zip(columns, guesses, strict=True) if guess > _FEW / 2]
    found = []
    for column, number in _numbers(engine, table, varied, decimal, must=False).items():
        edges = engine.rows(load("sales/bands", table=name(table.name), x=number, parts=parts, few=_FEW))
        for lowest, highest in edges:
            span = _spelt(lowest) if lowest == highest else f"{_spelt(lowest)}..{_spelt(highest)}"
            found.append(Band(column, f"{column}={span}", lowest, highest))
    return found


def items(engine: Engine, table: Table, bands: Sequence[Band], decimal: str | None) -> dict[str, Sql]:
    """For each of the table's columns that has bands: a row's band, or null where it has no number."""
    own = {attribute: list(each) for attribute, each in groupby(bands, lambda band: fold(band.attribute))}
    columns = [each for each in table.types if fold(each) in own]
    found = {}
    for column, x in _numbers(engine, table, columns, decimal, must=True).items():
        *lower, last = own[fold(column)]
        cases = [sql("WHEN $x <= $edge THEN $item", x=x, edge=each.highest, item=each.item) for each in lower]
        template = "CASE WHEN $x IS NULL OR isnan($x) THEN NULL $cases ELSE $last END"
        found[column] = sql(template, x=x, cases=joined(" ", cases), last=last.item)
    return found


def in_band(item: str, bands: Sequence[Band]) -> str:
    """An item such as tenure=5, as its band. Any other stays as it is."""
    attribute, _, value = item.rpartition("=")
    own = [each for each in bands if each.attribute == attribute]
    if not own or not re.fullmatch(r"-?\d*\.?\d+", value):
        return item
    return next((each for each in own if float(value) <= each.highest), own[-1]).item


def _numbers(
    engine: Engine, table: Table, columns: Sequence[str], decimal: str | None, *, must: bool
) -> dict[str, Sql]:
    spellings = [numbers.spelling(engine, table.name, each) for each in columns if not is_number(table.types[each])]
    numeric = [each for each in spellings if must or (each.is_numeric and not each.could_be_codes)]
    values = {each: name(each) for each in columns if is_number(table.types[each])}
    values |= numbers.as_numbers(engine, table, numeric, decimal)
    # A 32-bit 0.1 is 0.1 only by way of its text.
    values |= {each: sql("CAST($x AS VARCHAR)", x=name(each)) for each in values if table.types[each] == "FLOAT"}
    return {each: sql("CAST($x AS DOUBLE)", x=x) for each, x in values.items()}


def _spelt(value: float) -> str:
    return repr(value).removesuffix(".0")
