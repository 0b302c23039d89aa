"""Opening a DuckDB file, and telling what in it is basketry's."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import LockedError, OpenHereError
from pipeline.errors import BasketryError, InputError, StatementError
from pipeline.results.schema import Table
from pipeline.statements import Sql, load, name, sql

FORMAT_VERSION = 1
# The schema that holds the format version and the history of runs.
METADATA_SCHEMA = "_basketry"
# A table is ours if its comment ends with this. The mark goes when a user replaces the table with their own.
MARK = " Written by basketry."
# The table with a row for each run.
HISTORY = (METADATA_SCHEMA, "runs")
# The names under which the results file, and a run's finished tables, are attached.
STORED, STAGED = "_stored", "_staged"
# Held while a thread has a file open for writing. DuckDB would refuse this program's other threads, not have them wait.
WRITE_LOCK = threading.RLock()


@dataclass(frozen=True)
class Entry:
    """A table or a view in a database."""

    schema: str
    table: str
    # Whether basketry wrote it.
    is_ours: bool
    # The statement that creates it, if it is a view.
    view_sql: Sql | None = None
    # Its declaration, if this run has staged it.
    declared: Table | None = None
    # Set for a patch, which is a table of which only the new rows are staged. The stored rows that meet it are deleted.
    delete_where: Sql | None = None
    # Whether it is a view that reads a patched table.
    is_over_a_patch: bool = False

    @property
    def kind(self) -> Sql:
        return sql("VIEW") if self.view_sql else sql("TABLE")


# A schema and a table, as `key_of` gives them.
TableKey = tuple[str, str]
Entries = dict[TableKey, Entry]


def key_of(schema: str, table: str) -> TableKey:
    return fold_case(schema), fold_case(table)


def fold_case(identifier: str) -> str:
    """Give a name the form in which DuckDB compares it, which ignores the case of ASCII letters only."""
    return identifier.encode().lower().decode()


def entries(engine: DuckDB, catalog: str) -> Entries:
    """List the tables and views of an attached database."""
    rows = engine.rows(load("results/entries", catalog=catalog, mark=MARK), is_shown=False)
    return {
        key_of(schema, table): Entry(schema, table, is_ours, Sql(view_sql) if view_sql else None)
        for schema, table, is_ours, view_sql in rows
    }


def add_schema(engine: DuckDB, catalog: str, schema: str) -> None:
    if schema != "main":
        engine.quietly(sql("CREATE SCHEMA IF NOT EXISTS $schema", schema=name(catalog, schema)))


def drop(engine: DuckDB, catalog: str, entry: Entry) -> None:
    engine.quietly(sql("DROP $kind $table", kind=entry.kind, table=name(catalog, entry.schema, entry.table)))


def is_database(start: bytes) -> bool:
    """Whether a file that starts so is DuckDB's."""
    return start[8:12] == b"DUCK" and b"\0" in start[12:]


def attach(engine: DuckDB, path: Path, catalog: str, mode: Sql) -> None:
    statement = sql("ATTACH $path AS $catalog (TYPE duckdb, $mode)", path=path, catalog=name(catalog), mode=mode)
    try:
        engine.quietly(statement)
    except LockedError:
        raise
    except StatementError as error:
        with path.open("rb") as file:
            if not is_database(file.read(16)):
                raise InputError(f"{path} is not a DuckDB database, so it was left alone. Name another file.") from None
        raise InputError(f"Cannot open {path}: {error}") from error


@contextmanager
def reading(engine: DuckDB, path: Path, catalog: str) -> Iterator[None]:
    """Attach the file read-only, waiting a while for any program that is writing to it."""
    deadline = time.monotonic() + wait_seconds()
    while True:
        try:
            with WRITE_LOCK:
                attach(engine, path, catalog, sql("READ_ONLY"))
            break
        except OpenHereError as error:
            raise BasketryError(f"This program has {path} open for writing. Close that connection.") from error
        except LockedError as error:
            if time.monotonic() > deadline:
                raise still_locked(path) from error
            engine.progress.notice(f"Another program has {path} open for writing. Waiting up to {wait_seconds():g} s.")
            time.sleep(0.2)
    try:
        yield
    finally:
        engine.detach(catalog)


def wait_seconds() -> float:
    """Return how long to wait for another program to let go of a database."""
    try:
        return float(os.environ.get("BASKETRY_WAIT", 30))
    except ValueError:
        raise InputError("BASKETRY_WAIT must be a number of seconds.") from None


def still_locked(path: Path) -> BasketryError:
    return BasketryError(
        f"Another program still has {path} open for writing, so it was left alone. "
        "Close that program, or have it open the file read-only, and run again."
    )


def checked_entries(engine: DuckDB, catalog: str, path: Path, targets: Iterable[TableKey] = ()) -> Entries:
    """List the entries of a results file. Refuse it if its format is too new, or if a target is not our table."""
    stored = entries(engine, catalog)
    if key_of(METADATA_SCHEMA, "format") in stored:
        query = sql("SELECT max(version) FROM $table", table=name(catalog, METADATA_SCHEMA, "format"))
        ((version,),) = engine.rows(query, is_shown=False)
        if (version or 0) > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, from a newer basketry; this one knows format {FORMAT_VERSION}. "
                "Upgrade basketry, or name another --db."
            )
    for schema, table in targets:
        if (entry := stored.get(key_of(schema, table))) and not entry.is_ours:
            raise InputError(
                f"{path} already has {entry.schema}.{entry.table}, which basketry did not write and will not replace. "
                "Put this analysis in a schema of its own with --name, or use another --db."
            )
    return stored
