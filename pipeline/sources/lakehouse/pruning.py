"""Skips the files and partitions of a table that `--where` rules out. Every row that is read is still tested.

The libraries' own pruning takes no functions and few patterns, and pyiceberg's fails on dates promoted to times.
"""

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
from pipeline.sources.lakehouse.snapshot import ScanTask, Snapshot
from pipeline.sources.source import Source
from pipeline.text import fold

# Time zones are up to 26 hours apart, so a bound on a day is loosened by so many.
_SLACK_DAYS = 2


def remaining_tasks(engine: DuckDB, snapshot: Snapshot, source: Source, use: Usage) -> list[ScanTask]:
    """List the tasks that could have a row which passes `--where`, by their partition values and their dates."""
    if source.query or not (source.where and source.can_push_down(use)):
        return list(snapshot.tasks)
    usable = [each for each in snapshot.schema if _is_compared_as_stored(each, use)]
    # A table's partitioning can change, so tasks are tested in groups that have the same partition columns.
    groups = defaultdict[tuple[pyarrow.Field, ...], list[int]](list)
    for at, task in enumerate(snapshot.tasks):
        groups[tuple(each for each in usable if each.name in task.partition)].append(at)
    failing = {at for fields, group in groups.items() for at in _failing(engine, snapshot, group, fields, source.where)}
    bounds = [bound for each in user_sql.conjuncts(source.where) for bound in _day_bounds(each)]
    tasks = [task for at, task in enumerate(snapshot.tasks) if at not in failing]
    return [task for task in tasks if all(_has_days(task, *each) for each in bounds)]


def _is_compared_as_stored(field: pyarrow.Field, use: Usage) -> bool:
    """Bytes have yet to become text, and text that is used as a number has yet to get its type."""
    kind = str(field.type)
    return "binary" not in kind and not ("string" in kind and fold(field.name) in use.as_number_or_date)


def _failing(
    engine: DuckDB, snapshot: Snapshot, group: list[int], fields: Sequence[pyarrow.Field], where: str
) -> list[int]:
    """Find the tasks of a group whose values of these partition columns fail the condition."""
    values = {}
    for field in fields:
        with suppress(pyarrow.ArrowException):
            values[field.name] = pyarrow.array([snapshot.tasks[at].partition[field.name] for at in group], field.type)
    unknown = {fold(each) for each in snapshot.schema.names if each not in values}
    with suppress(StatementError), engine.borrowing(pyarrow.table({**values, "(task)": group})) as rows:
        return user_sql.failing(engine, rows, "(task)", where, unknown)
    return []


def _day_bounds(condition: str) -> Iterator[tuple[str, float, float]]:
    """If the condition compares a column with dates, give that column and the days that it must fall between."""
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
    if text.is_string and (match := re.fullmatch(r"(\d{4}-\d\d-\d\d)([ T][-+\d:.Z ]*)?", text.name)):
        with suppress(ValueError):
            return (date.fromisoformat(match[1]) - date(1970, 1, 1)).days
    return None


def _has_days(task: ScanTask, column: str, first: float, last: float) -> bool:
    spans = (span for each, span in task.days.items() if fold(each) == column)
    return all(first - high <= _SLACK_DAYS and low - last <= _SLACK_DAYS for low, high in spans)
