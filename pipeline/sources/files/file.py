"""Opens one file of a source, whether it is on this machine or at S3, compressed, or in a zip archive."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pipeline import store
from pipeline.errors import InputError

# A compression is known by its magic number, since a browser may unpack a file and leave its name.
_MAGIC_NUMBERS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}
_PACKED_NAME = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|lz4)$")


@dataclass(frozen=True)
class DataFile:
    path: Path
    # Its name within the archive at `path`, if that is what `path` is.
    member: str | None = None
    # Its format and its compression, once `contents.identify` has looked into it.
    format: str = ""
    compression: str | None = None
    # The values of the folders called column=value that it is in.
    partitions: dict[str, str | None] = field(default_factory=dict, compare=False)
    # For an object at S3, `path` is its bucket and key. It has a copy once it has been fetched.
    remote: store.S3Object | None = None
    copy: Path | None = None

    def __str__(self) -> str:
        whole = self.remote.address if self.remote else self.path
        return f"{whole}/{self.member}" if self.member else str(whole)

    @property
    def local(self) -> Path:
        assert self.copy or not self.remote
        return self.copy or self.path

    @property
    def name(self) -> str:
        """Its name in lower case, without the ending that says how it is compressed."""
        return _PACKED_NAME.sub("", Path(self.member or self.path).name.lower())

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @contextmanager
    def as_stored(self) -> Iterator[IO[bytes]]:
        """Open its bytes, or its archive's, without decompressing them."""
        if self.remote and not self.copy:
            with store.opened(self.remote.address) as remote:
                yield io.BufferedReader(remote, 2**16)
        else:
            with self.local.open("rb") as file:
                yield file

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open its decompressed bytes, and refuse a file that proves damaged while it is read."""
        with ExitStack() as stack:
            try:
                file: IO[bytes] = stack.enter_context(self.as_stored())
                if self.member:
                    file = stack.enter_context(stack.enter_context(zipfile.ZipFile(file)).open(self.member))
                yield stack.enter_context(_decompress(file, self.compression)) if self.compression else file
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
                if getattr(error, "errno", None) or not (self.compression or self.member):
                    raise
                kind = self.compression or "zip"
                raise InputError(f"{self} is not a whole {kind} file ({error}). Copy or export it again.") from None

    def first_bytes(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def unpacked(self, copy: Path) -> Path:
        """Give a path that has its decompressed bytes: its own, or else `copy`, which they are written to."""
        if not (self.compression or self.member):
            return self.local
        with self.open() as file, copy.open("wb") as target:
            shutil.copyfileobj(file, target, 1 << 20)
        return copy


def compression_of(start: bytes) -> str | None:
    return next((compression for compression, magic in _MAGIC_NUMBERS.items() if re.match(magic, start)), None)


def _decompress(file: IO[bytes], compression: str) -> Any:
    if module := {"gzip": gzip, "bzip2": bz2, "xz": lzma}.get(compression):
        return module.open(file)
    import pyarrow

    return io.BufferedReader(pyarrow.CompressedInputStream(file, compression))
