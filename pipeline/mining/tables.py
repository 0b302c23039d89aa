"""From the search's integers to the tables that users read."""

from sqlglot import exp

from pipeline.mining import revenue, rules, targets
from pipeline.options import RulesOptions
from pipeline.results.workspace import Workspace
from pipeline.sources.baskets import Lines, part
from pipeline.sources.columns import aliased
from pipeline.statements import Sql, leading, load, name, sql


def stage(workspace: Workspace, options: RulesOptions, lines: Lines, longest: int) -> None:
    engine, schema = workspace.engine, options.name
    engine.create("item_order", load("mining/item_order"))
    engine.create("ordered_itemsets", load("mining/ordered_itemsets"))
    rules.mark_redundant(engine, longest)
    if options.top:
        engine.create("strong_rules", load("mining/top_rules", top=options.top))
    if options.amount:
        revenue.total(engine, longest)
    else:
        engine.view("revenues", sql("SELECT 0 AS itemset_id, NULL AS revenue WHERE false"))

    # Stored under plain names, a group column cannot collide with a column that only the storage has.
    stored = [f"group_{at}" for at in range(1, len(lines.by) + 1)]
    restored = leading(aliased(exp.column(each), to) for each, to in zip(stored, lines.by, strict=True))

    def groups(key: exp.Expr, called: list[str]) -> Sql:
        return leading(aliased(part(key, at), each) for at, each in enumerate(called))

    of_item, of_basket = exp.column("group_key"), lines.group("basket_key")
    workspace.stage(schema, "items", load("mining/items", groups=groups(of_item, list(lines.by))))
    workspace.stage(
        schema,
        "transactions",
        load("mining/transactions", groups=groups(of_basket, list(lines.by)), basket=lines.basket),
    )
    itemsets = load("mining/stored_itemsets", groups=groups(of_item, stored), is_explored=_is_explored(options))
    workspace.stage(schema, "_itemsets", itemsets)
    workspace.stage(schema, "_rules", load("mining/stored_rules"))
    # With bare names, DuckDB 1.0 would look in `main`, whatever schema the view is in.
    storage = {table: name(schema, f"_{table}") for table in ("itemsets", "rules")}
    carried = leading(name("lhs", each) for each in stored)
    for view in storage:
        workspace.stage_view(schema, view, load(f"mining/{view}", groups=restored, stored_groups=carried, **storage))
    if options.hierarchy is not None:
        workspace.stage(schema, "item_groups", sql("SELECT item, item_group FROM hierarchy ORDER BY item, tier"))


def _is_explored(options: RulesOptions) -> Sql:
    """Whether the search looked at all of an itemset's supersets."""
    holds = "itemset_id IN (SELECT itemset_id FROM subsets WHERE item_id IN (FROM $targets))"
    tests = [sql(holds, targets=name(f"{side}_targets")) for side in targets.sides(options)]
    if options.max_length:
        tests.append(sql("length < $most", most=options.max_length))
    return Sql(" AND ".join(tests) or "true")
