"""Turns the levels into the tables that users read. A hidden table holds numbers alone, and a view gives the words."""

from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.mining.output import groups_as, stored_groups
from pipeline.results.workspace import Workspace
from pipeline.sequencing.schema import SEQUENCES, STORED_SEQUENCE_ITEMS, STORED_SEQUENCES
from pipeline.statements import Sql, aliased, cast, joined, leading, load, name, sql, stacked


def stage(
    workspace: Workspace,
    analysis: str,
    levels: Sequence[WorkingTable],
    items: WorkingTable,
    item_order: WorkingTable,
    by: Sequence[str],
) -> None:
    """Stage `sequences`. `items` is `FirstPurchases.items`, and `item_order` has the frequent ones' captions."""
    query = """SELECT $groups item_id AS item_number, ordered.item, caption, customers
        FROM $order AS ordered JOIN $items USING (item_id) ORDER BY item_id"""
    values = {"groups": groups_as(stored_groups(by)), "order": item_order, "items": items}
    workspace.stage(analysis, STORED_SEQUENCE_ITEMS, sql(query, **values))
    # To sort the rows and then number them takes half the time of a window's sort.
    rows = stacked(_padded(level, k, len(levels)) for k, level in enumerate(levels, 1))
    query = sql("SELECT * EXCLUDE (sequence_id) FROM ($rows) ORDER BY length, count DESC, sequence_id", rows=rows)
    in_order = workspace.engine.create("sorted_sequences", query)
    workspace.stage(analysis, STORED_SEQUENCES, sql("SELECT rowid + 1 AS sequence_id, * FROM $rows", rows=in_order))
    workspace.engine.drop(in_order)
    workspace.stage_view(analysis, SEQUENCES, _view(analysis, len(levels), by))


def _padded(level: WorkingTable, k: int, longest: int) -> Sql:
    """Give a level's rows with as many items and steps as the longest sequences have."""
    columns = [
        aliased(name(column) if at <= k else cast(None, kind), column)
        for at in range(1, longest + 1)
        for column, kind in ((f"item_{at}", "INTEGER"), (f"step_{at}", "SMALLINT"))
    ]
    query = "SELECT sequence_id, $k AS length, count, earlier_count, $columns FROM $level"
    return sql(query, k=k, columns=columns, level=level)


def _view(analysis: str, longest: int, by: Sequence[str]) -> Sql:
    """The view is stored, so it keeps to SQL that DuckDB 1.0 knows, and qualifies its tables."""
    places, names = range(1, longest + 1), name(analysis, STORED_SEQUENCE_ITEMS.name)
    join = "LEFT JOIN $names AS names_$at ON names_$at.item_number = item_$at"
    # Each item but the first follows a sign for whether it starts a step.
    later = "CASE WHEN step_$at > step_$before THEN ' -> ' ELSE ' + ' END || names_$at.caption"
    step = (
        "items[list_position(step_numbers, $at):coalesce(nullif(list_position(step_numbers, $at + 1), 0) - 1, length)]"
    )
    groups = zip(stored_groups(by), SEQUENCES.beside(by), strict=True)
    return load(
        "sequencing/output/sequences",
        sequences=name(analysis, STORED_SEQUENCES.name),
        joins=joined("\n    ", (sql(join, names=names, at=at) for at in places)),
        stored_groups=leading(name("names_1", each) for each in stored_groups(by)),
        groups=leading(aliased(name(stored), column) for stored, column in groups),
        items=[sql("names_$at.item", at=at) for at in places],
        step_numbers=[sql("step_$at", at=at) for at in places],
        words=[sql("names_1.caption"), *(sql(later, at=at, before=at - 1) for at in places[1:])],
        steps=[sql(step, at=at) for at in places],
    )
