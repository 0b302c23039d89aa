"""Reads `--hierarchy`: a table whose first column is the item, and whose others are the product groups above it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.reading import open_option_table
from pipeline.sources.columns import Needs
from pipeline.sources.shapes.layouts import as_attributes
from pipeline.sources.source import Source
from pipeline.statements import load, name, sql


@dataclass(frozen=True)
class Hierarchy:
    # One row per item and product group above it: (item, item_group, tier). Tier 1 is the nearest.
    table: WorkingTable
    # How many levels it has, items included.
    tiers: int


def load_hierarchy(workspace: Workspace, source: Source, levels: Sequence[str]) -> Hierarchy:
    """Read and check a hierarchy. `levels` are its columns of groups, nearest first: by default, all but the first."""
    named = [("--levels", each) for each in levels]
    needs = Needs(named, wants_first=True, wants_the_rest=not levels, is_all_names=True)
    with open_option_table(workspace, "--hierarchy", source, needs) as table:
        item = next(iter(table.types))
        groups = [table.find(each) for each in levels] or table.others([item])
        if not groups or item in groups:
            raise InputError("it needs the item in its first column, and at least one named column of groups.")
        query = sql(
            """SELECT DISTINCT item, item_group, tier FROM (
                SELECT $item AS item, unnest($groups) AS item_group, generate_subscripts($groups, 1) AS tier FROM $table
            ) WHERE item IS NOT NULL AND item_group IS NOT NULL""",
            item=values.as_text(name(item), table.types[item]),
            groups=as_attributes(table, groups),
            table=name(table.name),
        )
        hierarchy = workspace.engine.create("hierarchy", query)
    if conflicts := workspace.engine.rows(load("sales/hierarchy_conflict", hierarchy=hierarchy)):
        item, (first, second, *_) = conflicts[0]
        raise InputError(f"--hierarchy: the item {item!r} is in both {first} and {second}. Give each item one row.")
    return Hierarchy(hierarchy, 1 + len(groups))
