"""An export to PostgreSQL, in one transaction. Tables are emptied and filled, so views and grants on them stay."""

from __future__ import annotations

import re
from importlib import metadata
from typing import TYPE_CHECKING, NamedTuple

from pipeline.engines import postgres
from pipeline.engines.duck import DuckDB
from pipeline.engines.postgres import run
from pipeline.errors import InputError
from pipeline.exporting.flat import Export, Flat
from pipeline.sources.values.text import is_integer
from pipeline.statements import Sql, aliased, load, name, sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# It has the table's own name, so that a renamed copy is the user's.
_MARK = "Exported by basketry as {table}, from the analysis {analysis}, in the state {stamp}."
_MARKED = re.compile(r"(?s)Exported by basketry as (.*), from the analysis (\S+), in the state (\w+)\.$")
_LONGEST_NAME = 63
# By DuckDB's names. Any other type goes as text.
_TYPES = {
    **{each: each.lower() for each in ("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DATE", "TIMESTAMP WITH TIME ZONE")},
    **{"DOUBLE": "double precision", "FLOAT": "real", "TIMESTAMP": "timestamp without time zone", "DECIMAL": "numeric"},
}


class _Marked(NamedTuple):
    analysis: str
    stamp: str


def is_there(engine: DuckDB, url: str, schema: str, export: Export) -> bool:
    with postgres.transaction(url, engine.timezone, "give its tables") as cursor:
        found = _tables(cursor, schema)
    return all((marked := found.get(table.name)) and marked.stamp == export.stamp for table in export.tables)


def write(engine: DuckDB, url: str, schema: str, export: Export) -> dict[str, int]:
    """The rows of each table."""
    _check_lengths([schema, *(each for it in export.tables for each in (it.name, *engine.columns(it.query)))])
    rows = {}
    with postgres.transaction(url, engine.timezone, "take the tables", writes=True) as cursor:
        # Two exports at once would each miss the other's new rows.
        run(cursor, sql("SELECT pg_advisory_xact_lock(hashtext($name))::text", name=f"basketry {schema}")).fetchall()
        found = _tables(cursor, schema)
        for each in (table.name for table in export.tables if table.name in found and not found[table.name]):
            raise InputError(
                f"PostgreSQL already has {schema}.{each}, which basketry did not write and will not replace. "
                "Name another --schema."
            )
        # Even with IF NOT EXISTS, to make one needs a right that a user who was given the schema may lack.
        if not run(cursor, sql("SELECT 1 FROM pg_namespace WHERE nspname = $schema", schema=schema)).fetchall():
            run(cursor, sql("CREATE SCHEMA $schema", schema=name(schema)))
        for table in export.tables:
            with engine.progress.step(table.name) as step:
                rows[table.name] = _fill(engine, cursor, schema, table, is_new=table.name not in found)
                _comment(cursor, schema, table, export)
                step.detail = f"{rows[table.name]:,} rows"
        for each, marked in found.items():
            if export.is_whole and marked and marked.analysis == export.analysis and each not in rows:
                run(cursor, sql("DELETE FROM $table", table=name(schema, each)))
    return rows


def _tables(cursor: Cursor, schema: str) -> dict[str, _Marked | None]:
    """None for what is not ours."""
    found = {}
    for table, is_table, comment in run(cursor, load("exporting/server_tables", schema=schema)).fetchall():
        mark = _MARKED.search(comment)
        found[table] = _Marked(mark[2], mark[3]) if is_table and mark and mark[1] == table else None
    return found


def _fill(engine: DuckDB, cursor: Cursor, schema: str, table: Flat, *, is_new: bool) -> int:
    kinds, target = {each: _kind(kind) for each, kind in engine.columns(table.query).items()}, name(schema, table.name)
    if any(kind.startswith("DECIMAL") for kind in kinds.values()):
        _check_driver()
    if is_new:
        run(cursor, sql("CREATE TABLE $table ()", table=target))
    # Unlike TRUNCATE, this keeps no reader waiting, and leaves the old rows to those that have begun.
    run(cursor, sql("DELETE FROM $table", table=target))
    present = dict(run(cursor, load("exporting/server_columns", table=str(target))).fetchall())
    for column, kind in kinds.items():
        values = {"table": target, "x": name(column), "kind": Sql(wanted := _TYPES.get(kind.partition("(")[0], "text"))}
        if column not in present:
            run(cursor, sql("ALTER TABLE $table ADD COLUMN $x $kind", **values))
            if table.declared and (declared := table.declared.columns.get(column)):
                run(cursor, sql("COMMENT ON COLUMN $table.$x IS $text", text=declared.meaning, **values))
        elif present[column] != wanted:
            run(cursor, sql("ALTER TABLE $table ALTER COLUMN $x TYPE $kind USING NULL", **values))
    picks = [aliased(sql("CAST($x AS $kind)", x=name(each), kind=Sql(kind)), each) for each, kind in kinds.items()]
    with engine.relation(sql("SELECT $picks FROM ($rows)", picks=picks, rows=table.query)).to_arrow_reader(
        65_536
    ) as rows:
        return cursor.adbc_ingest(table.name, rows, "append", db_schema_name=schema)


def _check_driver() -> None:
    """An upgrade of basketry without its extra leaves the old driver in place."""
    version = metadata.version("adbc-driver-postgresql")
    if tuple(map(int, version.split(".")[:2])) < (1, 12):
        raise InputError(
            f"The PostgreSQL driver {version} writes some decimals wrongly. "
            'In the clone, run: pip install ".[postgres]"'
        )


def _kind(kind: str) -> str:
    """The type, in DuckDB, in which a column is sent."""
    if kind.partition("(")[0] in _TYPES:
        return kind
    if is_integer(kind):
        return "DECIMAL(38, 0)" if kind in ("UBIGINT", "HUGEINT", "UHUGEINT") else "BIGINT"
    return "TIMESTAMP" if kind.startswith("TIMESTAMP") else "VARCHAR"


def _comment(cursor: Cursor, schema: str, table: Flat, export: Export) -> None:
    mark = _MARK.format(table=table.name, analysis=export.analysis, stamp=export.stamp)
    text = f"{table.declared.comment} {mark}" if table.declared else mark
    run(cursor, sql("COMMENT ON TABLE $table IS $text", table=name(schema, table.name), text=text))


def _check_lengths(names: list[str]) -> None:
    for each in (each for each in names if len(each.encode()) > _LONGEST_NAME):
        raise InputError(f"PostgreSQL would cut the name {each!r} to {_LONGEST_NAME} bytes. Shorten it.")
