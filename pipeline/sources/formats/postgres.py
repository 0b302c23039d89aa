"""A PostgreSQL table or query. The server picks the columns and tests what it surely can. Rows come as Arrow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.postgres import run, transaction
from pipeline.errors import InputError
from pipeline.sources.columns import FILE, RAW, Needs, Part, Rows, Usage, check_present, name_columns
from pipeline.sources.conditions import portable, user_sql
from pipeline.sources.delivery import Delivery
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, all_of, cast, load, name, sql
from pipeline.text import fold, listed, suggestion

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

# By their names in DuckDB. These arrive as they are.
_NATIVE = {
    **{"smallint": "SMALLINT", "integer": "INTEGER", "bigint": "BIGINT", "real": "FLOAT", "double precision": "DOUBLE"},
    **{"boolean": "BOOLEAN", "bytea": "BLOB"},
}
# These come as text, and get their types back here: the driver would turn infinity into a date.
_MOMENTS = {
    **{"date": "DATE", "time without time zone": "TIME"},
    **{"timestamp without time zone": "TIMESTAMP", "timestamp with time zone": "TIMESTAMP WITH TIME ZONE"},
}
_EXACT = ("numeric", "money")
# Any other type, such as uuid, is text.
_TABLES = """
    SELECT format('%I.%I', nspname, relname), nspname::text, relname::text, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1"""


def load_rows(engine: DuckDB, source: Source, needs: Needs, use: Usage) -> tuple[Part, str | None]:
    """Copy the rows into a working table. Also gives what is left of `--where`, for DuckDB to finish."""
    assert source.postgres
    with transaction(source.postgres, engine.timezone, "give the rows") as cursor:
        rows = Sql(f"(\n{source.query.strip().rstrip(';')}\n)") if source.query else _find(cursor, source.table)
        described = run(cursor, sql("SELECT * FROM $rows AS source LIMIT 0", rows=rows)).description or ()
        given = [column[0] for column in described]
        originals = dict(zip(name_columns(given, "The source"), given, strict=True))
        check_present(needs.named, originals, source.table or "the query")
        used = needs.among(originals, use.mentioned, takes_all=use.selects_all) or list(originals)[:1]
        kinds = dict(zip(used, _types(cursor, rows, [originals[each] for each in used]), strict=True))
        columns = {each: _column(name(originals[each]), kind) for each, kind in kinds.items()}
        tests, rest = portable.split(engine, source.where, _as_they_are(columns, source, use))
        judged = user_sql.words("\n".join([*rest, *(text for _, text in needs.derived.values())]))
        judged |= use.mentioned - user_sql.words(source.where or "")  # A condition on a lookup comes after the join.
        kept = needs.among(used, judged, takes_all=use.selects_all) or used[:1]
        names = set(map(fold, [*needs.identifiers, *needs.captions]))
        roles = {each: _Role(kinds[each], fold(each) in names, fold(each) in judged) for each in kept}
        picks = [aliased(_sent(columns[each].value, roles[each]), f"c{at}") for at, each in enumerate(kept)]
        days = None
        if delivery := source.delivery:
            date = next((originals[each] for each in used if fold(each) == fold(delivery.date or "")), None)
            days = _changed_days(cursor, delivery, rows, [originals[each] for each in used], date, tests)
            picks.append(name(FILE))
        query = "SELECT $picks FROM $rows AS source $days WHERE $tests LIMIT $most"
        text = sql(query, picks=picks, rows=rows, days=days or sql(""), tests=all_of(tests), most=needs.first_rows)
        engine.progress.statement(text)
        with engine.borrowing(run(cursor, text).fetch_record_batch()) as sent:
            engine.create(RAW, sent)
    picks = [aliased(_received(engine, sql("c$at", at=at), roles[each]), each) for at, each in enumerate(kept)]
    file = name(FILE) if days else None
    typed = sql("SELECT $picks FROM $raw", picks=[*picks, *filter(None, [file])], raw=working(RAW))
    part = Part(Rows(typed, dict(zip(kept, engine.columns(typed).values(), strict=False))), list(originals), file=file)
    return part, " AND ".join(f"({text}\n)" for text in rest) or None


def _changed_days(
    cursor: Cursor, delivery: Delivery, rows: Sql, columns: Sequence[str], date: str | None, tests: Sequence[Sql]
) -> Sql:
    """A join that keeps the days which the delivery chooses by their checksums, and gives each its number."""
    day = sql("coalesce(left(source.$date::text, 10), '')", date=name(date)) if date else sql("''::text")
    values = {"rows": rows, "day": day, "tests": all_of(tests)}
    query = load("sources/formats/day_checksums", columns=[name("source", each) for each in columns], **values)
    delivery.read = sorted(delivery.among(dict(run(cursor, query).fetchall())))
    return load("sources/formats/chosen_days", days=delivery.read, day=day, file=name(FILE))


class _Role(NamedTuple):
    # As the server calls it.
    kind: str
    is_name: bool
    # Whether DuckDB works on it, for a condition or an amount.
    is_judged: bool


def _as_they_are(columns: Mapping[str, portable.Column], source: Source, use: Usage) -> dict[str, portable.Column]:
    """The columns whose values a condition sees as the server has them. Text that is used as a number or a date gets
    its type here, and a condition that selects from `source` needs all of its rows."""
    if source.notation.nulls or "source" in use.mentioned:
        return {}
    return {fold(each): it for each, it in columns.items() if not (it.exactly and fold(each) in use.as_quantity)}


def _column(value: Sql, kind: str) -> portable.Column:
    if kind in _EXACT:
        return portable.Column(sql("$x::numeric", x=value), "DECIMAL")
    if kind.endswith("[]"):
        return portable.Column(sql("$x::text[]", x=value), "VARCHAR[]")
    if kind in _NATIVE or kind in _MOMENTS:
        return portable.Column(value, (_NATIVE | _MOMENTS)[kind])
    return portable.Column(sql("$x::text", x=value), "VARCHAR", sql('$x::text COLLATE "C"', x=value))


def _sent(value: Sql, role: _Role) -> Sql:
    if role.kind in _EXACT:
        return sql("trim_scale($x)::text" if role.is_name or role.is_judged else "$x::float8", x=value)
    return sql("$x::text", x=value) if role.kind in _MOMENTS else value


def _received(engine: DuckDB, cell: Sql, role: _Role) -> Sql:
    """A numeric that SQL works on is a decimal. One that names something keeps its digits, as text if need be."""
    if role.kind in _MOMENTS:
        return sql("TRY_CAST($x AS $kind)", x=cell, kind=Sql(_MOMENTS[role.kind]))
    if role.kind not in _EXACT or not role.is_judged:
        return cell
    whole, scale, is_finite = engine.row(load("sources/formats/decimal_width", cell=cell, table=working(RAW)))
    if is_finite and whole + scale <= 38 and not (role.is_name and scale):
        width = 18 if whole + scale < 10 else 38
        return sql("CAST($x AS DECIMAL($width, $scale))", x=cell, width=width, scale=scale)
    return cell if role.is_name else cast(cell, "DOUBLE")


def _find(cursor: Cursor, wanted: str | None) -> Sql:
    tables = run(cursor, Sql(_TABLES)).fetchall()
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
    return run(cursor, sql(query, kinds=kinds, source=source)).fetchall()[0]
