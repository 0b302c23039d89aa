"""Reaches files on this machine or at an `s3://` address, through pyarrow. No message here quotes an access key."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pipeline import aws
from pipeline.errors import BasketryError, InputError

if TYPE_CHECKING:
    from pyarrow import NativeFile
    from pyarrow.fs import FileInfo, FileSystem

# A request mostly waits, so many more run at once than there are cores.
REQUESTS = 12
_SCHEME = "s3://"
_ENDPOINT = "AWS_ENDPOINT_URL, or the profile's endpoint_url"
_REFUSED = r"(?i)access.?denied|invalid.?access.?key|signature.?does.?not|expired.?token|status 40[13]|403 forbidden"
_NO_BUCKET = r"(?i)no.?such.?bucket"
_LOST = r"(?i)network_connection|curlCode|timed? ?out|error sending request|HTTP error|status 5\d\d|internal_failure"


class S3Object(NamedTuple):
    # With its bucket in front.
    key: str
    size: int
    # In nanoseconds, though S3 itself keeps only whole seconds.
    modified: int

    @property
    def address(self) -> str:
        return _SCHEME + self.key


def is_remote(path: object) -> bool:
    return isinstance(path, str) and path.startswith(_SCHEME)


def absolute(path: str) -> str:
    return path if is_remote(path) else os.path.abspath(os.path.expanduser(path))


def located(path: str) -> tuple[FileSystem, str]:
    """Give the file system that a path is on, and the path within it."""
    from pyarrow import fs

    if not is_remote(path):
        return fs.LocalFileSystem(), absolute(path)
    return _client(connection(path)), key_of(path)


def key_of(address: str) -> str:
    """Check an address, and give it without its scheme: the bucket, and the path within it."""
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
    return aws.connection(_bucket(address))


@cache
def _client(settings: aws.Connection) -> FileSystem:
    from pyarrow import fs

    keys = dict(zip(("access_key", "secret_key", "session_token"), settings.keys or (), strict=False))
    return fs.S3FileSystem(
        **keys,
        anonymous=not settings.keys,
        region=settings.region,
        endpoint_override=settings.endpoint,
        connect_timeout=10,
        request_timeout=60,
    )


def stat(path: str) -> FileInfo:
    """Give the type, size and time of what is at a path, if anything is."""
    with explained(path):
        system, key = located(path)
        return system.get_file_info(key)


def named_object(address: str) -> FileInfo | None:
    """Find the object at just that address, which needs no permission to list.

    Unlike a disk, S3 can have a folder of the same name. That is meant if the address ends in a slash, or if the object
    is empty, as some programs mark a folder so.
    """
    info = stat(address)
    is_folder = info.is_file and (address.endswith("/") or not info.size) and list_folder(address)
    return info if info.is_file and not is_folder else None


def list_folder(folder: str, *, recursive: bool = False) -> list[FileInfo]:
    """List what a folder holds, in order. One that is not there holds nothing."""
    from pyarrow import fs

    with explained(folder), suppress(NotADirectoryError):
        system, key = located(folder)
        entries = system.get_file_info(fs.FileSelector(key, allow_not_found=True, recursive=recursive))
        return sorted(entries, key=lambda each: each.path)
    return []


def objects_below(folder: os.PathLike[str]) -> list[S3Object]:
    """List the objects below a bucket and path, without the empty ones that only mark a folder."""
    entries = list_folder(f"{_SCHEME}{folder}", recursive=True)
    folders = {each.path for each in entries if not each.is_file}
    return [as_object(each) for each in entries if each.is_file and (each.size or each.path not in folders)]


def as_object(info: FileInfo) -> S3Object:
    return S3Object(info.path, info.size, info.mtime_ns or 0)


@contextmanager
def opened(path: str) -> Iterator[NativeFile]:
    with explained(path):
        system, key = located(path)
        with system.open_input_file(key) as file:
            yield file


def content(path: str) -> bytes:
    with opened(path) as file:
        return bytes(file.read())


def check_bucket(address: str) -> None:
    if stat(_SCHEME + _bucket(address)).type.name == "NotFound":
        raise _no_bucket(address)


@contextmanager
def explained(place: str, *also: type[Exception]) -> Iterator[None]:
    """Turn S3's failures into advice. The clients give one type of error for all, so their words are what tells."""
    kinds: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except kinds as error:
        if not is_remote(place) or isinstance(error, BasketryError):
            raise
        endpoint, message = aws.settings().endpoint, str(error)
        server = f"the server at {endpoint}" if endpoint else "S3"
        if re.search(_NO_BUCKET, message):
            raise _no_bucket(place) from None
        if re.search(_REFUSED, message):
            raise InputError(
                f"{place}: {server} refused access. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "
                "and what that key may do."
            ) from None
        if re.search(_LOST, message):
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
    """Give an error's message on one line, without the access keys that a request to that place had."""
    message = " ".join(str(error).split()).rstrip(".")
    keys = aws.settings().keys if is_remote(place) else None
    for key in filter(None, keys or ()):
        message = message.replace(key, "***")
    return message + "."


def _bucket(address: str) -> str:
    return key_of(address).partition("/")[0]


def _no_bucket(address: str) -> InputError:
    server = aws.settings().endpoint or "S3"
    return InputError(f"There is no bucket {_bucket(address)} at {server}. Check its name, and {_ENDPOINT}.")
