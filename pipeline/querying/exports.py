"""A query's rows as a file. CSV and xlsx are for spreadsheets too, so text in them never opens as a formula."""

import codecs
import datetime
import math
import re
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb

from pipeline.errors import InputError
from pipeline.statements import Sql, aliased, cast, name, sql

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
# A spreadsheet keeps 15 digits of a number.
_LARGEST_WHOLE = 10**15
_WIDE = re.compile(r"\b(U?HUGEINT|BIGNUM)\b(?=$|[][,)])")
_PLAIN_KINDS = ("BOOLEAN", "FLOAT", "DOUBLE", "DECIMAL", "DATE", "TIMESTAMP")


def write(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    rows = rows.project("*")  # This gives columns of the same name distinct ones.
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        _parquet(rows, path)
    elif suffix == ".csv":
        _csv(rows, path)
    else:
        _workbook(rows, path)


def _parquet(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """DuckDB would write its widest whole numbers as doubles. They go as decimals or, past 38 digits, as text."""
    wide = {each: str(kind) for each, kind in zip(rows.columns, rows.types, strict=True) if _WIDE.search(str(kind))}
    rows, picks = rows.materialize() if wide else rows, {each: name(each) for each in rows.columns}
    for each, kind in wide.items():
        decimal, text = (Sql(_WIDE.sub(exact, kind)) for exact in ("DECIMAL(38, 0)", "VARCHAR"))
        lost = sql(
            "CAST(TRY_CAST($x AS $decimal) AS $text) IS DISTINCT FROM CAST($x AS $text)",
            x=name(each),
            decimal=decimal,
            text=text,
        )
        picks[each] = sql("CAST($x AS $kind)", x=name(each), kind=text if len(rows.filter(lost).limit(1)) else decimal)
    rows.project(", ".join(aliased(value, each) for each, value in picks.items())).write_parquet(str(path))


def _csv(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Text that starts as a formula does gets an apostrophe before it. A negative number is no formula."""
    guard = (
        r"CASE WHEN regexp_matches($text, '^(\s*[-+=@]|[\t\r])') AND NOT regexp_full_match($text, '-\d+(\.\d+)?') "
        "THEN '''' || $text ELSE $text END"
    )
    picks = []
    for column, kind in zip(rows.columns, rows.types, strict=True):
        heading = "'" + column if column.lstrip().startswith(tuple("-+=@")) else column
        value = name(column) if _is_plain(kind) else sql(guard, text=cast(name(column), "VARCHAR"))
        picks.append(aliased(value, heading))
    body = path.with_name("body.csv")
    rows.project(", ".join(picks)).write_csv(str(body), header=True)
    with body.open("rb") as source, path.open("wb") as target:
        # Without this mark, Excel reads anything beyond ASCII in the machine's own code page.
        if not all(chunk.isascii() for chunk in iter(lambda: source.read(1 << 20), b"")):
            target.write(codecs.BOM_UTF8)
        source.seek(0)
        shutil.copyfileobj(source, target)


def _workbook(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    import xlsxwriter

    remedy = "Write .csv or .parquet instead."
    picks = [
        name(each) if _is_plain(kind) else cast(name(each), "VARCHAR")
        for each, kind in zip(rows.columns, rows.types, strict=True)
    ]
    kept = rows.project(", ".join(picks)).limit(SHEET_ROWS + 1).materialize()
    if len(kept) > SHEET_ROWS or len(picks) > SHEET_COLUMNS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this is more. {remedy}")
    with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True, "tmpdir": path.parent}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        moments = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        sheet.freeze_panes(1, 0)
        for at, column in enumerate(rows.columns):
            sheet.set_column(at, at, max(12, len(column) + 2) if _is_plain(rows.types[at]) else 32)
            sheet.write_string(0, at, column, bold)
        for number, row in enumerate(kept.iter_rows(), 1):
            for at, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, at, value)
                elif isinstance(value, datetime.date) and value.year >= 1900:
                    sheet.write_datetime(number, at, value, moments[type(value)])
                elif _fits_a_number(value):
                    sheet.write_number(number, at, value)
                elif value is not None and sheet.write_string(number, at, str(value)):
                    raise InputError(
                        f"Row {number:,} has a cell longer than a sheet's {CELL_CHARACTERS:,} characters. {remedy}"
                    )


def _fits_a_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and -_LARGEST_WHOLE < value < _LARGEST_WHOLE


def _is_plain(kind: object) -> bool:
    """Whether values of this type are numbers, dates or truth values, and so never text."""
    text = str(kind)
    return not text.endswith("]") and (text.startswith(_PLAIN_KINDS) or text.endswith(("INT", "INTEGER")))
