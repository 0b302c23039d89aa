"""Files on this machine or at an `s3://` address, through pyarrow's file systems. No message here quotes a key."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pipeline import aws
from pipeline.errors import BasketryError, InputError

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

# A request mostly waits, so many more run at once than there are cores.
REQUESTS = 12
_SCHEME = "s3://"
_ENDPOINT = "AWS_ENDPOINT_URL, or the profile's endpoint_url"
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


def located(path: str) -> tuple[FileSystem, str]:
    """A file system, and the path within it."""
    from pyarrow import fs

    if not is_remote(path):
        return fs.LocalFileSystem(), absolute(path)
    return _client(connection(path)), key_of(path)


def key_of(address: str) -> str:
    """The bucket and the path within it."""
    key = address.removeprefix(_SCHEME).rstrip("/")
    if not re.fullmatch(r"[\w.-]+", key.partition("/")[0]) or re.search(r"(?i)\?(.*&)?x-amz-", key):
        raise InputError(
            "An address is s3://BUCKET/PATH, with no keys in it. Put them in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or in ~/.aws/credentials."
        )
    if {"", ".", ".."} & set(key.split("/")):
        raise InputError(
            f"{address} has //, /./ or /../ in its key, which S3 does not read as a disk does. "
            "Give the address without that or, if the object has such a key, rename it."
        )
    return key


def connection(address: str) -> aws.Connection:
    return aws.connection(key_of(address).partition("/")[0])


@cache
def _client(to: aws.Connection) -> FileSystem:
    from pyarrow import fs

    keys = dict(zip(("access_key", "secret_key", "session_token"), to.keys or (), strict=False))
    return fs.S3FileSystem(
        **keys,
        anonymous=not to.keys,
        region=to.region,
        endpoint_override=to.endpoint,
        connect_timeout=10,
        request_timeout=60,
    )


def look(path: str) -> FileInfo:
    with explained(path):
        system, key = located(path)
        return system.get_file_info(key)


def named_object(address: str) -> FileInfo | None:
    """The object at just that address, which a key that may not list can still find.

    Unlike a disk, S3 can have a folder of the same name. That is meant if the address ends in a slash, or if the object
    is empty, as some programs mark a folder so.
    """
    found = look(address)
    is_folder = found.is_file and (address.endswith("/") or not found.size) and inside(address)
    return found if found.is_file and not is_folder else None


def inside(folder: str, *, recursive: bool = False) -> list[FileInfo]:
    """In order. A folder that is not there holds nothing."""
    from pyarrow import fs

    with explained(folder), suppress(NotADirectoryError):
        system, key = located(folder)
        found = system.get_file_info(fs.FileSelector(key, allow_not_found=True, recursive=recursive))
        return sorted(found, key=lambda each: each.path)
    return []


def content(path: str) -> bytes:
    with explained(path):
        system, key = located(path)
        with system.open_input_file(key) as file:
            return bytes(file.read())


def as_object(found: FileInfo) -> Object:
    return Object(_SCHEME + found.path, found.size, found.mtime_ns or 0)


def check_bucket(address: str) -> None:
    """For when nothing was found there."""
    bucket = _SCHEME + key_of(address).partition("/")[0]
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
        endpoint, said = aws.settings().endpoint, str(error)
        server = f"the server at {endpoint}" if endpoint else "S3"
        if re.search(_NO_BUCKET, said):
            raise _no_bucket(place) from None
        if re.search(_REFUSED, said):
            raise InputError(
                f"{place}: {server} refused access. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "
                "and what that key may do."
            ) from None
        if re.search(_LOST, said):
            raise BasketryError(
                f"{place}: {server} cannot be reached, or stopped answering. Check the network and {_ENDPOINT}, "
                "and run again."
            ) from None
        if isinstance(error, FileNotFoundError):
            raise InputError(
                f"{place}: {gist(error, place)} Restore that object or, if its key ends in a slash, rename it."
            ) from None
        if not isinstance(error, OSError) or error.errno:
            raise  # It is not the server's.
        raise BasketryError(f"{place}: {gist(error, place)}") from None


def gist(error: Exception, place: str = "") -> str:
    """One line, without the keys that a request to that place had."""
    said = " ".join(str(error).split()).rstrip(".")
    keys = aws.settings().keys if is_remote(place) else None
    for key in filter(None, keys or ()):
        said = said.replace(key, "***")
    return said + "."


def _no_bucket(address: str) -> InputError:
    bucket = address.removeprefix(_SCHEME).partition("/")[0]
    return InputError(
        f"There is no bucket {bucket} at {aws.settings().endpoint or 'S3'}. Check its name, and {_ENDPOINT}."
    )
