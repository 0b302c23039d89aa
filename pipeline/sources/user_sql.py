"""The SQL that a user gives in an option, checked to be what it should be and no more."""

import re
from collections.abc import Sequence

import duckdb

from pipeline.errors import InputError
from pipeline.sources.columns import Usage
from pipeline.statements import Sql


def expression(option: str, text: str) -> Sql:
    """A single expression, wrapped so that it stays one."""
    _one_select(option, f"SELECT {text}\n")
    _one_select(option, f"SELECT ({text}\n)")
    return Sql(f"({text}\n)" if "--" in text else f"({text})")


def query(text: str) -> Sql:
    """A single SELECT, wrapped as a subquery."""
    return Sql("(\n" + re.sub(r"[;\s]+(--[^\n']*)?\s*$", "", _one_select("--query", text)) + "\n)")


def study(texts: Sequence[str], numbers: Sequence[str] = ()) -> Usage:
    """What the SQL does with each column. Each of `numbers` is an expression that must give a number."""
    if not texts and not numbers:
        return Usage()
    from pipeline.sources.usage import usage_in  # It loads sqlglot, which is a twentieth of a short run.

    return usage_in(texts, numbers)


def _one_select(option: str, text: str) -> str:
    try:
        statements = duckdb.extract_statements(text)
    except duckdb.Error as error:
        raise InputError(f"{option} is not valid SQL: {str(error).splitlines()[0].partition(': ')[2]}.") from None
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise InputError(f"{option} must be one {'SELECT' if option == '--query' else 'expression'}, and only that.")
    return statements[0].query
