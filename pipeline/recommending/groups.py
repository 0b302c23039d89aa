"""Groups are matched as text, since store 7 may be a number in one source and text in another."""

from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales import keys
from pipeline.statements import Sql, leading, load, sql
from pipeline.values import as_key


def text(parts: Sequence[tuple[Sql, str]]) -> Sql:
    """From each column, with its type."""
    return sql("CAST([$texts] AS VARCHAR[])", texts=[as_key(each, kind) for each, kind in parts])


def as_text(engine: DuckDB, table: WorkingTable, key: Sql, columns: int) -> Sql:
    """From a group's key in that table."""
    parts = [keys.part(key, at) for at in range(columns)]
    kinds = engine.columns(sql("SELECT $parts 0 FROM $table", parts=leading(parts), table=table)).values()
    return text(list(zip(parts, kinds, strict=False)))


def present_items(engine: DuckDB, names: WorkingTable, columns: int) -> WorkingTable:
    """(item_id, group_text, item)"""
    group = as_text(engine, names, sql("group_key"), columns)
    return engine.create("present_items", load("recommending/present_items", item_names=names, group=group))
