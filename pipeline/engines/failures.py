"""An engine's exceptions, as errors whose types say what went wrong. No other code looks into a message."""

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
_WHILE_WRITING = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
_IN_STREAMS = {"Out of Memory": duckdb.OutOfMemoryException, "IO": duckdb.IOException}


class UnknownNameError(StatementError):
    """A statement names a table, a function or a type that is not there."""


class LockedError(StatementError):
    """Another connection holds the file."""


class OpenHereError(LockedError):
    """The connection that holds the file is in this process."""


@contextmanager
def explained(scratch: Path) -> Iterator[None]:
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
        raise StatementError(_gist(_fields(error.object.decode(errors="replace"))["exception_message"])) from None
    except OSError as error:  # What fails in the middle of a stream comes through Arrow, with its type in its record.
        if not (kind := _fields(str(error)).get("exception_type")):
            raise
        if kind.upper() == "INTERRUPT":
            raise KeyboardInterrupt from None
        raise _typed(_IN_STREAMS.get(kind, duckdb.Error)(str(error)), scratch) from None
    except duckdb.Error as error:
        raise _typed(error, scratch) from None  # DuckDB's own message may quote a statement, and so a password.


@contextmanager
def blaming(culprit: str, remedy: str = "") -> Iterator[None]:
    """Report a refused statement as a fault of the user's SQL or file. Only statements on those belong within."""
    try:
        yield
    except StatementError as error:
        raise InputError(f"{culprit}: {error} {remedy}".strip()) from error


def tidying() -> AbstractContextManager[None]:
    """For clean-up after a failure, which must not hide that failure behind its own."""
    return suppress(duckdb.Error, StatementError)


def is_no_space(error: OSError) -> bool:
    return error.errno in _NO_SPACE


def no_space(scratch: Path) -> BasketryError:
    return BasketryError(f"There is no room to write in {scratch.parent}. Free some space there, or use another disk.")


def no_memory() -> BasketryError:
    return BasketryError(
        "The work ran out of memory, or of disk to spill to. Raise --memory-limit, lower --threads, or free some space."
    )


def _typed(error: duckdb.Error, scratch: Path) -> BasketryError:
    fields = _fields(str(error))
    code, gist = int(fields.get("errno") or 0), _gist(fields["exception_message"])
    if isinstance(error, _WHILE_WRITING):  # These have the system's words for the cause, but not always its number.
        code = code or next((each for each in _NO_SPACE if os.strerror(each) in gist), 0)
    if code in _NO_SPACE:
        return no_space(scratch)
    if isinstance(error, duckdb.OutOfMemoryException):
        return no_memory()
    if isinstance(error, duckdb.ResourceInUseException):
        return OpenHereError(gist)
    if code == errno.EAGAIN:
        return LockedError(gist)
    if isinstance(error, duckdb.CatalogException):
        return UnknownNameError(gist)
    return StatementError(gist, is_of_the_machine=isinstance(error, (duckdb.IOException, duckdb.FatalException)))


def _fields(message: str) -> dict[str, str]:
    """With `errors_as_json`, an error is a record. One that another caused holds that one's record in its message."""
    if (start := message.find('{"exception_type"')) < 0:
        return {"exception_message": re.sub(r"^[\w ]+ Error: ", "", message)}
    try:
        record: dict[str, str] = json.JSONDecoder().raw_decode(message, start)[0]
    except ValueError:
        return {"exception_message": message}
    return record | _fields(record["exception_message"])


def _gist(message: str) -> str:
    """One line, without DuckDB's lists of signatures and settings."""
    message = " ".join(re.split(r"\n\s*(?:LINE \d+|Candidate functions|Possible fix)", message)[0].split())
    return message if message.endswith((".", "?", "!")) else message + "."
