"""Writing and querying the history, which is the table with a row for each run."""

import dataclasses
import json
import os

from pipeline.engines.duck import DuckDB
from pipeline.options.common import Options, SourceOptions
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY
from pipeline.results.runs import Run
from pipeline.results.schema import RUNS
from pipeline.secrets import redacted
from pipeline.statements import Sql, Value, aliased, cast, name, sql
from pipeline.version import __version__


def row(run: Run, run_id: int) -> Sql:
    """Make the query that gives this run as a row of the history."""
    values: dict[str, Value] = {
        "run_id": run_id,
        "name": run.options.name,
        "command": run.options.command,
        "parameters": as_json(run.options),
        "started_at": run.started_at.strftime("%Y-%m-%d %H:%M:%S.%f"),
        "seconds": run.seconds,
        "version": __version__,
        "rows_read": run.outcome.rows_read,
        "rows_skipped": run.outcome.rows_skipped,
        "rows_without_item": run.outcome.rows_without_item,
        "rows_returned": run.outcome.rows_returned,
        "timezone": run.timezone,
        "paths": sql("[$paths]", paths=list(map(redacted, run.paths))),
        "rows_reused": run.outcome.rows_reused,
        "last_day": str(run.outcome.last_day) if run.outcome.last_day else None,
        "load_id": run.load_id,
    }
    columns = [aliased(cast(values[column], Sql(kind)), column) for column, (kind, _) in RUNS.columns.items()]
    return sql("SELECT $columns", columns=columns)


def source_paths(engine: DuckDB, catalog: Catalog) -> list[str]:
    """List the files, folders and globs that each command of each analysis read when it last ran."""
    runs = name(catalog.catalog, *HISTORY)
    if HISTORY not in catalog.entries or "paths" not in engine.columns(sql("FROM $runs", runs=runs)):
        return []
    query = """
        SELECT DISTINCT unnest(paths) AS path
        FROM (FROM $runs QUALIFY run_id = max(run_id) OVER (PARTITION BY lower(name), command))
        ORDER BY path"""
    return [path for (path,) in engine.rows(sql(query, runs=runs), is_shown=False)]


def as_json(options: Options) -> str:
    """Write every option as JSON, with no passwords and none of the source's data."""
    parameters = {field.name: getattr(options, field.name) for field in dataclasses.fields(options)}
    source = options.source if isinstance(options, SourceOptions) else None
    if isinstance(source, list | tuple) and not all(isinstance(each, str | os.PathLike) for each in source):
        parameters["source"] = _describe(source)
    return json.dumps({key: _redact(value) for key, value in parameters.items()}, default=_describe)


def _redact(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_redact, value))
    return redacted(value) if isinstance(value, str) else value


def _describe(value: object) -> str:
    """Describe a path by its text, and a frame by its type alone."""
    return redacted(os.fspath(value)) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"
