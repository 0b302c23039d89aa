"""What the user's SQL does with a source's columns, which tells how a text file's columns should be typed."""

import re
from collections.abc import Iterable

import sqlglot
from sqlglot import exp

from pipeline.sources.columns import Usage
from pipeline.text import fold

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_ARITHMETIC = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Sum, exp.Avg, exp.Round)
_TEXT_FUNCTIONS = (
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.RegexpLike, exp.RegexpFullMatch, exp.RegexpExtract),
    *(exp.RegexpReplace, exp.StartsWith, exp.EndsWith, exp.Contains, exp.Left, exp.Right, exp.Substring, exp.Bracket),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Replace, exp.Split, exp.SplitPart, exp.StrToTime, exp.DPipe),
)
_DATE_FUNCTIONS = (
    *(exp.Year, exp.Quarter, exp.Month, exp.Day),
    *(exp.TimestampTrunc, exp.DateTrunc, exp.Extract, exp.TimeToStr),
)
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([ T].*)?")


def usage_in(texts: Iterable[str], numbers: Iterable[str]) -> Usage:
    """Find how each column is used, in SQL that DuckDB has accepted. Each of `numbers` must give a number."""
    trees = [_tree(text) for text in texts] + [exp.Neg(this=_tree(text).unnest()) for text in numbers]
    nodes = [node for tree in trees for node in tree.walk()]
    uses = [(fold(node.name), _use(node)) for node in nodes if isinstance(node, exp.Column)]
    aliases = [node for node in nodes if isinstance(node, exp.Alias)]
    return Usage(
        mentioned={fold(node.name) for node in nodes if isinstance(node, exp.Identifier)},
        as_text={column for column, use in uses if use == "text"},
        as_number={column for column, use in uses if use == "number"},
        as_date={column for column, use in uses if use == "date"},
        as_number_or_date={column for column, use in uses if use in ("number", "date", "either")},
        renamed={fold(node.alias): fold(node.this.name) for node in aliases if isinstance(node.this, exp.Column)},
        selects_all=any(isinstance(node, exp.Star | exp.Columns | exp.Pivot) for node in nodes),
    )


def _use(column: exp.Column) -> str | None:
    """Say what the expression around a column takes it for: text, a number, a date, or either of the last two."""
    parent = column.parent
    if isinstance(parent, exp.Coalesce) and any(each.is_string and not each.name for each in parent.expressions):
        return "text"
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
