"""From the paths, folders and globs that the user typed to every file that they reach, sorted out by name alone."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files import marks
from pipeline.sources.files.contents import FORMATS
from pipeline.sources.files.file import DataFile
from pipeline.text import suggestion

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo


class Role(Enum):
    """What a name says of a file. The values of those that are left out give the reason."""

    DATA = "data"
    # Its contents decide.
    DOUBTFUL = "doubtful"
    # Data, but in a format that is not read.
    FOREIGN = "foreign"
    NOTE = "as notes"
    OTHER = "as not data files"
    BOOKKEEPING = "as hidden or bookkeeping"
    UNFINISHED = "as unfinished or backups"


_BOOKKEEPING = re.compile(
    r"\..*|~\$.*|_(success|metadata|common_metadata|(started|committed)_.*)|thumbs\.db|desktop\.ini|.*_\$folder\$"
)
_BOOKKEEPING_FOLDER = re.compile(r"\..+|__MACOSX|__pycache__|_checkpoints?|\$RECYCLE\.BIN")
_UNFINISHED = re.compile(r".*(~|\.(bak|old|orig|tmp|temp|part|partial|filepart|crdownload|inprogress|_copying_))")
# Where Spark, Hadoop, Hive and Impala write rows that are not yet committed.
_UNFINISHED_FOLDER = re.compile(r"_temporary|_tmp\..*|_task_tmp\..*|__magic.*|_impala_insert_staging|\..*-staging.*")
_NOTE = re.compile(
    r"_?(read[ _-]?me|licen[cs]e|copying|notice|notes?|changelog|version|makefile|manifest|metadata|schema)\b.*"
)
_FOREIGN = re.compile(
    r".*\.(orc|avro|arff|rds|rda|rdata|sav|dta|sas7bdat|numbers)"
    r"|.*\.(csv|tsv|parquet|jsonl)\.(7z|rar|tar|tgz|lzo|lzma|br|snappy|deflate|z|gpg|pgp)"
)
_DOUBTFUL_SUFFIX = re.compile(r"|\.(txt|text|json|data|snappy|c?[\d_-]+)")
# Our own scratch folders and locks are no concern of the user's.
_OURS = re.compile(r"\.basketry-scratch-.*|\..*\.lock")
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")


@dataclass(frozen=True)
class Reached:
    file: DataFile
    role: Role
    # Whether it was named or matched, and not just found in a folder.
    is_named: bool = False


def reach(patterns: Sequence[str], *, may_be_a_table: bool = False) -> list[Reached]:
    """In order, and each path once. A folder that is left out whole stands for its files."""
    found: dict[str, Reached] = {}
    local = [pattern for pattern in patterns if not store.is_remote(pattern)]
    top = Path(os.path.commonpath([_top(pattern) for pattern in local])) if local else Path()
    for pattern in patterns:
        for each in _objects(pattern, may_be_a_table) if store.is_remote(pattern) else _files(pattern, top):
            found.setdefault(str(each.file), each)
    return list(found.values())


def role_of(file: DataFile, *, is_asked_for: bool = False) -> Role:
    if _UNFINISHED.fullmatch(file.name) or any(map(_UNFINISHED_FOLDER.fullmatch, Path(str(file)).parts[:-1])):
        return Role.UNFINISHED
    if _BOOKKEEPING.fullmatch(file.name) or any(map(_BOOKKEEPING_FOLDER.fullmatch, Path(file.member or "").parts)):
        return Role.BOOKKEEPING
    if file.suffix in FORMATS:
        return Role.DATA
    if _FOREIGN.fullmatch(file.name):
        return Role.FOREIGN
    if _NOTE.fullmatch(file.name):
        return Role.NOTE
    return Role.DOUBTFUL if is_asked_for or _DOUBTFUL_SUFFIX.fullmatch(file.suffix) else Role.OTHER


def takes_in(pattern: str, place: str | Path) -> bool:
    """Whether the pattern would find data in a file at that place, which need not exist yet."""
    if store.is_remote(pattern) != store.is_remote(place):
        return False
    path = Path(place).expanduser().resolve()
    # A folder at S3 may have a name that looks like a glob.
    top, below = (Path(pattern), ()) if Path(place).is_relative_to(pattern) else _split(pattern)
    if path == top.resolve():
        return True
    if top.resolve() not in path.parents or role_of(DataFile(path)) is not Role.DATA:
        return False
    return _is_matched(path.relative_to(top.resolve()).parts, below)


def _files(pattern: str, top: Path) -> Iterator[Reached]:
    walked: set[str] = set()
    for match in _matches(pattern):
        for path, role in _walk(match, walked) if match.is_dir() else [(match, None)]:
            file = DataFile(path, partitions=_partitions(Path(os.path.abspath(path)).parts[len(top.parts) :]))
            is_named = path == match
            yield Reached(file, role or role_of(file, is_asked_for=is_named and not pattern.endswith("*")), is_named)


def _objects(pattern: str, may_be_a_table: bool) -> Iterator[Reached]:
    """As for a folder on this machine. The client asks for every page of a long listing."""
    top, below, found = PurePosixPath(store.key_of(pattern)), list[str](), []
    if named := store.named_object(pattern):
        top, found = top.parent, [named]
    elif not (found := _objects_below(top)) and glob.has_magic(pattern):  # A folder's own name may look like a glob.
        at = next(at for at, step in enumerate(top.parts) if glob.has_magic(step))
        top, below = PurePosixPath(*top.parts[:at]), list(top.parts[at:])
        found = _objects_below(top)
    within = {each.path: PurePosixPath(each.path).parts[len(top.parts) :] for each in found}
    matches = [each for each in found if not below or _is_matched(within[each.path], below)]
    if not matches:
        store.check_bucket(pattern)
        raise InputError(f"No file matches {pattern}." if below else f"There is no file or folder {pattern}.")
    if not may_be_a_table:
        marks.refuse_remote(named.path if named else str(top), list(within), [each.path for each in matches])
    for each in matches:
        parts, is_named = within[each.path], bool(named) or len(within[each.path]) == len(below)
        file = DataFile(Path(each.path), partitions=_partitions(parts), remote=store.as_object(each))
        role = role_of(file, is_asked_for=is_named and not pattern.endswith("*"))
        is_hidden = any(_BOOKKEEPING_FOLDER.fullmatch(part) for part in parts[:-1] if part != "..")
        yield Reached(file, Role.BOOKKEEPING if is_hidden else role, is_named)


def _objects_below(folder: PurePosixPath) -> list[FileInfo]:
    """Without the empty ones that only mark a folder."""
    found = store.inside(f"s3://{folder}", recursive=True)
    folders = {each.path for each in found if not each.is_file}
    return [each for each in found if each.is_file and (each.size or each.path not in folders)]


def _is_matched(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """A pattern that ends at a folder takes in all that is below it."""
    if not pattern or not parts:
        return not pattern and not any(part.startswith(".") for part in parts)
    if pattern[0] == "**":
        return _is_matched(parts, pattern[1:]) or _is_matched(parts[1:], pattern)
    return Path(parts[0]).match(pattern[0]) and _is_matched(parts[1:], pattern[1:])


def _split(pattern: str) -> tuple[Path, Sequence[str]]:
    """The part that names one file or folder, and the parts of a glob after it."""
    path = Path(pattern).expanduser()
    at = next((at for at, part in enumerate(path.parts) if glob.has_magic(part)), None)
    return (path, ()) if at is None or path.exists() else (Path(*path.parts[:at]), path.parts[at:])


def _top(pattern: str) -> str:
    top = _split(pattern)[0]
    return os.path.abspath(top if top.is_dir() else top.parent)


def _matches(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir() or path.is_file():
        return [path]
    if path.exists():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    if matches := sorted(glob.glob(str(path), recursive=True)):
        return list(map(Path, matches))
    if glob.has_magic(pattern):
        raise InputError(f"No file matches {pattern}.")
    beside = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"There is no file or folder {pattern}.{suggestion(str(path), beside)}")


def _walk(folder: Path, walked: set[str]) -> Iterator[tuple[Path, Role | None]]:
    """Links are followed, to each folder once."""
    if (real := os.path.realpath(folder)) in walked:
        return
    walked.add(real)
    for path in sorted(folder.iterdir()):
        if _OURS.fullmatch(path.name):
            continue
        if not path.is_dir():
            yield path, Role.OTHER if path.exists() and not path.is_file() else None
        elif _UNFINISHED_FOLDER.fullmatch(path.name):
            yield path, Role.UNFINISHED
        elif _BOOKKEEPING_FOLDER.fullmatch(path.name):
            yield path, Role.BOOKKEEPING
        else:
            yield from _walk(path, walked)


def _partitions(parts: Sequence[str]) -> dict[str, str | None]:
    """From a file's path below the folder that was named."""
    pairs = (part.split("=", 1) for part in parts[:-1] if "=" in part[1:])
    return {unquote(column): None if value in _NO_VALUE else unquote(value) for column, value in pairs}
