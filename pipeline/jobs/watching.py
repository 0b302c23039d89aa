"""Whether a job depends on something whose changes no file's time shows. make must then run it every time."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from pipeline.commands import COMMANDS
from pipeline.options.common import Options
from pipeline.progress import Progress
from pipeline.results.workspace import Workspace
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import contents
from pipeline.sources.files.file import DataFile
from pipeline.sources.source import located, lookups_of
from pipeline.statements import sql


def is_unwatched(steps: Sequence[Options], db: Path) -> bool:
    """That is the clock, a macro, or any table but those that an earlier step wrote."""
    written: set[tuple[str, str]] = set()
    macros = _macros(db) if any(map(texts, steps)) else set()
    for step in steps:
        source, own = located(getattr(step, "source", None)), step.name.lower()
        files = [DataFile(Path(each)) for each in source.paths if Path(each) != db and Path(each).is_file()]
        is_in_catalog = getattr(step, "is_on_spark", False) and not source.paths
        if (
            source.postgres
            or source.addresses
            or is_in_catalog
            or any(contents.identified(each).format == "duckdb" for each in files)
        ):
            return True
        for text in texts(step):
            if user_sql.varies(text) or references.named_in(text).is_partial or macros & user_sql.words(text):
                return True
        for schema, table in _tables(step, has_source=bool(source.paths)):
            if written.isdisjoint([(schema, table)] if schema else [(own, table), ("main", table)]):
                return True
        if tables := COMMANDS[step.command].written(step):
            written |= {("main", "runs"), *((own, table) for table in (*tables, "runs"))}
    return False


def texts(step: Options) -> list[str]:
    """The SQL in a step's options."""
    return [text for key in ("query", "where", "amount") if (text := getattr(step, key, None))]


def _tables(step: Options, *, has_source: bool) -> Iterator[tuple[str, str]]:
    yield from ((step.name.lower(), table.name) for table in COMMANDS[step.command].builds_on)
    if against := getattr(step, "against", None):
        yield against.lower(), "rules"
    for table in filter(None, [getattr(step, "table", None), *(each.source.table for each in lookups_of(step))]):
        schema, _, table = table.lower().replace('"', "").rpartition(".")
        yield schema, table
    for text in texts(step):
        yield from (each for each in references.named_in(text).tables if not (has_source and each == ("", "source")))


def _macros(db: Path) -> set[str]:
    with closing(Workspace(db, Progress(quiet=True), {}, writes=False)) as workspace, workspace.reading("main"):
        query = sql("SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE NOT internal")
        return {macro for (macro,) in workspace.engine.rows(query)}
