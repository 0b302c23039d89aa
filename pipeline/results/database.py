"""Opening a DuckDB file, and telling what in it is basketry's."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import StatementError
from pipeline.errors import BasketryError, InputError
from pipeline.statements import Sql, load, name, sql

FORMAT_VERSION = 1
# The schema that holds the format version and the history of runs.
BOOKS = "_basketry"
# A table is ours if its comment ends with this. The mark goes when a user replaces the table with their own.
MARK = " Written by basketry."
HISTORY = (BOOKS, "runs")
# The names under which the results file, and a run's finished tables, are attached.
STORED, STAGED = "_stored", "_staged"


class LockedError(BasketryError):
    """Another connection holds the file."""


@dataclass(frozen=True)
class Entry:
    schema: str
    table: str
    is_ours: bool
    view_sql: Sql | None

    @property
    def kind(self) -> Sql:
        return sql("VIEW") if self.view_sql else sql("TABLE")


Entries = dict[tuple[str, str], Entry]


def key(schema: str, table: str) -> tuple[str, str]:
    """DuckDB matches names without regard to case."""
    return schema.lower(), table.lower()


def entries(engine: DuckDB, catalog: str) -> Entries:
    """The tables and views of an attached database."""
    rows = engine.rows(load("results/entries", catalog=catalog, mark=MARK), is_shown=False)
    return {key(*row[:2]): Entry(row[0], row[1], row[2], row[3] and Sql(row[3])) for row in rows}


def add_schema(engine: DuckDB, catalog: str, schema: str) -> None:
    if schema != "main":
        engine.quietly(sql("CREATE SCHEMA IF NOT EXISTS $schema", schema=name(catalog, schema)))


def drop(engine: DuckDB, catalog: str, entry: Entry) -> None:
    engine.quietly(sql("DROP $kind $table", kind=entry.kind, table=name(catalog, entry.schema, entry.table)))


def attach(engine: DuckDB, path: Path, catalog: str, mode: Sql) -> None:
    statement = sql("ATTACH $path AS $catalog (TYPE duckdb, $mode)", path=path, catalog=name(catalog), mode=mode)
    try:
        engine.quietly(statement)
    except StatementError as error:
        if isinstance(error.__cause__, duckdb.ResourceInUseException) or "Could not set lock" in str(error):
            raise LockedError(str(error)) from error
        if "not a valid DuckDB database" in str(error):
            raise InputError(f"{path} is not a DuckDB database, so it was left alone. Name another file.") from error
        raise InputError(f"Cannot open {path}: {error}") from error


@contextmanager
def reading(engine: DuckDB, path: Path, catalog: str) -> Iterator[None]:
    """Attach the file read-only, waiting a while for any program that is writing to it."""
    deadline = time.monotonic() + patience()
    while True:
        try:
            attach(engine, path, catalog, sql("READ_ONLY"))
            break
        except LockedError as error:
            if isinstance(error.__cause__ and error.__cause__.__cause__, duckdb.ResourceInUseException):
                raise BasketryError(f"This program has {path} open for writing. Close that connection.") from error
            if time.monotonic() > deadline:
                raise still_locked(path) from error
            engine.progress.notice(f"Another program has {path} open for writing. Waiting up to {patience():g} s.")
            time.sleep(0.2)
    try:
        yield
    finally:
        engine.detach(catalog)


def patience() -> float:
    """The seconds to wait for another program to let go of a database."""
    try:
        return float(os.environ.get("BASKETRY_WAIT", 30))
    except ValueError:
        raise InputError("BASKETRY_WAIT must be a number of seconds.") from None


def still_locked(path: Path) -> BasketryError:
    return BasketryError(
        f"Another program still has {path} open for writing, so it was left alone. "
        "Close that program, or have it open the file read-only, and run again."
    )


def checked_entries(engine: DuckDB, catalog: str, path: Path, targets: Iterable[tuple[str, str]] = ()) -> Entries:
    """The entries of a results file, if its format is known, and none of the targets is somebody else's table."""
    found = entries(engine, catalog)
    if key(BOOKS, "format") in found:
        query = sql("SELECT max(version) FROM $table", table=name(catalog, BOOKS, "format"))
        ((version,),) = engine.rows(query, is_shown=False)
        if (version or 0) > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, from a newer basketry; this one knows format {FORMAT_VERSION}. "
                "Upgrade basketry, or name another --db."
            )
    for schema, table in targets:
        if (entry := found.get(key(schema, table))) and not entry.is_ours:
            raise InputError(
                f"{path} already has {entry.schema}.{entry.table}, which basketry did not write and will not replace. "
                "Put this analysis in a schema of its own with --name, or use another --db."
            )
    return found
