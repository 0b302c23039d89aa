"""Makes a source into an `Origin`, by the steps that every reader shares."""

from collections.abc import Callable, Sequence, Set
from contextlib import ExitStack
from dataclasses import dataclass

from pipeline import store
from pipeline.engines.duck import WORK
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources import parts
from pipeline.sources.columns import FILENAME, LoadedRows, Needs, Rows
from pipeline.sources.delivery import Delivery
from pipeline.sources.files import listing, objects
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import loading
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.text import counted, fold, listed


@dataclass(frozen=True)
class Origin:
    """A source as one query over all of its rows, before `--query` and `--where`."""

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
    locale_clues: Callable[[], Set[str]] = frozenset
    # The columns that lookup tables have added.
    looked_up: Sequence[str] = ()


def check_named(source: Source) -> None:
    if not (source.is_elsewhere or source.table or source.query):
        raise InputError("Name a source: a file, a folder or a glob, or a --table or --query in the --db database.")


def search_path(workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> str:
    """Give the schemas in which the user's SQL finds tables. It can name those of --db, as in a join with `labels`."""
    has_sql = source.query or source.where or needs.derived
    return stack.enter_context(workspace.reading(source.schema)).search_path if has_sql else f"{WORK}.main"


def files_to_read(workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> list[DataFile]:
    """List the source's files that need reading, and fetch any from S3. None may change until the stack closes."""
    contents = listing.find(source.paths, needs.columns, source.dialect)
    if not (files := contents.files):
        raise InputError(f"There are no rows in {listed(source.paths, 3)}.")
    for kind, names in contents.left_out.items():
        workspace.progress.notice(listing.left_out_notice(kind, names))
    database = next((file for file in files if file.format == "duckdb"), None)
    if database and (len(files) > 1 or database.compression or database.member):
        raise InputError(f"{database} is a database, which is read unpacked and alone. Name just that file.")
    if source.table and not database:
        raise InputError("--table names a table of a database. Leave it out for files, or use --sheet for a workbook.")
    if not database or database.remote:  # One on this machine has locks of its own.
        stack.enter_context(listing.refusing_changes(contents))
    if source.delivery and not database:
        files = _changed_files(contents, source.delivery, uses_path=FILENAME in needs.wanted)
    return objects.fetch(files, workspace.engine.scratch, stack)


def from_part(reader: Reader, description: str, part: LoadedRows, source: Source, needs: Needs) -> Origin:
    """Make the origin of a source that is all one part, such as a frame or a table."""
    rows, is_text = parts.combine(reader, [part], source, needs), part.is_text
    return Origin(description, rows, source.query, source.where, part.every, has_text=is_text, is_text=is_text)


def from_files(reader: Reader, files: list[DataFile], source: Source, needs: Needs) -> Origin:
    description = str(files[0]) if len(files) == 1 else counted(len(files), "file")
    if not (loaded := loading.load_parts(reader, files, source, needs)):
        raise InputError(f"There are no rows in {description}.")
    return Origin(
        description,
        parts.combine(reader, loaded, source, needs),
        source.query,
        source.where,
        every=list({fold(each): each for part in loaded for each in part.every}.values()),
        files=files,
        has_text=len(loaded) > 1 or files[0].format in ("text", "workbook", "json"),
        is_text=all(part.is_text for part in loaded),
        locale_clues=loaded[0].locale_clues,
    )


def _changed_files(contents: listing.Listing, delivery: Delivery, *, uses_path: bool) -> list[DataFile]:
    """Give the files that the delivery chooses by their stamps. The columns that a path gives are part of its stamp."""
    files = {store.absolute(str(file)): file for file in contents.files}
    stamps = {}
    for path, file in files.items():
        stamp = listing.stored_stamp(file, contents.stamps[listing.container_path(file)])
        stamps[path] = f"{stamp} {uses_path and file.path} {file.partitions}"
    chosen = delivery.among(stamps)
    delivery.read = [path for path in files if path in chosen]
    return [files[path] for path in delivery.read]
