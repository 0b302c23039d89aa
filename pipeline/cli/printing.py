"""Printing summaries and a query's rows on standard output."""

import json
import math
import shutil
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import duckdb

from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal import text
from pipeline.text import counted, printable

_BATCH_ROWS = 50_000
_NUMBER_TYPES = (int, float, Decimal)


def print_summary(parts: Summary) -> None:
    print(text.text(parts, shutil.get_terminal_size().columns if sys.stdout.isatty() else None))


def print_rows(relation: duckdb.DuckDBPyRelation, format: str, scratch: Path, out: TextIO | None = None) -> None:
    """Print a query's rows as a table, CSV or JSON, to standard output or to a file that will be copied there."""
    out = out or sys.stdout
    if format == "csv":
        _print_csv(relation, out, scratch / "answer.csv")
    elif format == "json":
        _print_json(relation, out)
    elif relation.columns == ["explain_key", "explain_value"]:
        print(*(printable(plan, keep="\n") for _, plan in relation.fetchall()), sep="\n", file=out)
    else:
        _print_table(relation, out)


def _print_csv(relation: duckdb.DuckDBPyRelation, out: TextIO, path: Path) -> None:
    relation.write_csv(str(path), header=True)
    out.flush()
    with path.open("rb") as file:
        lines = (printable(line.decode(), keep="\n").encode() for line in file) if sys.stdout.isatty() else file
        out.buffer.writelines(lines)


def _print_json(relation: duckdb.DuckDBPyRelation, out: TextIO) -> None:
    # Keys must differ, and a projection renames any columns that share a name.
    columns = relation.project("*").columns if len(set(relation.columns)) < len(relation.columns) else relation.columns
    opening = "["
    for row in chain.from_iterable(_batches(relation)):
        print(opening, json.dumps(dict(zip(columns, map(_jsonable, row), strict=True))), sep="\n", end="", file=out)
        opening = ","
    print("[]" if opening == "[" else "\n]", file=out)


def _jsonable(value: Any) -> Any:
    """Convert a value to one that JSON holds without loss."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)  # JSON has no such numbers, so they are the strings "Infinity" and "NaN".
        case Decimal() if value == value.to_integral():
            return int(value)
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else str(value)  # A double would lose digits.
        case list() | tuple():
            return [_jsonable(each) for each in value]
        case dict():
            return {str(key): _jsonable(each) for key, each in value.items()}
        case _:
            return value if value is None or isinstance(value, str | int | float) else str(value)


def _print_table(relation: duckdb.DuckDBPyRelation, out: TextIO) -> None:
    total = 0
    for batch in _batches(relation):
        positions = range(len(relation.columns))
        text_columns = [index for index in positions if not any(type(row[index]) in _NUMBER_TYPES for row in batch)]
        grid = Grid("", relation.columns, [[_format_cell(value) for value in row] for row in batch], text_columns)
        print(*text.lines(grid, has_header=not total), sep="\n", file=out)
        total += len(batch)
    if not total:
        print(*text.lines(Grid("", relation.columns, [])), sep="\n", file=out)
    print(f"({counted(total, 'row')})", file=out)


def _format_cell(value: Any) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.2f}" if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
        case list():
            return "[" + ", ".join(map(_format_cell, value)) + "]"
        case _:
            return str(value)


def _batches(relation: duckdb.DuckDBPyRelation) -> Iterator[list[tuple[Any, ...]]]:
    rows = relation.iter_rows()
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch
