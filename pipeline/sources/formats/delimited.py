"""Finds the structure of a CSV file, and rewrites one that is not regular.

A regular file is UTF-8, starts with its header, and has as many cells in every row. An engine reads that directly, and
strictly. Any other goes through the `csv` module, which either names the faulty line or writes a regular copy. DuckDB's
lenient modes are no substitute: they drop extra cells, pad a row that was cut off, and let a stray quote swallow rows.
"""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from pipeline.errors import InputError
from pipeline.sources.columns import Needs, name_columns
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding, header, lists
from pipeline.sources.formats.decoding import Row
from pipeline.sources.formats.lists import UNIT_SEPARATOR, ItemCells
from pipeline.sources.source import Dialect
from pipeline.text import fold

# The one column of a file that is a list of items to a row.
ITEMS = "items"
_WHOLE_FLOAT = re.compile(r"\s*-?\d+\.0\s*")


class UnevenRowsError(InputError):
    """A row has more cells than the header, or is cut short."""


@dataclass(frozen=True)
class Structure:
    """Where a file's rows start, and how they divide into columns."""

    delimiter: str
    # Lines above the header, or above the first basket.
    skipped: int
    # The header's cells as written. A file of lists has none, and `item_cells` describes its rows.
    header: tuple[str, ...] | None
    item_cells: ItemCells = field(default_factory=ItemCells)
    # The columns whose whole numbers were all saved as floats, such as 85123.0.
    floats: frozenset[str] = frozenset()
    # The columns of a workbook that have a cell merged over several rows.
    merged: frozenset[str] = frozenset()

    @cached_property
    def columns(self) -> list[str]:
        return [ITEMS] if self.header is None else name_columns(self.header, "The file")


def sniff(file: DataFile, dialect: Dialect, needs: Needs) -> Structure | None:
    """Find the structure of a text file from its first lines. An empty file has none."""
    skipped, lines = first_lines(file, dialect)
    delimiter = dialect.delimiter
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE)):
        delimiter, skipped, lines = delimiter or declared[1], skipped + 1, lines[1:]
    if not any(line.strip(" \t\r\n,;|") for line in lines):
        return None
    if needs.is_ragged:
        delimiter = delimiter or lists.detect_delimiter(lines, file)
    else:
        delimiter = delimiter or header.detect_delimiter(lines, needs.columns)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    sample, line_ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    if not any(cell.strip() for row in sample for cell in row):
        return None
    all_rows = partial(decoding.rows, file, dialect.encoding, delimiter, skipped)
    structure = sniff_rows(sample, all_rows, file, dialect, needs)
    if any("\n" in cell for row in sample[: structure.skipped + 1] for cell in row):
        # An unclosed quote may have swallowed the rows below; reading strictly tells.
        next(itertools.islice(all_rows(), structure.skipped, None), None)
    return replace(structure, delimiter=delimiter, skipped=skipped + (0, *line_ends)[structure.skipped])


def sniff_rows(
    sample: header.Cells, all_rows: Callable[[], Iterable[Row]], file: DataFile, dialect: Dialect, needs: Needs
) -> Structure:
    """Find the structure of rows that are split into cells already. Its `skipped` counts rows of the sample."""
    if needs.is_ragged:
        skipped, item_cells = lists.sniff(sample, all_rows, file, is_start_given=dialect.skip_rows is not None)
        return Structure(",", skipped, None, item_cells)
    at, names = header.find(sample, needs.columns, is_pivot=needs.is_pivot)
    # A key loses its .0 wherever it has one. An item may be called 7.0, unless its whole column is written so.
    non_keys, floats = set(map(fold, needs.identifiers)) - set(map(fold, needs.key)), set()
    for position, column in enumerate(name_columns(names, "The file")):
        if fold(column) in non_keys or (needs.is_all_names and not position):
            cells = [row[position] for row in sample[at + 1 :] if position < len(row) and row[position]]
            if cells and all(map(_WHOLE_FLOAT.fullmatch, cells)):
                floats.add(column)
    return Structure(",", at, tuple(names), floats=frozenset(floats))


def first_lines(file: DataFile, dialect: Dialect) -> tuple[int, list[str]]:
    """Give the number of lines at the top that are skipped or blank, and a sample of the lines after them."""
    csv.field_size_limit(decoding.MAX_LINE * 2)
    skipped, sample, size = dialect.skip_rows or 0, list[str](), 0
    with closing(decoding.lines(file, dialect.encoding)) as lines:
        for line in itertools.islice(lines, skipped, None):
            if not sample and not line.strip():
                skipped += 1
                continue
            sample.append(line)
            size += len(line)
            if len(sample) == header.SAMPLE_ROWS or size > decoding.MAX_LINE:
                break
    return skipped, sample


def may_be_regular(structure: Structure, dialect: Dialect) -> bool:
    """Whether an engine may try the file as it is. Each counts skipped lines in its own way, so it is given none."""
    is_utf8 = re.sub("[-_]", "", dialect.encoding or "utf8").lower() in ("utf8", "utf8sig")
    delimiter = structure.delimiter
    is_plain = delimiter.isascii() and delimiter != UNIT_SEPARATOR and (delimiter != " " or not structure.header)
    return is_utf8 and is_plain and not structure.skipped


def rewrite(file: DataFile, structure: Structure, dialect: Dialect, copy: Path) -> Structure:
    """Write a regular copy of a text file, and give the copy's structure."""
    rows = decoding.rows(file, dialect.encoding, structure.delimiter, structure.skipped)
    if structure.header is not None:
        next(rows)
    return write_regular(_refuse_stray_quotes(rows, structure, file), structure, f"{file}, line", copy)


def write_regular(rows: Iterable[Row], structure: Structure, place: str, copy: Path) -> Structure:
    """Write the rows below a header, or the rows of lists, as a regular file, and give its structure."""
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        if structure.header is None:
            heading = structure.item_cells.header
            writer.writerows([UNIT_SEPARATOR.join(cells)] for _, cells, _ in rows if tuple(cells) != heading)
            return replace(structure, delimiter=UNIT_SEPARATOR, skipped=0)
        writer.writerow(structure.header)
        writer.writerows(_pad_rows(rows, structure.header, place))
    return replace(structure, delimiter=",", skipped=0)


def _refuse_stray_quotes(rows: Iterable[Row], structure: Structure, file: DataFile) -> Iterator[Row]:
    """Pass the rows on. A stray quote, and a later one such as that of 7", make one cell of all the rows between."""
    for row in rows:
        line, cells, _ = row
        if "\n" in (text := "".join(cells)) or "\r" in text:
            for at, cell in enumerate(cells):
                is_item = structure.header is None and not re.fullmatch(lists.IS_BRACKETED, cell)
                if re.search(r"[\r\n]", cell) and (is_item or _holds_rows(cell, at, len(cells), structure.delimiter)):
                    raise decoding.open_quote_error(file, line)
        yield row


def _holds_rows(cell: str, position: int, width: int, delimiter: str) -> bool:
    """Whether the lines of a cell have as many delimiters as rows would. In prose, a space follows each delimiter."""
    first, *inner, last = (line.count(delimiter) for line in re.split(r"\r\n?|\n", cell))
    is_prose = cell.count(delimiter + " ") == cell.count(delimiter) and len(inner) < 2
    has_row_ends = first >= width - 1 - position and last >= position
    return has_row_ends and not is_prose and all(count >= width - 1 for count in inner if count)


def _pad_rows(rows: Iterable[Row], names: Sequence[str], place: str) -> Iterator[Sequence[str]]:
    """Give each row as many cells as the header has, and refuse one that has more or looks cut off."""
    width = len(names)
    n_named = max(position for position, cell in enumerate(names, 1) if cell.strip())
    for line, cells, is_ended in rows:
        if len(cells) == width:
            yield cells
        elif any(cell.strip() for cell in cells[width:]):
            raise UnevenRowsError(
                f"{place} {line:,}: {len(cells)} cells, but the header has {width}. Put quotes around a cell that "
                "holds the delimiter, give every column a name, or say what separates cells with --delimiter."
            )
        elif not any(cell.strip("\x1a \t") for cell in cells):
            continue
        elif len(cells) < n_named and not is_ended:
            raise UnevenRowsError(
                f"{place} {line:,}: the last row has {len(cells)} of {n_named} cells and no line end, so the file "
                "looks cut off. Export it again or, if the row is whole, end it with a line break."
            )
        else:
            yield [*cells, *[""] * width][:width]
