"""Each kind of source, as a query over all of its rows."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.results import database
from pipeline.results.workspace import Workspace
from pipeline.sources import dates, files, numbers, paths, values
from pipeline.sources.columns import Needs, Table, aliased, column, fold
from pipeline.sources.files import Rows
from pipeline.sources.usage import Usage
from pipeline.statements import Sql, name, sql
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
    # For a text column that the user's SQL sees as numbers or dates: the column that holds it as typed.
    as_typed: dict[str, str] = field(default_factory=dict)
    is_repeatable: bool = True
    doubts_points: bool = False


def origin(workspace: Workspace, options: SourceOptions, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
    """Whatever must stay open for the rows to be read goes on the stack."""
    if not options.has_source:
        raise InputError("Name a source: a file, a folder or a glob, or a --table or --query in the --db database.")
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
    return replace(_frame(workspace.engine, options.source, needs, stack), search_path=path)


def _results(workspace: Workspace, options: SourceOptions, stack: ExitStack) -> Origin:
    if not workspace.staged and not (workspace.db and workspace.db.exists()):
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
    entries: dict[tuple[str, str], database.Entry],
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
        rows = files.renamed(
            engine, sql("SELECT * FROM $table", table=name(catalog, entry.schema, entry.table)), wanted
        )
    return Origin(f"the table {wanted}", rows, rows.columns, is_repeatable=not entry.view_sql)


def _frame(engine: DuckDB, frame: Any, needs: Needs, stack: ExitStack) -> Origin:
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
        rows = files.renamed(engine, stack.enter_context(engine.borrowing(frame)), "The frame")
    return Origin("the frame", rows, rows.columns, is_repeatable=False)


def _files(engine: DuckDB, found: Sequence[Path], options: SourceOptions, needs: Needs, use: Usage) -> Origin:
    description = str(found[0]) if len(found) == 1 else counted(len(found), "file")
    formats = {path: paths.format_of(path) for path in found}
    textual = [path for path in found if formats[path] in ("text", "workbook")]
    others = itertools.groupby(
        sorted(set(found) - set(textual), key=lambda path: (formats[path], found.index(path))), formats.get
    )
    parts = [part for kind, run in others for part in files.typed(engine, str(kind), list(run), options, needs)]
    source = Origin(description, None, [each for part in parts for each in part.columns])
    if text := files.load_text(engine, textual, options, needs, use):
        source = _typed_text(engine, *text, options, needs, use, is_final=bool(parts or options.query))
        parts = [*filter(None, [source.rows]), *parts]
    if not parts:
        raise InputError(f"There is nothing in {description}.")
    columns = list({fold(each): each for part in reversed(parts) for each in part.columns}.values())
    query = (
        parts[0].query if len(parts) == 1 else Sql("\nUNION ALL BY NAME\n".join(f"({part.query})" for part in parts))
    )
    return replace(
        source, description=description, rows=Rows(query, columns), every=list(dict.fromkeys([*source.every, *columns]))
    )


def _typed_text(
    engine: DuckDB, raw: Table, every: list[str], options: SourceOptions, needs: Needs, use: Usage, *, is_final: bool
) -> Origin:
    """Give a type to each column that the user's SQL mentions. When `is_final`, the typed value is all that is kept."""
    mentioned = [each for each, kind in raw.types.items() if fold(each) in use.mentioned and kind == "VARCHAR"]
    identifiers = use.origins(needs.identifiers) if is_final else set()
    text = (use.as_text | identifiers) - use.as_number
    typed: dict[str, exp.Expr] = {}
    spellings = []
    for each in mentioned:
        if fold(each) in text:
            continue
        spelling = numbers.spelling(engine, raw.name, each)
        if fold(each) in identifiers and not spelling.styles.keys() <= {"whole", "missing"}:
            continue
        if fold(each) in use.as_number or (spelling.is_numeric and not spelling.could_be_codes):
            spellings.append(spelling)
        elif date := dates.as_timestamp(engine, raw, each, options.date_format, must=fold(each) in use.as_date):
            typed[each] = date
    typed |= numbers.as_numbers(engine, raw, spellings, options.decimal)
    for each in mentioned:
        as_text = values.as_text if fold(each) in identifiers else values.as_key
        typed.setdefault(each, as_text(column(each), "VARCHAR"))
    as_typed = {} if is_final else {each: f"{each} (as typed)" for each in mentioned}
    picks = [aliased(typed[each], each) if each in typed else column(each) for each in raw.types]
    picks += [aliased(column(each), alias) for each, alias in as_typed.items()]
    rows = Rows(sql("SELECT $picks FROM $raw", picks=picks, raw=name(WORK, raw.name)), list(raw.types))
    return Origin("", rows, every, as_typed=as_typed, doubts_points=raw.doubts_points)
