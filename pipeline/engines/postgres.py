"""Running a transaction on a PostgreSQL server, and explaining its failures."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote

from pipeline.errors import BasketryError, InputError, StatementError, missing_extra
from pipeline.statements import Sql, sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

_SETTINGS = """
    SET TRANSACTION ISOLATION LEVEL $mode; SET client_encoding = 'UTF8';
    SET standard_conforming_strings = on; SET DateStyle = ISO; SET TimeZone = $zone"""
_LOCK_NOT_AVAILABLE = "55P03"
# A URL whose parts libpq will not mistake. In a looser one, it may take a piece of the password for the host or the
# database, connect to that, and quote it in its error.
_SERVER = r"(?:\[[^]]*\]|[\w.%-]*)(?::\d*)?"
_URL = re.compile(
    rf"""postgresql://
    (?: (?P<user>[^:;@/?]*) (?::(?![^@]*\?\w+=)[^@/\s]*)? @ | (?![^/]*@) )
    (?P<servers> {_SERVER} (?:,{_SERVER})* )
    (?P<database> /[^?@&;=]* )?
    (?: \? (?P<parameters>.*) )?""",
    re.VERBOSE,
)
_ENCODING_ADVICE = (
    "In a password, characters such as @ / & = % and spaces must be percent-encoded: @ is %40. "
    "Better, put the password in ~/.pgpass."
)


class LockTimeoutError(BasketryError):
    """Another session held a lock for longer than the setting lock_timeout allows."""


@contextmanager
def transaction(url: str, zone: str, task: str, *, writes: bool = False) -> Iterator[Cursor]:
    """Yield a cursor in a new transaction, and commit if the block ends well. `task` is what errors say was tried.

    The driver's exceptions are not chained, lest one should quote the URL.
    """
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise missing_extra("PostgreSQL", "postgres") from None
    place = display_url(url)
    try:
        connection = dbapi.connect(url)
    except dbapi.Error as error:
        if re.search(r"\bURI\b|percent-encoded", str(error)):  # libpq quotes the piece that it could not parse.
            raise InputError(
                f"Cannot connect, as part of the URL is not valid. Check its parameters. {_ENCODING_ADVICE}"
            ) from None
        failure = f"Cannot connect to {place}: {_shorten(error)}"
        if not _is_listening(url):
            raise BasketryError(f"{failure} Check that the server is up, and its host and port.") from None
        remedy = "Check the user, password and database, in the URL, the PG* variables or ~/.pgpass."
        raise InputError(f"{failure} {remedy}") from None
    cursor = connection.cursor()
    try:
        mode = sql("READ COMMITTED" if writes else "REPEATABLE READ, READ ONLY")
        for statement in sql(_SETTINGS, zone=zone, mode=mode).split(";"):
            run(cursor, Sql(statement))
        yield cursor
        connection.commit()
    except (dbapi.Error, StatementError, OSError) as error:
        try:
            cursor.close()
            connection.rollback()
        except dbapi.Error:
            lost = f"The connection to {place} was lost: {_shorten(error)} Nothing was changed; run again."
            raise BasketryError(lost) from None
        if getattr(error, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            raise LockTimeoutError(f"PostgreSQL waited too long to {task}: {_shorten(error)} Run again.") from None
        raise InputError(f"PostgreSQL refused to {task}: {_shorten(error)}") from None
    finally:
        for each in (cursor, connection):
            with suppress(dbapi.Error):
                each.close()


def display_url(url: str) -> str:
    """Write the URL for a message: without its password, and without its parameters, where a mistyped one may be."""
    parts = _parse_url(url)
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"postgresql://{user}{parts['servers']}{parts['database']}"


def _parse_url(url: str) -> dict[str, str]:
    if not (match := _URL.fullmatch(url)):
        raise InputError(
            f"The URL is not valid. {_ENCODING_ADVICE} Write the rest as postgresql://user@host:port/database."
        )
    return match.groupdict("")


def _is_listening(url: str) -> bool:
    """Test whether the server is up, since the driver has one error for one that is down and one that said no."""
    parts = _parse_url(url)
    match = re.match(r"\[?((?<=\[)[^]]*|[^:,]*)\]?:?(\d*)", parts["servers"])
    assert match
    given = {"host": unquote(match[1]), "port": match[2], **dict(parse_qsl(parts["parameters"]))}
    host, port = (given[each] or os.environ.get(f"PG{each.upper()}", "") for each in ("host", "port"))
    if not host or host.startswith("/"):
        folders = [host] if host else ["/var/run/postgresql", "/tmp"]
        return any(os.path.exists(f"{folder}/.s.PGSQL.{port or 5432}") for folder in folders)
    with suppress(OSError, ValueError, OverflowError), socket.create_connection((host, int(port or 5432)), timeout=5):
        return True
    return False


def run(cursor: Cursor, statement: Sql) -> Cursor:
    cursor.execute(str(statement))
    return cursor


def _shorten(error: Exception) -> str:
    text = re.split(r"\n(?:LINE \d+|Query was)|SQLSTATE", str(error))[0]
    text = re.split(r"\[libpq\]|Failed to \w[\w ]*:|(?:ERROR|FATAL): ", text)[-1]
    return " ".join(text.split()).rstrip(" .") + "."
