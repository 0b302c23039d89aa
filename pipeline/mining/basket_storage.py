"""Stores the baskets of `rules` and `affinities`, with their customers, days and stores, for `compare` to count."""

from pipeline.mining import schema
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.incremental.schema import KeptTables
from pipeline.mining.output import groups_as, stored_groups
from pipeline.results.workspace import Workspace
from pipeline.sales.stored.baskets import baskets_view
from pipeline.statements import Hint, leading, name, sql


def stage_for_rules(workspace: Workspace, analysis: str, encoded: EncodedBaskets, kept: KeptTables) -> None:
    """Stage the baskets and `transactions`. That is a view, since whole-number keys are quicker to store than text."""
    baskets, storage = encoded.baskets, name(analysis, schema.RULE_BASKETS.table.name)
    stage(workspace, analysis, encoded, kept, schema.RULE_BASKETS, with_keys=True)
    view = sql(
        "SELECT $groups $basket, item_ids FROM $baskets",
        groups=groups_as(baskets.keys.by, baskets.keys.group("basket_key")),
        basket=baskets.keys.basket,
        baskets=baskets_view(analysis, kept.store, kept.numbers) if encoded.stored else storage,
    )
    workspace.stage_view(analysis, schema.TRANSACTIONS, view, is_over_a_patch=bool(encoded.stored))


def stage(
    workspace: Workspace,
    analysis: str,
    encoded: EncodedBaskets,
    kept: KeptTables,
    tables: schema.BasketTables,
    *,
    with_keys: bool = False,
) -> None:
    """Stage the hidden view of the baskets. With `--incremental` it reads the `kept` lines, and otherwise a table."""
    baskets, keys = encoded.baskets, encoded.baskets.keys
    attributes = baskets.roles.basket_columns
    columns = leading(map(name, attributes))
    if encoded.stored:
        storage = baskets_view(analysis, kept.store, kept.numbers, attributes)
    else:
        key = sql("basket_key," if with_keys or keys.by else "")
        query = sql("SELECT $key $columns item_ids FROM $baskets", key=key, columns=columns, baskets=baskets.table())
        workspace.stage(analysis, tables.table, query.hinted(Hint.ROWS_IN_ANY_ORDER))
        storage = name(analysis, tables.table.name)
    groups = groups_as(stored_groups(keys.by), keys.group("basket_key"))
    view = sql("SELECT $groups $columns item_ids FROM $baskets", groups=groups, columns=columns, baskets=storage)
    workspace.stage_view(analysis, tables.view, view, is_over_a_patch=bool(encoded.stored))
