"""Finding the delimiter and the header among a file's first rows."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Sequence

from pipeline.sources.columns import fold, name_columns

# In order of preference: a tab or a semicolon is seldom part of a value, and a comma often is.
DELIMITERS = "\t;|,"
ROWS_TO_INSPECT = 200

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d(e[-+]?\d+)?\s*", re.IGNORECASE)
HEADING = re.compile(r"(?i)(item|product|column|col|v)[ _]?\d+|items?(\(s\))?")


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def table_delimiter(lines: Sequence[str], wanted: Sequence[str]) -> str:
    """The delimiter that reveals the wanted columns or, failing that, splits the most rows equally."""

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [row for row in split(lines, delimiter) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        header = rows[find(rows, wanted)] if rows else []
        is_split_header = len(header) > 1 and not is_all_numbers(header)
        return _naming(rows, wanted) is not None, is_split_header, max(widths.values(), default=0)

    present = [delimiter for delimiter in DELIMITERS if any(delimiter in line for line in lines)]
    if len(present) < 2:
        return present[0] if present and any(merit(present[0])[1:]) else ","
    return max(present, key=merit)


def list_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that splits the most rows."""
    rows_split = {each: sum(len(row) > 1 for row in split(lines, each)) for each in DELIMITERS}
    return max(rows_split, key=rows_split.__getitem__) if any(rows_split.values()) else ","


def find(rows: Rows, wanted: Sequence[str]) -> int:
    """The header's index: the first row with the wanted columns, or else the first as full as the rows below."""
    if (index := _naming(rows, wanted)) is not None:
        return index
    occupied = [index for index, row in enumerate(rows) if _filled(row)]
    filled, extent = ([measure(rows[index]) for index in occupied] for measure in (_filled, _extent))
    for at, index in enumerate(occupied[:-1]):
        usual, usual_extent = statistics.median_low(filled[at + 1 :]), statistics.median_low(extent[at + 1 :])
        # A header may leave a column or two unnamed, but it reaches as far as the data.
        if extent[at] >= usual_extent and (filled[at] * 2 > usual or (filled[at] == 1 and extent[at] == usual == 2)):
            return index
        # Names right above numbers are a header even when too few; the rows are then refused for their extra cells.
        if filled[at] == usual - 1 and not _has_number(rows[index]) and _has_number(rows[occupied[at + 1]]):
            return index
    return occupied[-1] if occupied else 0


def is_list_header(rows: Rows) -> bool:
    """Whether the first row of a list of baskets reads as Item 1, Item 2 and so on, and no item below does."""
    first = [cell.strip() for cell in rows[0] if cell.strip()]
    is_heading = bool(first) and all(HEADING.fullmatch(cell) and cell[-1].isdigit() for cell in first) and len(rows) > 1
    is_widest = all(_extent(row) <= _extent(rows[0]) for row in rows)
    return is_heading and is_widest and not any(HEADING.fullmatch(cell.strip()) for row in rows[1:] for cell in row)


def has_columns(rows: Rows, wanted: Sequence[str]) -> bool:
    return _naming(rows, wanted) is not None


def is_all_numbers(row: Sequence[str]) -> bool:
    return _has_number(row) and all(_NUMBER.fullmatch(cell) for cell in row if cell.strip())


def _naming(rows: Rows, wanted: Sequence[str]) -> int | None:
    # Any title row has a blank cell that could pass for `column2`.
    folded = {fold(column) for column in wanted}
    if all(re.fullmatch(r"column\d+", column) for column in folded):
        return None
    return next((at for at, row in enumerate(rows) if folded <= set(map(fold, name_columns(row, "The file")))), None)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _extent(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _has_number(row: Sequence[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in row)
