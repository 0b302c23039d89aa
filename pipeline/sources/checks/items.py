"""The check for cells that list several items, and would pass for one item with a long name."""

from typing import NamedTuple

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.sources.checks.lines import has_one_line_per_basket
from pipeline.statements import Sql, load, sql

_SEPARATORS = [",", ";", "|", "\n", " + ", " / "]


class ListLikeness(NamedTuple):
    """How far a column's cells look like lists with one separator, as `sources/checks/listed_items` finds it."""

    separator: str
    share_split: float
    share_listing: float
    cells: int
    most_parts: int
    example: str

    @property
    def is_list(self) -> bool:
        return self.share_listing > max(0.1, self.share_split / 2)


def listings(engine: Engine, spellings: Sql) -> list[ListLikeness]:
    """Judge each separator that some cells have, the likeliest first. `spellings` is a local table of (item, lines)."""
    query = load("sources/checks/listed_items", spellings=spellings, separators=_SEPARATORS)
    return [ListLikeness(*row) for row in engine.local.rows(query)]


def check(engine: Engine, spellings: WorkingTable, lines: WorkingTable, column: str) -> None:
    """Refuse lists of items, but not names such as `Beans, baked`."""
    keys = sql("SELECT basket_key FROM $lines WHERE basket_key IS NOT NULL", lines=lines)
    for each in listings(engine, spellings):
        is_common = each.share_split > 0.5 and (each.cells > 1 or each.most_parts > 2)
        if each.is_list or (is_common and has_one_line_per_basket(engine, keys, ["basket_key"])):
            delimiter = "newline" if each.separator == "\n" else f"'{each.separator}'"
            raise InputError(
                f"{column} seems to list several items in a cell, as in {each.example!r}. To split them, add "
                f"--item-delimiter {delimiter}. If each cell is one item, add --trust item."
            )
