"""What the report reads about rules. Only the rules that it shows leave the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.mining.schema import group_columns
from pipeline.reporting.data.groups import GroupKey, group_key, group_sizes, group_value
from pipeline.reporting.data.items import Item, named
from pipeline.reporting.wording import clipped
from pipeline.results.catalog import Catalog
from pipeline.statements import Value, load, sql

TABLES = ("rules", "_rules", "_itemsets", "items")
SHOWN_ITEMS, PLOTTED_RULES, FEATURED_RULES = 15, 3_000, 25


@dataclass(frozen=True)
class Rule:
    rule_id: int
    group: GroupKey
    antecedent: tuple[Item, ...]
    consequent: tuple[Item, ...]
    count: int
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    jaccard: float
    kulczynski: float
    p_value: float
    revenue: float | None
    is_redundant: bool
    # None in a database from before there was one.
    adjusted_lift: float | None

    @property
    def left(self) -> list[str]:
        return [item.caption for item in self.antecedent]

    @property
    def right(self) -> list[str]:
        return [item.caption for item in self.consequent]

    @property
    def text(self) -> str:
        return f"{' + '.join(self.left)} → {' + '.join(self.right)}"

    @property
    def baskets(self) -> int:
        """How many its group has."""
        return round(self.count / self.support)


@dataclass(frozen=True)
class Group:
    key: GroupKey
    baskets: int
    rules: int


@dataclass(frozen=True)
class Mined:
    """An analysis of baskets: where it is, and its totals."""

    engine: DuckDB
    stored: Catalog
    by: list[str]
    baskets: int
    items: int
    rules: int
    redundant: int
    lowest_count: int | None

    def group_name(self, key: GroupKey) -> str:
        return ", ".join(f"{clipped(column)} = {group_value(each)}" for column, each in zip(self.by, key, strict=True))


@dataclass(frozen=True)
class Sample:
    rules: list[Rule]
    # How many of them were taken for their lift, if they are not all the rules.
    top: int


@dataclass(frozen=True)
class Strongest:
    rules: list[Rule]
    are_highlights: bool


def read(engine: DuckDB, stored: Catalog) -> Mined:
    tables = {table: stored.require(table, "rules") for table in TABLES}
    by = group_columns(engine.columns(sql("FROM $rules", rules=tables["rules"])))
    query = load(
        "reporting/data/rule_totals", sizes=group_sizes(stored, by), items=tables["items"], rules=tables["_rules"]
    )
    return Mined(engine, stored, by, *engine.row(query))


def groups(mined: Mined) -> list[Group]:
    rows = _rows(mined, "rule_groups", sizes=group_sizes(mined.stored, mined.by)) if mined.by else []
    return [Group(tuple(key), *rest) for key, *rest in rows]


def leading(mined: Mined, most: int) -> list[Rule]:
    ids = range(1, mined.rules + 1) if mined.rules <= most else _ids(mined, "leading_rules", most=most)
    return details(mined, ids)


def sample(mined: Mined, most: int) -> Sample:
    top = most // 10
    ids = _ids(mined, "sampled_rules", top=top, most=most)
    return Sample(details(mined, ids), top)


def strongest(mined: Mined, most: int) -> Strongest:
    """The highlights, in their order or, if there are none, the rules of highest lift."""
    ids = highlighted(mined, most, most)
    rules = {rule.rule_id: rule for rule in details(mined, ids or _ids(mined, "best_rules", most=most))}
    return Strongest([rules[each] for each in ids or rules], bool(ids))


def highlighted(mined: Mined, ranks: int, most: int) -> list[int]:
    """The ids of the highlights with those first ranks."""
    if not mined.stored.has("highlights"):
        return []
    return _ids(mined, "highlighted_rules", highlights=mined.stored["highlights"], ranks=ranks, most=most)


def details(mined: Mined, ids: Sequence[int]) -> list[Rule]:
    """These rules, from the highest lift."""
    if not ids:
        return []
    has_adjusted = "adjusted_lift" in mined.engine.columns(sql("FROM $rules", rules=mined.stored["_rules"]))
    adjusted = sql("adjusted_lift" if has_adjusted else "NULL")
    rows = _rows(mined, "rule_details", ids=ids, adjusted=adjusted)
    items = named(mined.engine, mined.stored, {item for _, _, left, right, *_ in rows for item in (*left, *right)})
    return [
        Rule(rule_id, tuple(key), tuple(items[each] for each in left), tuple(items[each] for each in right), *measures)
        for rule_id, key, left, right, *measures in rows
    ]


def _ids(mined: Mined, statement: str, **values: Value) -> list[int]:
    return [rule_id for (rule_id,) in _rows(mined, statement, **values)]


def _rows(mined: Mined, statement: str, **values: Value) -> list[tuple[Any, ...]]:
    shared: dict[str, Value] = {"rules": mined.stored["rules"], "group": group_key(mined.by)}
    return mined.engine.rows(load(f"reporting/data/{statement}", **(shared | values)))
