"""Expands the paths, folders and globs that the user typed, and classifies each file by its name alone."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from urllib.parse import unquote

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files import marks
from pipeline.sources.files.contents import FORMATS
from pipeline.sources.files.file import DataFile
from pipeline.text import suggestion


class FileKind(Enum):
    """Whether a file is data. For those that are left out, the value gives the reason, as a notice words it."""

    DATA = "data"
    # Its contents decide.
    AMBIGUOUS = "ambiguous"
    # Data, but in a format that is not read.
    UNSUPPORTED = "unsupported"
    NOTE = "as notes"
    OTHER = "as not data files"
    BOOKKEEPING = "as hidden or bookkeeping"
    UNFINISHED = "as unfinished or backups"
    EMPTY = "as empty"
    LINK = "as other names for files that are read"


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
_UNSUPPORTED = re.compile(
    r".*\.(orc|avro|arff|rds|rda|rdata|sav|dta|sas7bdat|numbers)"
    r"|.*\.(csv|tsv|parquet|jsonl)\.(7z|rar|tar|tgz|lzo|lzma|br|snappy|deflate|z|gpg|pgp)"
)
_AMBIGUOUS_SUFFIX = re.compile(r"|\.(txt|text|json|data|snappy|c?[\d_-]+)")
# Our own scratch folders and locks are no concern of the user's.
_SCRATCH_OR_LOCK = re.compile(r"\.basketry-scratch-.*|\..*\.lock")
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")


@dataclass(frozen=True)
class ListedFile:
    file: DataFile
    kind: FileKind
    # Whether it was named or matched, and not just found in a folder.
    is_named: bool = False

    @property
    def may_be_data(self) -> bool:
        return self.kind in (FileKind.DATA, FileKind.AMBIGUOUS, FileKind.UNSUPPORTED)


def expand(patterns: Sequence[str], *, may_be_a_table: bool = False) -> list[ListedFile]:
    """List every file that the patterns reach, in order and once. A folder that is left out stands for its files."""
    entries: dict[str, ListedFile] = {}
    roots = [_split(pattern)[0] for pattern in patterns if not store.is_remote(pattern)]
    folders = [os.path.abspath(root if root.is_dir() else root.parent) for root in roots]
    common = Path(os.path.commonpath(folders) if folders else "")
    for pattern in patterns:
        for each in _list_s3(pattern, may_be_a_table) if store.is_remote(pattern) else _list_local(pattern, common):
            entries.setdefault(str(each.file), each)
    return list(entries.values())


def kind_of(file: DataFile, *, is_asked_for: bool = False) -> FileKind:
    """Classify a file by its name. One that was asked for may be data whatever its ending."""
    if _UNFINISHED.fullmatch(file.name) or any(map(_UNFINISHED_FOLDER.fullmatch, Path(str(file)).parts[:-1])):
        return FileKind.UNFINISHED
    if _BOOKKEEPING.fullmatch(file.name) or any(map(_BOOKKEEPING_FOLDER.fullmatch, Path(file.member or "").parts)):
        return FileKind.BOOKKEEPING
    if file.suffix in FORMATS:
        return FileKind.DATA
    if _UNSUPPORTED.fullmatch(file.name):
        return FileKind.UNSUPPORTED
    if _NOTE.fullmatch(file.name):
        return FileKind.NOTE
    return FileKind.AMBIGUOUS if is_asked_for or _AMBIGUOUS_SUFFIX.fullmatch(file.suffix) else FileKind.OTHER


def would_read(pattern: str, place: str | Path) -> bool:
    """Whether the pattern would find data in a file at that place, which need not exist yet."""
    if store.is_remote(pattern) != store.is_remote(place):
        return False
    path = Path(place).expanduser().resolve()
    # A folder at S3 may have a name that looks like a glob.
    root, rest = (Path(pattern), ()) if Path(place).is_relative_to(pattern) else _split(pattern)
    if path == (root := root.resolve()):
        return True
    is_data = root in path.parents and kind_of(DataFile(path)) is FileKind.DATA
    return is_data and _matches_glob(path.relative_to(root).parts, rest)


def _list_local(pattern: str, common_folder: Path) -> Iterator[ListedFile]:
    visited: set[str] = set()
    for match in _expand(pattern):
        for path, kind in _walk(match, visited) if match.is_dir() else [(match, None)]:
            file = DataFile(path, partitions=_partitions(Path(os.path.abspath(path)).parts[len(common_folder.parts) :]))
            is_named = path == match
            yield ListedFile(file, kind or kind_of(file, is_asked_for=is_named and not pattern.endswith("*")), is_named)


def _list_s3(pattern: str, may_be_a_table: bool) -> Iterator[ListedFile]:
    root, rest, named = Path(store.key_of(pattern)), list[str](), store.named_object(pattern)
    objects = [store.as_object(named)] if named else store.objects_below(root)
    if named:
        root = root.parent
    elif not objects and glob.has_magic(pattern):  # A folder's own name may look like a glob, so that is tried first.
        root, rest = _split_at_glob(root)
        objects = store.objects_below(root)
    steps = {each: Path(each.key).parts[len(root.parts) :] for each in objects}
    matches = [each for each in objects if not rest or _matches_glob(steps[each], rest)]
    if not matches:
        store.check_bucket(pattern)
        raise InputError(f"No file matches {pattern}." if rest else f"There is no file or folder {pattern}.")
    if not may_be_a_table:
        marks.refuse_remote(named.path if named else str(root), objects, matches)
    for each in matches:
        file = DataFile(Path(each.key), partitions=_partitions(steps[each]), remote=each)
        is_named = bool(named) or len(steps[each]) == len(rest)
        kind = kind_of(file, is_asked_for=is_named and not pattern.endswith("*"))
        is_hidden = any(_BOOKKEEPING_FOLDER.fullmatch(step) for step in steps[each][:-1] if step != "..")
        yield ListedFile(file, FileKind.BOOKKEEPING if is_hidden else kind, is_named)


def _matches_glob(steps: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a path's steps match a glob's. A glob that ends at a folder takes in all that is below it."""
    if not pattern or not steps:
        return not pattern and not any(step.startswith(".") for step in steps)
    if pattern[0] == "**":
        return _matches_glob(steps, pattern[1:]) or _matches_glob(steps[1:], pattern)
    return Path(steps[0]).match(pattern[0]) and _matches_glob(steps[1:], pattern[1:])


def _split(pattern: str) -> tuple[Path, list[str]]:
    """Split a local pattern at its first glob, unless a file or a folder has just that name."""
    path = Path(pattern).expanduser()
    return (path, []) if path.exists() else _split_at_glob(path)


def _split_at_glob(path: Path) -> tuple[Path, list[str]]:
    at = next((at for at, step in enumerate(path.parts) if glob.has_magic(step)), len(path.parts))
    return Path(*path.parts[:at]), list(path.parts[at:])


def _expand(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir() or path.is_file():
        return [path]
    if path.exists():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    if matches := sorted(glob.glob(str(path), recursive=True)):
        return list(map(Path, matches))
    if glob.has_magic(pattern):
        raise InputError(f"No file matches {pattern}.")
    siblings = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"There is no file or folder {pattern}.{suggestion(str(path), siblings)}")


def _walk(folder: Path, visited: set[str]) -> Iterator[tuple[Path, FileKind | None]]:
    """Give each file below a folder, with a kind for what is left out whatever its name. Links are followed once."""
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    for path in sorted(folder.iterdir()):
        if _SCRATCH_OR_LOCK.fullmatch(path.name):
            continue
        if not path.is_dir():
            yield path, FileKind.OTHER if path.exists() and not path.is_file() else None
        elif _UNFINISHED_FOLDER.fullmatch(path.name):
            yield path, FileKind.UNFINISHED
        elif _BOOKKEEPING_FOLDER.fullmatch(path.name):
            yield path, FileKind.BOOKKEEPING
        else:
            yield from _walk(path, visited)


def _partitions(parts: Sequence[str]) -> dict[str, str | None]:
    """Give the values of the Hive partitions, such as store=7, in a file's path below the folder that was named."""
    pairs = (part.split("=", 1) for part in parts[:-1] if "=" in part[1:])
    return {unquote(column): None if value in _NO_VALUE else unquote(value) for column, value in pairs}
