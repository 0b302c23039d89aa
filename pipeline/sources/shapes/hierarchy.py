"""A product hierarchy: a table whose first column is the item, and whose others are its groups."""

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs
from pipeline.sources.reader import read
from pipeline.sources.source import Source
from pipeline.sources.values import text as values
from pipeline.statements import load, name


def load_hierarchy(workspace: Workspace, source: Source) -> int:
    """Make the working table `hierarchy(item, item_group)`, and return how many tiers there are, items included."""
    engine = workspace.engine
    try:
        with read(workspace, source, Needs(wants_the_rest=True, is_all_names=True)) as table:
            item = next(iter(table.types))
            if not (groups := table.others([item])):
                raise InputError("it needs the item in its first column, and at least one named column of groups.")
            rows = load(
                "sources/hierarchy",
                item=values.as_text(name(item), table.types[item]),
                groups=values.as_attributes(table, groups),
                table=name(table.name),
            )
            engine.create("hierarchy", rows)
        for twice, among in engine.rows(load("sources/hierarchy_conflict")):
            raise InputError(f"the item {twice!r} is in both {among[0]} and {among[1]}. Give each item one row.")
    except InputError as error:
        raise InputError(f"--hierarchy: {error}") from error
    return 1 + len(groups)
