"""Each kind of source, as one query over all of its rows."""

from collections.abc import Callable, Sequence, Set
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from pipeline import store
from pipeline.engines import Engine
from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sources import parts
from pipeline.sources.columns import Needs, Part, Rows, Usage
from pipeline.sources.delivery import Delivery
from pipeline.sources.files import listing, objects
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import database as tables
from pipeline.sources.formats import frames, loading, spark
from pipeline.sources.lakehouse import reading as lakehouse
from pipeline.sources.source import Source
from pipeline.text import counted, fold, listed

OUTSIDE = "_outside"


@dataclass(frozen=True)
class Origin:
    description: str
    # None for a database that is read by a query of the user's own.
    rows: Rows | None
    # What is still to be done to the rows.
    query: str | None
    where: str | None
    # Every column, for messages, whether or not it was loaded.
    every: Sequence[str] = ()
    # With files, the rows have the column FILE, which is a place in this list.
    files: Sequence[DataFile] = ()
    search_path: str = f"{WORK}.main"
    # Whether any of its values were written as text, by whatever program or person.
    has_text: bool = False
    # Whether none of them has a type.
    is_text: bool = False
    signs: Callable[[], Set[str]] = field(default=frozenset)
    # The columns that lookup tables have added.
    looked_up: Sequence[str] = ()


def origin(workspace: Workspace, engine: Engine, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
    """Whatever must stay open, or stay as it is, for the rows to be read goes on the stack."""
    if not (source.is_elsewhere or source.table or source.query):
        raise InputError("Name a source: a file, a folder or a glob, or a --table or --query in the --db database.")
    source = source.for_spark() if isinstance(engine, Spark) else source
    if (table := lakehouse.table_in(source)) and isinstance(engine, Spark):
        raise InputError(f"On Spark, give {table.place} as a catalog --table, or from Python as a DataFrame.")
    files = _files(workspace, source, needs, stack) if source.paths and not table else []
    is_database = any(file.format == "duckdb" for file in files)
    is_results = files[0].local.resolve() == workspace.db if is_database else not source.is_elsewhere
    if is_results and not isinstance(engine, Spark):
        return _results(workspace, source, needs, use, stack)
    # The user's SQL can name the tables of --db, as in a join with `labels`.
    has_sql = source.query or source.where or needs.derived
    path = stack.enter_context(workspace.reading(source.schema)).search_path if has_sql else f"{WORK}.main"
    local = workspace.engine
    if source.rows:
        part = source.rows(needs, use)
        found = replace(_whole(local, "the loaded data", part, source, needs, use), has_text=False)
    elif source.postgres:
        from pipeline.sources.formats import postgres  # It loads sqlglot, which is a twentieth of a short run.

        part, rest = postgres.load_rows(local, source, needs, use)
        found = _whole(local, source.table or "the query", part, replace(source, query=None, where=rest), needs, use)
    elif is_database and not isinstance(engine, Spark):
        stack.enter_context(database.reading(local, files[0].local.resolve(), OUTSIDE))
        stored = Catalog(OUTSIDE, "main", database.entries(local, OUTSIDE), f"{OUTSIDE}.main,{path}")
        return _table(local, stored, files[0], source, needs, use)
    elif table:
        part, description = lakehouse.load_rows(local, table, source, needs, use)
        found = _whole(local, description, part, source, needs, use)
    elif source.paths:
        found = _of_files(engine, local, files, source, needs, use)
    elif isinstance(engine, Spark):
        found = _whole(engine, "the source", spark.load_rows(engine, source, needs, use), source, needs, use)
    elif source.addresses:
        raise InputError(
            f"{source.addresses[0].partition('://')[0]}:// is no kind of source that basketry reads here. "
            "Give files on this machine, an s3:// address or a postgresql:// URL."
        )
    else:
        found = _whole(local, "the frame", frames.load_rows(local, source.frame, needs, use), source, needs, use)
    return replace(found, search_path=path)


def _files(workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> list[DataFile]:
    found = listing.find(source.paths, needs.columns, source.dialect)
    for notice in listing.notices(found.left_out) if found.files else ():
        workspace.progress.notice(notice)
    if not found.files:
        raise InputError(f"There are no rows in {listed(source.paths, 3)}.")
    databases = [file for file in found.files if file.format == "duckdb"]
    if databases and (len(found.files) > 1 or databases[0].packing or databases[0].member):
        raise InputError(f"{databases[0]} is a database, which is read unpacked and alone. Name just that file.")
    if source.table and not databases:
        raise InputError("--table names a table of a database. Leave it out for files, or use --sheet for a workbook.")
    if not databases or databases[0].remote:  # One on this machine has locks of its own.
        stack.enter_context(listing.unchanged(found))
    files = _delivered(found, source.delivery) if source.delivery and not databases else found.files
    return objects.fetched(files, workspace.engine.scratch, stack)


def _delivered(found: listing.Listing, delivery: Delivery) -> list[DataFile]:
    """A file's path is part of its stamp, since it can give columns."""
    parts = {store.absolute(str(file)): file for file in found.files}
    stamps = {part: listing.lasting(file, found.stamps[listing.whole(file)]) for part, file in parts.items()}
    chosen = delivery.among({part: f"{stamps[part]} {it.path} {it.partitions}" for part, it in parts.items()})
    delivery.read = [part for part in parts if part in chosen]
    return [parts[part] for part in delivery.read]


def _results(workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
    if not workspace.has_tables:
        raise InputError(f"There is no database {workspace.db} to read. Name it with --db, or name a source.")
    stored = stack.enter_context(workspace.reading(source.schema))
    return _table(workspace.engine, stored, workspace.db, source, needs, use)


def _table(engine: DuckDB, stored: Catalog, place: object, source: Source, needs: Needs, use: Usage) -> Origin:
    if source.query:
        return Origin("the query", None, source.query, source.where, search_path=stored.search_path)
    entry = tables.find(stored.entries, source.table, (stored.schema, "main"), place)
    part = tables.rows_of(engine, stored.catalog, entry, needs, use)
    found = _whole(engine, f"the table {source.table}", part, source, needs, use)
    return replace(found, search_path=stored.search_path)


def _whole(engine: Engine, description: str, part: Part, source: Source, needs: Needs, use: Usage) -> Origin:
    """A source that is all one part."""
    rows = parts.settled(engine, part, source, needs, use)
    return Origin(
        description, rows, source.query, source.where, part.every, has_text=part.is_text, is_text=part.is_text
    )


def _of_files(engine: Engine, local: DuckDB, files: list[DataFile], source: Source, needs: Needs, use: Usage) -> Origin:
    loaded = loading.load_parts(engine, local, files, source, needs, use)
    description = str(files[0]) if len(files) == 1 else counted(len(files), "file")
    if not loaded:
        raise InputError(f"There are no rows in {description}.")
    settled = [parts.settled(engine, part, source, needs, use, number) for number, part in enumerate(loaded)]
    every = list({fold(each): each for part in loaded for each in part.every}.values())
    has_text = len(loaded) > 1 or files[0].format in ("text", "workbook", "json")
    rows = parts.stacked(engine, settled, source, needs, use)
    return Origin(
        description,
        rows,
        source.query,
        source.where,
        every,
        files,
        has_text=has_text,
        is_text=all(part.is_text for part in loaded),
        signs=loaded[0].signs,
    )
