"""Files on this machine or at an `s3://` address, through pyarrow's file systems. No message here quotes a key."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pipeline.errors import BasketryError, InputError

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

# A request mostly waits, so many more run at once than there are cores.
REQUESTS = 12
_SCHEME = "s3://"
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_REFUSED = r"(?i)access.?denied|invalid.?access.?key|signature.?does.?not|expired.?token|status 40[13]|403 forbidden"
_NO_BUCKET = r"(?i)no.?such.?bucket"
_LOST = r"(?i)network_connection|curlCode|timed? ?out|error sending request|HTTP error|status 5\d\d|internal_failure"


class Object(NamedTuple):
    address: str
    size: int
    # In nanoseconds, though S3 itself keeps only whole seconds.
    modified: int

    @property
    def stamp(self) -> tuple[int, ...]:
        return self.size, self.modified

    @property
    def is_fresh(self) -> bool:
        """Whether it could be written again without its stamp changing."""
        return abs(time.time_ns() - self.modified) < 2e9


def is_remote(path: object) -> bool:
    return isinstance(path, str) and path.startswith(_SCHEME)


def absolute(path: str) -> str:
    return path if is_remote(path) else os.path.abspath(os.path.expanduser(path))


def endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None


def located(path: str) -> tuple[FileSystem, str]:
    """A file system, and the path within it."""
    from pyarrow import fs

    if not is_remote(path):
        return fs.LocalFileSystem(), absolute(path)
    key = path.removeprefix(_SCHEME).rstrip("/")
    if not re.fullmatch(r"[\w.-]+", bucket := key.partition("/")[0]) or re.search(r"(?i)\?(.*&)?x-amz-", key):
        raise InputError(
            "An address is s3://BUCKET/PATH, with no keys in it. Put them in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or in ~/.aws/credentials."
        )
    return _client(bucket, tuple(sorted(each for each in os.environ.items() if each[0].startswith("AWS_")))), key


@cache
def _client(bucket: str, environment: object) -> FileSystem:
    """The client reads the environment itself, once."""
    from pyarrow import fs

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    region = region or ("us-east-1" if endpoint() else fs.resolve_s3_region(bucket))
    return fs.S3FileSystem(region=region, endpoint_override=endpoint(), connect_timeout=10, request_timeout=60)


def look(path: str) -> FileInfo:
    with explained(path):
        system, key = located(path)
        return system.get_file_info(key)


def inside(folder: str, *, recursive: bool = False) -> list[FileInfo]:
    """In order. A folder that is not there holds nothing."""
    from pyarrow import fs

    with explained(folder):
        system, key = located(folder)
        if system.get_file_info(key).type != fs.FileType.Directory:
            return []
        return sorted(system.get_file_info(fs.FileSelector(key, recursive=recursive)), key=lambda each: each.path)


def content(path: str) -> bytes:
    with explained(path):
        system, key = located(path)
        with system.open_input_file(key) as file:
            return bytes(file.read())


def as_object(found: FileInfo) -> Object:
    return Object(_SCHEME + found.path, found.size, found.mtime_ns or 0)


def check_bucket(address: str) -> None:
    """For when nothing was found there."""
    bucket = _SCHEME + located(address)[1].partition("/")[0]
    if look(bucket).type.name == "NotFound":
        raise _no_bucket(address)


@contextmanager
def explained(place: str, *also: type[Exception]) -> Iterator[None]:
    """The clients give one kind of error for everything, so their words are all that there is to go by."""
    kinds: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except kinds as error:
        if not is_remote(place) or isinstance(error, BasketryError):
            raise
        server, said = f"the server at {endpoint()}" if endpoint() else "S3", str(error)
        if re.search(_NO_BUCKET, said):
            raise _no_bucket(place) from None
        if re.search(_REFUSED, said):
            raise InputError(
                f"{place}: {server} refused access. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "
                "and what that key may do."
            ) from None
        if re.search(_LOST, said):
            raise BasketryError(
                f"{place}: {server} cannot be reached, or stopped answering. Check the network and AWS_ENDPOINT_URL, "
                "and run again."
            ) from None
        if not isinstance(error, OSError) or (error.errno and not isinstance(error, FileNotFoundError)):
            raise  # It is not the server's.
        raise BasketryError(f"{place}: {gist(error)}") from None


def gist(error: Exception) -> str:
    said = " ".join(str(error).split()).rstrip(".")
    for key in filter(None, map(os.environ.get, _KEYS)):
        said = said.replace(key, "***")
    return said + "."


def _no_bucket(address: str) -> InputError:
    bucket = address.removeprefix(_SCHEME).partition("/")[0]
    return InputError(f"There is no bucket {bucket} at {endpoint() or 'S3'}. Check its name, and AWS_ENDPOINT_URL.")
