"""A summary's parts, and how they look as plain text."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from pipeline.text import printable


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The positions of the columns that hold words. The others hold figures, and line up on the right.
    words: Sequence[int] = ()


Summary = list[str | Grid]


def text(summary: Summary) -> str:
    parts = [printable(part) if isinstance(part, str) else "\n" + "\n".join(lines(part)) + "\n" for part in summary]
    return re.sub("\n{3,}", "\n\n", "\n".join(parts)).strip("\n") + "\n" * (summary[-1:] == [""])


def lines(grid: Grid, *, has_header: bool = True) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in (grid.columns, *grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    if grid.title:
        yield printable(grid.title)
    for row in rows if has_header else rows[2:]:
        padded = []
        for position, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if position in grid.words else padding + cell)
        yield "  ".join(padded).rstrip()


def figure(value: float | None, digits: int = 4) -> str:
    """A number to a few significant digits, without an exponent unless it is extreme."""
    if value is None:
        return ""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    shown = f"{value:,.{decimals}f}"
    return shown.rstrip("0").rstrip(".") if decimals else shown
