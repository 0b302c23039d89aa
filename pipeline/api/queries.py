"""Running a user's SQL on the results, read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from pipeline.engines import failures
from pipeline.errors import InputError
from pipeline.options import SqlOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.statements import Sql, sql

if TYPE_CHECKING:
    import polars as pl

# These would let a script open the file again, or end the read-only transaction.
_REFUSED = ("ATTACH", "DETACH", "TRANSACTION")
_ANSWERING = ("SELECT", "MULTI", "EXPLAIN", "CALL", "PRAGMA")


@contextmanager
def answers(workspace: Workspace, options: SqlOptions) -> Iterator[Iterator[duckdb.DuckDBPyRelation]]:
    """The rows of each statement that gives any, which are valid until the next is taken."""
    engine, culprit = workspace.engine, str(options.file or "The query")
    with failures.blaming(culprit), failures.explained(engine.scratch):
        statements = engine.connection.extract_statements(_text(options))
    if not statements:
        raise InputError(f"{culprit} holds no SQL statement.")
    if refused := [each.type.name for each in statements if each.type.name in _REFUSED]:
        raise InputError(f"{culprit}: the results are open read-only, so {refused[0]} statements are not allowed.")
    results = sum(each.type.name in _ANSWERING for each in statements)
    if results != 1 and (options.output or (results and options.format != "table")):
        raise InputError(f"{culprit} has {results} queries, but a file or a format holds just one. Run each alone.")
    with workspace.reading(options.name) as visible, engine.setting("search_path", visible.search_path):
        if options.name != "main" and not any(schema == options.name.lower() for schema, _ in visible.entries):
            visible.require("runs", "rules")
        engine.quietly(sql("BEGIN TRANSACTION READ ONLY"))
        try:
            with failures.blaming(culprit), failures.explained(engine.scratch):
                yield _run(workspace, statements)
        except InputError as error:
            if workspace.has_tables or "does not exist" not in str(error):
                raise
            remedy = "Run `basketry rules` first, or name one with --db."
            raise InputError(f"There is no database {options.db}. {remedy}") from error
        finally:
            with failures.tidying():
                engine.connection.rollback()


def _run(workspace: Workspace, statements: list[duckdb.Statement]) -> Iterator[duckdb.DuckDBPyRelation]:
    for statement in statements:
        if statement.type.name in _ANSWERING:
            yield workspace.engine.relation(Sql(statement.query))
        else:
            workspace.engine.execute(Sql(statement.query))


def _text(options: SqlOptions) -> str:
    if not options.file:
        return options.query or ""
    try:
        return Path(options.file).read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{options.file} is not UTF-8 text. Save it as UTF-8.") from None


def frame(workspace: Workspace, options: SqlOptions) -> "pl.DataFrame":
    """The rows of the last statement that gives any."""
    import polars as pl

    with answers(workspace, options) as relations:
        return [pl.DataFrame(), *(relation.pl() for relation in relations)][-1]


def export(workspace: Workspace, options: SqlOptions) -> Outcome:
    """Write `--output`. Without one, the query still runs, so that it can fail a job."""
    from pipeline.reporting import exports

    with answers(workspace, options) as relations:
        for relation in relations:
            if options.output:
                exports.write(relation, workspace.output(options.output))
            else:
                relation.materialize()
    return Outcome()
