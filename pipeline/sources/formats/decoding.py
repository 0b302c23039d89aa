"""A text file's lines and rows, with every fault reported by file and line."""

import csv
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO

from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile

MAX_LINE = 4_000_000


def lines(path: DataFile, encoding: str | None) -> Generator[str]:
    with _opened(path, encoding) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{path}, line {number:,}: longer than the limit of {MAX_LINE:,} characters. "
                        "Check that the file is text with one row to a line."
                    )
                if "\0" in line:
                    raise _undecodable(path, number, encoding)
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise _undecodable(path, _first_bad_line(path, encoding), encoding) from None


def rows(path: DataFile, encoding: str | None, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str], bool]]:
    """After the skipped lines, each row: the line that it starts on, its cells, and whether it has a line end."""
    last = ""

    def remaining() -> Iterator[str]:
        nonlocal last
        for number, last in enumerate(lines(path, encoding), 1):
            if number > skipped:
                yield last

    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(remaining(), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = skipped + 1
    try:
        for cells in reader:
            yield start, cells, last.endswith(("\n", "\r"))
            start = skipped + reader.line_num + 1
    except csv.Error:
        raise open_quote(f"{path}, line {start:,}") from None


def open_quote(place: str) -> InputError:
    return InputError(
        f"{place}: a quote opens a cell but does not close it. "
        'End the cell with a quote, and double any quote inside it ("").'
    )


@contextmanager
def _opened(path: DataFile, encoding: str | None, errors: str = "strict") -> Iterator[IO[str]]:
    with path.open() as file:
        yield io.TextIOWrapper(file, encoding or "utf-8", errors, newline="")


def _first_bad_line(path: DataFile, encoding: str | None) -> int:
    # The decoder works ahead of the reader, so its error does not tell the line.
    with _opened(path, encoding, errors="replace") as file:
        try:
            return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1


def _undecodable(path: DataFile, line: int, encoding: str | None) -> InputError:
    return InputError(
        f"{path}, line {line:,}: not {encoding or 'UTF-8'} text. Name the file's encoding with --encoding, "
        "such as cp1252 for a CSV file from Excel on Windows, or utf-16 for its Unicode text."
    )
