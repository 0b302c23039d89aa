"""Writing a query's rows to a file. Text in CSV and xlsx is guarded, so that no spreadsheet runs it as a formula."""

import codecs
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from pipeline.errors import InputError
from pipeline.statements import Sql, aliased, cast, name, sql

if TYPE_CHECKING:
    import polars as pl

# Excel's limits. The header takes one row.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, _MAX_COLUMN_WIDTH = 1_048_575, 16_384, 32_767, 255
# A spreadsheet keeps 15 digits of a number.
_MAX_EXACT_INTEGER = 10**15
_WIDE_INTEGER = re.compile(r"\b(U?HUGEINT|BIGNUM)\b(?=$|[][,)])")
_NON_TEXT_TYPES = ("BOOLEAN", "FLOAT", "DOUBLE", "DECIMAL", "DATE", "TIMESTAMP")


def write(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Write the rows as Parquet, CSV or a workbook, according to the path's suffix."""
    rows = rows.project("*")  # This gives columns of the same name distinct ones.
    writers = {".parquet": _write_parquet, ".csv": _write_csv, ".xlsx": _write_workbook}
    writers[path.suffix.lower()](rows, path)


def _write_parquet(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Write Parquet, with the widest integers as decimals or, past 38 digits, text. DuckDB would write doubles."""
    kinds = dict(zip(rows.columns, map(str, rows.types), strict=True))
    wide = {each: kind for each, kind in kinds.items() if _WIDE_INTEGER.search(kind)}
    rows, selection = rows.materialize() if wide else rows, {each: name(each) for each in kinds}
    loses_digits = "CAST(TRY_CAST($x AS $decimal) AS $text) IS DISTINCT FROM CAST($x AS $text)"
    for each, kind in wide.items():
        decimal, text = (Sql(_WIDE_INTEGER.sub(exact, kind)) for exact in ("DECIMAL(38, 0)", "VARCHAR"))
        too_wide = rows.filter(sql(loses_digits, x=name(each), decimal=decimal, text=text))
        selection[each] = cast(name(each), text if len(too_wide.limit(1)) else decimal)
    rows.project(", ".join(aliased(value, each) for each, value in selection.items())).write_parquet(str(path))


def _write_csv(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Write CSV, with an apostrophe before text that starts as a formula does. A negative number is no formula."""
    guard = (
        r"CASE WHEN regexp_matches($text, '^(\s*[-+=@]|[\t\r])') AND NOT regexp_full_match($text, '-\d+(\.\d+)?') "
        "THEN '''' || $text ELSE $text END"
    )
    selection = []
    for column, kind in zip(rows.columns, rows.types, strict=True):
        heading = "'" + column if column.lstrip().startswith(tuple("-+=@")) else column
        value = name(column) if _is_never_text(kind) else sql(guard, text=cast(name(column), "VARCHAR"))
        selection.append(aliased(value, heading))
    body = path.with_name("body.csv")
    rows.project(", ".join(selection)).write_csv(str(body), header=True)
    with body.open("rb") as source, path.open("wb") as target:
        # Without this mark, Excel reads anything beyond ASCII in the machine's own code page.
        if not all(chunk.isascii() for chunk in iter(lambda: source.read(1 << 20), b"")):
            target.write(codecs.BOM_UTF8)
        source.seek(0)
        shutil.copyfileobj(source, target)


def _write_workbook(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    import polars as pl
    import xlsxturbo

    remedy, kinds = "Write .csv or .parquet instead.", dict(zip(rows.columns, map(str, rows.types), strict=True))
    selection = (
        aliased(each, f"{index}{part}")
        for index, column in enumerate(kinds)
        for part, each in _cell_expressions(column, kinds[column])
    )
    cells = rows.project(", ".join(selection)).limit(SHEET_ROWS + 1).pl()
    if len(cells) > SHEET_ROWS or len(kinds) > SHEET_COLUMNS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this is more. {remedy}")
    if _is_too_long(pl.Series(list(kinds))).any():
        raise InputError(f"A column's name is longer than a cell's {CELL_CHARACTERS:,} characters. Shorten it with AS.")
    columns, widths = [], {}
    for index, (column, kind) in enumerate(kinds.items()):
        values, texts = cells[f"{index}value"], cells[f"{index}text"]
        if (is_long := _is_too_long(texts)).any():
            row = is_long.arg_true()[0] + 1
            raise InputError(f"Row {row:,} has a cell longer than a sheet's {CELL_CHARACTERS:,} characters. {remedy}")
        if values.count() and texts.count():
            values = pl.Series([text or value for value, text in zip(values, texts, strict=True)], dtype=pl.Object)
        columns.append((texts if texts.count() and values.dtype != pl.Object else values).alias(column))
        widths[index] = min(max(12, len(column) + 2), _MAX_COLUMN_WIDTH) if _is_never_text(kind) else 32
    with path.open("wb") as file:
        style: dict[str, Any] = {"freeze_panes": True, "column_widths": widths, "header_format": {"bold": True}}
        xlsxturbo.df_to_xlsx(pl.DataFrame(columns), file, constant_memory=True, compression_level=2, **style)


def _is_too_long(texts: "pl.Series") -> "pl.Series":
    """Tell which texts overflow a cell. A spreadsheet counts UTF-16 units, so an emoji counts twice."""
    return texts.str.len_chars() + texts.str.count_matches(r"[\x{10000}-\x{10FFFF}]") > CELL_CHARACTERS


def _cell_expressions(column: str, kind: str) -> list[tuple[str, Sql]]:
    """Give two expressions for a column: its value where a sheet can hold that, and its text elsewhere."""
    value = name(column)
    if kind == "BOOLEAN":
        fits = sql("true")
    elif not _is_never_text(kind):
        fits, value = sql("false"), cast(None, "BOOLEAN")
    elif kind.startswith(("DATE", "TIMESTAMP")):
        fits = sql("year($x) BETWEEN 1900 AND 9999", x=value)
    else:
        value = cast(value, "DOUBLE")
        is_float = kind in ("FLOAT", "DOUBLE")
        fits = sql("isfinite($x)" if is_float else "abs($x) < $most", x=value, most=_MAX_EXACT_INTEGER)
    text = sql("CASE WHEN ($fits) IS NOT TRUE THEN CAST($x AS VARCHAR) END", fits=fits, x=name(column))
    return [("value", sql("CASE WHEN $fits THEN $value END", fits=fits, value=value)), ("text", text)]


def _is_never_text(kind: object) -> bool:
    """Whether values of this type are numbers, dates or truth values, and so never text."""
    text = str(kind)
    return not text.endswith("]") and (text.startswith(_NON_TEXT_TYPES) or text.endswith(("INT", "INTEGER")))
