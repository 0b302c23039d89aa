"""Rewrites a workbook's sheet as a regular CSV file."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from pipeline.errors import InputError
from pipeline.sources.columns import Needs
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import delimited, header
from pipeline.sources.formats.decoding import Row
from pipeline.sources.source import Dialect
from pipeline.text import fold, listed, size
from pipeline.values import EXACT_WHOLE

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
# While a sheet loads, each cell is held as it was read and again in the rectangle.
_BYTES_PER_CELL = 100


def rewrite(file: DataFile, dialect: Dialect, needs: Needs, copy: Path, memory: int) -> delimited.Structure | None:
    """Write the sheet that has the needed columns to `copy`, and give its structure. An empty workbook has none."""
    sheets, top = _load_sheets(file, dialect.sheet, copy.with_suffix(file.suffix), memory), dialect.skip_rows or 0
    samples = {
        title: [cells for _, cells, _ in islice(_rows(sheet, {}), top, top + header.SAMPLE_ROWS)]
        for title, sheet in sheets.items()
    }
    if not (titles := [title for title in sheets if any(map(any, samples[title]))]):
        return None
    titles = [title for title in titles if header.row_with_columns(samples[title], needs.columns) is not None] or titles
    if len(titles) > 1:
        raise InputError(f"{file} has several sheets that could be meant: {listed(titles)}. Choose one with --sheet.")
    sheet, sample = sheets[titles[0]], samples[titles[0]]
    if needs.is_ragged:
        n_blank = next(at for at, row in enumerate(sample) if any(row))
        top, sample = top + n_blank, sample[n_blank:]
    structure = delimited.sniff_rows(sample, lambda: islice(_rows(sheet, {}), top, None), file, dialect, needs)
    first = top + structure.skipped + (0 if needs.is_ragged else 1)
    merged = _merged_cells(sheet, first)
    if not needs.is_ragged:
        structure = replace(structure, merged=frozenset(structure.columns[at] for row in merged.values() for at in row))
    return delimited.write_regular(islice(_rows(sheet, merged), first, None), structure, f"{file}, row", copy)


def check_size(content: Path, file: DataFile, memory: int, max_bytes: int = MAX_BYTES) -> None:
    """Refuse a workbook that is too large to load. A sheet is loaded whole, as a full rectangle."""
    remedy, n_cells = "Save the sheet as CSV, which has no such limit.", 0
    if not zipfile.is_zipfile(content):  # An .xls sheet is small by its format.
        return
    with zipfile.ZipFile(content) as archive:
        if (unpacked := sum(member.file_size for member in archive.infolist())) > max_bytes:
            raise InputError(f"{file} unpacks to {size(unpacked)}; the limit is {size(max_bytes)}. {remedy}")
        for member in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(member) as sheet:
                if not (corner := re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', sheet.read(4096))):
                    continue
            width = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(corner[1])))
            if width * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"{file} has a sheet that reaches to cell {(corner[1] + corner[2]).decode()}; "
                    f"the limit is {MAX_CELLS:,} cells. Delete any stray cells. {remedy}"
                )
            n_cells += width * int(corner[2])
    if (needed := max(n_cells * _BYTES_PER_CELL, unpacked)) > memory:
        raise InputError(
            f"{file} needs about {size(needed)} of memory; there is room for {size(memory)}. "
            "Raise --memory-limit, or save the sheet as CSV."
        )


def _load_sheets(file: DataFile, sheet: str | None, copy: Path, memory: int) -> dict[str, CalamineSheet]:
    """Load the sheet of that name or number, or else all that are visible."""
    try:
        check_size(path := file.unpacked(copy), file, memory)
        with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            titles = [each.name for each in workbook.sheets_metadata if "Hidden" not in str(each.visible)]
            if sheet:
                titles = [_find_title(sheet, workbook.sheet_names, file)]
            return {each: workbook.get_sheet_by_name(each, load_merged_cells=file.suffix != ".ods") for each in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file} is not a readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from None


def _find_title(sheet: str, titles: Sequence[str], file: DataFile) -> str:
    by_number = {str(number): title for number, title in enumerate(titles, 1)}
    if title := (by_number | {fold(title): title for title in titles}).get(fold(sheet)):
        return title
    raise InputError(f"--sheet: {file} has no sheet {sheet!r}. Its sheets are: {listed(titles)}.")


def _merged_cells(sheet: CalamineSheet, first: int) -> dict[int, list[int]]:
    """For each row below `first`, give the columns in which its cell is merged with the one above."""
    merged, (last_row, last_column) = defaultdict(list), sheet.end or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if top >= first and column <= last_column:
                for row in range(top + 1, min(bottom, last_row) + 1):
                    merged[row].append(column)
    return merged


def _rows(sheet: CalamineSheet, merged: Mapping[int, Sequence[int]]) -> Iterator[Row]:
    """Give the rows as text, from cell A1 on. Each of the `merged` cells repeats the one above it."""
    if sheet.start:
        margin, above = [""] * sheet.start[1], list[str]()
        for at, row in enumerate(sheet.iter_rows()):
            cells = margin + [cell if type(cell) is str else _as_text(cell) for cell in row]
            for column in merged.get(at, ()):
                cells[column] = above[column]
            yield at + 1, cells, True
            above = cells


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # With an exponent, a number that may have lost digits can be told from one that has not.
        return str(int(cell)) if abs(cell) < EXACT_WHOLE else f"{cell:.16e}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
