"""Gives each item a caption: its label, with its code too if another item has the same label."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.wording import shorten
from pipeline.statements import Sql, load, sql

# `rules` stores its items in the first, and `affinities` in the second.
TABLES = ("items", "_pair_items")


class Item(NamedTuple):
    code: str
    caption: str


def captions(analysis: StoredAnalysis, tables: Iterable[str] = TABLES) -> Sql:
    """Build the query for the items that these tables have: (item, caption, baskets). The first table prevails."""
    items, *others = (analysis.stored[table] for table in tables if analysis.stored.has(table))
    if others:
        items = sql(
            """(SELECT item, label, count FROM $first
            UNION ALL SELECT item, label, count FROM $second ANTI JOIN $first USING (item))""",
            first=items,
            second=others[0],
        )
    return load("reporting/items/captions", items=items)


def commonest(analysis: StoredAnalysis, most: int) -> Sql:
    """Build the query for the items that are in the most baskets: (item, caption, baskets)."""
    return sql("FROM ($captions) ORDER BY baskets DESC, item LIMIT $most", captions=captions(analysis), most=most)


def look_up(analysis: StoredAnalysis, codes: Iterable[str], tables: Sequence[str] = TABLES) -> dict[str, str]:
    """Map these items' codes to their captions, shortened for display. An unknown item is called by its code."""
    names = {code: code for code in codes}
    if names and any(map(analysis.stored.has, tables)):
        query = sql(
            "SELECT item, caption FROM ($all) WHERE item IN ($codes)", all=captions(analysis, tables), codes=list(names)
        )
        names.update(analysis.rows(query))
    return {code: shorten(caption) for code, caption in names.items()}
