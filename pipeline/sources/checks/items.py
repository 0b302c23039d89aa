"""Cells that list several items, and would pass for one item with a long name."""

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.statements import load, sql

_SEPARATORS = [",", ";", "|", "\n", " + ", " / "]


def check(engine: Engine, spellings: WorkingTable, lines: WorkingTable, column: str) -> None:
    """`spellings` has (item, lines), and is in the local engine. Names may hold commas too, as in `Beans, baked`."""
    query = load("sources/checks/listed_items", spellings=spellings, separators=_SEPARATORS)
    for separator, split, listing, cells, most_parts, example in engine.local.rows(query):
        is_common = split > 0.5 and (cells > 1 or most_parts > 2)
        if listing > max(0.1, split / 2) or (is_common and _has_one_line_to_a_basket(engine, lines)):
            given = "newline" if separator == "\n" else f"'{separator}'"
            raise InputError(
                f"{column} seems to list several items in a cell, as in {example!r}. To split them, add "
                f"--item-delimiter {given}. If each cell is one item, add --trust item."
            )


def _has_one_line_to_a_basket(engine: Engine, lines: WorkingTable) -> bool:
    query = "SELECT 1 FROM $lines WHERE basket_key IS NOT NULL GROUP BY basket_key HAVING count(*) > 1 LIMIT 1"
    return not engine.rows(sql(query, lines=lines))
