"""CSV and its relatives.

DuckDB reads a regular file directly, strictly, and with nothing left to its sniffer. Any other file goes through
the standard `csv` module, which either names the faulty line or writes a regular copy for DuckDB to read.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import decoding, header, paths
from pipeline.sources.columns import Needs, name_columns
from pipeline.statements import Sql, aliased, all_of, load, name, sql

# The one column of a file that is a list of items to a row.
ITEMS = "items"
# Joins a list's items in a regular copy. It is ASCII's unit separator, which nobody types.
_UNIT = "\x1f"

Row = tuple[int, Sequence[str], bool]


@dataclass(frozen=True)
class Shape:
    delimiter: str
    # The header's cells as written. A list of items has none.
    header: tuple[str, ...] | None
    # Lines above the header, or above the first basket.
    skipped: int = 0
    is_gzipped: bool = False

    @property
    def columns(self) -> list[str]:
        return [ITEMS] if self.header is None else name_columns(self.header, "The file")


def inspect(path: Path, options: SourceOptions, needs: Needs, wanted: Sequence[str]) -> Shape | None:
    """How the file is laid out, from its first lines; None if it holds nothing."""
    with closing(decoding.lines(path, options.encoding)) as every:  # type: ignore[type-var]
        skipped, head = _head(itertools.islice(every, options.skip_rows, None))
    skipped += options.skip_rows
    delimiter = options.separator
    if head and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', head[0], re.IGNORECASE)):
        delimiter, skipped, head = delimiter or declared[1], skipped + 1, head[1:]
    if not head:
        return None
    csv.field_size_limit(decoding.MAX_LINE * 2)
    is_gzipped = path.suffix.lower() == ".gz"
    if needs.is_ragged:
        delimiter = delimiter or (" " if paths.suffix(path) == ".dat" else header.list_delimiter(head))
        return Shape(delimiter, None, skipped + header.is_list_header(header.split(head, delimiter)), is_gzipped)
    delimiter = delimiter or header.table_delimiter(head, wanted)
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    if not any(cell.strip() for row in rows for cell in row):
        return None
    at = header.find(rows, wanted)
    if any("\n" in cell for row in rows[: at + 1] for cell in row):
        # An unclosed quote may have swallowed the rows below; reading strictly tells.
        next(itertools.islice(decoding.rows(path, options.encoding, delimiter, skipped), at, None), None)
    return Shape(delimiter, tuple(rows[at]), skipped + (ends[at - 1] if at else 0), is_gzipped)


def is_regular(shape: Shape, options: SourceOptions) -> bool:
    """Whether DuckDB may try the file as it is. It counts skipped lines in its own way, so it is given none."""
    is_utf8 = (options.encoding or "utf8").lower().replace("-", "").replace("_", "") in ("utf8", "utf8sig")
    return is_utf8 and not shape.skipped and shape.delimiter.isascii() and (shape.delimiter != " " or not shape.header)


def select(files: Sequence[Path], shape: Shape, wanted: Sequence[str]) -> Sql:
    """The wanted columns of regular files, as text. Running it fails if one of them proves irregular."""
    names = [paths.literal(file) for file in files]
    compression = "gzip" if shape.is_gzipped else "none"
    if shape.header is None:
        is_copy = shape.delimiter == _UNIT
        return load(
            "staging/ragged_text",
            files=names,
            compression=compression,
            delimiter=shape.delimiter,
            quote='"' if is_copy else "",
            is_copy=is_copy,
            max_line=decoding.MAX_LINE * 4 if is_copy else decoding.MAX_LINE,
        )
    cells = {each: f"c{position}" for position, each in enumerate(shape.columns)}
    return load(
        "staging/delimited_text",
        files=names,
        compression=compression,
        delimiter=shape.delimiter,
        max_line=decoding.MAX_LINE,
        types=[sql("$cell: 'VARCHAR'", cell=cell) for cell in cells.values()],
        wanted=[aliased(name(cells[each]), each) for each in wanted],
        cells=[Sql(cell) for cell in cells.values()],
        # Files that were joined end to end repeat their header.
        is_header=_equals(cells.values(), shape.header),
    )


def regularise(path: Path, shape: Shape, options: SourceOptions, copy: Path) -> Shape:
    rows = decoding.rows(path, options.encoding, shape.delimiter, shape.skipped)
    if shape.header is not None:
        next(rows)
    return write_regular(rows, replace(shape, skipped=0, is_gzipped=False), f"{path}, line", copy)


def write_regular(rows: Iterable[Row], shape: Shape, where: str, copy: Path) -> Shape:
    """Write the rows below a header, or the rows of a list, as a file that DuckDB can read directly."""
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        if shape.header is None:
            writer.writerows([_UNIT.join(cells)] for _, cells, _ in rows)
            return replace(shape, delimiter=_UNIT)
        writer.writerow(shape.header)
        writer.writerows(_evened(rows, shape.header, where))
    return replace(shape, delimiter=",")


def _evened(rows: Iterable[Row], names: Sequence[str], where: str) -> Iterator[Sequence[str]]:
    width = len(names)
    named = max(position for position, cell in enumerate(names, 1) if cell.strip())
    for line, cells, is_ended in rows:
        if len(cells) == width:
            yield cells
        elif any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{where} {line:,}: {len(cells)} cells, but the header has {width}. Put quotes around a cell that "
                "holds the delimiter, give every column a name, or say what separates cells with --delimiter."
            )
        elif not any(cell.strip("\x1a \t") for cell in cells):
            continue
        elif len(cells) < named and not is_ended:
            raise InputError(
                f"{where} {line:,}: the last row has {len(cells)} of {named} cells and no line end, so the file looks "
                "cut off. Export it again or, if the row is whole, end it with a line break."
            )
        else:
            yield [*cells, *[""] * width][:width]


def _head(lines: Iterator[str]) -> tuple[int, list[str]]:
    """The number of blank lines at the top, and the first lines after them."""
    blank, head, size = 0, list[str](), 0
    for line in lines:
        if not head and not line.strip():
            blank += 1
            continue
        head.append(line)
        size += len(line)
        if len(head) == header.ROWS_TO_INSPECT or size > decoding.MAX_LINE:
            break
    return blank, head


def _equals(cells: Iterable[str], names: Sequence[str]) -> Sql:
    """Whether a row's first named cells are the header's. Numbers prove nothing: a row of them is data."""
    pairs = [(cell, text) for cell, text in zip(cells, names, strict=True) if text.strip()][:8]
    if len(pairs) < 2 or header.is_all_numbers(names):
        return sql("false")
    tests = [sql("ltrim($cell, chr(65279) || ' ') = $text", cell=Sql(cell), text=text) for cell, text in pairs[:1]]
    return all_of([*(sql("$cell = $text", cell=Sql(cell), text=text) for cell, text in pairs[1:]), *tests])
