"""A small table, and a summary made of them, before it is printed or put on a page."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The positions of the columns that hold words. The others hold figures, and line up on the right.
    words: Sequence[int] = ()


Summary = list[str | Grid]
