"""Holds small tables of text, and summaries made of them, before they are printed or put on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Grid:
    """A titled table whose cells are already formatted."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The positions of the columns that hold words. The others hold figures, and line up on the right.
    text_columns: Sequence[int] = ()
    # For the report: how many rows there are in all if these are only some, and what they are, in the plural.
    total: int | None = None
    noun: str = "rows"
    # By position, for a column that says its figures in words: each row's figure, to sort by.
    sort_keys: Mapping[int, Sequence[float]] = field(default_factory=dict)


# Sentences and tables, in the order in which they are shown.
Summary = list[str | Grid]
