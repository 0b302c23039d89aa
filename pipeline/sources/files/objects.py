"""Copying a source's objects from S3 to scratch, once. Of a large Parquet file, only the needed columns come."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile
from pipeline.threads import mapped

# A smaller object comes whole, in one request. A larger one comes in pieces, side by side.
_SMALL, _PIECE = 2**20, 8 * 2**20


def fetched(files: Sequence[DataFile], scratch: Path, stack: ExitStack) -> list[DataFile]:
    """Each with a copy. A large Parquet file's has only its two ends, and holes between, until `fill`."""
    if not (remote := {file.remote: file for file in files if file.remote}):
        return list(files)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)))
    copies = {each: replace(file, copy=folder / str(at)) for at, (each, file) in enumerate(remote.items())}
    for each, file in copies.items():
        with file.local.open("wb") as copy:
            copy.truncate(each.size)
    sparse = [file for file in copies.values() if _is_sparse(file)]
    ends = [(file, part) for file in sparse for part in (range(4), range(_size(file) - _SMALL // 16, _size(file)))]
    _copy([*ends, *((file, range(_size(file))) for file in copies.values() if not _is_sparse(file))])
    _copy((file, range(_footer_start(file), _size(file) - _SMALL // 16)) for file in sparse)
    return [replace(file, copy=copies[file.remote].copy) if file.remote else file for file in files]


def fill(kept: Mapping[DataFile, Collection[int]]) -> None:
    """Fetch all of each file but the columns at other positions than these."""
    _copy((file, part) for file, places in kept.items() if _is_sparse(file) for part in _needed(file, places))


def _needed(file: DataFile, places: Collection[int]) -> Iterator[range]:
    import pyarrow.parquet

    footer = pyarrow.parquet.read_metadata(file.local)
    names, start = footer.schema.to_arrow_schema().names, 4
    # A nested column is stored as several, whose names start with its own and a dot.
    wanted = {names[at] for at in places}
    nested = tuple(f"{each}." for each in wanted if each not in {column.path for column in footer.schema})
    chunks = [
        footer.row_group(at).column(of) for at in range(footer.num_row_groups) for of in range(footer.num_columns)
    ]
    for first, size in sorted(
        (min(filter(None, [each.dictionary_page_offset, each.data_page_offset]), default=4), each.total_compressed_size)
        for each in chunks
        if not (each.path_in_schema in wanted or each.path_in_schema.startswith(nested))
    ):
        if size > _SMALL // 16:  # Less is quicker to take along than to ask around.
            yield range(start, first)
            start = first + size
    yield range(start, _footer_start(file))


def _is_sparse(file: DataFile) -> bool:
    return file.format == "parquet" and not (file.packing or file.member) and _size(file) > _SMALL


def _size(file: DataFile) -> int:
    return file.remote.size if file.remote else 0


def _footer_start(file: DataFile) -> int:
    with file.local.open("rb") as copy:
        end = copy.seek(-8, os.SEEK_END)
        length, mark = int.from_bytes(copy.read(4), "little"), copy.read(4)
    if mark != b"PAR1" or length > end:
        raise InputError(f"{file} is not a whole Parquet file. Upload it again.")
    return end - length


def _copy(parts: Iterable[tuple[DataFile, range]]) -> None:
    pieces = [(file, part[at : at + _PIECE]) for file, part in parts for at in range(0, len(part), _PIECE)]
    for _ in mapped(lambda piece: _copy_piece(*piece), pieces, store.REQUESTS):
        pass


def _copy_piece(file: DataFile, part: range) -> None:
    assert file.remote
    with store.explained(file.remote.address):
        system, key = store.located(file.remote.address)
        with system.open_input_file(key) as source:
            content = source.read_at(len(part), part.start)
    with file.local.open("r+b") as copy:
        copy.seek(part.start)
        copy.write(content)
