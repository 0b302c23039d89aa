"""What the user's SQL does with a source's columns, which tells how a text file's columns should be typed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import duckdb
import sqlglot
from sqlglot import exp

from pipeline.errors import InputError
from pipeline.sources.columns import fold
from pipeline.statements import Sql

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_ARITHMETIC = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Sum, exp.Avg, exp.Round)
_TEXT_FUNCTIONS = (
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.RegexpLike, exp.RegexpFullMatch, exp.RegexpExtract),
    *(exp.RegexpReplace, exp.StartsWith, exp.EndsWith, exp.Contains, exp.Left, exp.Right, exp.Substring, exp.Bracket),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Replace, exp.Split, exp.SplitPart, exp.StrToTime, exp.DPipe),
)
_DATE_FUNCTIONS = (
    exp.Year,
    exp.Month,
    exp.Day,
    exp.Quarter,
    exp.TimestampTrunc,
    exp.DateTrunc,
    exp.Extract,
    exp.TimeToStr,
)
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([ T].*)?")


@dataclass(frozen=True)
class Usage:
    """Folded column names, by what is done with them."""

    mentioned: set[str]
    as_text: set[str]
    as_number: set[str]
    as_date: set[str]
    # Added or subtracted, which suits numbers and dates alike.
    as_either: set[str]
    # For each alias in a query, the column that it renames.
    renamed: dict[str, str]
    selects_all: bool

    def origins(self, columns: Iterable[str]) -> set[str]:
        """The columns, and those that a query renames to them."""
        found = {fold(column) for column in columns}
        while new := {self.renamed[column] for column in found & self.renamed.keys()} - found:
            found |= new
        return found


def expression(option: str, text: str) -> Sql:
    """The user's SQL, checked to be a single expression, and wrapped so that it stays one."""
    _one_select(option, f"SELECT {text}\n")
    _one_select(option, f"SELECT ({text}\n)")
    return Sql(f"({text}\n)" if "--" in text else f"({text})")


def query(text: str) -> Sql:
    return Sql("(\n" + re.sub(r"[;\s]+(--[^\n']*)?\s*$", "", _one_select("--query", text)) + "\n)")


def study(texts: Iterable[str], numbers: Iterable[str] = ()) -> Usage:
    """Look through SQL that DuckDB has accepted. Each of `numbers` is an expression that must give a number."""
    trees = [_tree(text) for text in texts] + [exp.Neg(this=_tree(text).unnest()) for text in numbers]
    nodes = [node for tree in trees for node in tree.walk()]
    uses = [(fold(node.name), _use(node)) for node in nodes if isinstance(node, exp.Column)]
    aliases = [node for node in nodes if isinstance(node, exp.Alias)]
    return Usage(
        mentioned={fold(node.name) for node in nodes if isinstance(node, exp.Identifier)},
        as_text={column for column, use in uses if use == "text"},
        as_number={column for column, use in uses if use == "number"},
        as_date={column for column, use in uses if use == "date"},
        as_either={column for column, use in uses if use == "either"},
        renamed={fold(node.alias): fold(node.this.name) for node in aliases if isinstance(node.this, exp.Column)},
        selects_all=any(isinstance(node, exp.Star | exp.Columns | exp.Pivot) for node in nodes),
    )


def _use(column: exp.Column) -> str | None:
    parent = column.parent
    if isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.TEXT_TYPES):
        return "text"
    if isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        return "date"
    for use, kinds in (("text", _TEXT_FUNCTIONS), ("number", _ARITHMETIC), ("date", _DATE_FUNCTIONS)):
        if isinstance(parent, kinds):
            return use
    if isinstance(parent, exp.Add | exp.Sub):
        return "either"
    if not isinstance(parent, _COMPARISONS):
        return None
    others = list(parent.iter_expressions())
    if any(other.is_number for other in others):
        return "number"
    if literals := [other.name for other in others if other.is_string]:
        is_ordering = not isinstance(parent, exp.EQ | exp.NEQ | exp.In)
        if all(map(_DATE.fullmatch, literals)):
            return "date"
        # '9' < '10' is meant as numbers.
        return None if is_ordering and all(re.fullmatch(r"-?[\d.]+", each) for each in literals) else "text"
    return None


def _tree(text: str) -> exp.Expr:
    # sqlglot lags behind DuckDB's grammar. What it cannot follow is typed from its values alone.
    try:
        return sqlglot.parse_one(text, dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        words = re.findall(r'"([^"]+)"|(\w+)', text)
        return exp.Tuple(expressions=[exp.Star(), *(exp.to_identifier(quoted or bare) for quoted, bare in words)])


def _one_select(option: str, text: str) -> str:
    try:
        statements = duckdb.extract_statements(text)
    except duckdb.Error as error:
        raise InputError(f"{option} is not valid SQL: {str(error).splitlines()[0].partition(': ')[2]}.") from None
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise InputError(f"{option} must be one {'SELECT' if option == '--query' else 'expression'}, and only that.")
    return statements[0].query
