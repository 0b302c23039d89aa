"""An export to PostgreSQL. All rows change in one transaction. Tables are emptied and filled, so views on them stay."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pipeline.engines import postgres
from pipeline.engines.duck import DuckDB
from pipeline.engines.postgres import run
from pipeline.errors import InputError
from pipeline.exporting import altering, column_types, flat, ownership
from pipeline.exporting.flat import ExportPlan, FlatTable
from pipeline.exporting.ownership import ServerTable
from pipeline.statements import Sql, aliased, name, sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

_LONGEST_NAME, _BATCH_ROWS = 63, 65_536
# By table and column, the DuckDB type in which it is sent.
ColumnTypes = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class ServerSchema:
    """A PostgreSQL schema to export to."""

    engine: DuckDB
    url: str = field(repr=False)
    schema: str

    def exported_tables(self) -> list[str]:
        with postgres.transaction(self.url, self.engine.timezone, "give its tables") as cursor:
            return [each for each, table in ownership.tables(cursor, self.schema).items() if table]

    def is_up_to_date(self, plan: ExportPlan) -> bool:
        """Tell whether each table is of these results, and still has as many rows as it was written with."""
        with postgres.transaction(self.url, self.engine.timezone, "give its tables") as cursor:
            present = ownership.tables(cursor, self.schema)
            for each in plan.tables:
                if not (table := present.get(each.name)):
                    return False
                ((rows,),) = run(cursor, sql("SELECT count(*) FROM $table", table=table.target)).fetchall()
                if table.state != ownership.state(plan, rows):
                    return False
        return True

    def write(self, plan: ExportPlan) -> dict[str, int]:
        """Export the tables, and return the number of rows of each.

        If columns must change, that is done first, in transactions of its own, and the export then starts again.
        """
        engine = self.engine
        names = [each for table in plan.tables for each in (table.name, *engine.columns(table.query))]
        if too_long := [each for each in (self.schema, *names) if len(each.encode()) > _LONGEST_NAME]:
            raise InputError(f"PostgreSQL would cut the name {too_long[0]!r} to {_LONGEST_NAME} bytes. Shorten it.")
        while True:
            with postgres.transaction(self.url, engine.timezone, "take the tables", writes=True) as cursor:
                old = self._lock_tables(cursor, plan)
                present = {each: ownership.columns(cursor, table.target) for each, table in old.items()}
                types = {new.name: column_types.choose(engine, new, present.get(new.name, {})) for new in plan.tables}
                alterations = []
                for each, table in old.items():
                    columns = {column: column_types.on_server(kind) for column, kind in types.get(each, {}).items()}
                    ownership.check_rows_are_ours(cursor, table, columns, plan.declared.get(each))
                    if alteration := altering.plan_alteration(cursor, table, plan.declared.get(each), columns):
                        alterations.append(alteration)
                if not alterations:
                    return self._replace_rows(cursor, plan, old, types)
            for alteration in alterations:
                altering.apply(engine, self.url, alteration)

    def __str__(self) -> str:
        return f"the schema {self.schema} of {postgres.display_url(self.url)}"

    def _lock_tables(self, cursor: Cursor, plan: ExportPlan) -> dict[str, ServerTable]:
        """Lock and return the tables whose rows will go. Other writers and exports must wait, but no reader does."""
        lock = sql("SELECT pg_advisory_xact_lock(hashtext($name))::text", name=f"basketry {self.schema}")
        run(cursor, lock).fetchall()
        old = ownership.tables_to_replace(cursor, self.schema, plan)
        for table in old.values():
            run(cursor, sql("LOCK TABLE ONLY $table IN SHARE ROW EXCLUSIVE MODE", table=table.target))
        return old

    def _replace_rows(
        self, cursor: Cursor, plan: ExportPlan, old: Mapping[str, ServerTable], types: ColumnTypes
    ) -> dict[str, int]:
        # Even with IF NOT EXISTS, to make one needs a right that a user who was given the schema may lack.
        if not run(cursor, sql("SELECT 1 FROM pg_namespace WHERE nspname = $schema", schema=self.schema)).fetchall():
            run(cursor, sql("CREATE SCHEMA $schema", schema=name(self.schema)))
        run(cursor, sql("SET CONSTRAINTS ALL DEFERRED"))
        for each in old.values():
            # Unlike TRUNCATE, this keeps no reader waiting, and leaves the old rows to those that have begun.
            run(cursor, sql("DELETE FROM $table", table=each.target))
        rows = {}
        for table in plan.tables:
            target, columns = name(self.schema, table.name), types[table.name]
            with self.engine.progress.step(table.name) as step:
                if table.name not in old:
                    _create(cursor, target, columns)
                rows[table.name] = _fill(self.engine, cursor, self.schema, table, columns)
                ownership.mark_table(cursor, self.schema, table.name, plan, rows[table.name])
                ownership.mark_columns(cursor, target, columns, plan.declared.get(table.name))
                step.detail = f"{rows[table.name]:,} rows"
        return rows


def _create(cursor: Cursor, target: Sql, types: Mapping[str, str]) -> None:
    columns = [sql("$x $kind", x=name(each), kind=Sql(column_types.on_server(kind))) for each, kind in types.items()]
    run(cursor, sql("CREATE TABLE $table ($columns)", table=target, columns=columns))
    # The table has no key, so without this it would refuse DELETE once it is published for replication.
    run(cursor, sql("ALTER TABLE $table REPLICA IDENTITY FULL", table=target))


def _fill(engine: DuckDB, cursor: Cursor, schema: str, table: FlatTable, types: Mapping[str, str]) -> int:
    selection = [aliased(sql("CAST($x AS $kind)", x=name(each), kind=Sql(kind)), each) for each, kind in types.items()]
    query = sql("SELECT $selection FROM ($rows)", selection=selection, rows=table.query)
    with (
        flat.read_errors(engine, table.name, is_ours=table.is_ours),
        engine.relation(query).to_arrow_reader(_BATCH_ROWS) as rows,
    ):
        return cursor.adbc_ingest(table.name, rows, "append", db_schema_name=schema)
