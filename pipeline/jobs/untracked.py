"""Finding a job's untracked inputs, whose changes no file shows. A job that has one must run every time."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.commands import COMMANDS, tables_written
from pipeline.commands.load import LoadOptions
from pipeline.jobs import dependencies
from pipeline.jobs.reading import Job
from pipeline.options.common import Options
from pipeline.options.sales import requires_new_data
from pipeline.results.workspace import Workspace
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import contents
from pipeline.sources.files.file import DataFile
from pipeline.statements import sql


def reason_to_run(workspace: Workspace, job: Job) -> str | None:
    """Describe the job's first untracked input, or return None if it has none."""
    written: set[tuple[str, str]] = set()
    macros = _macro_names(workspace) if any(map(dependencies.sql_texts, job.steps)) else set()
    for number, step in enumerate(job.steps, 1):
        if reason := next(_reasons(step, job.db, written, macros), None):
            return f"step {number} {reason}"
        if tables := tables_written(step):
            written |= {("main", "runs"), *((step.name.lower(), table) for table in (*tables, "runs"))}
    return None


def _reasons(step: Options, db: Path, written: set[tuple[str, str]], macros: set[str]) -> Iterator[str]:
    """Describe each untracked input of a step. `written` has the schema and name of the earlier steps' tables."""
    source, analysis = dependencies.source(step), step.name.lower()
    if requires_new_data(step):
        yield "must check that its source has moved on"
    if source.postgres or source.addresses or (dependencies.is_on_spark(step) and not source.paths):
        yield "reads from a server"
    files = [DataFile(path) for path in map(Path, source.paths) if path != db and path.is_file()]
    if any(contents.identify(each).format == "duckdb" for each in files):
        yield "reads another database"
    for text in dependencies.sql_texts(step).values():
        if user_sql.varies(text):
            yield "depends on the clock or on chance"
        if references.named_in(text).is_partial or macros & user_sql.words(text):
            yield "has a macro, or SQL that could read anything"
    if step.uses_loaded_sales and not any(table == "sales_lines" for _, table in written):
        yield "uses the loaded sales, which no earlier step loads"
    if isinstance(step, LoadOptions) and not step.has_source:
        yield "repeats the last load, whose source the job does not name"
    bases = [table.name for table in COMMANDS[step.command].builds_on]
    if bases and written.isdisjoint((analysis, table) for table in bases):
        yield f"builds on the table {bases[0]}, which no earlier step writes"
    for schema, table in dependencies.input_tables(step):
        if written.isdisjoint([(schema, table)] if schema else [(analysis, table), ("main", table)]):
            yield f"reads the table {table}, which no earlier step writes"


def _macro_names(workspace: Workspace) -> set[str]:
    query = sql("SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE NOT internal")
    with workspace.reading("main"):
        return {macro for (macro,) in workspace.engine.rows(query, is_shown=False)}
