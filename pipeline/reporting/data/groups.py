"""The groups of `--by`, which are one without it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.reporting.wording import clipped
from pipeline.statements import Sql, cast, load, name, sql

if TYPE_CHECKING:
    from pipeline.results.catalog import Catalog

NO_VALUE = "(no value)"
# The values of the `--by` columns, as text. It is empty without them.
GroupKey = tuple[str | None, ...]


def group_value(value: str | None) -> str:
    return NO_VALUE if value is None else clipped(value)


def group_title(key: GroupKey) -> str:
    return ", ".join(map(group_value, key))


def group_key(by: Sequence[str]) -> Sql:
    return sql("CAST([$parts] AS VARCHAR[])", parts=[cast(name(column), "VARCHAR") for column in by])


def group_sizes(stored: Catalog, by: Sequence[str]) -> Sql:
    """(group_key, baskets)"""
    if stored.has("transactions"):
        table, baskets = stored["transactions"], sql("count(*)")
    else:
        table, baskets = stored["items"], sql("CAST(round(max(count / support)) AS BIGINT)")
    return load("reporting/data/group_sizes", group=group_key(by), table=table, baskets=baskets)
