"""One file of a source, on its own or in a zip archive, and its bytes however they are packed."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pipeline import store
from pipeline.errors import InputError


def _through_arrow(codec: str) -> Callable[[IO[bytes]], IO[bytes]]:
    def unpack(file: IO[bytes]) -> IO[bytes]:
        import pyarrow

        return io.BufferedReader(pyarrow.CompressedInputStream(file, codec))

    return unpack


# By the bytes that a file starts with, since a browser may unpack a file and leave its name.
_PACKINGS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18", _through_arrow("zstd")),
    "lz4": (rb"\x04\x22\x4d\x18", _through_arrow("lz4")),
}
_PACKED_NAME = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|lz4)$")


@dataclass(frozen=True)
class DataFile:
    path: Path
    # Its name within the archive at `path`, if that is what `path` is.
    member: str | None = None
    # Known once the file has been looked into.
    format: str = ""
    packing: str | None = None
    # The folders called column=value that it is in.
    partitions: dict[str, str | None] = field(default_factory=dict, compare=False)
    # For an object at S3, `path` is its bucket and key. It has a copy once it has been fetched.
    remote: store.Object | None = None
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
        """In lower case, without the ending that says how it is packed."""
        return _PACKED_NAME.sub("", Path(self.member or self.path).name.lower())

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @contextmanager
    def as_stored(self) -> Iterator[IO[bytes]]:
        """Its bytes, or its archive's, still packed."""
        if self.copy or not self.remote:
            with self.local.open("rb") as file:
                yield file
            return
        with store.explained(self.remote.address):
            system, key = store.located(self.remote.address)
            with system.open_input_file(key) as remote:
                yield io.BufferedReader(remote, 2**16)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            try:
                file: IO[bytes] = stack.enter_context(self.as_stored())
                if self.member:
                    file = stack.enter_context(stack.enter_context(zipfile.ZipFile(file)).open(self.member))
                yield stack.enter_context(_PACKINGS[self.packing][1](file)) if self.packing else file
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
                if getattr(error, "errno", None) or not (self.packing or self.member):
                    raise
                kind = self.packing or "zip"
                raise InputError(f"{self} is not a whole {kind} file ({error}). Copy or export it again.") from None

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def unpacked(self, copy: Path) -> Path:
        """A path that has the bytes themselves: its own, or else `copy`."""
        if not (self.packing or self.member):
            return self.local
        with self.open() as file, copy.open("wb") as target:
            shutil.copyfileobj(file, target, 1 << 20)
        return copy


def packing_of(start: bytes) -> str | None:
    return next((packing for packing, (mark, _) in _PACKINGS.items() if re.match(mark, start)), None)
