"""CSV and its relatives.

An engine reads a regular file directly, strictly, and with nothing left to its sniffer. Any other file goes through
the standard `csv` module, which either names the faulty line or writes a regular copy for the engine to read.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pipeline.errors import InputError
from pipeline.sources.columns import Needs, name_columns
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding, header, lists
from pipeline.sources.formats.lists import UNIT, Outline
from pipeline.sources.source import Dialect
from pipeline.text import fold

# The one column of a file that is a list of items to a row.
ITEMS = "items"
_FLOAT = re.compile(r"\s*-?\d+\.0\s*")

Row = tuple[int, Sequence[str], bool]


class UnevenRowsError(InputError):
    """A row has more cells than the header, or is cut short."""


@dataclass(frozen=True)
class Shape:
    delimiter: str
    # The header's cells as written. A list of items has none, but an outline.
    header: tuple[str, ...] | None
    outline: Outline = field(default_factory=Outline)
    # Lines above the header, or above the first basket.
    skipped: int = 0
    # The columns whose whole numbers were all saved as floats, such as 85123.0.
    floats: frozenset[str] = frozenset()
    # The columns of a workbook that have a cell merged over several rows.
    merged: frozenset[str] = frozenset()

    @cached_property
    def columns(self) -> list[str]:
        return [ITEMS] if self.header is None else name_columns(self.header, "The file")


def inspect(file: DataFile, dialect: Dialect, needs: Needs, wanted: Sequence[str]) -> Shape | None:
    """How the file is laid out, from its first lines; None if it holds nothing."""
    skipped, head = first_lines(file, dialect)
    delimiter = dialect.delimiter
    if head and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', head[0], re.IGNORECASE)):
        delimiter, skipped, head = delimiter or declared[1], skipped + 1, head[1:]
    if not any(line.strip(" \t\r\n,;|") for line in head):
        return None
    if needs.is_ragged:
        delimiter = delimiter or lists.delimiter_of(head, file, is_spaced=file.suffix == ".dat")
        return _of_lists(file, dialect, delimiter, skipped, head)
    delimiter = delimiter or header.table_delimiter(head, wanted)
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    if not any(cell.strip() for row in rows for cell in row):
        return None
    at, shape = with_header(rows, delimiter, needs, wanted)
    if any("\n" in cell for row in rows[: at + 1] for cell in row):
        # An unclosed quote may have swallowed the rows below; reading strictly tells.
        next(itertools.islice(decoding.rows(file, dialect.encoding, delimiter, skipped), at, None), None)
    return replace(shape, skipped=skipped + (ends[at - 1] if at else 0))


def with_header(rows: header.Rows, delimiter: str, needs: Needs, wanted: Sequence[str]) -> tuple[int, Shape]:
    """Which of a table's first rows is its header, and the shape that they show."""
    at, names = header.of_pivot(rows, wanted) if needs.is_pivot else (at := header.find(rows, wanted), rows[at])
    below = [row for row in rows[at + 1 :] if row]
    # R's write.table gives the column of row numbers no cell in the header.
    if (
        len(names) > 1
        and len(below) > 2
        and all((len(row), row[0]) == (len(names) + 1, str(number)) for number, row in enumerate(below, 1))
    ):
        names = ["", *names]
    shape, floats = Shape(delimiter, tuple(names)), set()
    # A key loses its .0 wherever it has one. An item may be called 7.0, unless its whole column is written so.
    others = set(map(fold, needs.identifiers)) - set(map(fold, needs.key))
    for position, column in enumerate(shape.columns):
        if fold(column) in others or (needs.is_all_names and not position):
            cells = [cell for row in rows[at + 1 :] for cell in row[position : position + 1] if cell]
            if cells and all(map(_FLOAT.fullmatch, cells)):
                floats.add(column)
    return at, replace(shape, floats=frozenset(floats))


def first_lines(file: DataFile, dialect: Dialect) -> tuple[int, list[str]]:
    """The number of lines at the top that are skipped or blank, and the first lines after them."""
    csv.field_size_limit(decoding.MAX_LINE * 2)
    skipped, head, size = dialect.skip_rows or 0, list[str](), 0
    with closing(decoding.lines(file, dialect.encoding)) as every:
        for line in itertools.islice(every, skipped, None):
            if not head and not line.strip():
                skipped += 1
                continue
            head.append(line)
            size += len(line)
            if len(head) == header.ROWS_TO_INSPECT or size > decoding.MAX_LINE:
                break
    return skipped, head


def is_regular(shape: Shape, dialect: Dialect) -> bool:
    """Whether an engine may try the file as it is. Each counts skipped lines in its own way, so it is given none."""
    is_utf8 = (dialect.encoding or "utf8").lower().replace("-", "").replace("_", "") in ("utf8", "utf8sig")
    is_plain = shape.delimiter.isascii() and shape.delimiter != UNIT and (shape.delimiter != " " or not shape.header)
    return is_utf8 and is_plain and not shape.skipped


def regularise(file: DataFile, shape: Shape, dialect: Dialect, copy: Path) -> Shape:
    rows = decoding.rows(file, dialect.encoding, shape.delimiter, shape.skipped)
    if shape.header is not None:
        next(rows)
    return write_regular(_unswallowed(rows, shape, file), replace(shape, skipped=0), f"{file}, line", copy)


def write_regular(rows: Iterable[Row], shape: Shape, where: str, copy: Path) -> Shape:
    """Write the rows below a header, or the rows of a list, as a file that an engine can read directly."""
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        if shape.header is None:
            writer.writerows([UNIT.join(cells)] for _, cells, _ in rows if tuple(cells) != shape.outline.heading)
            return replace(shape, delimiter=UNIT)
        writer.writerow(shape.header)
        writer.writerows(_evened(rows, shape.header, where))
    return replace(shape, delimiter=",")


def _of_lists(file: DataFile, dialect: Dialect, delimiter: str, skipped: int, head: Sequence[str]) -> Shape:
    def every() -> Iterator[Sequence[str]]:
        return (cells for _, cells, _ in decoding.rows(file, dialect.encoding, delimiter, skipped))

    outline = lists.outline(header.split(head, delimiter), every, file, is_told=dialect.skip_rows is not None)
    return Shape(delimiter, None, outline, skipped + outline.skipped)


def _unswallowed(rows: Iterable[Row], shape: Shape, file: DataFile) -> Iterator[Row]:
    """A stray quote, and a later one such as that of 7", make a valid cell of all the rows between them."""
    for row in rows:
        line, cells, _ = row
        if "\n" in (text := "".join(cells)) or "\r" in text:
            for at, cell in enumerate(cells):
                found = [part.count(shape.delimiter) for part in re.split(r"\r\n?|\n", cell)]
                as_rows = [len(cells) - 1 - at, *[len(cells) - 1] * (len(found) - 2), at]
                is_item = shape.header is None and not re.fullmatch(lists.IS_BRACKETED, cell)
                if len(found) > 1 and (is_item or _are_rows(found, as_rows, cell, shape.delimiter)):
                    raise decoding.open_quote(f"{file}, line {line:,}")
        yield row


def _are_rows(delimiters: list[int], as_rows: list[int], cell: str, delimiter: str) -> bool:
    """Whether a cell's lines have the delimiters that rows would. In prose, a space follows each."""
    is_prose = cell.count(delimiter + " ") == sum(delimiters) and len(delimiters) < 4
    inner = [(found, usual) for found, usual in zip(delimiters[1:-1], as_rows[1:-1], strict=True) if found]
    has_ends = delimiters[0] >= as_rows[0] and delimiters[-1] >= as_rows[-1]
    return has_ends and not is_prose and all(found >= usual for found, usual in inner)


def _evened(rows: Iterable[Row], names: Sequence[str], where: str) -> Iterator[Sequence[str]]:
    width = len(names)
    named = max(position for position, cell in enumerate(names, 1) if cell.strip())
    for line, cells, is_ended in rows:
        if len(cells) == width:
            yield cells
        elif any(cell.strip() for cell in cells[width:]):
            raise UnevenRowsError(
                f"{where} {line:,}: {len(cells)} cells, but the header has {width}. Put quotes around a cell that "
                "holds the delimiter, give every column a name, or say what separates cells with --delimiter."
            )
        elif not any(cell.strip("\x1a \t") for cell in cells):
            continue
        elif len(cells) < named and not is_ended:
            raise UnevenRowsError(
                f"{where} {line:,}: the last row has {len(cells)} of {named} cells and no line end, so the file looks "
                "cut off. Export it again or, if the row is whole, end it with a line break."
            )
        else:
            yield [*cells, *[""] * width][:width]
