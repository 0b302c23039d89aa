"""Translating DuckDB's and the system's exceptions into our errors. No other code looks into DuckDB's messages."""

import errno
import json
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb

from pipeline.errors import BasketryError, InputError, StatementError

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WRITE_ERRORS = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
_STREAM_ERRORS = {"Out of Memory": duckdb.OutOfMemoryException, "IO": duckdb.IOException}


class UnknownNameError(StatementError):
    """A statement names a table, a function or a type that is not there."""


class LockedError(StatementError):
    """Another connection holds the file."""


class OpenHereError(LockedError):
    """The connection that holds the file is in this process."""


@contextmanager
def duckdb_errors(scratch: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        # Ctrl-C is the one failure to which DuckDB may give no type of its own.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt) or error.args == ("Query interrupted",):
            raise KeyboardInterrupt from None
        raise
    except UnicodeDecodeError as error:  # DuckDB's message quotes bytes that are no text.
        record = _parse_record(error.object.decode(errors="replace"))
        raise StatementError(_shorten(record["exception_message"])) from None
    except OSError as error:  # What fails in the middle of a stream comes through Arrow, with its type in its record.
        if not (kind := _parse_record(str(error)).get("exception_type")):
            raise
        if kind.upper() == "INTERRUPT":
            raise KeyboardInterrupt from None
        raise _translate(_STREAM_ERRORS.get(kind, duckdb.Error)(str(error)), scratch) from None
    except duckdb.Error as error:
        raise _translate(error, scratch) from None  # DuckDB's own message may quote a statement, and so a password.


@contextmanager
def system_errors(db: Path | None) -> Iterator[None]:
    """Translate what the system refuses, and any failed statement that no caller has blamed on the user's input."""
    try:
        yield
    except StatementError as error:
        remedy = "This is a fault in basketry: please report it, with the command."
        failed = f"The step {error.step!r} failed" if error.step else "A statement failed"
        raise BasketryError(f"{failed}: {error} {'Run it again.' if error.is_transient else remedy}") from error
    except MemoryError:
        raise _no_memory() from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in _NO_SPACE:
            raise _no_space(Path(error.filename or db or ".").absolute()) from None
        is_wrong_path = isinstance(error, PermissionError | FileNotFoundError | IsADirectoryError)
        problem = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and its permissions."
        raise (InputError if is_wrong_path else BasketryError)(problem) from None


@contextmanager
def blame_input(culprit: str, remedy: str = "") -> Iterator[None]:
    """Report a refused statement as a fault of the user's SQL or file. Only statements on those belong within."""
    try:
        yield
    except StatementError as error:
        raise InputError(f"{culprit}: {error} {remedy}".strip()) from error


def ignore_errors() -> AbstractContextManager[None]:
    """Ignore failed statements within the block, so that clean-up cannot hide the failure that led to it."""
    return suppress(duckdb.Error, StatementError)


def _no_space(scratch: Path) -> BasketryError:
    return BasketryError(f"There is no room to write in {scratch.parent}. Free some space there, or use another disk.")


def _no_memory() -> BasketryError:
    return BasketryError(
        "The work ran out of memory, or of disk to spill to. Raise --memory-limit, lower --threads, or free some space."
    )


def _translate(error: duckdb.Error, scratch: Path) -> BasketryError:
    record = _parse_record(str(error))
    code, message = int(record.get("errno") or 0), _shorten(record["exception_message"])
    if isinstance(error, _WRITE_ERRORS):  # These have the system's words for the cause, but not always its number.
        code = code or next((each for each in _NO_SPACE if os.strerror(each) in message), 0)
    if code in _NO_SPACE:
        return _no_space(scratch)
    if isinstance(error, duckdb.OutOfMemoryException):
        return _no_memory()
    if isinstance(error, duckdb.ResourceInUseException):
        return OpenHereError(message)
    if code == errno.EAGAIN:
        return LockedError(message)
    if isinstance(error, duckdb.CatalogException):
        return UnknownNameError(message)
    return StatementError(message, is_transient=isinstance(error, (duckdb.IOException, duckdb.FatalException)))


def _parse_record(message: str) -> dict[str, str]:
    """Parse the JSON record that `errors_as_json` puts in a message. The nested record of its cause takes priority."""
    if (start := message.find('{"exception_type"')) < 0:
        return {"exception_message": re.sub(r"^[\w ]+ Error: ", "", message)}
    try:
        record: dict[str, str] = json.JSONDecoder().raw_decode(message, start)[0]
    except ValueError:
        return {"exception_message": message}
    return record | _parse_record(record["exception_message"])


def _shorten(message: str) -> str:
    """Cut a message to one line, without DuckDB's lists of signatures and settings."""
    message = " ".join(re.split(r"\n\s*(?:LINE \d+|Candidate functions|Possible fix)", message)[0].split())
    return message if message.endswith((".", "?", "!")) else message + "."
