"""Reads a text file's lines and CSV rows, and reports each fault by file and line."""

import codecs
import csv
import io
import itertools
from collections.abc import Generator, Iterator, Sequence

from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile

MAX_LINE = 4_000_000
# The number of the line that a row starts on, its cells, and whether it has a line end.
Row = tuple[int, Sequence[str], bool]

# The decoder works ahead of the reader, so its error would not tell the line. Bad bytes become NUL, which no text has.
codecs.register_error("basketry.nul", lambda error: ("\0", error.end))


def lines(file: DataFile, encoding: str | None) -> Generator[str]:
    """Decode the lines, with their ends, and refuse one that is too long or is not in the encoding."""
    with file.open() as content:
        text, number = io.TextIOWrapper(content, encoding or "utf-8", "basketry.nul", newline=""), 1
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{file}, line {number:,}: longer than the limit of {MAX_LINE:,} characters. "
                        "Check that the file is text with one row to a line."
                    )
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{file}, line {number:,}: not {encoding or 'UTF-8'} text. Name the file's encoding with --encoding, "
                "such as cp1252 for a CSV file from Excel on Windows, or utf-16 for its Unicode text."
            ) from None


def rows(file: DataFile, encoding: str | None, delimiter: str, skipped: int) -> Iterator[Row]:
    """Parse the lines below the skipped ones as CSV, and refuse a quote that is left open."""
    last_line, start = "", skipped + 1
    remaining = (last_line := line for line in itertools.islice(lines(file, encoding), skipped, None))
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start, cells, last_line.endswith(("\n", "\r"))
            start = skipped + reader.line_num + 1
    except csv.Error:
        raise open_quote_error(file, start) from None


def open_quote_error(file: DataFile, line: int) -> InputError:
    return InputError(
        f"{file}, line {line:,}: a quote opens a cell but does not close it. "
        'End the cell with a quote, and double any quote inside it ("").'
    )
