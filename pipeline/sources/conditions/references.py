"""Finds the tables and the files that a user's SQL names, and whether it looks beyond one row."""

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
    # (schema, table) pairs, with an empty schema where none is named. The SQL's own CTEs are left out.
    tables: list[tuple[str, str]]
    files: list[str]
    # Whether there could be others.
    is_partial: bool


def named_in(text: str) -> References:
    """Find the tables and files that a script, a query or an expression reads."""
    if not (script := _parse(text)):
        literals = [each.replace("''", "'") for each in re.findall(r"'((?:''|[^'])*)'", text)]
        return References([], [each for each in literals if _FILE.fullmatch(each) and not is_address(each)], True)
    ctes = {cte.alias.lower() for cte in script.find_all(exp.CTE)}
    tables, files, is_partial = [], list[str](), False
    for table in script.find_all(exp.Table):
        if paths := [each.name for each in _files(table)]:
            files += [each for each in paths if not is_address(each)]
            is_partial |= any(map(is_address, paths))
        elif not isinstance(table.this, exp.Identifier):
            is_partial |= not isinstance(table.this, _GENERATORS)
        elif table.db or table.name.lower() not in ctes:
            tables.append((table.db.lower(), table.name.lower()))
    return References(tables, files, is_partial)


def replace_paths(text: str, place: Callable[[str], str]) -> str:
    """Replace each file's name in the SQL with what `place` gives for it, and leave the rest of the text as it is."""
    if not (script := _parse(text)):
        return text
    nodes = [each for table in script.find_all(exp.Table) for each in _files(table)]
    nodes += [each for copy in script.find_all(exp.Copy) for each in copy.args["files"]]
    for node in sorted((each for each in nodes if "start" in each.meta), key=lambda node: -node.meta["start"]):
        start, end = node.meta["start"], node.meta["end"] + 1
        text = text[:start] + (name if text[start] == '"' else render)(place(node.name)) + text[end:]
    return text


def is_row_by_row(text: str, *, is_query: bool) -> bool:
    """Whether what the SQL gives for a row of `source` surely depends on no other row, and on no other table.

    A function that sqlglot does not know could still be an aggregate or a macro.
    """
    if not (script := _parse(text)) or not (parts := script.expressions[:1]):
        return False
    if is_query:
        clauses = {clause: part for clause, part in parts[0].args.items() if part}
        table = clauses["from_"].this if "from_" in clauses else None
        if not (
            isinstance(table, exp.Table)
            and table.name.lower() == "source"
            and {key for key, part in table.args.items() if part} <= {"this", "alias"}
            and clauses.keys() <= {"expressions", "from_", "where"}
        ):
            return False
        parts = [*parts[0].expressions, *filter(None, [clauses.get("where")])]
    return not any(each.find(exp.Query, exp.Table, exp.Window, exp.AggFunc) for each in parts)


def unknown_functions(text: str) -> set[str]:
    """Find the functions that the SQL calls, and that sqlglot does not know."""
    return {call.name.lower() for call in script.find_all(exp.Anonymous)} if (script := _parse(text)) else set()


def _files(table: exp.Table) -> Iterator[exp.Expr]:
    """Find the file names in a table reference, such as `'a.csv'` or `read_parquet(['a', 'b'])`."""
    match table.this:
        case exp.Identifier(quoted=True) if not table.db and _FILE.fullmatch(table.name):
            yield table.this
        case exp.Func() as call if _READER.fullmatch(call.name if isinstance(call, exp.Anonymous) else call.sql_name()):
            first = next(call.iter_expressions(), None)
            given = first.expressions if isinstance(first, exp.Array) else [first]
            yield from (each for each in given if each and each.is_string)


def _parse(text: str) -> exp.Expr | None:
    """Parse statements into one tree, or give None if sqlglot cannot. It lags behind DuckDB's grammar."""
    try:
        trees = [tree for tree in sqlglot.parse(text, dialect="duckdb") if tree]
    except sqlglot.errors.SqlglotError:
        return None
    return None if any(isinstance(tree, exp.Command) for tree in trees) else exp.Tuple(expressions=trees)
