"""A workbook's sheet, as rows of text."""

import datetime
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import InputError
from pipeline.sources.columns import Needs
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import delimited, header, lists
from pipeline.sources.source import Dialect
from pipeline.text import fold, listed, size
from pipeline.values import EXACT_WHOLE

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
# While a sheet loads, each cell is held as it was read and again in the rectangle.
_BYTES_PER_CELL = 100


def regularise(
    file: DataFile, dialect: Dialect, needs: Needs, wanted: Sequence[str], copy: Path, memory: int
) -> delimited.Shape | None:
    """Write the sheet as a regular CSV file, and return its shape; None if it is empty."""
    sheets, top = _sheets(file, dialect.sheet, copy.with_suffix(file.suffix), memory), dialect.skip_rows or 0
    heads = {title: list(islice(_rows(sheet), top, top + header.ROWS_TO_INSPECT)) for title, sheet in sheets.items()}
    if not (heads := {title: rows for title, rows in heads.items() if any(map(any, rows))}):
        return None
    title = _only({title: rows for title, rows in heads.items() if header.has_columns(rows, wanted)} or heads, file)
    sheet, head = sheets[title], heads[title]
    if needs.is_ragged:
        top += (blank := next(at for at, row in enumerate(head) if any(row)))
        outline = lists.outline(
            head[blank:], lambda: islice(_rows(sheet), top, None), file, is_told=dialect.skip_rows is not None
        )
        shape, first = delimited.Shape(",", None, outline), top + outline.skipped
    else:
        at, shape = delimited.with_header(head, ",", needs, wanted)
        first = top + at + 1
        merged = {shape.columns[column] for row, spans in _merged(sheet).items() if row >= first for column, _ in spans}
        shape = replace(shape, merged=frozenset(merged))
    rows = ((number, row, True) for number, row in islice(enumerate(_unmerged(sheet, first), 1), first, None))
    return delimited.write_regular(rows, shape, f"{file}, row", copy)


def _sheets(file: DataFile, sheet: str | None, copy: Path, memory: int) -> dict[str, "CalamineSheet"]:
    """The one that is named, or all that are visible."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path := file.unpacked(copy), file, memory)
        with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            shown = [each.name for each in workbook.sheets_metadata if "Hidden" not in str(each.visible)]
            titles = [_named(sheet, workbook.sheet_names, file)] if sheet else shown
            has_merges = file.suffix != ".ods"
            return {title: workbook.get_sheet_by_name(title, load_merged_cells=has_merges) for title in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file} is not a readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from None


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    """From cell A1, one at a time."""
    if sheet.start:
        margin = [""] * sheet.start[1]
        for row in sheet.iter_rows():
            yield margin + [cell if type(cell) is str else _text(cell) for cell in row]


def _merged(sheet: "CalamineSheet") -> dict[int, list[tuple[int, int]]]:
    """By the row where they start, the cells that are merged downwards: each one's column and last row."""
    from python_calamine import MergedCellsNotSupported

    found = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if bottom > top and sheet.end and column <= sheet.end[1]:
                found[top].append((column, bottom))
    return found


def _unmerged(sheet: "CalamineSheet", first: int) -> Iterator[list[str]]:
    """From the row `first` on, a merged cell's value is in each of its rows."""
    starts, open_cells = _merged(sheet), dict[int, tuple[int, str]]()
    for number, row in enumerate(_rows(sheet)):
        if number >= first and number in starts:
            open_cells |= {column: (bottom, row[column]) for column, bottom in starts[number]}
        for column, (bottom, value) in open_cells.items():
            if number <= bottom:
                row[column] = value
        yield row


def _text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer():
            # With an exponent, a number that may have lost digits can be told from one that has not.
            return str(int(cell)) if abs(cell) < EXACT_WHOLE else f"{cell:.16e}"
        case datetime.datetime():
            return cell.isoformat(" ")
        case _:
            return str(cell)


def _named(sheet: str, titles: Sequence[str], path: DataFile) -> str:
    numbered = {str(number): title for number, title in enumerate(titles, 1)}
    if title := (numbered | {fold(title): title for title in titles}).get(fold(sheet)):
        return title
    raise InputError(f"--sheet: {path} has no sheet {sheet!r}. Its sheets are: {listed(titles)}.")


def _only(sheets: dict[str, list[list[str]]], path: DataFile) -> str:
    if len(sheets) > 1:
        raise InputError(f"{path} has several sheets that could be meant: {listed(sheets)}. Choose one with --sheet.")
    return next(iter(sheets))


def _check_size(content: Path, path: DataFile, memory: int) -> None:
    """A sheet is loaded whole, as a full rectangle, so its size is checked first."""
    remedy = "Save the sheet as CSV, which has no such limit."
    if not zipfile.is_zipfile(content):  # An .xls sheet is small by its format.
        return
    with zipfile.ZipFile(content) as archive:
        if (unpacked := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
            raise InputError(f"{path} unpacks to {size(unpacked)}; the limit is {size(MAX_BYTES)}. {remedy}")
        cells = 0
        for member in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', sheet.read(4096))
            width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(corner[1]))) if corner else 0
            cells += width * int(corner[2]) if corner else 0
            if corner and width * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches to cell {(corner[1] + corner[2]).decode()}; "
                    f"the limit is {MAX_CELLS:,} cells. Delete any stray cells. {remedy}"
                )
    if (needed := max(cells * _BYTES_PER_CELL, unpacked)) > memory:
        raise InputError(
            f"{path} needs about {size(needed)} of memory; there is room for {size(memory)}. "
            "Raise --memory-limit, or save the sheet as CSV."
        )
