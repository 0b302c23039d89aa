"""Finds how the extra columns of text are written, so that `sales_lines` can show numbers as numbers.

A style is a way of writing a cell, such as "whole", "comma" or "text", as `sources/values/numbers.py` names them.
"""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.sales.loaded.description import ExtraColumn, LoadDescription
from pipeline.sources.values import numbers
from pipeline.statements import Sql, name, sql

# Listed among a column's styles if some number has marks to be stripped first, such as a currency sign.
_ADORNED = "adorned"
# Matches a cell that can only be words.
_WORDS = "[A-Za-z]{9}|[A-Za-z]{3} [A-Za-z]"


def find_styles(
    engine: DuckDB, extra: ExtraColumn, table: Sql, small_change: Sql | None, previous: LoadDescription | None
) -> list[str]:
    """Find the styles of an extra column of text, in the `table` that holds it: a dimension, or the pieces.

    After a small change, only the touched pieces are looked at, and their styles are added to the previous load's.
    """
    column, known = name(extra.stored_as), list[str]()
    if extra.grain == "line":
        if previous and small_change:
            known += previous.styles.get(extra.name, ())
        cells = sql("SELECT unnest($column) AS cell FROM $rows", column=column, rows=small_change if known else table)
    else:
        cells = sql("SELECT $column AS cell FROM $dimension", column=column, dimension=table)
    distinct = engine.create("cells", sql("SELECT DISTINCT cell FROM ($cells)", cells=cells))
    # Most columns are plain words, which is far quicker to see than how numbers are written.
    any_words = sql("SELECT 1 FROM $cells WHERE regexp_matches(cell, $words) LIMIT 1", cells=distinct, words=_WORDS)
    if engine.rows(any_words):
        return sorted({*known, "text"})
    notation = numbers.spelling(engine, distinct, "cell")
    if notation.is_adorned:
        known.append(_ADORNED)
    return sorted({*known, *notation.styles})


def as_number(column: str, styles: Sequence[str], decimal: str | None) -> Sql | None:
    """Give SQL that reads a column of these styles as numbers, or None if it may hold anything else."""
    without_examples = {style: "" for style in styles if style != _ADORNED}
    return numbers.convert_if_unambiguous(numbers.Spelling(column, without_examples, _ADORNED in styles), decimal)
