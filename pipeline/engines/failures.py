"""DuckDB's exceptions, as errors that say what to do."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb

from pipeline.errors import BasketryError, InputError

_NO_SPACE = re.compile("No space left|File too large|quota exceeded|max_temp_directory_size")


class StatementError(BasketryError):
    """DuckDB refused a statement. Whoever ran it knows whether the user's input is the cause."""


@contextmanager
def explained(scratch: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.Error as error:
        if _NO_SPACE.search(str(error)):
            raise no_space(scratch) from error
        if isinstance(error, duckdb.OutOfMemoryException):
            raise no_memory() from error
        raise StatementError(_gist(str(error))) from error


@contextmanager
def blaming(culprit: str, remedy: str = "") -> Iterator[None]:
    """Report a refused statement as a fault of the user's SQL or file."""
    try:
        yield
    except StatementError as error:
        raise InputError(f"{culprit}: {error} {remedy}".strip()) from error


def tidying() -> AbstractContextManager[None]:
    """For clean-up after a failure, which must not hide that failure behind its own."""
    return suppress(duckdb.Error, StatementError)


def no_space(scratch: Path) -> BasketryError:
    return BasketryError(f"There is no room to write in {scratch.parent}. Free some space there, or use another disk.")


def no_memory() -> BasketryError:
    return BasketryError("The work ran out of memory. Raise --memory-limit, or lower --threads.")


def _gist(message: str) -> str:
    """The message without DuckDB's name for its kind, or its excerpt of SQL that the user did not write."""
    message = re.sub(
        r"^[\w ]+ Error: ", "", re.split(r"\n\s*(?:LINE \d+|Candidate functions|Possible fix)", message)[0]
    )
    message = " ".join(message.split())
    return message if message.endswith((".", "?", "!")) else message + "."
