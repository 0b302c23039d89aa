"""A source as one query over all of its rows, and the steps towards it that every reader shares."""

from collections.abc import Callable, Sequence, Set
from contextlib import ExitStack
from dataclasses import dataclass, field

from pipeline import store
from pipeline.engines.duck import WORK
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources import parts
from pipeline.sources.columns import Needs, Part, Rows, Usage
from pipeline.sources.delivery import Delivery
from pipeline.sources.files import listing, objects
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import loading
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.text import counted, fold, listed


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


def check_named(source: Source) -> None:
    if not (source.is_elsewhere or source.table or source.query):
        raise InputError("Name a source: a file, a folder or a glob, or a --table or --query in the --db database.")


def search_path(workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> str:
    """The user's SQL can name the tables of --db, as in a join with `labels`."""
    has_sql = source.query or source.where or needs.derived
    return stack.enter_context(workspace.reading(source.schema)).search_path if has_sql else f"{WORK}.main"


def files_of(workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> list[DataFile]:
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
    is_named = loading.FILENAME in {*needs.wanted, *use.mentioned}
    files = _delivered(found, source.delivery, is_named=is_named) if source.delivery and not databases else found.files
    return objects.fetched(files, workspace.engine.scratch, stack)


def _delivered(found: listing.Listing, delivery: Delivery, *, is_named: bool) -> list[DataFile]:
    """What a file's path gives as columns is part of its stamp: its folders' values and, if it `is_named`, the path."""
    parts = {store.absolute(str(file)): file for file in found.files}
    stamps = {part: listing.lasting(file, found.stamps[listing.whole(file)]) for part, file in parts.items()}
    chosen = delivery.among(
        {part: f"{stamps[part]} {is_named and it.path} {it.partitions}" for part, it in parts.items()}
    )
    delivery.read = [part for part in parts if part in chosen]
    return [parts[part] for part in delivery.read]


def whole(reader: Reader, description: str, part: Part, source: Source, needs: Needs, use: Usage) -> Origin:
    """A source that is all one part."""
    rows = parts.settled(reader, part, source, needs, use)
    return Origin(
        description, rows, source.query, source.where, part.every, has_text=part.is_text, is_text=part.is_text
    )


def of_files(reader: Reader, files: list[DataFile], source: Source, needs: Needs, use: Usage) -> Origin:
    loaded = loading.load_parts(reader, files, source, needs, use)
    description = str(files[0]) if len(files) == 1 else counted(len(files), "file")
    if not loaded:
        raise InputError(f"There are no rows in {description}.")
    settled = [parts.settled(reader, part, source, needs, use, number) for number, part in enumerate(loaded)]
    every = list({fold(each): each for part in loaded for each in part.every}.values())
    has_text = len(loaded) > 1 or files[0].format in ("text", "workbook", "json")
    rows = parts.stacked(reader.engine, settled, source, needs, use)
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
