"""Checks that the SQL in an option is one expression or one query, and looks at its words with DuckDB's tokenizer."""

import os
import re
from collections.abc import Sequence, Set
from itertools import pairwise
from pathlib import Path

import duckdb

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError, StatementError
from pipeline.sources.columns import Usage
from pipeline.statements import Sql, all_of, name, sql
from pipeline.text import fold

_RANDOM = r"\b(random|uuid(v\d)?|gen_random_uuid|nextval) ?\(|\b(using sample|tablesample)\b"
_CLOCK = r"\b(now|today|ago|age|getenv|transaction_timestamp) ?\(|\b(get_)?current_(date|time|localtime)|\blocaltime"


def read(file: str | os.PathLike[str]) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def expression(option: str, text: str) -> Sql:
    """Check that the text is a single expression, and wrap it so that it stays one."""
    _one_select(option, f"SELECT {text}\n")
    _one_select(option, f"SELECT ({text}\n)")
    return Sql(f"({text}\n)" if "--" in text else f"({text})")


def is_expression(text: str) -> bool:
    try:
        return bool(expression("", text))
    except InputError:
        return False


def query(text: str) -> Sql:
    """Check that the text is a single SELECT, and wrap it as a subquery."""
    return Sql("(\n" + re.sub(r"[;\s]+(--[^\n']*)?\s*$", "", _one_select("--query", text).query) + "\n)")


def is_pivot(text: str) -> bool:
    """Whether the query's columns depend on its rows, so that it must be run before they are known."""
    return _one_select("--query", text).type.name == "MULTI"


def tokens(text: str) -> list[tuple[int, str]]:
    """List each word, operator and constant, with the byte that it starts at. Comments are left out."""
    data = text.encode()
    spans = pairwise([*duckdb.tokenize(text), (len(data), duckdb.token_type.comment)])
    return [(start, data[start:end].decode().strip()) for (start, kind), (end, _) in spans if kind.name != "comment"]


def words(text: str) -> set[str]:
    """Give the folded words of the SQL, among which are all the names that it mentions."""
    return {fold(word.replace('""', "\0").replace('"', "").replace("\0", '"')) for _, word in tokens(text)}


def conjuncts(condition: str) -> list[str]:
    """Split a condition at its top-level ANDs. The parts keep the user's text, which sqlglot would rewrite."""
    depth, is_in_between, cuts = 0, False, []
    for start, word in ((start, word.upper()) for start, word in tokens(condition)):
        if word[0] in "()[]{}" or word in ("CASE", "END"):
            depth += (word == "CASE") - (word == "END") + sum(map(word.count, "([{")) - sum(map(word.count, ")]}"))
        elif not depth and word == "OR":
            return [condition]
        elif not depth and word == "BETWEEN":
            is_in_between = True
        elif not depth and word == "AND":
            if not is_in_between:
                cuts.append(start)
            is_in_between = False
    data = condition.encode()
    return [data[start:end].decode() for start, end in zip([0, *(cut + 3 for cut in cuts)], [*cuts, None], strict=True)]


def failing(engine: DuckDB, rows: Sql, key: str, condition: str, unknown: Set[str]) -> list[int]:
    """Give the keys of the rows that fail those parts of a condition which need no table, and no `unknown` column."""
    unsure = {*unknown, "select", "columns"}
    parts = [each for each in conjuncts(condition) if words(each).isdisjoint(unsure) and not varies(each, by_row=True)]
    tests = all_of(expression("--where", each) for each in parts)
    query = sql("SELECT $key FROM ($rows) AS source WHERE ($tests) IS NOT TRUE", key=name(key), rows=rows, tests=tests)
    try:
        return [each for (each,) in engine.rows(query)] if parts else []
    except StatementError:  # It fails again on the source's rows, where the message can say more.
        return []


def varies(text: str, *, by_row: bool = False) -> bool:
    """Whether the SQL could give another answer for the same rows: tomorrow or, `by_row`, from one row to the next."""
    spaced = " ".join(word for _, word in tokens(text) if word[0] != "'").lower()
    return bool(re.search(_RANDOM if by_row else f"{_RANDOM}|{_CLOCK}", spaced))


def column_usage(texts: Sequence[str], numbers: Sequence[str] = ()) -> Usage:
    if not texts and not numbers:
        return Usage()
    from pipeline.sources.conditions.usage import usage_in  # It loads sqlglot, which is a twentieth of a short run.

    return usage_in(texts, numbers)


def _one_select(option: str, text: str) -> duckdb.Statement:
    try:
        statements = duckdb.extract_statements(text)
    except duckdb.Error as error:
        raise InputError(
            f"{option} is not valid SQL: {str(error).splitlines()[0].partition(': ')[2]}. In SQL, a column whose name "
            'has a space, or is a keyword, goes in double quotes: "Net Sales".'
        ) from None
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise InputError(f"{option} must be one {'SELECT' if option == '--query' else 'expression'}, and only that.")
    return statements[0]
