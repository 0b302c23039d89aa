"""A workbook's sheet, as rows of text."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import delimited, header
from pipeline.sources.columns import Needs, fold
from pipeline.text import listed, size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
# While a sheet loads, each cell is held as it was read and again in the rectangle.
_BYTES_PER_CELL = 100


def regularise(
    path: Path, options: SourceOptions, needs: Needs, wanted: Sequence[str], copy: Path, memory: int
) -> delimited.Shape | None:
    """Write the sheet as a regular CSV file, and return its shape; None if it is empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path, memory)
        with CalamineWorkbook.from_path(path) as workbook:
            shown = [sheet.name for sheet in workbook.sheets_metadata if "Hidden" not in str(sheet.visible)]
            titles = [_named(options.sheet, workbook.sheet_names, path)] if options.sheet else shown
            sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx.") from None
    top = options.skip_rows
    heads = {title: list(islice(_rows(sheet), top, top + header.ROWS_TO_INSPECT)) for title, sheet in sheets.items()}
    if not (heads := {title: rows for title, rows in heads.items() if rows}):
        return None
    title = _only({title: rows for title, rows in heads.items() if header.has_columns(rows, wanted)} or heads, path)
    if needs.is_ragged:
        shape, top = delimited.Shape(",", None), top + header.is_list_header(heads[title])
    else:
        at = header.find(heads[title], wanted)
        shape, top = delimited.Shape(",", tuple(heads[title][at])), top + at + 1
    rows = ((number, row, True) for number, row in islice(enumerate(_rows(sheets[title]), 1), top, None))
    return delimited.write_regular(rows, shape, f"{path}, row", copy)


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    """From cell A1, one at a time."""
    if sheet.start:
        margin = [""] * sheet.start[1]
        for row in sheet.iter_rows():
            yield margin + [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) < 1e18:
            return str(int(cell))
        case datetime.datetime():
            return cell.isoformat(" ")
        case _:
            return str(cell)


def _named(sheet: str, titles: Sequence[str], path: Path) -> str:
    numbered = {str(number): title for number, title in enumerate(titles, 1)}
    if title := (numbered | {fold(title): title for title in titles}).get(fold(sheet)):
        return title
    raise InputError(f"--sheet: {path} has no sheet {sheet!r}. Its sheets are: {listed(titles)}.")


def _only(sheets: dict[str, list[list[str]]], path: Path) -> str:
    if len(sheets) > 1:
        raise InputError(f"{path} has several sheets that could be meant: {listed(sheets)}. Choose one with --sheet.")
    return next(iter(sheets))


def _check_size(path: Path, memory: int) -> None:
    """A sheet is loaded whole, as a full rectangle, so its size is checked first."""
    remedy = "Save the sheet as CSV, which has no such limit."
    with zipfile.ZipFile(path) as archive:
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
