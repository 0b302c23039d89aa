"""A side of a comparison, and the queries that make one from the tables of `rules` or of `affinities`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines.duck import DuckDB
from pipeline.findings.schema import PAIRS, STORED_PAIR_ITEMS, STORED_PAIRS
from pipeline.mining.output import stored_groups
from pipeline.mining.schema import ITEMS, PAIR_BASKETS, RULE_BASKETS, RULES, TRANSACTIONS
from pipeline.results.catalog import Catalog
from pipeline.sales import fees
from pipeline.sales.roles import BASKET_COLUMNS
from pipeline.statements import Sql, aliased, cast, leading, load, name, sql
from pipeline.values import as_key

_ROWS_IN_A_BATCH = 100_000


@dataclass(frozen=True)
class Side:
    """Some baskets, with the rules that were found in them. Each query's `group_text` is its row's group, as text."""

    name: str
    # Its `--by` columns.
    by: Sequence[str]
    # (item_id, item, label, count, is_fee)
    items: Sql
    # As `select_baskets` gives them.
    baskets: Sql
    # (group_text, antecedent, consequent, rule, count, confidence). A null `rule` is made from the items' labels. The
    # least `count` and `confidence` stand for the thresholds that chose the rules, and are null if none did.
    rules: Sql
    # Those of `customer`, `day` and `store` that its baskets have.
    attributes: Sequence[str]


def select_baskets(engine: DuckDB, table: Sql, groups: Sequence[str] = ()) -> tuple[Sql, list[str]]:
    """Give (group_1 and so on, group_text, customer, day, store, item_ids), and the attributes that the table has.

    Customers are text, since the same one may be a number in one source and text in another.
    """
    types = engine.columns(sql("FROM $table", table=table))
    attributes: list[str] = [each for each in BASKET_COLUMNS if each in types]
    query = sql(
        "SELECT $groups $group_text AS group_text, $customer AS customer, $day AS day, $store AS store, item_ids\n"
        "FROM $table",
        groups=leading(aliased(name(each), to) for each, to in zip(groups, stored_groups(groups), strict=True)),
        group_text=_group_text(engine, table, groups),
        customer=as_key(name("customer"), types["customer"]) if "customer" in types else cast(None, "VARCHAR"),
        day=name("day") if "day" in types else cast(None, "DATE"),
        store=cast(name("store") if "store" in types else None, "VARCHAR"),
        table=table,
    )
    return query, attributes


def from_rules(engine: DuckDB, stored: Catalog, included: Sequence[str]) -> Side:
    rules = stored[RULES.name]
    by = RULES.groups_among(engine.columns(sql("FROM $rules", rules=rules)))
    if stored.has(RULE_BASKETS.view.name):
        baskets, attributes = select_baskets(engine, stored[RULE_BASKETS.view.name], stored_groups(by))
    else:  # Before 0.4.0, a basket had only its items.
        groups = leading(aliased(name(each), to) for each, to in zip(by, stored_groups(by), strict=True))
        table = sql("(SELECT $groups item_ids FROM $table)", groups=groups, table=stored[TRANSACTIONS.name])
        baskets, attributes = select_baskets(engine, table, stored_groups(by))
    query = "SELECT $group_text AS group_text, antecedent, consequent, rule, count, confidence FROM $rules"
    found = sql(query, group_text=_group_text(engine, rules, by), rules=rules)
    return Side(stored.schema, by, _select_items(engine, stored[ITEMS.name], included), baskets, found, attributes)


def from_affinities(engine: DuckDB, stored: Catalog, included: Sequence[str]) -> Side:
    """Its rules are the pairs that met often enough, in both directions."""
    pairs, items = stored[STORED_PAIRS.name], stored[STORED_PAIR_ITEMS.name]
    by = PAIRS.groups_among(engine.columns(sql("FROM $pairs", pairs=stored[PAIRS.name])))
    baskets, attributes = select_baskets(engine, stored[PAIR_BASKETS.view.name], stored_groups(by))
    # The table also has pairs that were only expected to reach the minimum count.
    frequent = sql("(FROM $pairs WHERE count >= (SELECT min(greatest(count, expected)) FROM $pairs))", pairs=pairs)
    found = pairs_as_rules(frequent, items, _group_text(engine, items, stored_groups(by)))
    return Side(stored.schema, by, _select_items(engine, items, included), baskets, found, attributes)


def pairs_as_rules(pairs: Sql, items: Sql, group_text: Sql) -> Sql:
    """Give `Side.rules` for a table of (prefix_id, item_id, count). `group_text` is an expression over the items."""
    return load("findings/changes/pairs_as_rules", pairs=pairs, items=items, group_text=group_text)


def copy(side: Side, source: DuckDB, target: DuckDB) -> Side:
    """Bring a side's rows from one engine into another."""

    def copied(table: str, query: Sql) -> Sql:
        with target.borrowing(source.relation(query).to_arrow_reader(_ROWS_IN_A_BATCH)) as rows:
            return sql("FROM $table", table=target.create(f"other_{table}", rows))

    items, baskets = copied("items", side.items), copied("baskets", side.baskets)
    return replace(side, items=items, baskets=baskets, rules=copied("rules", side.rules))


def _select_items(engine: DuckDB, table: Sql, included: Sequence[str]) -> Sql:
    is_fee = sql("list_contains(CAST([$fees] AS VARCHAR[]), item)", fees=list(fees.among(engine, table, included)))
    return sql("SELECT item_id, item, label, count, $is_fee AS is_fee FROM $items", is_fee=is_fee, items=table)


def _group_text(engine: DuckDB, table: Sql, groups: Sequence[str]) -> Sql:
    """An expression for a row's group as text, since store 7 may be a number in one source and text in another."""
    types = engine.columns(sql("FROM $table", table=table))
    return sql("CAST([$parts] AS VARCHAR[])", parts=[as_key(name(each), types[each]) for each in groups])
