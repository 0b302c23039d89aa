"""Finds the delimiter and the header among a table's first rows.

DuckDB's sniffer cannot do this. It takes a title for the header, and `#` and `'` for comments and quotes, and it skips
every row above one that has a cell too many.
"""

import csv
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Sequence

from pipeline.sources.columns import name_columns
from pipeline.text import fold

# In order of preference: a tab or a semicolon is seldom part of a value, and a comma often is.
DELIMITERS = "\t;|,"
SAMPLE_ROWS = 200
# The header of a pivot or of a list is looked for among this many rows.
TOP_ROWS = 10

Cells = Sequence[Sequence[str]]
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d(e[-+]?\d+)?\s*", re.IGNORECASE)


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def detect_delimiter(lines: Sequence[str], columns: Sequence[str]) -> str:
    """Choose the delimiter that reveals these columns or, failing that, splits the most rows equally."""

    def score(delimiter: str) -> tuple[bool, bool, int]:
        rows = [row for row in split(lines, delimiter) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        header = rows[_header_index(rows, columns)] if rows else []
        splits_header = len(header) > 1 and not is_all_numbers(header)
        return row_with_columns(rows, columns) is not None, splits_header, max(widths.values(), default=0)

    text = "".join(lines)
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    if len(present) > 1:
        return max(present, key=score)
    return present[0] if present and present[0] != "," and any(score(present[0])[1:]) else ","


def find(rows: Cells, columns: Sequence[str], *, is_pivot: bool) -> tuple[int, Sequence[str]]:
    """Give the index of the header's last row, and the header's cells."""
    at = _header_index(rows, columns)
    at, names = _pivot_header(rows, columns, at) if is_pivot else (at, rows[at])
    below = [row for row in rows[at + 1 :] if row]
    # R's write.table gives the column of row numbers no cell in the header.
    is_numbered = all((len(row), row[0]) == (len(names) + 1, str(number)) for number, row in enumerate(below, 1))
    return at, ["", *names] if is_numbered and len(names) > 1 and len(below) > 2 else names


def row_with_columns(rows: Cells, columns: Sequence[str]) -> int | None:
    """Give the index of the first row that names all of these columns."""
    folded = set(map(fold, columns))
    if all(re.fullmatch(r"column\d+", column) for column in folded):
        return None  # Any title row has a blank cell that could pass for `column1`.
    return next((at for at, row in enumerate(rows) if folded <= set(map(fold, name_columns(row, "The file")))), None)


def is_all_numbers(row: Sequence[str]) -> bool:
    return _has_number(row) and all(_NUMBER.fullmatch(cell) for cell in row if cell.strip())


def _header_index(rows: Cells, columns: Sequence[str]) -> int:
    """Find the first row that has these columns, or else the first that is as full as the rows below it."""
    if (index := row_with_columns(rows, columns)) is not None:
        return index
    occupied = [index for index, row in enumerate(rows) if _n_filled(row)]
    filled, widths = [_n_filled(rows[index]) for index in occupied], [_width(rows[index]) for index in occupied]
    for at, index in enumerate(occupied[:-1]):
        usual, usual_width = statistics.median_low(filled[at + 1 :]), statistics.median_low(widths[at + 1 :])
        # A header may leave a column or two unnamed, but it reaches as far as the data.
        if widths[at] >= usual_width and (filled[at] * 2 > usual or (filled[at] == 1 and widths[at] == usual == 2)):
            return index
        # Names right above numbers are a header even when too few; the rows are then refused for their extra cells.
        if filled[at] == usual - 1 and not _has_number(rows[index]) and _has_number(rows[occupied[at + 1]]):
            return index
    return occupied[-1] if occupied else 0


def _pivot_header(rows: Cells, columns: Sequence[str], at: int) -> tuple[int, Sequence[str]]:
    """Correct the guess that the header is row `at`. A pivot's cells may be mostly blank, so they say little of it."""
    # pandas may write three rows: the value's name over every column, then the items, then the index's name.
    is_value_row = len(set(rows[0][1:]) - {""}) == 1 and len(rows[0]) > 2 and not rows[0][0].strip()
    if is_value_row and len(rows) > 3 and _width(rows[2]) == 1:
        return 2, [rows[2][0], *rows[1][1:]]
    # A row that names nothing in its last columns, such as "Sum of qty, Column Labels", is above the header.
    if _width(rows[at]) < (width := max(map(_width, rows))) and row_with_columns(rows, columns) is None:
        for index, (row, below) in enumerate(itertools.pairwise(rows[:TOP_ROWS])):
            if _n_filled(row[1:]) == width - 1 > 1 and not _has_number(row[1:]) and _has_number(below[1:]):
                return index, row
    return at, rows[at]


def _n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _width(row: Sequence[str]) -> int:
    """Count the cells up to the last that is not blank."""
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _has_number(row: Sequence[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in row)
