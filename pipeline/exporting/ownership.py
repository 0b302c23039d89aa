"""Telling from their comments which PostgreSQL tables basketry wrote, and refusing to change anything else."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pipeline.engines.postgres import run
from pipeline.errors import InputError
from pipeline.exporting.flat import ExportPlan
from pipeline.results.schema import Table
from pipeline.statements import Sql, load, name, sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# The end of our tables' comments. It has the table's own name, so that a renamed copy is the user's.
_MARK = "Exported by basketry as {table}, from the analysis {analysis}, in the state {state}."
_MARK_PATTERN = re.compile(r"(?s)Exported by basketry as (.*), from the analysis (\S+), in the state (\w+)\.$")
# The comment of a column that its table does not declare, such as a --by column.
_COLUMN_MARK = "Exported by basketry."


class ServerColumn(NamedTuple):
    # By PostgreSQL's name.
    kind: str
    comment: str
    is_generated: bool


@dataclass(frozen=True)
class ServerTable:
    """A table that an export wrote."""

    schema: str
    name: str
    analysis: str
    # Which results it holds, and how many rows: see the function `state`.
    state: str
    lacks_replica_identity: bool

    @property
    def target(self) -> Sql:
        return name(self.schema, self.name)

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


def tables(cursor: Cursor, schema: str) -> dict[str, ServerTable | None]:
    """List everything in the schema, by name, with None for what no export wrote."""
    present: dict[str, ServerTable | None] = {}
    rows = run(cursor, load("exporting/server_tables", schema=schema)).fetchall()
    for table, is_table, comment, lacks_identity in rows:
        mark = _MARK_PATTERN.search(comment)
        if is_table and mark and mark[1] == table:
            present[table] = ServerTable(schema, table, mark[2], mark[3], lacks_identity)
        else:
            present[table] = None
    return present


def columns(cursor: Cursor, target: Sql) -> dict[str, ServerColumn]:
    """Describe a table's columns, in order."""
    query = """
        SELECT attname::text, format_type(atttypid, NULL), coalesce(col_description(attrelid, attnum), ''),
            attgenerated <> ''
        FROM pg_catalog.pg_attribute WHERE attrelid = $table::regclass AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum"""
    rows = run(cursor, sql(query, table=str(target))).fetchall()
    return {column: ServerColumn(*facts) for column, *facts in rows}


def state(plan: ExportPlan, rows: int) -> str:
    """Make text that differs if the results have changed, or if someone has removed rows from the table."""
    return f"{plan.stamp}_{rows}"


def mark_table(cursor: Cursor, schema: str, table: str, plan: ExportPlan, rows: int) -> None:
    """Write the comment by which later exports know the table as ours."""
    mark = _MARK.format(table=table, analysis=plan.analysis, state=state(plan, rows))
    text = f"{plan.declared[table].comment} {mark}" if table in plan.declared else mark
    run(cursor, sql("COMMENT ON TABLE $table IS $text", table=name(schema, table), text=text))


def mark_columns(cursor: Cursor, target: Sql, written: Collection[str], declared: Table | None) -> None:
    """Comment on the columns that were written. A comment that the user gave a column stays."""
    for column, (_, comment, _) in columns(cursor, target).items():
        if declared and column in declared.columns:
            text = comment or declared.columns[column].meaning
        else:
            text = comment if _COLUMN_MARK in comment else f"{comment} {_COLUMN_MARK}".strip()
        if column in written and text != comment:
            run(cursor, sql("COMMENT ON COLUMN $table.$x IS $text", table=target, x=name(column), text=text))


def tables_to_replace(cursor: Cursor, schema: str, plan: ExportPlan) -> dict[str, ServerTable]:
    """Return the tables whose rows this export replaces or removes. Refuse a schema that is not this analysis's."""
    present, names = tables(cursor, schema), [table.name for table in plan.tables]
    if foreign := [each for each in names if each in present and not present[each]]:
        raise InputError(
            f"PostgreSQL already has {schema}.{foreign[0]}, which basketry did not write and will not replace. "
            "Name another --schema."
        )
    ours = {each: table for each, table in present.items() if table and table.analysis.lower() == plan.analysis.lower()}
    # Release 0.3.0 let analyses share a schema. Each of those keeps its own tables there.
    for each, table in present.items():
        if table and each not in ours and (each in names or not ours):
            raise InputError(
                f"The schema {schema} holds the analysis {table.analysis}. Give this one its own --schema."
            )
    return {each: table for each, table in ours.items() if plan.is_whole or each in names}


def check_rows_are_ours(cursor: Cursor, table: ServerTable, written: Collection[str], declared: Table | None) -> None:
    """Refuse if replacing the table's rows would change or lose any of the user's data."""
    if side_effects := run(cursor, load("exporting/server_side_effects", table=str(table.target))).fetchall():
        cause, remedy = side_effects[0]
        raise InputError(
            f"An export replaces every row of {table}, and {cause} would carry that to rows of yours. "
            f"Nothing was changed. {remedy}"
        )
    for column in _users_columns(columns(cursor, table.target), written, declared):
        query = sql("SELECT 1 FROM $table WHERE $x IS NOT NULL LIMIT 1", table=table.target, x=name(column))
        if run(cursor, query).fetchall():
            raise InputError(
                f"An export replaces every row of {table}, and would lose the values in its column {column!r}, which "
                "basketry did not write. Nothing was changed. Move them to a table of your own, and drop the column."
            )


def _users_columns(present: dict[str, ServerColumn], written: Collection[str], declared: Table | None) -> list[str]:
    """List the columns that the user added: those after run_id, our last, that are neither declared nor marked."""
    order = list(present)
    ours = {each for each in order if _COLUMN_MARK in present[each].comment}
    if "run_id" not in ours:  # Release 0.3.0 marked no column.
        ours |= set(written)
    if declared:
        ours |= set(declared.columns)
    later = order[order.index("run_id") + 1 :] if "run_id" in order else order
    return [each for each in later if each not in ours and not present[each].is_generated]
