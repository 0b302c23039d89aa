"""Holds small tables of text, and summaries made of them, before they are printed or put on a page."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """A titled table whose cells are already formatted."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The positions of the columns that hold words. The others hold figures, and line up on the right.
    text_columns: Sequence[int] = ()


# Sentences and tables, in the order in which they are shown.
Summary = list[str | Grid]
