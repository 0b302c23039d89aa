"""The pieces of a table that `--where` rules out unread. The condition is still tested on every row that is read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

import pyarrow
import sqlglot
from sqlglot import exp

from pipeline.engines.duck import DuckDB
from pipeline.errors import StatementError
from pipeline.sources.columns import Usage, fold
from pipeline.sources.conditions import user_sql
from pipeline.sources.lakehouse.snapshot import Piece, Snapshot
from pipeline.sources.source import Source
from pipeline.statements import sql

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
    values = {}
    for field in table.schema:
        # Text that is used as a number has yet to get its type.
        is_unsure = "string" in str(field.type) and fold(field.name) in use.as_quantity
        if all(field.name in piece.partition for piece in table.pieces) and not is_unsure:
            with suppress(pyarrow.ArrowException):
                values[field.name] = pyarrow.array([piece.partition[field.name] for piece in table.pieces], field.type)
    if not (tests := user_sql.free_of(conditions, {fold(each) for each in table.schema.names if each not in values})):
        return set()
    known = pyarrow.table({**values, "(piece)": range(len(table.pieces))})
    with suppress(StatementError), engine.borrowing(known) as rows:  # It fails again on the rows, with more to say.
        query = sql('SELECT "(piece)" FROM ($rows) AS source WHERE ($tests) IS NOT TRUE', rows=rows, tests=tests)
        return {at for (at,) in engine.rows(query)}
    return set()


def _bounds(condition: str) -> Iterator[tuple[str, date, date]]:
    """A column and the days that it must fall between, if the condition compares it with dates."""
    try:
        test = sqlglot.parse_one(condition, dialect="duckdb").unnest()
    except sqlglot.errors.SqlglotError:
        return
    if not isinstance(test.this, exp.Column) or test.this.table or test.args.get("symmetric"):
        return
    first = test.args["low"] if isinstance(test, exp.Between) else test.expression
    last = test.args["high"] if isinstance(test, exp.Between) else test.expression
    if isinstance(test, exp.Between | exp.EQ | exp.GT | exp.GTE) and (day := _day(first)):
        yield fold(test.this.name), day, date.max
    if isinstance(test, exp.Between | exp.EQ | exp.LT | exp.LTE) and (day := _day(last)):
        yield fold(test.this.name), date.min, day


def _day(constant: exp.Expr) -> date | None:
    text = constant.this if isinstance(constant, exp.Cast) else constant
    if text.is_string and (found := re.fullmatch(r"(\d{4}-\d\d-\d\d)([ T][-+\d:.Z ]*)?", text.name)):
        with suppress(ValueError):
            return date.fromisoformat(found[1])
    return None


def _reaches(piece: Piece, column: str, first: date, last: date) -> bool:
    spans = (span for each, span in piece.days.items() if fold(each) == column)
    return all((first - high).days <= _SLACK and (low - last).days <= _SLACK for low, high in spans)
