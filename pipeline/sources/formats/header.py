"""Finding the delimiter and the header among a file's first rows."""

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
ROWS_TO_INSPECT = 200

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d(e[-+]?\d+)?\s*", re.IGNORECASE)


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

    text = "".join(lines)
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    if present in ([], [","]):
        return ","
    if len(present) < 2:
        return present[0] if any(merit(present[0])[1:]) else ","
    return max(present, key=merit)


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


def of_pivot(rows: Rows, wanted: Sequence[str]) -> tuple[int, list[str]]:
    """A pivot's cells may be mostly blank, so they say little of where its header is.

    Gives the last row of the header, and the names. pandas may write three rows: the value, the items, the index.
    """
    if (
        len(rows) > 3
        and not rows[0][0].strip()
        and len(set(rows[0][1:]) - {""}) == 1 < len(rows[0]) - 1
        and _extent(rows[2]) == 1
    ):
        return 2, [rows[2][0], *rows[1][1:]]
    if (at := _naming(rows, wanted)) is None:
        at, width = find(rows, wanted), max(map(_extent, rows))
        # A row that names nothing in its last columns, such as "Sum of qty, Column Labels", is above the header.
        for below, (row, first) in enumerate(itertools.pairwise(rows[:10])) if _extent(rows[at]) < width else ():
            if _filled(row[1:]) == width - 1 > 1 and not _has_number(row[1:]) and _has_number(first[1:]):
                return below, list(row)
    return at, list(rows[at])


def has_columns(rows: Rows, wanted: Sequence[str]) -> bool:
    return _naming(rows, wanted) is not None


def is_all_numbers(row: Sequence[str]) -> bool:
    return _has_number(row) and all(_NUMBER.fullmatch(cell) for cell in row if cell.strip())


def _naming(rows: Rows, wanted: Sequence[str]) -> int | None:
    # Any title row has a blank cell that could pass for `column1`.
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
