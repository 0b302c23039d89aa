"""What every analysis knows of each item, as the page's script takes it. Items are known there by their captions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pipeline.engines.duck import DuckDB
from pipeline.findings.schema import CHANGES, HIGHLIGHTS, PAIRS
from pipeline.mining.output import stored_groups
from pipeline.mining.schema import ITEMS
from pipeline.recommending.schema import NEIGHBOURS, OFFERS
from pipeline.reporting.data import findings, items
from pipeline.reporting.data.groups import group_key, group_title
from pipeline.reporting.wording import clipped
from pipeline.results.catalog import Catalog
from pipeline.results.schema import Table
from pipeline.statements import Sql, load, sql

MOST_ITEMS = 8_000
# An item has at most so many facts of one kind.
_EACH = 3


class _Topic(NamedTuple):
    title: str
    # With a place for each of a fact's figures.
    text: str
    table: Table
    # Gives a group, the items that the fact is about, those to show on its left and on its right, and its figures.
    statement: str


_SALES = _Topic("Sales", "Baskets: {0}. Place among all items: {1}.", ITEMS, "item_sales")
_TOPICS = (
    _Topic("Highlights", "{0}% of the time, in {1} baskets: {2} times chance.", HIGHLIGHTS, "item_highlights"),
    _Topic("Customers also bought", "", NEIGHBOURS, "item_neighbours"),
    _Topic("Seldom bought with", "Baskets with both: {0}, where chance would give {1}.", PAIRS, "item_apart"),
    _Topic("What changed", "{0}% of the time, against {1}% on the other side.", CHANGES, "item_changes"),
    _Topic("Offers", "Customers who are offered it: {0}.", OFFERS, "item_offers"),
)


def build(engine: DuckDB, analyses: list[Catalog], room: float) -> dict[str, Any]:
    most, is_partial = max(50, int(MOST_ITEMS * room)), False
    places: dict[str, tuple[int, str]] = {}
    topics = []
    for stored in analyses:
        found = list(_facts(engine, stored, most))
        codes = (item for _, _, rows in found for row in rows for side in row[1:4] for item in side)
        numbers = {
            code: places.setdefault(item.caption, (len(places), clipped(code)))[0]
            for code, item in items.named(engine, stored, codes).items()
        }
        for title, text, rows in found:
            packed = [
                [group_title(tuple(row[0])), *([numbers[item] for item in side] for side in row[1:4]), *row[4:]]
                for row in rows
            ]
            analysis = stored.schema * (len(analyses) > 1)
            topics.append({"title": title, "text": text, "analysis": analysis, "rows": packed})
        is_partial |= engine.row(sql("SELECT count(*) FROM ($all)", all=items.captions(stored)))[0] > most
    names = [[caption, code] for caption, (_, code) in places.items()]
    return {"items": names, "topics": topics, "most": most if is_partial else None}


def _facts(engine: DuckDB, stored: Catalog, most: int) -> Iterator[tuple[str, str, list[tuple[Any, ...]]]]:
    """For the commonest items."""
    captions = items.captions(stored)
    wanted = sql("FROM ($captions) ORDER BY baskets DESC, item LIMIT $most", captions=captions, most=most)

    def read(topic: _Topic, table: Sql, by: list[str]) -> tuple[str, str, list[tuple[Any, ...]]]:
        values = {"table": table, "group": group_key(by), "wanted": wanted}
        query = load(f"reporting/data/{topic.statement}", **values, each=_EACH, most=_EACH * most)
        return topic.title, topic.text, engine.rows(query)

    if stored.has(ITEMS.name):
        yield read(_SALES, stored[ITEMS.name], findings.group_columns(engine, stored, ITEMS))
    else:
        yield read(_SALES, stored[items.OF_PAIRS], stored_groups(findings.group_columns(engine, stored, PAIRS)))
    if stored.has("families"):
        kin = findings.families(engine, stored, captions)
        yield "Family", "", [(each.group, each.items, each.items, []) for each in kin[: most // 3]]
    for topic in (each for each in _TOPICS if stored.has(each.table.name)):
        yield read(topic, stored[topic.table.name], findings.group_columns(engine, stored, topic.table))
