"""The first highlights, families, pairs kept apart and changes, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pipeline.findings.schema import CHANGES, FAMILIES, HIGHLIGHTS, PAIRS
from pipeline.reporting.data.groups import GroupKey, group_key
from pipeline.results.schema import Table
from pipeline.statements import Value, load, sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

NOTHING = (
    "Nothing stands out: given the sizes of the baskets and all that was searched, chance could explain every finding."
)
WHY_APART = "Such items are substitutes, or have different buyers, or were not on sale at the same time or place."


class Highlight(NamedTuple):
    group: GroupKey
    antecedent: list[str]
    consequent: list[str]
    rule: str
    baskets: int
    confidence: float
    lift: float
    adjusted_lift: float
    revenue: float | None
    customers: int | None
    family: str | None
    family_size: int | None
    # How many more groups have a highlight of these items.
    others: int


class Apart(NamedTuple):
    group: GroupKey
    items: list[str]
    pair: str
    baskets: int
    expected: float
    adjusted_lift: float


class Change(NamedTuple):
    group: GroupKey
    items: list[str]
    antecedent: list[str]
    consequent: list[str]
    rule: str
    baskets: int
    antecedent_baskets: int
    other_baskets: int
    other_antecedent_baskets: int


class Family(NamedTuple):
    group: GroupKey
    name: str
    # From the best selling.
    items: list[str]


_Row = TypeVar("_Row")
_OfItems = TypeVar("_OfItems", Apart, Change)


@dataclass(frozen=True)
class Found(Generic[_Row]):
    # The columns of `--by`.
    by: list[str]
    rows: list[_Row]


def count(engine: DuckDB, stored: Catalog, table: str, test: Value = True) -> int:
    query = sql("SELECT count(*) FROM $table WHERE $test", table=stored[table], test=test)
    return int(engine.rows(query, is_shown=False)[0][0])


def group_columns(engine: DuckDB, stored: Catalog, table: Table) -> list[str]:
    return table.groups_among(engine.columns(sql("FROM $table", table=stored[table.name])))


def highlights(engine: DuckDB, stored: Catalog, most: int) -> Found[Highlight]:
    """Groups take turns, and a set of items that stands out in several is given once."""
    by, rows = _rows(engine, stored, HIGHLIGHTS, "leading_highlights", families=stored["families"], most=most)
    return Found(by, [Highlight(*row) for row in rows])


def apart(engine: DuckDB, stored: Catalog, most: int) -> Found[Apart]:
    """The pairs that are furthest below chance, each item once."""
    captions = load("reporting/data/captions", items=stored["_pair_items"])
    by, rows = _rows(engine, stored, PAIRS, "pairs_apart", captions=captions, most=200 * most)
    return Found(by, _each_item_once((Apart(*row) for row in rows), most))


def changes(engine: DuckDB, stored: Catalog, most: int) -> Found[Change]:
    """The surest changes, each item once."""
    by, rows = _rows(engine, stored, CHANGES, "leading_changes", most=500 * most)
    return Found(by, _each_item_once((Change(*row) for row in rows), most))


def families(engine: DuckDB, stored: Catalog, captions: Value) -> list[Family]:
    """All of them, from the best selling."""
    return [Family(*row) for row in _rows(engine, stored, FAMILIES, "family_members", captions=captions)[1]]


def _each_item_once(rows: Iterable[_OfItems], most: int) -> list[_OfItems]:
    kept, seen = list[_OfItems](), set[str]()
    for row in rows:
        if seen.isdisjoint(row.items) and len(kept) < most:
            seen.update(row.items)
            kept.append(row)
    return kept


def _rows(
    engine: DuckDB, stored: Catalog, table: Table, statement: str, **values: Value
) -> tuple[list[str], Sequence[tuple[Any, ...]]]:
    """The table's group columns, and rows that start with their values."""
    by = group_columns(engine, stored, table)
    query = load(f"reporting/data/{statement}", table=stored[table.name], group=group_key(by), **values)
    return by, [(tuple(group), *rest) for group, *rest in engine.rows(query, is_shown=False)]
