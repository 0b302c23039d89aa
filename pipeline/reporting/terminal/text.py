"""Lays out a summary and its tables as plain text, for a terminal or a log."""

import re
import textwrap
from collections.abc import Iterator

from pipeline.reporting.grid import Grid, Summary
from pipeline.text import printable

# A column of words is not wrapped to less.
_NARROWEST = 24
_GUTTER = "  "


def text(summary: Summary, width: int | None = None) -> str:
    """Join a summary's parts, with a blank line around each table. A last part that is empty adds a line break."""
    parts = [
        printable(part) if isinstance(part, str) else "\n" + "\n".join(lines(part, width)) + "\n" for part in summary
    ]
    body = re.sub("\n{3,}", "\n\n", "\n".join(parts)).strip("\n")
    return f"{body}\n" if summary[-1:] == [""] else body


def lines(grid: Grid, width: int | None = None, *, has_header: bool = True) -> Iterator[str]:
    """Lay out a table in aligned columns. Given the width of a terminal, a last column of words is wrapped to fit."""
    from rich.cells import cell_len  # `--help` does without it.

    rows = [[printable(cell) for cell in row] for row in (grid.columns, *grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = (width or 0) - sum(each + len(_GUTTER) for each in widths[:-1])
    if len(widths) - 1 in grid.text_columns and _NARROWEST <= room < widths[-1]:
        widths[-1] = room
        rows = [line for row in rows for line in _wrap_last_cell(row, room)]
    rows.insert(1, ["-" * each for each in widths])
    if grid.title:
        yield printable(grid.title)
    for row in rows if has_header else rows[2:]:
        padded = []
        for position, (cell, column_width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (column_width - cell_len(cell))
            padded.append(cell + padding if position in grid.text_columns else padding + cell)
        yield _GUTTER.join(padded).rstrip()


def _wrap_last_cell(row: list[str], width: int) -> list[list[str]]:
    first, *rest = textwrap.wrap(row[-1], width) or [""]
    blanks = [""] * (len(row) - 1)
    return [[*row[:-1], first], *([*blanks, line] for line in rest)]
