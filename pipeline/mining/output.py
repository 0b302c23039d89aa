"""Turning a search's ids and counts into the tables that users read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining import schema, thresholds
from pipeline.mining.rules import RuleSet
from pipeline.mining.search import Criteria
from pipeline.mining.variants.targets import Targets
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import Band
from pipeline.sales.baskets import Baskets
from pipeline.sales.keys import Keys, struct_field
from pipeline.statements import Hint, Sql, aliased, all_of, as_table, joined, leading, load, name, sql
from pipeline.text import fold

# The columns of `transactions` and `recommendations`, beside which the parts of a composite key stand.
_BESIDE_A_KEY = ("item_ids", "rank", "item", "confidence", "lift", "rule_id")


@dataclass(frozen=True)
class SortOrder:
    """The frequent items and itemsets, sorted by their items' text. A row's `place` is its rank, from 1."""

    # (item_id, place, item, caption), where the caption is what a rule calls the item.
    items: WorkingTable
    # (itemset_id, places, place), where `places` are those of its items.
    itemsets: WorkingTable


@dataclass(frozen=True)
class MiningResult:
    """All that `rules` has worked out, still as ids and counts."""

    baskets: Baskets
    # As `EncodedBaskets` has them.
    items: WorkingTable
    criteria: Criteria
    targets: Targets
    # (group_key, min_count), as the search ended. `--top` may have raised them.
    min_counts: WorkingTable
    rule_set: RuleSet
    # The rules to store, with `adjusted_lift`: the strong ones or, with `--top`, the best of those.
    rules: WorkingTable
    order: SortOrder
    # As `chance.expected_counts` and `rules.find_redundant` create them, and (itemset_id, revenue).
    expected_counts: WorkingTable
    redundant_rules: WorkingTable
    revenues: WorkingTable


def check_names(keys: Keys, also_taken: Collection[str] = ()) -> None:
    """Refuse a `--by` column, or a part of a composite key, that has the name of a result column beside it."""
    taken = {*_BESIDE_A_KEY, *(each for table in schema.GROUPED for each in table.columns)}
    clashes = [("--by", each) for each in keys.by if fold(each) in taken]
    if len(keys.key_columns) > 1:
        clashes += [("--basket", each) for each in keys.key_columns if fold(each) in (*_BESIDE_A_KEY, *also_taken)]
    if clashes:
        option, column = clashes[0]
        raise InputError(f"{option}: the results have a column of their own called {column!r}. Rename it in a --query.")


def sort_items(engine: Engine, items: WorkingTable, frequent_items: WorkingTable) -> WorkingTable:
    """Create `SortOrder.items`."""
    return engine.create("item_order", load("mining/output/item_order", items=items, level=frequent_items))


def sort(engine: Engine, items: WorkingTable, rule_set: RuleSet) -> SortOrder:
    """Sort the frequent items and itemsets, so that the stored ids are the same from run to run."""
    item_order = sort_items(engine, items, rule_set.levels[0])
    keys = [sql("places[$at] NULLS FIRST", at=at) for at in range(1, len(rule_set.levels) + 1)]
    query = load("mining/output/sorted_itemsets", subsets=rule_set.subsets, item_order=item_order, keys=keys)
    in_order = engine.create("sorted_itemsets", query.hinted(Hint.JOINS_AS_WRITTEN))
    numbered = sql("SELECT *, CAST(rowid + 1 AS INTEGER) AS place FROM $itemsets", itemsets=in_order)
    itemsets = engine.create("ordered_itemsets", numbered)
    engine.drop(in_order)
    return SortOrder(item_order, engine.spread(itemsets))


def stage(workspace: Workspace, analysis: str, result: MiningResult, hierarchy: WorkingTable | None) -> None:
    """Stage `items`, `itemsets` and `rules`, and `bands` and `item_groups` if the options call for them."""
    by, criteria, order = result.baskets.keys.by, result.criteria, result.order
    query = sql(
        "SELECT $groups item_id, item, label, count, count / baskets AS support, is_fee FROM $items ORDER BY item_id",
        groups=groups_as(by),
        items=result.items,
    )
    workspace.stage(analysis, schema.ITEMS, query)
    # Hidden tables hold the itemsets and the rules, with counts but no measures.
    itemsets = load(
        "mining/output/stored_itemsets",
        groups=groups_as(stored_groups(by)),
        subsets=result.rule_set.subsets,
        item_order=order.items,
        ordered_itemsets=order.itemsets,
        frequent_itemsets=result.rule_set.itemsets,
        items=result.items,
        min_counts=result.min_counts,
        is_explored=_is_explored(result),
        frequent_count=thresholds.baskets_needed(criteria.min_support, criteria.min_count),
    )
    workspace.stage(analysis, schema.STORED_ITEMSETS, itemsets.hinted(Hint.JOINS_AS_WRITTEN))
    _stage_rules(workspace, analysis, result)
    _stage_views(workspace, analysis, by)
    if result.baskets.bands:
        workspace.stage(analysis, schema.BANDS, bands_table(result.baskets.bands))
    if hierarchy:
        query = sql("SELECT item, item_group FROM $hierarchy ORDER BY item, tier", hierarchy=hierarchy)
        workspace.stage(analysis, schema.ITEM_GROUPS, query)


def _stage_rules(workspace: Workspace, analysis: str, result: MiningResult) -> None:
    """Stage the hidden table of rules. To sort them and then number the rows takes half the time of a window's sort."""
    query = load(
        "mining/output/sorted_rules",
        rules=result.rules,
        ordered_itemsets=result.order.itemsets,
        redundant_rules=result.redundant_rules,
        revenues=result.revenues,
    )
    in_order = workspace.engine.create("sorted_rules", query)
    workspace.stage(analysis, schema.STORED_RULES, sql("SELECT rowid + 1 AS rule_id, * FROM $rules", rules=in_order))
    workspace.engine.drop(in_order)


def _stage_views(workspace: Workspace, analysis: str, by: Sequence[str]) -> None:
    """Stage the views `itemsets` and `rules`, which work out the measures when they are read.

    They are stored, so they keep to SQL that DuckDB 1.0 knows, and qualify their tables, or it would look in `main`.
    """
    itemsets, rules = (name(analysis, each.name) for each in (schema.STORED_ITEMSETS, schema.STORED_RULES))
    stored = stored_groups(by)
    groups = leading(aliased(name(each), column) for each, column in zip(stored, by, strict=True))
    query = "SELECT $groups items, length, count, count / baskets AS support, is_closed, is_maximal FROM $itemsets"
    workspace.stage_view(analysis, schema.ITEMSETS, sql(query, groups=groups, itemsets=itemsets))
    view = load(
        "mining/output/rules",
        itemsets=itemsets,
        rules=rules,
        groups=groups,
        stored_groups=leading(name("lhs", each) for each in stored),
        rule_key=rule_key(stored),
        tested=fisher_test(sql("counted")),
    )
    workspace.stage_view(analysis, schema.RULES, view)


def fisher_test(tables: Sql) -> Sql:
    """A query that adds Fisher's one-sided p-values, `at_least` and `at_most`, to rows of 2 x 2 contingency tables."""
    return load("mining/output/fisher", tables=tables)


def rule_key(groups: Sequence[str]) -> Sql:
    """An expression for a hash of a rule's group columns and its sides."""
    # Control characters keep the parts from running together.
    texts = [sql("coalesce(CAST($x AS VARCHAR), chr(29))", x=name(each)) for each in groups]
    texts += [sql("array_to_string(antecedent, chr(31))"), sql("array_to_string(consequent, chr(31))")]
    return sql("md5($text)", text=joined(" || chr(30) || ", texts))


def bands_table(bands: Sequence[Band]) -> Sql:
    return as_table(bands, attribute="VARCHAR", item="VARCHAR", lowest="DOUBLE", highest="DOUBLE")


def stored_bands(engine: DuckDB, stored: Catalog, table: str) -> list[Band]:
    """Read back a table of bands, if the analysis has it."""
    query = "SELECT attribute, item, lowest, highest FROM $bands ORDER BY attribute, lowest"
    return [Band(*row) for row in engine.rows(sql(query, bands=stored[table]))] if stored.has(table) else []


def stored_groups(by: Sequence[str]) -> list[str]:
    """The names of the `--by` columns in hidden tables, where a user's own might collide with another column."""
    return [f"group_{at}" for at in range(1, len(by) + 1)]


def groups_as(names: Sequence[str], key: Sql | None = None) -> Sql:
    """The parts of `group_key` as columns with these names, to stand before others in a SELECT list."""
    return leading(aliased(struct_field(key or sql("group_key"), at), each) for at, each in enumerate(names))


def _is_explored(result: MiningResult) -> Sql:
    """A test that the search looked at all of an itemset's supersets, so that it can be called closed or maximal."""
    targets, max_length = result.targets, result.criteria.max_length
    tests = [targets.has_chosen_item(side, sql("itemset_id"), result.rule_set.subsets) for side in targets.item_ids]
    if max_length:
        tests.append(sql("length < $most", most=max_length))
    return all_of(tests)
