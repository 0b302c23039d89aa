"""The pieces of a table that `--where` rules out unread. The condition is still tested on every row that is read."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

import pyarrow
import sqlglot
from sqlglot import exp

from pipeline.engines.duck import DuckDB
from pipeline.errors import StatementError
from pipeline.sources.columns import Usage
from pipeline.sources.conditions import user_sql
from pipeline.sources.lakehouse.snapshot import Piece, Snapshot
from pipeline.sources.source import Source
from pipeline.statements import sql
from pipeline.text import fold

# Time zones are up to 26 hours apart, so a bound on a day is loosened by so many.
_SLACK = 2


def remaining(engine: DuckDB, table: Snapshot, source: Source, use: Usage) -> list[Piece]:
    pieces = list(table.pieces)
    if not source.where or source.query or source.notation.nulls or "source" in use.mentioned:
        return pieces
    conditions = user_sql.conjuncts(source.where)
    bounds = [bound for each in conditions for bound in _bounds(each)]
    failing = _by_partition(engine, table, conditions, use)
    return [
        piece
        for at, piece in enumerate(pieces)
        if at not in failing and all(_reaches(piece, *bound) for bound in bounds)
    ]


def _by_partition(engine: DuckDB, table: Snapshot, conditions: Sequence[str], use: Usage) -> set[int]:
    """Pieces are judged together if the same columns are known of them."""
    usable = [each for each in table.schema if _is_compared_as_stored(each, use)]
    groups = defaultdict[tuple[pyarrow.Field, ...], list[int]](list)
    for at, piece in enumerate(table.pieces):
        groups[tuple(each for each in usable if each.name in piece.partition)].append(at)
    return {at for fields, group in groups.items() for at in _failing(engine, table, group, fields, conditions)}


def _is_compared_as_stored(field: pyarrow.Field, use: Usage) -> bool:
    """Bytes have yet to become text, and text that is used as a number has yet to get its type."""
    kind = str(field.type)
    return "binary" not in kind and not ("string" in kind and fold(field.name) in use.as_quantity)


def _failing(
    engine: DuckDB, table: Snapshot, group: list[int], fields: Sequence[pyarrow.Field], conditions: Sequence[str]
) -> list[int]:
    values = {}
    for field in fields:
        with suppress(pyarrow.ArrowException):
            values[field.name] = pyarrow.array([table.pieces[at].partition[field.name] for at in group], field.type)
    if not (tests := user_sql.free_of(conditions, {fold(each) for each in table.schema.names if each not in values})):
        return []
    known = pyarrow.table({**values, "(piece)": group})
    with suppress(StatementError), engine.borrowing(known) as rows:  # It fails again on the rows, with more to say.
        query = sql('SELECT "(piece)" FROM ($rows) AS source WHERE ($tests) IS NOT TRUE', rows=rows, tests=tests)
        return [at for (at,) in engine.rows(query)]
    return []


def _bounds(condition: str) -> Iterator[tuple[str, float, float]]:
    """A column and the days that it must fall between, if the condition compares it with dates."""
    try:
        test = sqlglot.parse_one(condition, dialect="duckdb").unnest()
    except sqlglot.errors.SqlglotError:
        return
    if not isinstance(test.this, exp.Column) or test.this.table or test.args.get("symmetric"):
        return
    first = test.args["low"] if isinstance(test, exp.Between) else test.expression
    last = test.args["high"] if isinstance(test, exp.Between) else test.expression
    if isinstance(test, exp.Between | exp.EQ | exp.GT | exp.GTE) and (day := _day(first)) is not None:
        yield fold(test.this.name), day, math.inf
    if isinstance(test, exp.Between | exp.EQ | exp.LT | exp.LTE) and (day := _day(last)) is not None:
        yield fold(test.this.name), -math.inf, day


def _day(constant: exp.Expr) -> int | None:
    text = constant.this if isinstance(constant, exp.Cast) else constant
    if text.is_string and (found := re.fullmatch(r"(\d{4}-\d\d-\d\d)([ T][-+\d:.Z ]*)?", text.name)):
        with suppress(ValueError):
            return (date.fromisoformat(found[1]) - date(1970, 1, 1)).days
    return None


def _reaches(piece: Piece, column: str, first: float, last: float) -> bool:
    spans = (span for each, span in piece.days.items() if fold(each) == column)
    return all(first - high <= _SLACK and low - last <= _SLACK for low, high in spans)
