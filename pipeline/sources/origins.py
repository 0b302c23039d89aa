"""Each kind of source, as a query over all of its rows."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.results import database
from pipeline.results.workspace import Workspace
from pipeline.sources import inference, paths, text_files, typed_files
from pipeline.sources.columns import RAW, Needs, Rows, Usage, fold, renamed
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import counted, listed, suggestion

OUTSIDE = "_outside"


@dataclass(frozen=True)
class Origin:
    description: str
    # None for a database that is read by a query of the user's own.
    rows: Rows | None
    # Every column, for messages, whether or not it was loaded.
    every: Sequence[str] = ()
    search_path: str = f"{WORK}.main"
    is_repeatable: bool = True
    doubts_points: bool = False


def origin(workspace: Workspace, options: SourceOptions, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
    """Whatever must stay open for the rows to be read goes on the stack."""
    if not options.has_source:
        raise InputError("Name a source: a file, a folder or a glob, or a --table or --query in the --db database.")
    if url := paths.server(options.source):
        from pipeline.sources import postgres

        rows, every = postgres.load_rows(workspace.engine, RAW, url, options, needs, use)
        rows = inference.retyped(workspace.engine, rows, "retyped", replace(options, query=None), needs, use)
        return Origin(options.table or "the query", rows, every)
    is_named = options.source is not None and paths.are_paths(options.source)
    found = paths.expand(options.source) if is_named else []
    databases = [path for path in found if paths.format_of(path) == "duckdb"]
    if databases and len(found) > 1:
        raise InputError(f"{databases[0]} is a database, which cannot be read together with other files.")
    if options.table and options.source is not None and not databases:
        raise InputError("--table names a table of a database. Leave it out for files, or use --sheet for a workbook.")
    if options.source is None or (databases and databases[0].resolve() == workspace.db):
        return _results(workspace, options, stack)
    # The user's SQL can name the tables of --db, as in a join with `labels`.
    has_sql = options.query or options.where or needs.derived
    path = stack.enter_context(workspace.reading(options.name)).search_path if has_sql else f"{WORK}.main"
    if databases:
        return _outside(workspace.engine, databases[0], options, path if has_sql else "", stack)
    if is_named:
        return replace(_files(workspace.engine, found, options, needs, use), search_path=path)
    return replace(_frame(workspace.engine, options, needs, use, stack), search_path=path)


def _results(workspace: Workspace, options: SourceOptions, stack: ExitStack) -> Origin:
    if not workspace.has_tables:
        raise InputError(f"There is no database {options.db} to read. Name it with --db, or name a source.")
    visible = stack.enter_context(workspace.reading(options.name))
    source = _table(workspace.engine, visible.catalog, visible.entries, options, (options.name, "main"), options.db)
    return replace(source, search_path=visible.search_path)


def _outside(engine: DuckDB, path: Path, options: SourceOptions, search_path: str, stack: ExitStack) -> Origin:
    stack.enter_context(database.reading(engine, path.resolve(), OUTSIDE))
    source = _table(engine, OUTSIDE, database.entries(engine, OUTSIDE), options, ("main",), path)
    return replace(source, search_path=",".join(filter(None, (f"{OUTSIDE}.main", search_path))))


def _table(
    engine: DuckDB,
    catalog: str,
    entries: database.Entries,
    options: SourceOptions,
    schemas: Sequence[str],
    where: object,
) -> Origin:
    if options.query:
        return Origin("the query", None)
    wanted = options.table or ""
    schema, _, table = wanted.replace('"', "").partition(".")
    places = [database.key(each, wanted) for each in schemas] + [database.key(schema, table)]
    if not (entry := next((entries[at] for at in places if at in entries), None)):
        known = [f"{each.schema}.{each.table}".removeprefix("main.") for each in entries.values()]
        known = sorted(each for each in known if not each.startswith(database.BOOKS))
        problem = f"has no table {wanted!r}.{suggestion(wanted, known)}" if wanted else "needs a --table or a --query."
        raise InputError(f"{where or 'The result'} {problem} Its tables are: {listed(known) or 'none'}.")
    with blaming("--table"):
        rows = renamed(engine, sql("SELECT * FROM $table", table=name(catalog, entry.schema, entry.table)), wanted)
    return Origin(f"the table {wanted}", rows, rows.columns, is_repeatable=not entry.view_sql)


def _frame(engine: DuckDB, options: SourceOptions, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
    frame = options.source
    if isinstance(frame, duckdb.DuckDBPyRelation):
        frame = frame.to_arrow_reader()
    elif isinstance(frame, list | tuple) and all(isinstance(each, list | tuple | set | frozenset) for each in frame):
        import pyarrow

        baskets = [[None if item is None else str(item) for item in basket] for basket in frame]
        frame = pyarrow.table({"items": pyarrow.array(baskets, pyarrow.list_(pyarrow.string()))})
    elif hasattr(frame, "reset_index"):
        named = {fold(each) for _, each in needs.named} - {fold(str(each)) for each in frame.columns}
        frame = frame.reset_index() if named & {fold(str(each)) for each in frame.index.names} else frame
    elif not any(hasattr(frame, mark) for mark in ("__arrow_c_stream__", "collect_schema", "scanner", "to_reader")):
        raise InputError(
            f"A {type(frame).__name__} cannot be read as a source. "
            "Give a path, a Polars or pandas frame, a DuckDB relation or an Arrow stream."
        )
    with blaming("Cannot read the frame"):
        rows = renamed(engine, stack.enter_context(engine.borrowing(frame)), "The frame")
        typed = inference.retyped(engine, rows, RAW, options, needs, use)
    return Origin("the frame", typed, rows.columns, is_repeatable=False)


def _files(engine: DuckDB, found: Sequence[Path], options: SourceOptions, needs: Needs, use: Usage) -> Origin:
    description = str(found[0]) if len(found) == 1 else counted(len(found), "file")
    by_format = defaultdict(list)
    for path in found:
        by_format[paths.format_of(path).replace("workbook", "text")].append(path)
    parts, every, doubts_points = list[Rows](), list[str](), False
    if text := text_files.load(engine, by_format.pop("text", []), options, needs, use):
        raw, every = text
        mentioned, doubts_points = [each for each in raw.types if fold(each) in use.mentioned], raw.doubts_points
        parts.append(inference.typed_rows(engine, raw, mentioned, options, needs, use))
    for kind, alike in by_format.items():
        for rows in typed_files.select(engine, kind, alike, options, needs):
            every += rows.columns
            parts.append(inference.retyped(engine, rows, f"retyped_{len(parts)}", options, needs, use))
    if not parts:
        raise InputError(f"There are no rows in {description}.")
    return Origin(description, _stacked(parts), list(dict.fromkeys(every)), doubts_points=doubts_points)


def _stacked(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    as_typed = {fold(each): alias for part in parts for each, alias in part.as_typed.items()}
    queries = []
    for part in parts:
        lacking = [
            aliased(name(each), as_typed[fold(each)])
            for each in part.columns
            if fold(each) in as_typed and each not in part.as_typed
        ]
        queries.append(sql("(SELECT $picks FROM ($rows))", picks=[sql("*"), *lacking], rows=part.query))
    columns = list({fold(each): each for part in parts for each in part.columns}.values())
    return Rows(
        Sql("\nUNION ALL BY NAME\n".join(queries)),
        columns,
        {each: as_typed[fold(each)] for each in columns if fold(each) in as_typed},
    )
