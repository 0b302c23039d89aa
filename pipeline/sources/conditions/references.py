"""The tables and the files that a user's SQL names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from pipeline.sources.source import is_address
from pipeline.statements import name, render

# DuckDB takes such a name for a file, if no table has it.
_FILE = re.compile(r"(?i).*\.(csv|tsv|parquet|json|jsonl|ndjson|txt|xlsx|duckdb|db)(\.(gz|zst))?|.*/.*")
_READER = re.compile(r"(?i)read_\w+|\w+_scan|parquet_\w+|sniff_csv|glob")
_GENERATORS = (exp.GenerateSeries, exp.Unnest, exp.Explode)


@dataclass(frozen=True)
class References:
    # A schema, which is empty where none is named, and a table. Those that the SQL itself makes are left out.
    tables: list[tuple[str, str]]
    files: list[str]
    # Whether there could be others.
    is_partial: bool


def named_in(text: str) -> References:
    """`text` is a script, a query or an expression."""
    if (trees := _trees(text)) is None:
        literals = [found.replace("''", "'") for found in re.findall(r"'((?:''|[^'])*)'", text)]
        return References([], [each for each in literals if _FILE.fullmatch(each) and not is_address(each)], True)
    nodes = [node for tree in trees for node in tree.walk()]
    local = {node.alias.lower() for node in nodes if isinstance(node, exp.CTE)}
    tables, files, is_partial = [], list[str](), False
    for table in (node for node in nodes if isinstance(node, exp.Table)):
        if found := [each.name for each in _files(table)]:
            files += [each for each in found if not is_address(each)]
            is_partial |= any(map(is_address, found))
        elif not isinstance(table.this, exp.Identifier):
            is_partial |= not isinstance(table.this, _GENERATORS)
        elif table.db or table.name.lower() not in local:
            tables.append((table.db.lower(), table.name.lower()))
    return References(tables, files, is_partial)


def placed(text: str, place: Callable[[str], str]) -> str:
    """The SQL in the user's own words, but with each file's name put through `place`."""
    nodes = [each for tree in _trees(text) or () for table in tree.find_all(exp.Table) for each in _files(table)]
    nodes += [each for tree in _trees(text) or () for copy in tree.find_all(exp.Copy) for each in copy.args["files"]]
    for node in sorted((each for each in nodes if "start" in each.meta), key=lambda node: -node.meta["start"]):
        start, end = node.meta["start"], node.meta["end"] + 1
        text = text[:start] + (name if text[start] == '"' else render)(place(node.name)) + text[end:]
    return text


def is_row_by_row(text: str, *, is_query: bool) -> bool:
    """Whether what the SQL gives for a row of `source` surely depends on no other row, and on no other table.

    A function that sqlglot does not know could still be an aggregate or a macro.
    """
    if not (trees := _trees(text)):
        return False
    inner, clauses = [trees[0]], {clause: part for clause, part in trees[0].args.items() if part}
    if is_query:
        table = clauses["from_"].this if "from_" in clauses else None
        if not (
            isinstance(table, exp.Table)
            and table.name.lower() == "source"
            and {key for key, part in table.args.items() if part} <= {"this", "alias"}
            and clauses.keys() <= {"expressions", "from_", "where"}
        ):
            return False
        inner = [*trees[0].expressions, *filter(None, [clauses.get("where")])]
    return not any(each.find(exp.Query, exp.Table, exp.Window, exp.AggFunc) for each in inner)


def unknown_functions(text: str) -> set[str]:
    return {call.name.lower() for tree in _trees(text) or () for call in tree.find_all(exp.Anonymous)}


def _files(table: exp.Table) -> Iterator[exp.Expr]:
    match table.this:
        case exp.Identifier(quoted=True) if not table.db and _FILE.fullmatch(table.name):
            yield table.this
        case exp.Func() as call if _READER.fullmatch(call.name if isinstance(call, exp.Anonymous) else call.sql_name()):
            first = next(call.iter_expressions(), None)
            given = first.expressions if isinstance(first, exp.Array) else [first]
            yield from (each for each in given if each and each.is_string)


def _trees(text: str) -> list[exp.Expr] | None:
    """None for what sqlglot cannot follow, since it lags behind DuckDB's grammar."""
    try:
        trees = [tree for tree in sqlglot.parse(text, dialect="duckdb") if tree]
    except sqlglot.errors.SqlglotError:
        return None
    return None if any(isinstance(tree, exp.Command) for tree in trees) else trees
