"""The one way in which SQL is made: a template, from a file in `sql/` or a short one in Python, with values bound.

DuckDB takes no parameters in views, `ATTACH` or `COMMENT`, so values are quoted here, by type. A plain `str` is
always data; only `Sql` is code.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import LiteralString, TypeAlias


class Hint(Enum):
    """Advice for the query planner. It changes how fast a statement runs, and never its rows."""

    # Join the tables in the order written, and build each hash table on the right side of its join.
    JOINS_AS_WRITTEN = auto()
    # The rows may come in any order, so that no thread need hold back those that it has finished.
    ROWS_IN_ANY_ORDER = auto()


class Sql(str):
    """Text that is known to be SQL, in DuckDB's dialect. A statement has the hints of all its parts."""

    hints: frozenset[Hint] = frozenset()

    def hinted(self, *hints: Hint) -> Sql:
        """The same statement, with these hints added."""
        statement = Sql(self)
        statement.hints = self.hints.union(hints)
        return statement


Value: TypeAlias = "Sql | str | Path | float | Sequence[Value] | None"

_PLACEHOLDER = re.compile(r"\$([a-z_]+)")
_LONE_PLACEHOLDER = re.compile(r"\n *\$([a-z_]+)(?=\n|\Z)")
_PACKAGE = Path(__file__).parent
# A wheel carries `sql/` inside the package; an editable install finds it in the checkout.
DIRECTORY = _PACKAGE / "_sql" if (_PACKAGE / "_sql").is_dir() else _PACKAGE.parent / "sql"


def name(*parts: str) -> Sql:
    """A quoted identifier, qualified when it has several parts."""
    return Sql(".".join('"' + part.replace('"', '""') + '"' for part in parts))


def sql(template: LiteralString, /, **values: Value) -> Sql:
    """A short statement with its `$name` values bound."""
    return _bind(template, values)


def load(path: str, /, **values: Value) -> Sql:
    """The statement in `sql/<path>.sql` with its `$name` values bound."""
    return _bind(_read(path), values)


def render(value: Value) -> Sql:
    """Code as it stands, data as a literal, and a sequence as its members with commas between."""
    match value:
        case Sql():
            return value
        case None:
            return Sql("NULL")
        case str() | Path():
            return Sql("'" + str(value).replace("'", "''") + "'")
        case float():
            return Sql(f"CAST('{value}' AS DOUBLE)")
        case int():
            return Sql(value)
        case _:
            return joined(", ", map(render, value))


def aliased(value: Value, alias: str) -> Sql:
    return joined(" AS ", [render(value), name(alias)])


def cast(value: Value, kind: LiteralString) -> Sql:
    return _with_hints_of(f"CAST({render(value)} AS {kind})", [value])


def joined(separator: LiteralString, parts: Iterable[Sql]) -> Sql:
    parts = list(parts)
    return _with_hints_of(separator.join(parts), parts)


def all_of(conditions: Iterable[Sql]) -> Sql:
    return joined(" AND ", conditions) or Sql("true")


def also(*conditions: Sql | None) -> Sql:
    """Conditions that may be none, to stand after another."""
    return joined("", (sql(" AND $condition", condition=each) for each in conditions if each))


def where(*conditions: Sql | None) -> Sql:
    """A clause of conditions that may be none."""
    return sql("WHERE $all" if any(conditions) else "", all=all_of(filter(None, conditions)))


def stacked(queries: Iterable[Sql]) -> Sql:
    return joined("\nUNION ALL\n", queries)


def as_table(rows: Sequence[Sequence[object]], /, **kinds: LiteralString) -> Sql:
    """A query that gives these rows of plain data, which may be none, with columns of these names and types.

    Each column is one JSON text, which DuckDB reads far faster than a literal for each value.
    """
    template = "unnest(CAST(CAST($values AS JSON) AS $kind[]))"
    columns = [
        aliased(sql(template, values=json.dumps([row[at] for row in rows], ensure_ascii=False), kind=Sql(kind)), column)
        for at, (column, kind) in enumerate(kinds.items())
    ]
    return sql("SELECT $columns", columns=columns)


def headed(head: Sql, query: Sql) -> Sql:
    """A statement such as CREATE TABLE, under its query's comment."""
    return _with_hints_of(re.sub(r"\A(--.*\n)*", lambda comment: f"{comment[0]}{head}\n", query), [query])


def leading(columns: Iterable[Sql]) -> Sql:
    """Columns that may be none, to stand before others in a SELECT list."""
    return joined(" ", (sql("$column,", column=each) for each in columns))


def _bind(template: str, values: dict[str, Value]) -> Sql:
    parts = {each: render(values[each]) for each in _PLACEHOLDER.findall(template)}
    # A line that holds nothing but an empty part goes with it.
    template = _LONE_PLACEHOLDER.sub(lambda found: found[0] if parts[found[1]] else "", template)
    return _with_hints_of(_PLACEHOLDER.sub(lambda found: parts[found[1]], template), parts.values())


def _with_hints_of(text: str, parts: Iterable[Value]) -> Sql:
    return Sql(text).hinted(*(hint for part in parts if isinstance(part, Sql) for hint in part.hints))


@cache
def _read(path: str) -> str:
    return (DIRECTORY / f"{path}.sql").read_text(encoding="utf-8").strip()
