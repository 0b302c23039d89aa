"""Applies `--bands`: cuts each numeric attribute into ranges that are common enough to be items."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.sources.columns import SourceTable
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, joined, load, name, sql
from pipeline.text import fold
from pipeline.values import is_number

# A column with no more different values than this keeps each of them, and is not cut.
_FEW_VALUES = 20


class Band(NamedTuple):
    """A range of a numeric attribute, with the item that stands for it, such as `age=18..25`."""

    attribute: str
    item: str
    lowest: float
    highest: float


def cut_into_bands(
    engine: Engine, table: SourceTable, columns: Sequence[str], count: int, decimal: str | None
) -> list[Band]:
    """Cut each numeric column into about `count` equally common bands, in ascending order."""
    columns = [each for each in columns if table.types[each] == "VARCHAR" or is_number(table.types[each])]
    if not columns:
        return []
    # A rough count, with room for its error, spares the columns that clearly have few values an exact one.
    distinct = [sql("approx_count_distinct($x)", x=name(each)) for each in columns]
    estimates = engine.row(sql("SELECT $distinct FROM $table", distinct=distinct, table=name(table.name)))
    varied = [each for each, estimate in zip(columns, estimates, strict=True) if estimate > _FEW_VALUES / 2]
    bands = []
    for column, number in _as_doubles(engine, table, varied, decimal, refuses_text=False).items():
        query = load("sales/bands", table=name(table.name), x=number, count=count, few_values=_FEW_VALUES)
        for lowest, highest in engine.rows(query):
            span = _format(lowest) if lowest == highest else f"{_format(lowest)}..{_format(highest)}"
            bands.append(Band(column, f"{column}={span}", lowest, highest))
    return bands


def band_items(engine: Engine, table: SourceTable, bands: Sequence[Band], decimal: str | None) -> dict[str, Sql]:
    """For each column that has bands, give SQL for the item of a row's band. It is null if the row has no number."""
    bands_of = {attribute: list(each) for attribute, each in groupby(bands, lambda band: fold(band.attribute))}
    columns = [each for each in table.types if fold(each) in bands_of]
    items = {}
    for column, x in _as_doubles(engine, table, columns, decimal, refuses_text=True).items():
        *lower, last = bands_of[fold(column)]
        cases = [sql("WHEN $x <= $edge THEN $item", x=x, edge=each.highest, item=each.item) for each in lower]
        template = "CASE WHEN $x IS NULL OR isnan($x) THEN NULL $cases ELSE $last END"
        items[column] = sql(template, x=x, cases=joined(" ", cases), last=last.item)
    return items


def in_band(item: str, bands: Sequence[Band]) -> str:
    """Replace an item such as `tenure=5` by that of its band. Any other item stays as it is."""
    attribute, _, value = item.rpartition("=")
    candidates = [each for each in bands if each.attribute == attribute]
    if not candidates or not re.fullmatch(r"-?\d*\.?\d+", value):
        return item
    return next((each for each in candidates if float(value) <= each.highest), candidates[-1]).item


def _as_doubles(
    engine: Engine, table: SourceTable, columns: Sequence[str], decimal: str | None, *, refuses_text: bool
) -> dict[str, Sql]:
    """Give SQL for each column as a double. One of words, or codes like 007, is left out unless `refuses_text`."""
    texts = [numbers.spelling(engine, table.name, each) for each in columns if not is_number(table.types[each])]
    numeric_texts = [each for each in texts if refuses_text or (each.is_numeric and not each.could_be_codes)]
    values = {each: name(each) for each in columns if is_number(table.types[each])}
    values |= numbers.as_numbers(engine, table, numeric_texts, decimal)
    # A 32-bit 0.1 becomes the double 0.1 only by way of its text.
    values |= {each: cast(name(each), "VARCHAR") for each in values if table.types[each] == "FLOAT"}
    return {column: cast(value, "DOUBLE") for column, value in values.items()}


def _format(value: float) -> str:
    return repr(value).removesuffix(".0")
