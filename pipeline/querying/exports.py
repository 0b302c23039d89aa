"""A query's rows as a file. CSV and xlsx are for spreadsheets too, so text in them never opens as a formula."""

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

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, _WIDEST = 1_048_575, 16_384, 32_767, 255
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
    import polars as pl
    import xlsxturbo

    remedy, kinds = "Write .csv or .parquet instead.", dict(zip(rows.columns, map(str, rows.types), strict=True))
    picks = (
        aliased(each, f"{at}{part}") for at, column in enumerate(kinds) for part, each in _cell(column, kinds[column])
    )
    kept = rows.project(", ".join(picks)).limit(SHEET_ROWS + 1).pl()
    if len(kept) > SHEET_ROWS or len(kinds) > SHEET_COLUMNS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this is more. {remedy}")
    if _is_too_long(pl.Series(list(kinds))).any():
        raise InputError(f"A column's name is longer than a cell's {CELL_CHARACTERS:,} characters. Shorten it with AS.")
    columns, widths = [], {}
    for at, (column, kind) in enumerate(kinds.items()):
        values, texts = kept[f"{at}value"], kept[f"{at}text"]
        if (is_long := _is_too_long(texts)).any():
            row = is_long.arg_true()[0] + 1
            raise InputError(f"Row {row:,} has a cell longer than a sheet's {CELL_CHARACTERS:,} characters. {remedy}")
        if values.count() and texts.count():
            values = pl.Series([text or value for value, text in zip(values, texts, strict=True)], dtype=pl.Object)
        columns.append((texts if texts.count() and values.dtype != pl.Object else values).alias(column))
        widths[at] = min(max(12, len(column) + 2), _WIDEST) if _is_plain(kind) else 32
    with path.open("wb") as file:
        look: dict[str, Any] = {"freeze_panes": True, "column_widths": widths, "header_format": {"bold": True}}
        xlsxturbo.df_to_xlsx(pl.DataFrame(columns), file, constant_memory=True, compression_level=2, **look)


def _is_too_long(texts: "pl.Series") -> "pl.Series":
    """A spreadsheet counts UTF-16 units, so a character beyond U+FFFF, such as an emoji, counts twice."""
    return texts.str.len_chars() + texts.str.count_matches(r"[\x{10000}-\x{10FFFF}]") > CELL_CHARACTERS


def _cell(column: str, kind: str) -> list[tuple[str, Sql]]:
    """Its value, where a sheet can hold that, and otherwise its text."""
    value = name(column)
    if not _is_plain(kind) or kind == "BOOLEAN":
        fits = sql("$is_boolean", is_boolean=kind == "BOOLEAN")
        value = value if kind == "BOOLEAN" else cast(None, "BOOLEAN")
    elif kind.startswith(("DATE", "TIMESTAMP")):
        fits = sql("year($x) BETWEEN 1900 AND 9999", x=value)
    else:
        value = cast(value, "DOUBLE")
        fits = sql("isfinite($x)" if kind in ("FLOAT", "DOUBLE") else "abs($x) < $most", x=value, most=_LARGEST_WHOLE)
    text = sql("CASE WHEN ($fits) IS NOT TRUE THEN CAST($x AS VARCHAR) END", fits=fits, x=name(column))
    return [("value", sql("CASE WHEN $fits THEN $value END", fits=fits, value=value)), ("text", text)]


def _is_plain(kind: object) -> bool:
    """Whether values of this type are numbers, dates or truth values, and so never text."""
    text = str(kind)
    return not text.endswith("]") and (text.startswith(_PLAIN_KINDS) or text.endswith(("INT", "INTEGER")))
