"""From the search's integers to the tables that users read."""

from collections.abc import Sequence

from pipeline.engines import Engine
from pipeline.mining import revenue, rules, targets, thresholds
from pipeline.options import RulesOptions
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes.sales import Lines, part
from pipeline.statements import Sql, Value, aliased, all_of, leading, load, name, sql


def stage(workspace: Workspace, miner: Engine, options: RulesOptions, lines: Lines, longest: int) -> None:
    engine, lengths = workspace.engine, range(1, longest + 1)
    subsets = [f"subsets_{k}" for k in lengths]
    # On a cluster the baskets stay where they are, and so are no part of the result.
    miner.bring_back("items", "level_1", "frequent_itemsets", *subsets, "confident_rules", "strong_rules")
    rules.view_all(engine, "subsets", "subsets", lengths)
    with engine.tuned():
        engine.create("item_order", load("mining/item_order"))
        engine.create("ordered_itemsets", load("mining/ordered_itemsets"))
        rules.mark_redundant(engine, longest)
        if options.top:
            engine.create("strong_rules", load("mining/top_rules", top=options.top))
        if options.amount:
            revenue.total(engine, longest)
        else:
            engine.view("revenues", sql("SELECT 0 AS itemset_id, NULL AS revenue WHERE false"))
        _stage_tables(workspace, options, lines)
    _stage_views(workspace, options, lines)


def _stage_tables(workspace: Workspace, options: RulesOptions, lines: Lines) -> None:
    group = sql("group_key")
    stored_groups = _groups(group, _stored_names(lines))
    queries = {
        "items": load("mining/items", groups=_groups(group, lines.by)),
        "_itemsets": load(
            "mining/stored_itemsets",
            groups=stored_groups,
            is_explored=_is_explored(options),
            least=thresholds.min_count(options),
        ),
    }
    if not options.is_on_spark:
        queries["_transactions"] = sql("SELECT basket_key, item_ids FROM baskets")
    if options.hierarchy is not None:
        queries["item_groups"] = sql("SELECT item, item_group FROM hierarchy ORDER BY item, tier")
    for table, query in queries.items():
        workspace.stage(options.name, table, query)
    with workspace.engine.setting("preserve_insertion_order", True):  # A reader of the first rules skips the rest.
        workspace.stage(options.name, "_rules", load("mining/stored_rules"))


def _stage_views(workspace: Workspace, options: RulesOptions, lines: Lines) -> None:
    schema = options.name
    # With bare names, DuckDB 1.0 would look in `main`, whatever schema the view is in.
    storage = {table: name(schema, f"_{table}") for table in ("transactions", "itemsets", "rules")}
    stored = _stored_names(lines)
    restored = leading(aliased(name(each), to) for each, to in zip(stored, lines.by, strict=True))
    values: dict[str, dict[str, Value]] = {
        "transactions": {"groups": _groups(lines.group("basket_key"), lines.by), "basket": lines.basket},
        "itemsets": {"groups": restored},
        "rules": {"groups": restored, "stored_groups": leading(name("lhs", each) for each in stored)},
    }
    for view in ("itemsets", "rules") if options.is_on_spark else storage:
        workspace.stage_view(schema, view, load(f"mining/{view}", **storage, **values[view]))


def _stored_names(lines: Lines) -> list[str]:
    """Under these, a group column cannot collide with a column that only the storage has."""
    return [f"group_{at}" for at in range(1, len(lines.by) + 1)]


def _groups(key: Sql, called: Sequence[str]) -> Sql:
    return leading(aliased(part(key, at), each) for at, each in enumerate(called))


def _is_explored(options: RulesOptions) -> Sql:
    """Whether the search looked at all of an itemset's supersets."""
    tests = [targets.holds(side, name("itemset_id")) for side in options.targets]
    if options.max_length:
        tests.append(sql("length < $most", most=options.max_length))
    return all_of(tests)
