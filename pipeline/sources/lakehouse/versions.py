"""Finds an Iceberg table's current metadata file with no catalog, and refuses a folder that leaves it in doubt."""

import gzip
import json
import re
import uuid
import zlib
from collections.abc import Collection, Iterator
from posixpath import basename

from pyiceberg.exceptions import ValidationError
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files.file import compression_of
from pipeline.sources.lakehouse.snapshot import METADATA_ENDINGS

_HINT = "version-hint.text"
# The first version of the format lets a table have no id, and the library would make up another for each file.
_NO_ID = {"table-uuid": str(uuid.UUID(int=0))}


def current(place: str) -> tuple[str, TableMetadata]:
    """Give the current file's path and metadata. In a folder it is the highest in number, if nothing conflicts."""
    if place.endswith(METADATA_ENDINGS):
        return place, _read_metadata(place)
    folder = f"{place}/metadata"
    present = {each.base_name for each in store.list_folder(folder)}
    names = {each for each in present if each.endswith(METADATA_ENDINGS)}
    last = max(sorted(names), key=_version_number)
    metadata = _read_metadata(f"{folder}/{last}")
    hint_conflict = _conflicting_hint(folder, last) if _HINT in present else None
    if doubt := hint_conflict or _conflicting_file(folder, last, metadata, names - {last}):
        raise InputError(
            f"{folder} does not show which of its files is current: {doubt}. As the source, give the file that the "
            f"table's catalog names, as {folder}/NAME.metadata.json."
        )
    return f"{folder}/{last}", metadata


def earlier(path: str, metadata: TableMetadata) -> Iterator[TableMetadata]:
    """Read the versions before this one, from the newest, as far as their files are kept."""
    for entry in reversed(metadata.metadata_log):
        if not store.stat(file := f"{path.rpartition('/')[0]}/{basename(entry.metadata_file)}").is_file:
            return
        yield _read_metadata(file)


def _read_metadata(path: str) -> TableMetadata:
    content = store.content(path)
    try:
        text = gzip.decompress(content) if compression_of(content) == "gzip" else content
        return TableMetadataUtil.parse_obj(_NO_ID | json.loads(text))
    except (ValidationError, ValueError, TypeError, KeyError, EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            f"{path} is not a whole Iceberg metadata file. As the source, give the one that the table's catalog names."
        ) from None


def _version_number(name: str) -> int:
    return int(match[1]) if (match := re.match(r"v?(\d+)([-.]|$)", name)) else -1


def _conflicting_hint(folder: str, last: str) -> str | None:
    """Say so if the version hint, which is a number or a file's name, does not name the last file.

    Some writers do not update the hint, so it cannot overrule a later file.
    """
    hint = store.content(f"{folder}/{_HINT}").decode(errors="replace").strip()
    if not (int(hint) == _version_number(last) if hint.isdecimal() else f"{last}.".startswith(f"{hint}.")):
        return f"{_HINT} does not name the highest in number, {last}"
    return None


def _conflicting_file(folder: str, last: str, metadata: TableMetadata, others: Collection[str]) -> str | None:
    """Describe any file that is of another table, or is neither in the last one's history nor an earlier failure."""
    unplaced, oldest = set(others), metadata
    # A file lists only so many before it, so the oldest of those is asked for more.
    while before := [name for name in _earlier_files(oldest) if name in unplaced]:
        unplaced -= set(before)
        if (oldest := _read_metadata(f"{folder}/{before[0]}")).table_uuid != metadata.table_uuid:
            return f"{last} and {before[0]} are of different tables"
    for name in sorted(unplaced):
        other = _read_metadata(f"{folder}/{name}")
        is_later = other.last_updated_ms >= metadata.last_updated_ms or last in _earlier_files(other)
        if other.table_uuid != metadata.table_uuid:
            return f"{last} and {name} are of different tables, as when one was dropped and made again"
        if is_later or _version_number(name) == _version_number(last):
            return f"either {last} or {name} could be, as after a commit that failed"
    return None


def _earlier_files(metadata: TableMetadata) -> list[str]:
    """List the names of the metadata files before this one, from the oldest."""
    return [basename(each.metadata_file) for each in metadata.metadata_log]
