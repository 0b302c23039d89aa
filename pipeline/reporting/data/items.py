"""Gives each item a caption: its label, with its code too if another item has the same label."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.wording import shorten
from pipeline.statements import Sql, load, name, sql

# Where the commands store their items, each with its column that says how common an item is. That counts baskets or,
# for `sequences`, customers.
TABLES = {"items": "count", "_pair_items": "count", "range_review": "baskets", "repurchases": "customers"}
# It is quicker to read every caption than to write more codes than this into a statement.
_MOST_LISTED = 2_000


class Item(NamedTuple):
    code: str
    caption: str


def captions(analysis: StoredAnalysis, tables: Iterable[str] = TABLES) -> Sql:
    """Build the query for the items that these tables have: (item, caption, baskets). The first table prevails."""
    items, *others = (
        sql(
            "(SELECT item, label, $count AS count FROM $table)",
            count=name(TABLES.get(each, "count")),
            table=analysis.stored[each],
        )
        for each in tables
        if analysis.stored.has(each)
    )
    for other in others:
        items = sql("(FROM $first UNION ALL FROM $other ANTI JOIN $first USING (item))", first=items, other=other)
    return load("reporting/items/captions", items=items)


def commonest(analysis: StoredAnalysis, most: int) -> Sql:
    """Build the query for the items that are in the most baskets: (item, caption, baskets)."""
    return sql("FROM ($captions) ORDER BY baskets DESC, item LIMIT $most", captions=captions(analysis), most=most)


def look_up(analysis: StoredAnalysis, codes: Iterable[str], tables: Collection[str] = TABLES) -> dict[str, str]:
    """Map these items' codes to their captions, shortened for display. An unknown item is called by its code."""
    names = {code: code for code in codes}
    if names and any(map(analysis.stored.has, tables)):
        is_wanted = sql("item IN ($codes)", codes=list(names)) if len(names) <= _MOST_LISTED else True
        query = sql("SELECT item, caption FROM ($all) WHERE $test", all=captions(analysis, tables), test=is_wanted)
        names.update((code, caption) for code, caption in analysis.rows(query) if code in names)
    return {code: shorten(caption) for code, caption in names.items()}
