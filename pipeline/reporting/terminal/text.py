"""A summary and its tables as text: the one way in which they are printed, to a terminal or to a log."""

import re
import textwrap
from collections.abc import Iterator

from pipeline.reporting.grid import Grid, Summary
from pipeline.text import printable

# A column of words is not folded to less.
_NARROWEST = 24


def text(summary: Summary, width: int | None = None) -> str:
    """Given the width of a terminal, a table's last column is folded to fit it."""
    parts = [
        printable(part) if isinstance(part, str) else "\n" + "\n".join(lines(part, width)) + "\n" for part in summary
    ]
    return re.sub("\n{3,}", "\n\n", "\n".join(parts)).strip("\n") + "\n" * (summary[-1:] == [""])


def lines(grid: Grid, width: int | None = None, *, has_header: bool = True) -> Iterator[str]:
    from rich.cells import cell_len  # `--help` does without it.

    rows = [[printable(cell) for cell in row] for row in (grid.columns, *grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = (width or 0) - sum(widths[:-1]) - 2 * len(widths[:-1])
    if len(widths) - 1 in grid.words and _NARROWEST <= room < widths[-1]:
        widths[-1] = room
        folded = ((row, textwrap.wrap(row[-1], room) or [""]) for row in rows)
        rows = [
            [*(cell * (not at) for cell in row[:-1]), last] for row, parts in folded for at, last in enumerate(parts)
        ]
    rows.insert(1, ["-" * each for each in widths])
    if grid.title:
        yield printable(grid.title)
    for row in rows if has_header else rows[2:]:
        padded = []
        for position, (cell, each) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (each - cell_len(cell))
            padded.append(cell + padding if position in grid.words else padding + cell)
        yield "  ".join(padded).rstrip()
