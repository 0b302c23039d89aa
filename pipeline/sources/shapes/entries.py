"""The ways in which a shop's export lists an order in one cell, with a count or more beside each item's name."""

import re
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.statements import Sql, name, sql

_NUMBER = r"-?\d+(?:\.\d+)?"
_TIMES = "[x\u00d7]"


class EntryStyle(NamedTuple):
    """One way of writing the entries. Each pattern that takes a value out of an entry has that value as its group."""

    # What every cell looks like.
    cell: str
    usual_separator: str
    # What comes just before, and just after, a separator that parts two entries. Any other is part of a name.
    before: str
    after: str
    item: str
    units: str
    amount: str | None = None

    def split(self, cell: Sql, separator: str) -> Sql:
        boundary = rf"({self.before})\s*{re.escape(separator.strip(' ') or ' ')}\s*({self.after})"
        template = r"string_split(regexp_replace($cell, $boundary, '\1' || chr(31) || '\2', 'g'), chr(31))"
        return sql(template, cell=cell, boundary=boundary)


_STYLES = (
    # "2x Hoodie, 1x Cap", as WooCommerce's reports have it.
    EntryStyle(
        cell=rf"{_NUMBER} ?{_TIMES} .+",
        usual_separator=",",
        before="",
        after=f"{_NUMBER} ?{_TIMES} ",
        item=rf"(?s)^{_NUMBER} ?{_TIMES} (.+)",
        units=f"^({_NUMBER})",
    ),
    # "Hoodie x 2, Cap x 1".
    EntryStyle(
        cell=rf".+ {_TIMES} ?{_NUMBER}",
        usual_separator=",",
        before=f" {_TIMES} ?{_NUMBER}",
        after="",
        item=rf"(?s)^(.+) {_TIMES} ?{_NUMBER}$",
        units=f"({_NUMBER})$",
    ),
    # "name:Hoodie|quantity:2|total:70.00;name:Cap|quantity:1|total:20.00", as WooCommerce's export extensions have it.
    EntryStyle(
        cell=r"(.*\|)?name:.*\|quantity:.*",
        usual_separator=";",
        before="",
        after="(?:id|name|product_id):",
        item=r"(?:^|\|)name:([^|]*)",
        units=rf"\|quantity:({_NUMBER})",
        amount="[|]total:(-?[0-9.]+)",
    ),
)


def find_style(engine: Engine, table: str, cell: Sql) -> EntryStyle | None:
    """Find the style that all of a column's cells have, if any."""
    first = sql("SELECT $cell FROM $table WHERE $cell IS NOT NULL LIMIT 1", cell=cell, table=name(table))
    other = "SELECT 1 FROM $table WHERE NOT regexp_full_match($cell, $pattern, 's') LIMIT 1"
    for (text,) in engine.rows(first):
        for style in (each for each in _STYLES if re.fullmatch(each.cell, text, re.DOTALL)):
            if not engine.rows(sql(other, table=name(table), cell=cell, pattern=style.cell)):
                return style
    return None
