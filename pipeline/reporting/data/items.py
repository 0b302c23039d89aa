"""What an analysis's items are called."""

from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.engines.duck import DuckDB
from pipeline.reporting.wording import clipped
from pipeline.results.catalog import Catalog
from pipeline.statements import Sql, load, sql

OF_PAIRS = "_pair_items"
TABLES = ("items", OF_PAIRS)


@dataclass(frozen=True)
class Item:
    item: str
    caption: str


def captions(stored: Catalog) -> Sql:
    """(item, caption, baskets), for every item that either command has counted."""
    first, *others = (stored[each] for each in TABLES if stored.has(each))
    every = sql("($both)", both=load("reporting/data/either_items", first=first, second=others[0])) if others else first
    return load("reporting/data/captions", items=every)


def named(engine: DuckDB, stored: Catalog, codes: Iterable[str]) -> dict[str, Item]:
    found = {code: Item(code, clipped(code)) for code in codes}
    if found and any(map(stored.has, TABLES)):
        query = sql("SELECT item, caption FROM ($all) WHERE item IN ($codes)", all=captions(stored), codes=list(found))
        found |= {code: Item(code, clipped(caption)) for code, caption in engine.rows(query)}
    return found


def commonest(engine: DuckDB, stored: Catalog, most: int) -> list[tuple[Item, int]]:
    """Items, each with the number of baskets that hold it."""
    query = sql("FROM ($captions) ORDER BY baskets DESC, item LIMIT $most", captions=captions(stored), most=most)
    return [(Item(item, clipped(caption)), baskets) for item, caption, baskets in engine.rows(query)]
