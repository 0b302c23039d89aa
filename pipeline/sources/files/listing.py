"""Decides which files are the data. Every engine and job asks here, so none is dropped unnamed or read twice."""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline import store
from pipeline.errors import BasketryError, InputError
from pipeline.sources.files import contents, marks, paths
from pipeline.sources.files.file import DataFile
from pipeline.sources.files.paths import FileKind, ListedFile
from pipeline.sources.source import Dialect
from pipeline.text import listed
from pipeline.threads import ordered_map

# How many names a notice gives. Files that could have held rows are all named.
_MOST_NAMES = {FileKind.BOOKKEEPING: 5, FileKind.OTHER: 50}
# S3 keeps whole seconds, so an object that is younger than this could be written again with the same time.
_SETTLING_NANOSECONDS = 2e9

# A file's size and times, which change whenever it is written. A file that is gone has none.
Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Listing:
    files: list[DataFile]
    left_out: Mapping[FileKind, Sequence[str]]
    # Each file's stamp before any of it was read, by `container_path`.
    stamps: Mapping[str, Stamp]
    patterns: Sequence[str]


def find(patterns: Sequence[str], columns: Sequence[str], dialect: Dialect) -> Listing:
    """List the data files. The columns that the command asks for tell a .txt of sales from a .txt of notes."""
    entries = paths.expand(patterns)
    stamps = {container_path(each.file): stamp(each.file) for each in entries}
    marks.refuse_local([each.file for each in entries if not each.file.remote])
    files, left_out = [], defaultdict(list)
    for each in _mark_notes(list(_identify(_mark_links(_trust_named(entries)))), columns, dialect):
        if each.may_be_data:
            files.append(each.file)
        else:
            left_out[each.kind].append(str(each.file))
    if not files and FileKind.EMPTY not in left_out:
        rest = [name for names in left_out.values() for name in names]
        raise InputError(
            f"There is no data file in {listed(patterns, 3)}{', only ' + listed(rest, 5) if rest else ''}. "
            f"Data files end in {', '.join(contents.FORMATS)} or .txt; give any other by its own name."
        )
    return Listing(files, left_out, {each: stamps[each] for each in map(container_path, files)}, patterns)


def candidate_files(pattern: str) -> list[DataFile]:
    """List the files that could be data, or a table's record of it, without looking into any."""
    return [each.file for each in _trust_named(paths.expand([pattern], may_be_a_table=True)) if each.may_be_data]


def container_path(file: DataFile) -> str:
    """The path or address of the file, or of the archive that it is in."""
    return file.remote.address if file.remote else str(file.path)


def left_out_notice(kind: FileKind, names: Sequence[str]) -> str:
    return f"Left out, {kind.value}: {listed(names, _MOST_NAMES.get(kind, len(names)))}."


def stamp(file: DataFile) -> Stamp:
    if file.remote:
        return file.remote.size, file.remote.modified
    try:
        status = file.path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stored_stamp(file: DataFile, current: Stamp) -> str:
    """The stamp as text, for a later run to compare. That of an object which has only just come never matches."""
    is_new = file.remote and abs(time.time_ns() - file.remote.modified) < _SETTLING_NANOSECONDS
    return f"{current} {uuid.uuid4()}" if is_new else str(current)


@contextmanager
def refusing_changes(listing: Listing) -> Iterator[None]:
    """Fail if a file changes within the block. It is read more than once, so that would mix two versions of it."""
    try:
        yield
    except (BasketryError, OSError):
        with suppress(InputError):  # A change explains the failure better than its own message does.
            _check_stamps(listing)
        raise
    _check_stamps(listing)


def _check_stamps(listing: Listing) -> None:
    objects = paths.expand(list(filter(store.is_remote, listing.patterns)))
    remote = {container_path(each.file): stamp(each.file) for each in objects}
    for path, before in listing.stamps.items():
        if (remote.get(path) if store.is_remote(path) else stamp(DataFile(Path(path)))) != before:
            raise BasketryError(f"{path} changed while it was being read. Nothing was stored; run again.") from None


def _trust_named(entries: list[ListedFile]) -> list[ListedFile]:
    """If nothing looks like data, take the files that were asked for as data, whatever their names."""
    if any(each.may_be_data for each in entries):
        return entries
    is_alone = len(entries) == 1 and "_temporary" not in entries[0].file.path.parts
    return [
        ListedFile(each.file, FileKind.DATA) if each.is_named and (is_alone or each.kind is FileKind.OTHER) else each
        for each in entries
    ]


def _mark_links(entries: list[ListedFile]) -> list[ListedFile]:
    """Keep one path to each file, and mark its links. Another spelling of the same path is simply dropped."""
    local = [each.file.path for each in entries if each.may_be_data and not each.file.remote]
    first_path, duplicates = dict[Path, Path](), {}
    for path in sorted(local, key=Path.is_symlink):
        if (first := first_path.setdefault(path.resolve(), path)) != path:
            duplicates[path] = first
    links = sorted((path for path, first in duplicates.items() if path.absolute() != first.absolute()), key=str)
    kept = [each for each in entries if each.file.remote or each.file.path not in duplicates]
    return [*(ListedFile(DataFile(path), FileKind.LINK) for path in links), *kept]


def _identify(entries: list[ListedFile]) -> Iterator[ListedFile]:
    """Find the format of each file that may be data. An archive gives its members, as a folder would."""

    def identify(each: ListedFile) -> DataFile:
        return contents.identify(each.file) if each.may_be_data else each.file

    threads = store.REQUESTS if any(each.file.remote for each in entries) else 1
    for each, file in zip(entries, ordered_map(identify, entries, threads), strict=True):
        if each.kind is FileKind.UNSUPPORTED or file.format == "unsupported":
            raise contents.unsupported_error(file)
        if file.format == "zip":
            yield from _identify([ListedFile(member, paths.kind_of(member)) for member in contents.members(file)])
        else:
            yield ListedFile(file, FileKind.EMPTY if file.format == "empty" else each.kind)


def _mark_notes(entries: list[ListedFile], columns: Sequence[str], dialect: Dialect) -> list[ListedFile]:
    """Mark the files that read like notes. With nothing else there they are the data, and a reader can judge them."""
    notes, others = [], []
    for each in entries:
        if each.kind is FileKind.AMBIGUOUS and contents.is_note(each.file, columns, dialect):
            notes.append(ListedFile(each.file, FileKind.NOTE))
        else:
            others.append(each)
    return others + notes if any(each.may_be_data for each in others) else entries
