"""A product hierarchy: a table whose first column is the item, and whose others are its groups."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs
from pipeline.sources.reader import read
from pipeline.sources.shapes.layouts import as_attributes
from pipeline.sources.source import Source
from pipeline.statements import load, name


@dataclass(frozen=True)
class Hierarchy:
    # (item, item_group, tier)
    table: WorkingTable
    # How many levels it has, items included.
    tiers: int


def load_hierarchy(workspace: Workspace, source: Source, levels: Sequence[str]) -> Hierarchy:
    """`levels` are the columns of groups, nearest first. With none, they are all but the first."""
    engine = workspace.engine
    needs = Needs(
        [("--levels", each) for each in levels], wants_first=True, wants_the_rest=not levels, is_all_names=True
    )
    try:
        with read(workspace, source, needs) as table:
            item = next(iter(table.types))
            if not (groups := [table.find(each) for each in levels] or table.others([item])) or item in groups:
                raise InputError("it needs the item in its first column, and at least one named column of groups.")
            rows = load(
                "sales/hierarchy",
                item=values.as_text(name(item), table.types[item]),
                groups=as_attributes(table, groups),
                table=name(table.name),
            )
            made = engine.create("hierarchy", rows)
        for twice, among in engine.rows(load("sales/hierarchy_conflict", hierarchy=made)):
            raise InputError(f"the item {twice!r} is in both {among[0]} and {among[1]}. Give each item one row.")
    except InputError as error:
        raise InputError(f"--hierarchy: {error}") from error
    return Hierarchy(made, 1 + len(groups))
