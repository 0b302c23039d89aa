"""Running a user's SQL on the results, read-only."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from pipeline.engines import failures
from pipeline.engines.duck import as_frame
from pipeline.errors import InputError
from pipeline.querying import files
from pipeline.results import history
from pipeline.results.catalog import Catalog
from pipeline.results.database import key_of
from pipeline.results.workspace import Workspace
from pipeline.sources.files import paths
from pipeline.sources.formats import frames
from pipeline.statements import Sql, name, sql

if TYPE_CHECKING:
    import polars as pl

    from pipeline.sources.conditions.references import References

# These would let a script open the file again, or end the read-only transaction.
_REFUSED_STATEMENTS = ("ATTACH", "DETACH", "TRANSACTION")
# These return rows.
_QUERIES = ("SELECT", "MULTI", "EXPLAIN", "CALL", "PRAGMA")


@dataclass(frozen=True)
class Script:
    """A user's SQL, of one statement or several, and where its rows go."""

    text: str
    # The analysis whose tables a bare name means.
    analysis: str
    # What error messages call the script.
    title: str
    format: str
    output: Path | None


def print_or_write(workspace: Workspace, script: Script) -> None:
    """Run the script. Write its rows to its output file if it has one, and otherwise print those of each query."""

    def receive(rows: duckdb.DuckDBPyRelation) -> None:
        if script.output:
            files.write(rows, workspace.output(script.output))
        else:
            workspace.print_rows(rows, script.format, workspace.engine.scratch)

    _run(workspace, script, receive)


def last_frame(workspace: Workspace, script: Script) -> pl.DataFrame:
    """Run the script, and return the rows of its last query. They go to any output file too."""
    import polars as pl

    frame = pl.DataFrame()

    def receive(rows: duckdb.DuckDBPyRelation) -> None:
        nonlocal frame
        if script.output:
            rows = rows.materialize()  # The file and the frame must come from one run of the query.
            files.write(rows, workspace.output(script.output))
        frame = as_frame(rows)

    _run(workspace, script, receive)
    return frame


@contextmanager
def temporary_table(workspace: Workspace, table: str, frame: object) -> Iterator[None]:
    """Let SQL see one of the caller's frames as a table, within the block."""
    with (
        failures.blame_input(f"{table}= cannot be read as a table"),
        workspace.engine.borrowing(frames.scannable(frame)) as rows,
    ):
        workspace.engine.quietly(sql("CREATE OR REPLACE TEMP TABLE $table AS $rows", table=name(table), rows=rows))
    try:
        yield
    finally:
        with failures.ignore_errors():
            workspace.engine.quietly(sql("DROP TABLE $table", table=name("temp", table)))


def _run(workspace: Workspace, script: Script, receive: Callable[[duckdb.DuckDBPyRelation], None]) -> None:
    """Run each statement once, in a read-only transaction, and pass the rows of each query to `receive`."""
    engine, statements = workspace.engine, _parse(workspace, script)
    with workspace.reading(script.analysis) as catalog, engine.setting("search_path", catalog.search_path):
        if script.analysis != "main" and not catalog.schema_entries:
            raise catalog.unknown_analysis() if workspace.has_tables else workspace.missing_database()
        if script.output:
            _check_output(workspace, catalog, script.text, script.output)
        engine.quietly(sql("BEGIN TRANSACTION READ ONLY"))
        try:
            with failures.blame_input(script.title), _explain_errors(workspace, script):
                for statement in statements:
                    if statement.type.name in _QUERIES:
                        receive(engine.relation(Sql(statement.query)))
                    else:
                        engine.execute(Sql(statement.query))
        finally:
            with failures.ignore_errors():
                engine.connection.rollback()


@contextmanager
def _explain_errors(workspace: Workspace, script: Script) -> Iterator[None]:
    """Translate DuckDB's errors, and say so if a table is unknown because there is no database at all."""
    try:
        with failures.duckdb_errors(workspace.engine.scratch):
            yield
    except failures.UnknownNameError as error:
        if workspace.has_tables or not _references(script.text).tables:
            raise
        raise InputError(f"{error} {workspace.missing_database()}") from error


def _parse(workspace: Workspace, script: Script) -> list[duckdb.Statement]:
    """Split the script into statements. Refuse it if it could write, or has too many queries for its output."""
    title = script.title
    with failures.blame_input(title), failures.duckdb_errors(workspace.engine.scratch):
        statements = workspace.engine.connection.extract_statements(script.text)
    if not statements:
        raise InputError(f"{title} holds no SQL statement.")
    if refused := [each.type.name for each in statements if each.type.name in _REFUSED_STATEMENTS]:
        raise InputError(f"{title}: the results are open read-only, so {refused[0]} statements are not allowed.")
    queries = sum(each.type.name in _QUERIES for each in statements)
    if queries != 1 and (script.output or (queries and script.format != "table")):
        raise InputError(f"{title} has {queries} queries, but a file or a format holds just one. Run each alone.")
    return statements


def _check_output(workspace: Workspace, catalog: Catalog, text: str, output: Path) -> None:
    """Refuse to overwrite what the query reads, or to put results where a later run would take them for sales."""
    references = _references(text)
    for pattern in references.files:
        if paths.would_read(pattern, output):
            raise InputError(f"--output: the query reads {pattern}, which takes in {output}. Write to another place.")
    entries = [
        entry
        for schema, table in references.tables
        for default in (catalog.schema, "main")
        if (entry := catalog.entries.get(key_of(schema or default, table)))
    ]
    reads_only_user_data = (references.files or entries) and not any(entry.is_ours for entry in entries)
    for pattern in history.source_paths(workspace.engine, catalog):
        # Rows from elsewhere may be put among a source's files. Results, or that source's own rows, may not.
        overlaps = (paths.would_read(pattern, Path(each)) for each in references.files)
        is_new_data = reads_only_user_data and not any(overlaps)
        if Path(pattern).resolve() != output.resolve() and paths.would_read(pattern, output) and not is_new_data:
            raise InputError(
                f"--output: an analysis reads {pattern}, so its next run would take {output} for data. "
                "Write to another folder."
            )


def _references(text: str) -> References:
    from pipeline.sources.conditions.references import named_in  # It loads sqlglot, which a plain query does without.

    return named_in(text)
