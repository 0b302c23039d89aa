"""From a search's integers to the tables that users read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining import schema, thresholds
from pipeline.mining.search import Criteria
from pipeline.mining.variants.targets import Targets
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import Band
from pipeline.sales.baskets import Baskets
from pipeline.sales.keys import Keys, part
from pipeline.statements import Hint, Sql, aliased, all_of, as_table, joined, leading, load, name, sql
from pipeline.text import fold

# The columns of `transactions` and `recommendations`, beside which the parts of a composite key stand.
_BESIDE_A_KEY = ("item_ids", "rank", "item", "confidence", "lift", "rule_id")


@dataclass(frozen=True)
class Order:
    # (item_id, place, item, caption), for the frequent items in ascending order.
    items: WorkingTable
    # (itemset_id, places, place)
    itemsets: WorkingTable


@dataclass(frozen=True)
class Mined:
    items: WorkingTable
    # (group_key, min_count): where the search stopped.
    thresholds: WorkingTable
    itemsets: WorkingTable
    subsets: WorkingTable
    rules: WorkingTable
    order: Order
    redundant: WorkingTable
    revenues: WorkingTable
    hierarchy: WorkingTable | None
    by: Sequence[str]
    # The levels, and (itemset_id, expected, ratio) for them all.
    levels: Sequence[WorkingTable]
    expected: WorkingTable
    # The items that --antecedent and --consequent name.
    named: Sequence[int]
    # `Baskets.lines`, if the customers are known.
    shoppers: WorkingTable | None


def check_names(keys: Keys, also: Collection[str] = ()) -> None:
    """Group columns, and the parts of a composite key, stand beside the result columns under their own names."""
    taken = {*_BESIDE_A_KEY, *(each for table in schema.GROUPED for each in table.columns)}
    clashes = [("--by", each) for each in keys.by if fold(each) in taken]
    parts = keys.keys if len(keys.keys) > 1 else ()
    clashes += [("--basket", each) for each in parts if fold(each) in (*_BESIDE_A_KEY, *also)]
    for option, each in clashes:
        raise InputError(f"{option}: the results have a column of their own called {each!r}. Rename it in a --query.")


def order(engine: Engine, items: WorkingTable, frequent: WorkingTable, subsets: WorkingTable) -> Order:
    by_name = engine.create("item_order", load("mining/output/item_order", items=items, level=frequent))
    query = load("mining/output/ordered_itemsets", subsets=subsets, item_order=by_name).hinted(Hint.JOINS_AS_WRITTEN)
    return Order(by_name, engine.spread(engine.create("ordered_itemsets", query)))


def stage(
    workspace: Workspace, analysis: str, mined: Mined, bands: Sequence[Band], criteria: Criteria, wanted: Targets
) -> None:
    stored = stored_groups(mined.by)
    workspace.stage(analysis, schema.ITEMS, load("mining/output/items", items=mined.items, groups=groups_as(mined.by)))
    itemsets = load(
        "mining/output/stored_itemsets",
        groups=groups_as(stored),
        subsets=mined.subsets,
        item_order=mined.order.items,
        ordered_itemsets=mined.order.itemsets,
        frequent_itemsets=mined.itemsets,
        items=mined.items,
        thresholds=mined.thresholds,
        is_explored=_is_explored(criteria, wanted, mined.subsets),
        least=thresholds.min_count(criteria),
    ).hinted(Hint.JOINS_AS_WRITTEN)
    workspace.stage(analysis, schema.STORED_ITEMSETS, itemsets)
    tables = {"ordered_itemsets": mined.order.itemsets, "redundant_rules": mined.redundant, "revenues": mined.revenues}
    workspace.stage(
        analysis, schema.STORED_RULES, load("mining/output/stored_rules", strong_rules=mined.rules, **tables)
    )

    # With bare names, DuckDB 1.0 would look in `main`, whatever schema the view is in.
    storage = {each.name[1:]: name(analysis, each.name) for each in (schema.STORED_ITEMSETS, schema.STORED_RULES)}
    restored = leading(aliased(name(each), to) for each, to in zip(stored, mined.by, strict=True))
    workspace.stage_view(analysis, schema.ITEMSETS, load("mining/output/itemsets", groups=restored, **storage))
    of_left = leading(name("lhs", each) for each in stored)
    parts = {"rule_key": rule_key(stored), "tested": load("mining/output/fisher", counted=sql("counted"))}
    view = load("mining/output/rules", groups=restored, stored_groups=of_left, **parts, **storage)
    workspace.stage_view(analysis, schema.RULES, view)
    if bands:
        workspace.stage(analysis, schema.BANDS, bands_table(bands))
    if mined.hierarchy:
        query = sql("SELECT item, item_group FROM $hierarchy ORDER BY item, tier", hierarchy=mined.hierarchy)
        workspace.stage(analysis, schema.ITEM_GROUPS, query)


def rule_key(groups: Sequence[str]) -> Sql:
    """A hash of a rule's group columns and its sides. Control characters keep the parts from running together."""
    texts = [sql("coalesce(CAST($x AS VARCHAR), chr(29))", x=name(each)) for each in groups]
    texts += [sql("array_to_string(antecedent, chr(31))"), sql("array_to_string(consequent, chr(31))")]
    return sql("md5($text)", text=joined(" || chr(30) || ", texts))


def bands_table(bands: Sequence[Band]) -> Sql:
    return as_table(bands, attribute="VARCHAR", item="VARCHAR", lowest="DOUBLE", highest="DOUBLE")


def stored_bands(engine: DuckDB, stored: Catalog, table: str) -> list[Band]:
    query = "SELECT attribute, item, lowest, highest FROM $bands ORDER BY attribute, lowest"
    return [Band(*row) for row in engine.rows(sql(query, bands=stored[table]))] if stored.has(table) else []


def stage_transactions(workspace: Workspace, analysis: str, baskets: Baskets, stored: Sql | None) -> None:
    """`stored` reads the baskets from tables that are kept anyway. Without it, they get a table of their own."""
    if not stored:
        query = sql("SELECT basket_key, item_ids FROM $baskets", baskets=baskets.table())
        workspace.stage(analysis, schema.STORED_TRANSACTIONS, query)
    view = _transactions(baskets.keys, stored or name(analysis, schema.STORED_TRANSACTIONS.name))
    workspace.stage_view(analysis, schema.TRANSACTIONS, view, is_over_a_patch=bool(stored))


def _transactions(keys: Keys, baskets: Sql) -> Sql:
    groups = groups_as(keys.by, keys.group("basket_key"))
    return load("mining/output/transactions", transactions=baskets, groups=groups, basket=keys.basket)


def stored_groups(by: Sequence[str]) -> list[str]:
    """Under these, a group column cannot collide with a column that only the storage has."""
    return [f"group_{at}" for at in range(1, len(by) + 1)]


def groups_as(called: Sequence[str], key: Sql | None = None) -> Sql:
    """The parts of `group_key`, to stand before other columns."""
    return leading(aliased(part(key or sql("group_key"), at), each) for at, each in enumerate(called))


def _is_explored(criteria: Criteria, wanted: Targets, subsets: WorkingTable) -> Sql:
    """Whether the search looked at all of an itemset's supersets."""
    tests = [wanted.holds(side, sql("itemset_id"), subsets) for side in wanted.sides]
    if criteria.max_length:
        tests.append(sql("length < $most", most=criteria.max_length))
    return all_of(tests)
