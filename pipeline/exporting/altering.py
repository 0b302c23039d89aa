"""Changing the columns of a table in PostgreSQL, ahead of an export, while readers go on seeing the old results.

ALTER TABLE locks readers out. So each change is a short transaction on one table, which cannot deadlock with a reader
of several. None rewrites the table, as that would make it look empty to a reader with an older snapshot.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.engines import postgres
from pipeline.engines.duck import DuckDB
from pipeline.engines.postgres import run
from pipeline.errors import BasketryError, InputError
from pipeline.exporting import ownership
from pipeline.exporting.ownership import ServerTable
from pipeline.results.database import wait_seconds
from pipeline.results.schema import Table
from pipeline.statements import Sql, load, name, sql
from pipeline.text import listed

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# Holds a column's values in their new type, until it takes that column's place.
_SPARE = "_basketry_retyped"
_PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Alteration:
    """The changes that one table needs before it can take the new rows."""

    table: ServerTable
    declared: Table | None
    # By column, the server's types.
    added: Mapping[str, str]
    retyped: Mapping[str, str]


def plan_alteration(
    cursor: Cursor, table: ServerTable, declared: Table | None, columns: Mapping[str, str]
) -> Alteration | None:
    """Work out how the table must change to take columns of these server types, or return None if it need not."""
    present = ownership.columns(cursor, table.target)
    added = {column: kind for column, kind in columns.items() if column not in present}
    retyped = {column: kind for column, kind in columns.items() if column in present and present[column].kind != kind}
    for column, kind in retyped.items():
        query = load("exporting/server_dependents", table=str(table.target), column=column)
        if dependents := [each for (each,) in run(cursor, query).fetchall()]:
            raise InputError(
                f"The column {column!r} of {table} must change from {present[column].kind} to {kind} to hold the new "
                f"values, but {listed(dependents)} would be lost with it. Nothing was changed. "
                "Drop that, export, and create it again."
            )
    return Alteration(table, declared, added, retyped) if added or retyped or table.lacks_replica_identity else None


def apply(engine: DuckDB, url: str, alteration: Alteration) -> None:
    table = alteration.table

    def extend(cursor: Cursor) -> None:
        if table.lacks_replica_identity:
            run(cursor, sql("ALTER TABLE $table REPLICA IDENTITY FULL", table=table.target))
        _add_columns(cursor, table, alteration.added, alteration.declared)

    _alter_table(engine, url, table, extend)
    for column, kind in alteration.retyped.items():
        _retype(engine, url, table, column, kind)


def _retype(engine: DuckDB, url: str, table: ServerTable, column: str, kind: str) -> None:
    """Copy the values to a new column, and swap the two once every reader can see the copies."""
    values = {"table": table.target, "x": name(column), "spare": name(_SPARE), "kind": Sql(kind)}

    def add_spare(cursor: Cursor) -> None:
        run(cursor, sql("ALTER TABLE $table DROP COLUMN IF EXISTS $spare", **values))
        _add_columns(cursor, table, {_SPARE: kind}, None)

    def swap(cursor: Cursor) -> None:
        run(cursor, sql("ALTER TABLE $table DROP COLUMN $x", **values))
        run(cursor, sql("ALTER TABLE $table RENAME COLUMN $spare TO $x", **values))

    _alter_table(engine, url, table, add_spare)
    with _transaction(engine, url) as cursor:
        run(cursor, sql("UPDATE $table SET $spare = CAST($x AS $kind)", **values))
    _wait_for_snapshots(engine, url, table)
    _alter_table(engine, url, table, swap)


def _add_columns(cursor: Cursor, table: ServerTable, columns: Mapping[str, str], declared: Table | None) -> None:
    for column, kind in columns.items():
        statement = "ALTER TABLE $table ADD COLUMN IF NOT EXISTS $x $kind"
        run(cursor, sql(statement, table=table.target, x=name(column), kind=Sql(kind)))
    ownership.mark_columns(cursor, table.target, columns, declared)


def _alter_table(engine: DuckDB, url: str, table: ServerTable, change: Callable[[Cursor], None]) -> None:
    """Make a change that needs the table's exclusive lock, trying until it gets that.

    New readers queue behind a request for the lock, so each request is soon withdrawn. Later ones last longer.
    """
    for attempt in _attempts(engine, table):
        with suppress(postgres.LockTimeoutError), _transaction(engine, url) as cursor:
            run(cursor, sql("SET LOCAL lock_timeout = $ms", ms=round(attempt * _PAUSE_SECONDS * 1000)))
            change(cursor)
            return


def _wait_for_snapshots(engine: DuckDB, url: str, table: ServerTable) -> None:
    """Wait until the snapshots that are open now have been closed."""
    with _transaction(engine, url) as cursor:
        older = _snapshots(cursor)
        for _ in _attempts(engine, table):
            if not (older := older & _snapshots(cursor)):
                return


def _snapshots(cursor: Cursor) -> set[str]:
    """Return the ids of other sessions' transactions that hold a snapshot of this database."""
    run(cursor, sql("SELECT pg_stat_clear_snapshot()::text")).fetchall()  # The server caches its list of sessions.
    query = """
        SELECT virtualxid FROM pg_catalog.pg_locks JOIN pg_catalog.pg_stat_activity USING (pid)
        WHERE virtualxid = virtualtransaction AND backend_xmin IS NOT NULL
            AND datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()"""
    return {each for (each,) in run(cursor, sql(query)).fetchall()}


def _attempts(engine: DuckDB, table: ServerTable) -> Iterator[int]:
    """Yield 1, 2, 3 and so on, with pauses between, and fail when it is time to give up."""
    deadline = time.monotonic() + wait_seconds()
    for attempt in itertools.count(1):
        yield attempt
        if time.monotonic() > deadline:
            raise BasketryError(
                f"The columns of {table} must change, but another session's transaction is still open. "
                "The old results are still there. End that transaction, or raise BASKETRY_WAIT, and export again."
            )
        engine.progress.notice(f"Waiting up to {wait_seconds():g} s for readers, to change the columns of {table}.")
        time.sleep(_PAUSE_SECONDS)


def _transaction(engine: DuckDB, url: str) -> AbstractContextManager[Cursor]:
    return postgres.transaction(url, engine.timezone, "change a table's columns", writes=True)
