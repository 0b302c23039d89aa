"""A PostgreSQL table or query. The server picks the columns and applies `--where`, and the rows stream in as Arrow."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import sqlglot
from sqlglot import exp

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import StatementError
from pipeline.errors import BasketryError, InputError
from pipeline.options import SourceOptions
from pipeline.sources.columns import Needs, Rows, Usage, check_present, fold, name_columns
from pipeline.statements import Sql, name, sql
from pipeline.text import listed, suggestion

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# These arrive as they are. Numeric and money become doubles, or exact text where they identify something. Any other
# type, such as uuid, becomes text on the server.
_NATIVE = ("smallint", "integer", "bigint", "real", "double precision", "boolean", "date", "text", "timestamp")
_TABLES = """
    SELECT format('%I.%I', nspname, relname), nspname::text, relname::text, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1"""
_LOST = re.compile(
    "closed the connection|terminating connection|could not (receive|send)|no connection|connection not open|lost "
    "synchronization|SSL SYSCALL"
)


def load_rows(
    engine: DuckDB, table: str, url: str, options: SourceOptions, needs: Needs, use: Usage
) -> tuple[Rows, list[str]]:
    """Copy the rows into a working table. Also gives the name of every column."""
    with _reading(url) as cursor:
        source = Sql(f"(\n{options.query.strip().rstrip(';')}\n)") if options.query else _find(cursor, options.table)
        given = [
            column[0]
            for column in _run(cursor, sql("SELECT * FROM $source AS source LIMIT 0", source=source)).description or ()
        ]
        originals = dict(zip(name_columns(given, "The source"), given, strict=True))
        check_present(needs.named, list(originals), options.table or "the query")
        kept = needs.among(originals, use.mentioned) or list(originals)[:1]
        identifiers = set(map(fold, needs.identifiers))
        kinds = _types(cursor, source, [originals[each] for each in kept])
        picks = [
            _pick(originals[each], kind, each, is_identifier=fold(each) in identifiers)
            for each, kind in zip(kept, kinds, strict=True)
        ]
        where = _condition(options.where, originals) if options.where else sql("true")
        query = "SELECT $picks FROM $source AS source WHERE $where LIMIT $most"
        engine.progress.statement(text := sql(query, picks=picks, source=source, where=where, most=needs.first_rows))
        with engine.borrowing(_run(cursor, text).fetch_record_batch()) as rows:
            engine.create(table, rows)
    return Rows(sql("FROM $table", table=name(WORK, table)), kept), list(originals)


@contextmanager
def _reading(url: str) -> Iterator[Cursor]:
    """A read-only transaction. The driver's exceptions are not chained, lest one should quote the address."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise InputError('Reading PostgreSQL needs its driver. In the clone, run: pip install ".[postgres]"') from None
    _check_address(url)
    try:
        connection = dbapi.connect(url)
    except dbapi.Error as error:
        is_down = re.search("Connection refused|timeout|timed out|No such file|translate host|starting up", str(error))
        remedy = (
            "Check that the server is up, and its host and port."
            if is_down
            else "Check the user, password and database, in the URL, the PG* variables or ~/.pgpass."
        )
        raise (BasketryError if is_down else InputError)(f"Cannot connect to {url}: {_gist(error)} {remedy}") from None
    cursor = connection.cursor()
    try:
        yield _run(cursor, sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
    except (dbapi.Error, StatementError, OSError) as error:
        if _LOST.search(str(error)):
            raise BasketryError(
                f"The connection to {url} was lost: {_gist(error)} Nothing was stored; run again."
            ) from None
        raise InputError(f"PostgreSQL refused to give the rows: {_gist(error)}") from None
    finally:
        for each in (cursor, connection):
            with suppress(dbapi.Error):
                each.close()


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


def _find(cursor: Cursor, wanted: str | None) -> Sql:
    tables = _run(cursor, Sql(_TABLES)).fetchall()
    spellings = {f"{schema}.{table}": quoted for quoted, schema, table, _ in tables}
    known = [table if is_visible else f"{schema}.{table}" for _, schema, table, is_visible in tables]
    spellings |= {each: row[0] for each, row in zip(known, tables, strict=True)}
    plain = (wanted or "").replace('"', "")
    if found := spellings.get(plain) or {fold(each): quoted for each, quoted in spellings.items()}.get(fold(plain)):
        return Sql(found)
    problem = f"has no table {wanted!r}.{suggestion(plain, known)}" if wanted else "needs a --table or a --query."
    raise InputError(f"The PostgreSQL database {problem} Its tables are: {listed(known) or 'none'}.")


def _types(cursor: Cursor, source: Sql, columns: Sequence[str]) -> Sequence[str]:
    """COALESCE sees through a domain to its base type, and the outer join gives a row without reading one."""
    kinds = [sql("pg_typeof(coalesce(source.$column, NULL))::text", column=name(each)) for each in columns]
    query = "SELECT $kinds FROM (SELECT) AS one LEFT JOIN (SELECT * FROM $source AS source LIMIT 0) AS source ON true"
    return _run(cursor, sql(query, kinds=kinds, source=source)).fetchall()[0]


def _pick(column: str, kind: str, alias: str, *, is_identifier: bool) -> Sql:
    value = name(column)
    if kind in ("numeric", "money"):
        value = (
            sql("trim_scale($value::numeric)::text", value=value)
            if is_identifier
            else sql("$value::numeric::float8", value=value)
        )
    elif kind.endswith("[]"):
        value = sql("$value::text[]", value=value)
    elif not kind.startswith(_NATIVE) or kind.endswith("range"):
        value = sql("$value::text", value=value)
    return sql("$value AS $alias", value=value, alias=name(alias))


def _condition(where: str, originals: dict[str, str]) -> Sql:
    """`--where` is DuckDB's SQL, as for any source, with names in any case. Here it becomes PostgreSQL's."""
    by_fold = {fold(each): original for each, original in originals.items()}
    try:
        tree = exp.paren(sqlglot.parse_one(where, dialect="duckdb"))
        for column in tree.find_all(exp.Column):
            if fold(column.name) in by_fold and not column.find_ancestor(exp.Select):
                column.set("this", exp.to_identifier(by_fold[fold(column.name)], quoted=True))
        return Sql(tree.sql("postgres", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE))
    except sqlglot.errors.SqlglotError:
        raise InputError("--where cannot be put into PostgreSQL's SQL. Write the condition in a --query.") from None


def _run(cursor: Cursor, statement: Sql) -> Cursor:
    cursor.execute(str(statement))
    return cursor


def _gist(error: Exception) -> str:
    text = re.split(r"\n(?:LINE \d+|Query was)|SQLSTATE", str(error))[0]
    text = re.split(r"\[libpq\]|Failed to \w[\w ]*:|(?:ERROR|FATAL): ", text)[-1]
    return " ".join(text.split()).rstrip(" .") + "."
