"""Copies a source's objects from S3 to scratch, once. Of a large Parquet file, only the needed columns come."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile
from pipeline.threads import ordered_map

# A Parquet file of up to this size comes whole.
_SMALL_FILE = 2**20
# A gap of up to the least size is fetched too, which saves a request. A range over the most is split among several.
_LEAST_BYTES, _MOST_BYTES = 2**16, 2**23
# A Parquet file starts with this, and ends with its footer, the footer's length, and this again.
_MAGIC = b"PAR1"


def fetch(files: Sequence[DataFile], scratch: Path, stack: ExitStack) -> list[DataFile]:
    """Give each file at S3 a copy. A large Parquet file's is sparse, with only its two ends, until `fetch_columns`."""
    if not (remote := {file.remote: file for file in files if file.remote}):
        return list(files)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)))
    copies = {each: replace(file, copy=folder / str(at)) for at, (each, file) in enumerate(remote.items())}
    ranges, tails = [], {}
    for each, file in copies.items():
        with file.local.open("wb") as copy:
            copy.truncate(each.size)
        if _is_sparse(file):
            tails[file] = each.size - _LEAST_BYTES
            ranges += [(file, range(len(_MAGIC))), (file, range(tails[file], each.size))]
        else:
            ranges.append((file, range(each.size)))
    _download(ranges)
    _download((file, range(_footer_start(file), tail)) for file, tail in tails.items())
    return [replace(file, copy=copies[file.remote].copy) if file.remote else file for file in files]


def fetch_columns(positions: Mapping[DataFile, Collection[int]]) -> None:
    """Fill in the columns at these positions, in each copy that is sparse."""
    _download((file, span) for file in filter(_is_sparse, positions) for span in _column_ranges(file, positions[file]))


def _column_ranges(file: DataFile, positions: Collection[int]) -> Iterator[range]:
    """Give the ranges of bytes that are left when the large chunks of other columns are cut out."""
    import pyarrow.parquet

    footer = pyarrow.parquet.read_metadata(file.local)
    names, start = footer.schema.to_arrow_schema().names, len(_MAGIC)
    needed = {names[at] for at in positions}
    # A nested column is stored as several, whose names start with its own and a dot.
    nested = tuple(f"{each}." for each in needed - {column.path for column in footer.schema})
    groups = map(footer.row_group, range(footer.num_row_groups))
    gaps = [
        (min(filter(None, [chunk.dictionary_page_offset, chunk.data_page_offset])), chunk.total_compressed_size)
        for group in groups
        for chunk in map(group.column, range(footer.num_columns))
        if chunk.total_compressed_size > _LEAST_BYTES
        and not (chunk.path_in_schema in needed or chunk.path_in_schema.startswith(nested))
    ]
    for offset, size in sorted(gaps):
        yield range(start, offset)
        start = offset + size
    yield range(start, _footer_start(file))


def _is_sparse(file: DataFile) -> bool:
    is_large = file.remote is not None and file.remote.size > _SMALL_FILE
    return is_large and file.format == "parquet" and not (file.compression or file.member)


def _footer_start(file: DataFile) -> int:
    with file.local.open("rb") as copy:
        end = copy.seek(-8, os.SEEK_END)
        length, magic = int.from_bytes(copy.read(4), "little"), copy.read(4)
    if magic != _MAGIC or length > end:
        raise InputError(f"{file} is not a whole Parquet file. Upload it again.")
    return end - length


def _download(ranges: Iterable[tuple[DataFile, range]]) -> None:
    """Copy these ranges of bytes to the same places in the files' copies."""
    requests = [(file, span[at : at + _MOST_BYTES]) for file, span in ranges for at in range(0, len(span), _MOST_BYTES)]
    list(ordered_map(lambda request: _download_range(*request), requests, store.REQUESTS))


def _download_range(file: DataFile, span: range) -> None:
    assert file.remote
    with store.opened(file.remote.address) as source:
        content = source.read_at(len(span), span.start)
    with file.local.open("r+b") as copy:
        copy.seek(span.start)
        copy.write(content)
