"""An export to PostgreSQL. All rows change in one transaction. Tables are emptied and filled, so views on them stay."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pipeline.engines import postgres
from pipeline.engines.duck import DuckDB
from pipeline.engines.postgres import run
from pipeline.errors import InputError
from pipeline.exporting import altering, column_types, flat, ownership
from pipeline.exporting.flat import Export, Flat
from pipeline.exporting.ownership import ServerTable
from pipeline.statements import Sql, aliased, name, sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

_LONGEST_NAME, _BATCH_ROWS = 63, 65_536
# By table and column, the DuckDB type in which it is sent.
Kinds = Mapping[str, Mapping[str, str]]


def exported(engine: DuckDB, url: str, schema: str) -> list[str]:
    """The tables that earlier exports wrote."""
    with postgres.transaction(url, engine.timezone, "give its tables") as cursor:
        return [each for each, table in ownership.tables(cursor, schema).items() if table]


def is_there(engine: DuckDB, url: str, schema: str, export: Export) -> bool:
    with postgres.transaction(url, engine.timezone, "give its tables") as cursor:
        found = ownership.tables(cursor, schema)
        for table in (found.get(each.name) for each in export.tables):
            if not table:
                return False
            ((rows,),) = run(cursor, sql("SELECT count(*) FROM $table", table=table.target)).fetchall()
            if table.state != ownership.state(export, rows):
                return False
    return True


def write(engine: DuckDB, url: str, schema: str, export: Export) -> dict[str, int]:
    """The rows of each table. If columns must change, that is done first, and the export then starts again."""
    _check_lengths([schema, *(each for it in export.tables for each in (it.name, *engine.columns(it.query)))])
    while True:
        with postgres.transaction(url, engine.timezone, "take the tables", writes=True) as cursor:
            old = _locked_tables(cursor, schema, export)
            kinds = {table.name: _kinds(engine, cursor, table, old.get(table.name)) for table in export.tables}
            alterations = []
            for each, table in old.items():
                wanted = {column: column_types.on_server(kind) for column, kind in kinds.get(each, {}).items()}
                ownership.check_rows_are_ours(cursor, table, wanted, export.declared.get(each))
                if alteration := altering.needed(cursor, table, export.declared.get(each), wanted):
                    alterations.append(alteration)
            if not alterations:
                return _replace_rows(engine, cursor, schema, export, old, kinds)
        for alteration in alterations:
            altering.apply(engine, url, alteration)


def _locked_tables(cursor: Cursor, schema: str, export: Export) -> dict[str, ServerTable]:
    """Those whose rows will go. Other writers and other exports must wait from now on, but no reader does."""
    run(cursor, sql("SELECT pg_advisory_xact_lock(hashtext($name))::text", name=f"basketry {schema}")).fetchall()
    old = ownership.to_replace(cursor, schema, export)
    for table in old.values():
        run(cursor, sql("LOCK TABLE ONLY $table IN SHARE ROW EXCLUSIVE MODE", table=table.target))
    return old


def _kinds(engine: DuckDB, cursor: Cursor, table: Flat, old: ServerTable | None) -> dict[str, str]:
    present = ownership.columns(cursor, old.target) if old else {}
    return column_types.chosen(engine, table, {each: column.kind for each, column in present.items()})


def _replace_rows(
    engine: DuckDB, cursor: Cursor, schema: str, export: Export, old: Mapping[str, ServerTable], kinds: Kinds
) -> dict[str, int]:
    # Even with IF NOT EXISTS, to make one needs a right that a user who was given the schema may lack.
    if not run(cursor, sql("SELECT 1 FROM pg_namespace WHERE nspname = $schema", schema=schema)).fetchall():
        run(cursor, sql("CREATE SCHEMA $schema", schema=name(schema)))
    run(cursor, sql("SET CONSTRAINTS ALL DEFERRED"))
    for each in old.values():
        # Unlike TRUNCATE, this keeps no reader waiting, and leaves the old rows to those that have begun.
        run(cursor, sql("DELETE FROM $table", table=each.target))
    rows = {}
    for table in export.tables:
        with engine.progress.step(table.name) as step:
            if table.name not in old:
                _create(cursor, name(schema, table.name), kinds[table.name])
            rows[table.name] = _fill(engine, cursor, schema, table, kinds[table.name])
            ownership.mark_table(cursor, schema, table.name, export, rows[table.name])
            ownership.mark_columns(cursor, name(schema, table.name), kinds[table.name], export.declared.get(table.name))
            step.detail = f"{rows[table.name]:,} rows"
    return rows


def _create(cursor: Cursor, target: Sql, kinds: Mapping[str, str]) -> None:
    columns = [sql("$x $kind", x=name(each), kind=Sql(column_types.on_server(kind))) for each, kind in kinds.items()]
    run(cursor, sql("CREATE TABLE $table ($columns)", table=target, columns=columns))
    # The table has no key, so without this it would refuse DELETE once it is published for replication.
    run(cursor, sql("ALTER TABLE $table REPLICA IDENTITY FULL", table=target))


def _fill(engine: DuckDB, cursor: Cursor, schema: str, table: Flat, kinds: Mapping[str, str]) -> int:
    picks = [aliased(sql("CAST($x AS $kind)", x=name(each), kind=Sql(kind)), each) for each, kind in kinds.items()]
    query = sql("SELECT $picks FROM ($rows)", picks=picks, rows=table.query)
    with (
        flat.reading(engine, table.name, is_ours=table.is_ours),
        engine.relation(query).to_arrow_reader(_BATCH_ROWS) as rows,
    ):
        return cursor.adbc_ingest(table.name, rows, "append", db_schema_name=schema)


def _check_lengths(names: list[str]) -> None:
    for each in (each for each in names if len(each.encode()) > _LONGEST_NAME):
        raise InputError(f"PostgreSQL would cut the name {each!r} to {_LONGEST_NAME} bytes. Shorten it.")
