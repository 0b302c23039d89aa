"""Running a user's SQL on the results, read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from pipeline.engines import failures
from pipeline.engines.duck import as_frame
from pipeline.errors import InputError
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY, key
from pipeline.results.workspace import Workspace
from pipeline.sources.files import paths
from pipeline.sources.formats import frames
from pipeline.statements import Sql, load, name, sql

if TYPE_CHECKING:
    from pipeline.sources.conditions.references import References

# These would let a script open the file again, or end the read-only transaction.
_REFUSED = ("ATTACH", "DETACH", "TRANSACTION")
_ANSWERING = ("SELECT", "MULTI", "EXPLAIN", "CALL", "PRAGMA")


@dataclass(frozen=True)
class Question:
    text: str
    # The analysis whose tables a bare name means.
    analysis: str
    # What a message calls it.
    called: str
    format: str
    output: Path | None


class Frames:
    """Keeps the rows of the last statement that gives any."""

    def __init__(self) -> None:
        import polars as pl

        self.last = pl.DataFrame()

    def take_from(self, workspace: Workspace) -> None:
        workspace.deliver = lambda rows, _: setattr(self, "last", as_frame(rows))
        workspace.delivers_exports = True


def answer(workspace: Workspace, question: Question) -> None:
    """Run each statement once. Rows go to `--output`, or else to whoever takes the workspace's."""
    engine, culprit, text = workspace.engine, question.called, question.text
    statements = _statements(workspace, question)
    with workspace.reading(question.analysis) as visible, engine.setting("search_path", visible.search_path):
        if question.analysis != "main" and not any(at[0] == key(question.analysis, "")[0] for at in visible.entries):
            raise visible.unknown() if workspace.has_tables else _no_database(workspace)
        if question.output:
            _check_output(workspace, visible, text, question.output)
        engine.quietly(sql("BEGIN TRANSACTION READ ONLY"))
        try:
            with failures.blaming(culprit):
                try:
                    with failures.explained(engine.scratch):
                        for rows in _run(workspace, statements):
                            _hand_over(workspace, rows, question)
                except failures.UnknownNameError as error:
                    if workspace.has_tables or not _named_in(text).tables:
                        raise
                    raise _no_database(workspace, f"{error} ") from error
        finally:
            with failures.tidying():
                engine.connection.rollback()


@contextmanager
def lending(workspace: Workspace, table: str, frame: object) -> Iterator[None]:
    """Let SQL see one of the caller's frames."""
    with (
        failures.blaming(f"{table}= cannot be read as a table"),
        workspace.engine.borrowing(frames.scannable(frame)) as rows,
    ):
        workspace.engine.quietly(sql("CREATE OR REPLACE TEMP TABLE $table AS $rows", table=name(table), rows=rows))
    try:
        yield
    finally:
        with failures.tidying():
            workspace.engine.quietly(sql("DROP TABLE $table", table=name("temp", table)))


def _statements(workspace: Workspace, question: Question) -> list[duckdb.Statement]:
    text, culprit = question.text, question.called
    with failures.blaming(culprit), failures.explained(workspace.engine.scratch):
        statements = workspace.engine.connection.extract_statements(text)
    if not statements:
        raise InputError(f"{culprit} holds no SQL statement.")
    if refused := [each.type.name for each in statements if each.type.name in _REFUSED]:
        raise InputError(f"{culprit}: the results are open read-only, so {refused[0]} statements are not allowed.")
    results = sum(each.type.name in _ANSWERING for each in statements)
    if results != 1 and (question.output or (results and question.format != "table")):
        raise InputError(f"{culprit} has {results} queries, but a file or a format holds just one. Run each alone.")
    return statements


def _hand_over(workspace: Workspace, rows: duckdb.DuckDBPyRelation, question: Question) -> None:
    if question.output:
        from pipeline.querying import exports

        rows = rows.materialize() if workspace.delivers_exports else rows
        exports.write(rows, workspace.output(question.output))
    if workspace.delivers_exports or not question.output:
        workspace.deliver(rows, question.format)


def _check_output(workspace: Workspace, stored: Catalog, text: str, output: Path) -> None:
    """Refuse to overwrite what the query reads, or to put results where a later run would take them for sales."""
    named = _named_in(text)
    for pattern in named.files:
        if paths.takes_in(pattern, output):
            raise InputError(f"--output: the query reads {pattern}, which takes in {output}. Write to another place.")
    entries = (
        stored.entries.get(key(schema or at, table)) for schema, table in named.tables for at in (stored.schema, "main")
    )
    reads = {entry.is_ours for entry in entries if entry}
    for pattern in latest_patterns(workspace, stored):
        is_new_data = (
            (named.files or reads)
            and True not in reads
            and not any(paths.takes_in(pattern, Path(each)) for each in named.files)
        )
        if Path(pattern).resolve() != output.resolve() and paths.takes_in(pattern, output) and not is_new_data:
            raise InputError(
                f"--output: an analysis reads {pattern}, so its next run would take {output} for data. "
                "Write to another folder."
            )


def latest_patterns(workspace: Workspace, stored: Catalog) -> list[str]:
    """The files, folders and globs that each command of each analysis read when it last ran."""
    runs = name(stored.catalog, *HISTORY)
    if HISTORY not in stored.entries or "paths" not in workspace.engine.columns(sql("FROM $runs", runs=runs)):
        return []
    return [each for (each,) in workspace.engine.rows(load("results/latest_paths", runs=runs), is_shown=False)]


def _named_in(text: str) -> "References":
    from pipeline.sources.conditions.references import named_in  # It loads sqlglot, which a plain query does without.

    return named_in(text)


def _no_database(workspace: Workspace, finding: str = "") -> InputError:
    return InputError(
        f"{finding}There is no database {workspace.db}. Run `basketry rules` first, or name one with --db."
    )


def _run(workspace: Workspace, statements: list[duckdb.Statement]) -> Iterator[duckdb.DuckDBPyRelation]:
    for statement in statements:
        if statement.type.name in _ANSWERING:
            yield workspace.engine.relation(Sql(statement.query))
        else:
            workspace.engine.execute(Sql(statement.query))
