"""The check for cells that list several items, and would pass for one item with a long name."""

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.sources.checks.lines import has_one_line_per_basket
from pipeline.statements import load, sql

_SEPARATORS = [",", ";", "|", "\n", " + ", " / "]


def check(engine: Engine, spellings: WorkingTable, lines: WorkingTable, column: str) -> None:
    """Refuse lists of items, but not names such as `Beans, baked`. `spellings` is a local table of (item, lines)."""
    query = load("sources/checks/listed_items", spellings=spellings, separators=_SEPARATORS)
    keys = sql("SELECT basket_key FROM $lines WHERE basket_key IS NOT NULL", lines=lines)
    for separator, share_split, share_listing, cells, most_parts, example in engine.local.rows(query):
        is_list = share_listing > max(0.1, share_split / 2)
        is_common = share_split > 0.5 and (cells > 1 or most_parts > 2)
        if is_list or (is_common and has_one_line_per_basket(engine, keys, ["basket_key"])):
            delimiter = "newline" if separator == "\n" else f"'{separator}'"
            raise InputError(
                f"{column} seems to list several items in a cell, as in {example!r}. To split them, add "
                f"--item-delimiter {delimiter}. If each cell is one item, add --trust item."
            )
