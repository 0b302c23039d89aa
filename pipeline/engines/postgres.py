"""A transaction on a PostgreSQL server, and its failures in words."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote

from pipeline.errors import BasketryError, InputError, StatementError, lacking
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
_ENCODING = (
    "In a password, characters such as @ / & = % and spaces must be percent-encoded: @ is %40. "
    "Better, put the password in ~/.pgpass."
)


class LockTimeoutError(BasketryError):
    """Another session held a lock for longer than the setting lock_timeout allows."""


@contextmanager
def transaction(url: str, zone: str, task: str, *, writes: bool = False) -> Iterator[Cursor]:
    """It commits if the block ends well. The driver's exceptions are not chained, lest one should quote the URL."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise lacking("PostgreSQL", "postgres") from None
    place = described(url)
    try:
        connection = dbapi.connect(url)
    except dbapi.Error as error:
        if re.search(r"\bURI\b|percent-encoded", str(error)):  # libpq quotes the piece that it could not parse.
            raise InputError(
                f"Cannot connect, as part of the URL is not valid. Check its parameters. {_ENCODING}"
            ) from None
        failure = f"Cannot connect to {place}: {_gist(error)}"
        if not _is_listening(url):
            raise BasketryError(f"{failure} Check that the server is up, and its host and port.") from None
        remedy = "Check the user, password and database, in the URL, the PG* variables or ~/.pgpass."
        raise InputError(f"{failure} {remedy}") from None
    cursor = connection.cursor()
    try:
        for statement in sql(
            _SETTINGS, zone=zone, mode=sql("READ COMMITTED" if writes else "REPEATABLE READ, READ ONLY")
        ).split(";"):
            run(cursor, Sql(statement))
        yield cursor
        connection.commit()
    except (dbapi.Error, StatementError, OSError) as error:
        try:
            cursor.close()
            connection.rollback()
        except dbapi.Error:
            lost = f"The connection to {place} was lost: {_gist(error)} Nothing was changed; run again."
            raise BasketryError(lost) from None
        if getattr(error, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            raise LockTimeoutError(f"PostgreSQL waited too long to {task}: {_gist(error)} Run again.") from None
        raise InputError(f"PostgreSQL refused to {task}: {_gist(error)}") from None
    finally:
        for each in (cursor, connection):
            with suppress(dbapi.Error):
                each.close()


def described(url: str) -> str:
    """The URL for a message: without its password, and without its parameters, where a mistyped one may be."""
    parts = _parts(url)
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"postgresql://{user}{parts['servers']}{parts['database']}"


def _parts(url: str) -> dict[str, str]:
    if not (found := _URL.fullmatch(url)):
        raise InputError(f"The URL is not valid. {_ENCODING} Write the rest as postgresql://user@host:port/database.")
    return found.groupdict("")


def _is_listening(url: str) -> bool:
    """The driver has one error for a server that is down and for one that said no."""
    parts = _parts(url)
    found = re.match(r"\[?((?<=\[)[^]]*|[^:,]*)\]?:?(\d*)", parts["servers"])
    assert found
    given = {"host": unquote(found[1]), "port": found[2], **dict(parse_qsl(parts["parameters"]))}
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


def _gist(error: Exception) -> str:
    text = re.split(r"\n(?:LINE \d+|Query was)|SQLSTATE", str(error))[0]
    text = re.split(r"\[libpq\]|Failed to \w[\w ]*:|(?:ERROR|FATAL): ", text)[-1]
    return " ".join(text.split()).rstrip(" .") + "."
