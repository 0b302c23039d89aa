"""A SELECT as a sqlglot tree, written in the order that it reads. The snippets hold no user text."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from sqlglot import exp, parse_one

from pipeline.statements import Sql, render

Snippet = str | None
# The named steps of a WITH clause.
Steps = Mapping[str, exp.Select]


def select(
    *columns: Snippet,
    from_: str,
    joins: Sequence[tuple[str, str]] = (),
    where: Sequence[Snippet] = (),
    group_by: Sequence[str] = (),
    having: str | None = None,
    with_: Steps | None = None,
) -> exp.Select:
    """Parts that are None are left out."""
    tree = exp.Select(expressions=_trees(columns)).from_(_table(from_), copy=False)
    for table, condition in joins:
        tree.join(_table(table), on=_trees([condition])[0], copy=False)
    for condition_tree in _trees(where):
        tree.where(condition_tree, copy=False)
    if group_by:
        tree.group_by(*_trees(group_by), copy=False)
    if having:
        tree.having(*_trees([having]), copy=False)
    for alias, query in (with_ or {}).items():
        tree.with_(alias, query, copy=False)
    return tree


def with_first_column(query: exp.Select, column: str) -> exp.Select:
    return query.select(*_trees([column]), *query.expressions, append=False, copy=False)


def commented(about: str, query: exp.Select) -> Sql:
    """The query as text, under a comment as those in `sql/` are. sqlglot leaves a long sum on one line."""
    wrapped = re.sub(r"(?m)^( *)(.{100,})$", lambda line: line[0].replace(" + ", f"\n{line[1]}  + "), render(query))
    return Sql("".join(f"-- {line}\n" for line in about.splitlines()) + wrapped)


def _trees(snippets: Sequence[Snippet]) -> list[exp.Expr]:
    return [_parsed(each).copy() for each in snippets if each]


@cache
def _parsed(snippet: str) -> exp.Expr:
    return parse_one(snippet, dialect="duckdb")


def _table(snippet: str) -> exp.Table:
    table, _, alias = snippet.partition(" AS ")
    return exp.table_(table, alias=alias or None)
