"""Identifies and names the groups of `--by`. Without that option there is one group, whose key is empty."""

from collections.abc import Sequence

from pipeline.reporting.wording import shorten
from pipeline.statements import Sql, cast, name, sql

# The values of the `--by` columns, as text.
GroupKey = Sequence[str | None]


def group_value(value: str | None) -> str:
    return "(no value)" if value is None else shorten(value)


def group_title(key: GroupKey) -> str:
    return ", ".join(map(group_value, key))


def group_key(by: Sequence[str]) -> Sql:
    """Build the SQL expression that gives a row's `GroupKey`."""
    return sql("CAST([$parts] AS VARCHAR[])", parts=[cast(name(column), "VARCHAR") for column in by])
