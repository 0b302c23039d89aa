"""What a job may depend on whose changes no file shows. It must then run every time."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.commands import COMMANDS
from pipeline.commands.load import LoadOptions
from pipeline.jobs.reading import Job, texts
from pipeline.options.common import Options
from pipeline.results.workspace import Workspace
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import contents
from pipeline.sources.files.file import DataFile
from pipeline.sources.source import located, lookups_of
from pipeline.statements import sql


def why_always(workspace: Workspace, job: Job) -> str | None:
    written: set[tuple[str, str]] = set()
    macros = _macros(workspace) if any(map(texts, job.steps)) else set()
    for number, step in enumerate(job.steps, 1):
        if why := next(_reasons(step, job.db, written, macros), None):
            return f"step {number} {why}"
        if tables := COMMANDS[step.command].written(step):
            written |= {("main", "runs"), *((step.name.lower(), table) for table in (*tables, "runs"))}
    return None


def _reasons(step: Options, db: Path, written: set[tuple[str, str]], macros: set[str]) -> Iterator[str]:
    source, own = located(getattr(step, "source", None)), step.name.lower()
    if getattr(step, "require_new", False):
        yield "must check that its source has moved on"
    files = [DataFile(Path(each)) for each in source.paths if Path(each) != db and Path(each).is_file()]
    is_in_catalog = getattr(step, "is_on_spark", False) and not source.for_spark().paths
    if source.postgres or source.addresses or is_in_catalog:
        yield "reads from a server"
    if any(contents.identified(each).format == "duckdb" for each in files):
        yield "reads another database"
    for text in texts(step):
        if user_sql.varies(text):
            yield "depends on the clock or on chance"
        if references.named_in(text).is_partial or macros & user_sql.words(text):
            yield "has a macro, or SQL that could read anything"
    if step.uses_loaded_sales and not any(table == "sales_lines" for _, table in written):
        yield "uses the loaded sales, which no earlier step loads"
    if isinstance(step, LoadOptions) and not step.has_source:
        yield "repeats the last load, whose source the job does not name"
    bases = [(own, table.name) for table in COMMANDS[step.command].builds_on]
    if bases and written.isdisjoint(bases):
        yield f"builds on the table {bases[0][1]}, which no earlier step writes"
    for schema, table in _tables(step, has_source=bool(source.paths)):
        if written.isdisjoint([(schema, table)] if schema else [(own, table), ("main", table)]):
            yield f"reads the table {table}, which no earlier step writes"


def _tables(step: Options, *, has_source: bool) -> Iterator[tuple[str, str]]:
    for table in getattr(step, "tables", None) or ():
        if table != "rule_items":
            yield "", table.lower()
    if against := getattr(step, "against", None):
        yield against.lower(), "rules"
    for table in filter(None, [getattr(step, "table", None), *(each.source.table for each in lookups_of(step))]):
        schema, _, table = table.lower().replace('"', "").rpartition(".")
        yield schema, table
    for text in texts(step):
        yield from (each for each in references.named_in(text).tables if not (has_source and each == ("", "source")))


def _macros(workspace: Workspace) -> set[str]:
    query = sql("SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE NOT internal")
    with workspace.reading("main"):
        return {macro for (macro,) in workspace.engine.rows(query, is_shown=False)}
