"""Choosing the type in which each column goes to PostgreSQL. Types have DuckDB's names, unless marked otherwise."""

from collections.abc import Mapping
from importlib import metadata

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.exporting.flat import FlatTable
from pipeline.exporting.ownership import ServerColumn
from pipeline.statements import Sql, name, sql
from pipeline.values import is_integer, is_number

_WIDEST_INTEGER = "DECIMAL(38, 0)"
# The server's names. Any other type goes as text.
_SERVER_TYPES = {
    **{each: each.lower() for each in ("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DATE", "TIMESTAMP WITH TIME ZONE")},
    **{"DOUBLE": "double precision", "FLOAT": "real", "TIMESTAMP": "timestamp without time zone", "DECIMAL": "numeric"},
}
_BY_SERVER_TYPE = {theirs: ours for ours, theirs in _SERVER_TYPES.items()} | {"numeric": _WIDEST_INTEGER}


def on_server(kind: str) -> str:
    return _SERVER_TYPES.get(kind.partition("(")[0], "text")


def choose(engine: DuckDB, table: FlatTable, present: Mapping[str, ServerColumn]) -> dict[str, str]:
    """Choose the type of each column. `present` has the columns that the server's table has already."""
    types = {column: _sendable_type(kind) for column, kind in engine.columns(table.query).items()}
    for column, kind in types.items():
        if (old := present.get(column)) and old.kind != on_server(kind):
            types[column] = _reconcile(engine, table, column, kind, _BY_SERVER_TYPE.get(old.kind, "VARCHAR"))
        if _is_temporal(types[column]):
            _check_finite(engine, table, column, types[column])
    if any(kind.startswith("DECIMAL") for kind in types.values()):
        _check_driver()
    return types


def _sendable_type(kind: str) -> str:
    if kind.partition("(")[0] in _SERVER_TYPES:
        return kind
    if is_integer(kind):
        return _WIDEST_INTEGER if kind in ("UBIGINT", "HUGEINT", "UHUGEINT") else "BIGINT"
    return "TIMESTAMP" if kind.startswith("TIMESTAMP") else "VARCHAR"


def _reconcile(engine: DuckDB, table: FlatTable, column: str, new: str, old: str) -> str:
    """Keep the old type if it holds the new values exactly. Otherwise choose one that the old values can be cast to."""
    is_alike = (is_number(new) and is_number(old)) or (_is_temporal(new) and _is_temporal(old))
    if old == "VARCHAR" or not (is_alike or new == "VARCHAR"):
        return "VARCHAR"
    changed = "TRY_CAST(TRY_CAST($x AS $old) AS $new) IS DISTINCT FROM CAST($x AS $new)"
    return new if _has_row(engine, table, sql(changed, x=name(column), old=Sql(old), new=Sql(new))) else old


def _check_finite(engine: DuckDB, table: FlatTable, column: str, kind: str) -> None:
    """Refuse infinite dates and times, which the driver would write as days far in the future."""
    if _has_row(engine, table, sql("isinf(CAST($x AS $kind))", x=name(column), kind=Sql(kind))):
        raise InputError(
            f"{table.name}.{column} holds an infinite date or time, which cannot be sent to PostgreSQL. "
            "Replace it with NULL, or with a day such as 9999-12-31."
        )


def _check_driver() -> None:
    """Refuse a driver that spoils decimals. An upgrade of basketry without its extra leaves one in place."""
    version = metadata.version("adbc-driver-postgresql")
    if tuple(map(int, version.split(".")[:2])) < (1, 12):
        raise InputError(
            f"The PostgreSQL driver {version} writes some decimals wrongly. "
            'In the clone, run: pip install ".[postgres]"'
        )


def _has_row(engine: DuckDB, table: FlatTable, condition: Sql) -> bool:
    return bool(engine.rows(sql("SELECT 1 FROM (\n$rows\n) WHERE $test LIMIT 1", rows=table.query, test=condition)))


def _is_temporal(kind: str) -> bool:
    return kind.startswith(("DATE", "TIMESTAMP"))
