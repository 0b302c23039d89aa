"""Which files are the data. Every engine and every job asks here: none is left out unnamed, and none is read twice."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline import store
from pipeline.errors import BasketryError, InputError
from pipeline.sources.files import contents, marks, paths
from pipeline.sources.files.file import DataFile
from pipeline.sources.files.paths import Reached, Role
from pipeline.sources.source import Dialect
from pipeline.text import listed
from pipeline.threads import mapped

EMPTY = "as empty"
_LINKED = "as other names for files that are read"
_MAY_BE_DATA = (Role.DATA, Role.DOUBTFUL, Role.FOREIGN)

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Listing:
    files: list[DataFile]
    # By the reason for it.
    left_out: dict[str, list[str]]
    # By `whole`: what each file was, before any of it was read.
    stamps: dict[str, Stamp]
    patterns: Sequence[str]


def find(patterns: Sequence[str], wanted: Sequence[str], dialect: Dialect) -> Listing:
    """`wanted` are the columns that the command asks for, which tell a .txt of sales from a .txt of notes."""
    reached = paths.reach(patterns)
    stamps = {whole(each.file): stamp(each.file) for each in reached}
    local = [each.file for each in reached if not each.file.remote]
    marks.refuse_local([file for file in local if file.suffix in (".parquet", ".orc", ".avro", "")])
    left_out: dict[str, list[str]] = defaultdict(list)
    files = _sorted_out(_each_once(_candidates(reached), left_out), wanted, dialect, left_out)
    if not files and not left_out.get(EMPTY):
        rest = [name for names in left_out.values() for name in names]
        raise InputError(
            f"There is no data file in {listed(patterns, 3)}{', only ' + listed(rest, 5) if rest else ''}. "
            f"Data files end in {', '.join(contents.FORMATS)} or .txt; give any other by its own name."
        )
    return Listing(files, left_out, {each: stamps[each] for each in map(whole, files)}, patterns)


def watched(pattern: str) -> list[DataFile]:
    """The files that could be data, or a table's record of it, without looking into any."""
    return [each.file for each in _candidates(paths.reach([pattern], may_be_a_table=True)) if each.role in _MAY_BE_DATA]


def whole(file: DataFile) -> str:
    """The file, or the archive that it is in."""
    return file.remote.address if file.remote else str(file.path)


def notices(left_out: dict[str, list[str]]) -> list[str]:
    """Files that could have held rows are all named."""
    most = {Role.BOOKKEEPING.value: 5, Role.OTHER.value: 50}
    return [f"Left out, {why}: {listed(names, most.get(why, len(names)))}." for why, names in left_out.items() if names]


@contextmanager
def unchanged(found: Listing) -> Iterator[None]:
    """A source is read more than once, so a change meanwhile would give a mixture, or a failure that misleads."""
    try:
        yield
    except (BasketryError, OSError):
        with suppress(InputError):
            _check_unchanged(found)
        raise
    _check_unchanged(found)


def _check_unchanged(found: Listing) -> None:
    remote = paths.reach(list(filter(store.is_remote, found.patterns)))
    now = {whole(each.file): stamp(each.file) for each in remote}
    for each, before in found.stamps.items():
        if (now.get(each) if store.is_remote(each) else stamp(DataFile(Path(each)))) != before:
            raise BasketryError(f"{each} changed while it was being read. Nothing was stored; run again.") from None


def stamp(file: DataFile) -> Stamp:
    if file.remote:
        return file.remote.stamp
    try:
        status = file.path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def lasting(file: DataFile, found: Stamp) -> str:
    """A stamp for a later run to compare. That of an object which has only just come never matches."""
    return f"{found} {uuid.uuid4()}" if file.remote and file.remote.is_fresh else str(found)


def _candidates(reached: list[Reached]) -> list[Reached]:
    """A file that was asked for is data whatever its name, if nothing else is."""
    if any(each.role in _MAY_BE_DATA for each in reached):
        return reached
    is_alone = len(reached) == 1 and "_temporary" not in reached[0].file.path.parts
    return [
        Reached(each.file, Role.DATA) if each.is_named and (is_alone or each.role is Role.OTHER) else each
        for each in reached
    ]


def _each_once(reached: list[Reached], left_out: dict[str, list[str]]) -> list[Reached]:
    """Of a file and the links to it, the file."""
    real = {
        each.file.path: each.file.path.resolve()
        for each in reached
        if each.role in _MAY_BE_DATA and not each.file.remote
    }
    first: dict[Path, Path] = {}
    for path in sorted(real, key=Path.is_symlink):
        first.setdefault(real[path], path)
    others = {path for path in real if first[real[path]] != path}
    left_out[_LINKED] += sorted(str(path) for path in others if path.absolute() != first[real[path]].absolute())
    return [each for each in reached if each.file.remote or each.file.path not in others]


def _sorted_out(
    reached: list[Reached], wanted: Sequence[str], dialect: Dialect, left_out: dict[str, list[str]]
) -> list[DataFile]:
    found: list[tuple[DataFile, bool]] = []
    for file, role in _looked_into(reached):
        if role not in _MAY_BE_DATA:
            left_out[role.value].append(str(file))
        elif file.format == "empty":
            left_out[EMPTY].append(str(file))
        else:
            found.append((file, role is Role.DOUBTFUL and contents.is_note(file, wanted, dialect)))
    # With nothing else there, what reads like a note must be the data, and its reader can say what is wrong with it.
    files = [file for file, is_note in found if not is_note] or [file for file, _ in found]
    if len(files) < len(found):
        left_out[Role.NOTE.value] += [str(file) for file, is_note in found if is_note]
    for file in files:
        if file.format == "foreign":
            raise contents.refusal(file)
    return files


def _looked_into(reached: list[Reached]) -> Iterator[tuple[DataFile, Role]]:
    """An archive gives its members, as a folder would."""

    def identified(each: Reached) -> DataFile:
        if each.role is Role.FOREIGN:
            raise contents.refusal(each.file)
        return contents.identified(each.file) if each.role in _MAY_BE_DATA else each.file

    at_once = store.REQUESTS if any(each.file.remote for each in reached) else 1
    for each, file in zip(reached, mapped(identified, reached, at_once), strict=True):
        if file.format == "zip":
            inner = [Reached(member, paths.role_of(member)) for member in contents.members(file)]
            yield from _looked_into(inner)
        else:
            yield file, each.role
