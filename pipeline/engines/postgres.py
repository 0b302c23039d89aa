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


@contextmanager
def transaction(url: str, zone: str, task: str, *, writes: bool = False) -> Iterator[Cursor]:
    """It commits if the block ends well. The driver's exceptions are not chained, lest one should quote the URL."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise lacking("PostgreSQL", "postgres") from None
    _check_address(url)
    try:
        connection = dbapi.connect(url)
    except dbapi.Error as error:
        failure = f"Cannot connect to {url}: {_gist(error)}"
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
            lost = f"The connection to {url} was lost: {_gist(error)} Nothing was changed; run again."
            raise BasketryError(lost) from None
        raise InputError(f"PostgreSQL refused to {task}: {_gist(error)}") from None
    finally:
        for each in (cursor, connection):
            with suppress(dbapi.Error):
                each.close()


def _is_listening(url: str) -> bool:
    """The driver has one error for a server that is down and for one that said no."""
    address, _, parameters = url.partition("://")[2].rpartition("@")[2].partition("?")
    found = re.match(r"\[?((?<=\[)[^]]*|[^:/,]*)\]?:?(\d*)", address)
    assert found
    given = {"host": unquote(found[1]), "port": found[2], **dict(parse_qsl(parameters))}
    host, port = (given[each] or os.environ.get(f"PG{each.upper()}", "") for each in ("host", "port"))
    if not host or host.startswith("/"):
        folders = [host] if host else ["/var/run/postgresql", "/tmp"]
        return any(os.path.exists(f"{folder}/.s.PGSQL.{port or 5432}") for folder in folders)
    with suppress(OSError, ValueError, OverflowError), socket.create_connection((host, int(port or 5432)), timeout=5):
        return True
    return False


def _check_address(url: str) -> None:
    """The driver would take part of such a password for the host, and quote it in its error."""
    found = re.match(r"\w+://[^:@/]*:(?!\d+[/,])(.*)@", url, re.DOTALL)
    secrets = [found[1] if found else "", *re.findall(r"password=([^&]*)", url)]
    if (
        re.search(r"[@/]", secrets[0])
        or any(re.search(r"\s|=|%(?![0-9A-Fa-f]{2})|%00", each) for each in secrets[1:])
        or re.search(r"\s|%(?![0-9A-Fa-f]{2})|%00", secrets[0])
    ):
        raise InputError(
            "The URL's password has a character that must be percent-encoded, such as @ as %40. Better, "
            "put it in ~/.pgpass."
        )


def run(cursor: Cursor, statement: Sql) -> Cursor:
    cursor.execute(str(statement))
    return cursor


def _gist(error: Exception) -> str:
    text = re.split(r"\n(?:LINE \d+|Query was)|SQLSTATE", str(error))[0]
    text = re.split(r"\[libpq\]|Failed to \w[\w ]*:|(?:ERROR|FATAL): ", text)[-1]
    return " ".join(text.split()).rstrip(" .") + "."
