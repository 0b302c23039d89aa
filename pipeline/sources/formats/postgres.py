"""Loads a PostgreSQL table or query. The server picks the columns and tests what it surely can. Rows come as Arrow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.postgres import run, transaction
from pipeline.sources.columns import FILE, RAW, LoadedRows, Needs, Rows, check_present, name_columns
from pipeline.sources.conditions import portable, user_sql
from pipeline.sources.conditions.portable import RemoteColumn
from pipeline.sources.delivery import Delivery
from pipeline.sources.formats.database import no_table_error
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, all_of, cast, load, name, sql
from pipeline.text import fold

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# The server's types, with their names in DuckDB. These arrive as they are. Any type not listed, such as uuid, is text.
_NATIVE = {
    "smallint": "SMALLINT",
    "integer": "INTEGER",
    "bigint": "BIGINT",
    "real": "FLOAT",
    "double precision": "DOUBLE",
    "boolean": "BOOLEAN",
    "bytea": "BLOB",
}
# These come as text, and get their types back here: the driver would turn infinity into a date.
_TEMPORAL = {
    "date": "DATE",
    "time without time zone": "TIME",
    "timestamp without time zone": "TIMESTAMP",
    "timestamp with time zone": "TIMESTAMP WITH TIME ZONE",
}
_DECIMAL = ("numeric", "money")
# One row per table or view, with whether its bare name finds it.
_TABLES = """
    SELECT format('%I.%I', nspname, relname), nspname::text, relname::text, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1"""


def load_rows(engine: DuckDB, source: Source, needs: Needs) -> tuple[LoadedRows, str | None]:
    """Copy the rows into a working table. Also give what is left of `--where`, for DuckDB to finish."""
    assert source.postgres
    with transaction(source.postgres, engine.timezone, "give the rows") as cursor:
        rows = Sql(f"(\n{source.query.strip().rstrip(';')}\n)") if source.query else _find_table(cursor, source.table)
        described = run(cursor, sql("SELECT * FROM $rows AS source LIMIT 0", rows=rows)).description or ()
        headings = [column[0] for column in described]
        originals = dict(zip(name_columns(headings, "The source"), headings, strict=True))
        check_present(needs.named, originals, source.table or "the query")
        used = needs.to_load(originals)
        kinds = dict(zip(used, _column_types(cursor, rows, [originals[each] for each in used]), strict=True))
        columns = {each: _server_column(name(originals[each]), kind) for each, kind in kinds.items()}
        tests, rest = portable.split(engine, source.where, _testable(columns, source, needs))
        # A column that only the server tests need not leave it.
        in_sql = user_sql.words("\n".join([*rest, *(text for _, text in needs.derived.values())]))
        # A condition on a lookup comes after the join.
        in_sql |= needs.usage.mentioned - user_sql.words(source.where or "")
        kept = replace(needs, usage=replace(needs.usage, mentioned=in_sql)).to_load(used)
        names = set(map(fold, [*needs.identifiers, *needs.captions]))
        transfers = {each: _Transfer(kinds[each], fold(each) in names, fold(each) in in_sql) for each in kept}
        picks = [aliased(_encode(columns[each].value, transfers[each]), f"c{at}") for at, each in enumerate(kept)]
        days, file = sql(""), None
        if delivery := source.delivery:
            date = next((originals[each] for each in used if fold(each) == fold(delivery.date or "")), None)
            days = _join_changed_days(cursor, delivery, rows, [originals[each] for each in used], date, tests)
            picks.append(file := name(FILE))
        query = "SELECT $picks FROM $rows AS source $days WHERE $tests LIMIT $most"
        text = sql(query, picks=picks, rows=rows, days=days, tests=all_of(tests), most=needs.first_rows)
        engine.progress.statement(text)
        with engine.borrowing(run(cursor, text).fetch_record_batch()) as batches:
            engine.create(RAW, batches)
    picks = [aliased(_decode(engine, Sql(f"c{at}"), transfers[each]), each) for at, each in enumerate(kept)]
    typed = sql("SELECT $picks FROM $raw", picks=[*picks, file] if file else picks, raw=working(RAW))
    types = dict(zip(kept, engine.columns(typed).values(), strict=False))
    part = LoadedRows(Rows(typed, types), list(originals), file=file)
    return part, " AND ".join(f"({text}\n)" for text in rest) or None


def _join_changed_days(
    cursor: Cursor, delivery: Delivery, rows: Sql, columns: Sequence[str], date: str | None, tests: Sequence[Sql]
) -> Sql:
    """Give a join that keeps the days which the delivery chooses by their checksums, and numbers each in FILE."""
    day = sql("coalesce(left(source.$date::text, 10), '')", date=name(date)) if date else sql("''::text")
    checksums = sql(
        "SELECT $day AS day, count(*) || ' ' || sum(hashtextextended(ROW($columns)::text, 0)) AS checksum\n"
        "FROM $rows AS source WHERE $tests GROUP BY 1",
        day=day,
        columns=[name("source", each) for each in columns],
        rows=rows,
        tests=all_of(tests),
    )
    delivery.read = sorted(delivery.among(dict(run(cursor, checksums).fetchall())))
    join = (
        "JOIN (SELECT day, (number - 1)::integer FROM unnest(ARRAY[$days]::text[]) WITH ORDINALITY AS t(day, number))\n"
        'AS "(chosen)" ("(chosen day)", $file) ON "(chosen day)" = $day'
    )
    return sql(join, days=delivery.read, file=name(FILE), day=day)


class _Transfer(NamedTuple):
    """What decides the form in which a column travels from the server."""

    # Its type, as the server calls it.
    kind: str
    is_name: bool
    # Whether DuckDB works on it, for a condition or an amount.
    is_in_sql: bool


def _testable(columns: Mapping[str, RemoteColumn], source: Source, needs: Needs) -> dict[str, RemoteColumn]:
    """Give the columns that the server can test, since a condition sees their values as the server has them.

    Text that is used as a number or a date gets its type here.
    """
    if not source.can_push_down(needs.usage):
        return {}
    retyped = {each for each in columns if columns[each].exactly and fold(each) in needs.usage.as_number_or_date}
    return {fold(each): column for each, column in columns.items() if each not in retyped}


def _server_column(value: Sql, kind: str) -> RemoteColumn:
    if kind in _DECIMAL:
        return RemoteColumn(sql("$x::numeric", x=value), "DECIMAL")
    if kind.endswith("[]"):
        return RemoteColumn(sql("$x::text[]", x=value), "VARCHAR[]")
    if kind in _NATIVE or kind in _TEMPORAL:
        return RemoteColumn(value, (_NATIVE | _TEMPORAL)[kind])
    return RemoteColumn(sql("$x::text", x=value), "VARCHAR", sql('$x::text COLLATE "C"', x=value))


def _encode(value: Sql, transfer: _Transfer) -> Sql:
    if transfer.kind in _DECIMAL:
        return sql("trim_scale($x)::text" if transfer.is_name or transfer.is_in_sql else "$x::float8", x=value)
    return sql("$x::text", x=value) if transfer.kind in _TEMPORAL else value


def _decode(engine: DuckDB, cell: Sql, transfer: _Transfer) -> Sql:
    """An expression for what arrived, in its type. A numeric is a decimal for SQL, and keeps every digit as a name."""
    if transfer.kind in _TEMPORAL:
        return sql("TRY_CAST($x AS $kind)", x=cell, kind=Sql(_TEMPORAL[transfer.kind]))
    if transfer.kind not in _DECIMAL or not transfer.is_in_sql:
        return cell
    whole, scale, is_finite = engine.row(load("sources/formats/decimal_width", cell=cell, table=working(RAW)))
    if is_finite and whole + scale <= 38 and not (transfer.is_name and scale):
        width = 18 if whole + scale < 10 else 38
        return sql("CAST($x AS DECIMAL($width, $scale))", x=cell, width=width, scale=scale)
    return cell if transfer.is_name else cast(cell, "DOUBLE")


def _find_table(cursor: Cursor, table: str | None) -> Sql:
    """Give the quoted name of the table that `--table` names, in any case and with or without its schema."""
    tables = run(cursor, Sql(_TABLES)).fetchall()
    shortest = {bare if is_visible else f"{schema}.{bare}": quoted for quoted, schema, bare, is_visible in tables}
    spellings = {f"{schema}.{bare}": quoted for quoted, schema, bare, _ in tables} | shortest
    plain = (table or "").replace('"', "")
    if match := spellings.get(plain) or {fold(each): quoted for each, quoted in spellings.items()}.get(fold(plain)):
        return Sql(match)
    raise no_table_error("The PostgreSQL database", table, list(shortest))


def _column_types(cursor: Cursor, source: Sql, columns: Sequence[str]) -> Sequence[str]:
    """Ask for the columns' types. COALESCE sees through a domain, and the outer join gives a row but reads none."""
    kinds = [sql("pg_typeof(coalesce(source.$column, NULL))::text", column=name(each)) for each in columns]
    query = "SELECT $kinds FROM (SELECT) AS one LEFT JOIN (SELECT * FROM $source AS source LIMIT 0) AS source ON true"
    return run(cursor, sql(query, kinds=kinds, source=source)).fetchall()[0]
