"""Matching the `--by` groups of new baskets to those that were stored.

Groups are compared as text, since store 7 may be a number in one source and text in another.
"""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.sales import keys
from pipeline.statements import Sql, sql
from pipeline.values import as_key


def group_text(engine: DuckDB, table: Sql, columns: Sequence[Sql]) -> Sql:
    """Write the expression for a row's group: a list with the text of each of these columns of the table."""
    types = engine.columns(sql("SELECT $columns FROM $table", columns=columns, table=table)) if columns else {}
    texts = [as_key(column, kind) for column, kind in zip(columns, types.values(), strict=True)]
    return sql("CAST([$texts] AS VARCHAR[])", texts=texts)


def group_text_of_key(engine: DuckDB, table: Sql, group_key: Sql, by: Sequence[str]) -> Sql:
    """Write the same expression for a table that keeps all the `--by` columns in one struct."""
    return group_text(engine, table, [keys.struct_field(group_key, at) for at in range(len(by))])
