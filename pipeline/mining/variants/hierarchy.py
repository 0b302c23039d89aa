"""`--hierarchy`: a basket also holds its items' ancestors, so an itemset must not pair an item with its own."""

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.statements import load
from pipeline.text import counted, listed


def find_relatives(engine: Engine, hierarchy: WorkingTable, items: WorkingTable) -> WorkingTable:
    """Check that the hierarchy fits the sales, and create (rarer_id, commoner_id) for each item and its ancestors."""
    tables = {"hierarchy": hierarchy, "items": items}
    covered, unlisted = engine.row(load("mining/variants/hierarchy_coverage", **tables))
    if unlisted and (misspelt := engine.rows(load("mining/variants/hierarchy_misspelt", **tables))):
        item, saved = misspelt[0]
        raise InputError(
            f"--hierarchy has {saved!r} where the sales have {item!r}, so its items were saved as numbers. "
            "Export it again with that column as text."
        )
    if not covered:
        example = unlisted[0]
        raise InputError(f"--hierarchy: its first column has none of the items, such as {example!r}. Put them there.")
    if unlisted:
        some = listed(unlisted, 5)
        engine.progress.notice(f"The hierarchy gives no group to {counted(len(unlisted), 'item')}: {some}.")
    return engine.create("relatives", load("mining/variants/relatives", **tables))
