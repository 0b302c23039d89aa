"""Predicate pushdown: finds the parts of `--where` that surely mean on PostgreSQL and Spark what they mean in DuckDB.

A translated condition can run, and mean something else: text sorts otherwise, `/` and `round` round otherwise, and a
`real` compares as a double. So nothing is translated. A column may be compared with a constant of its own kind, which
DuckDB works out, and such tests may be joined by AND, OR and NOT. DuckDB itself evaluates every other condition.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from pipeline.engines.duck import DuckDB
from pipeline.errors import StatementError
from pipeline.sources.conditions import user_sql
from pipeline.statements import Sql, render, sql
from pipeline.text import fold
from pipeline.values import is_number

_OPERATORS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_INSTANT = "TIMESTAMP WITH TIME ZONE"
_CONSTANT = (exp.Literal, exp.Cast, exp.DataType, exp.Interval, exp.Var, exp.Add, exp.Sub, exp.Paren, exp.CurrentDate)
# A double holds so many digits, however it is rounded.
_NUMBER = re.compile(r"-?(?=[\d.]{1,15}$)\d+(\.\d+)?")
# Every encoding has these, and no dialect takes one for an escape.
_TEXT = re.compile(r"[ -\[\]-~]*")


@dataclass(frozen=True)
class RemoteColumn:
    """A column on the server or the cluster."""

    value: Sql
    # Its type, as DuckDB calls it.
    kind: str
    # For text whose collation may call unlike text equal: the same, compared byte by byte.
    exactly: Sql | None = None


class _NotPortableError(Exception):
    """A condition could mean something else on the other engine."""


def split(local: DuckDB, where: str | None, columns: Mapping[str, RemoteColumn]) -> tuple[list[Sql], list[str]]:
    """Split a condition into tests for the other engine, and texts left for DuckDB. `columns` are by folded name."""
    writer, portable, rest = _PortableWriter(local, columns), [], []
    for text in user_sql.conjuncts(where) if where else ():
        try:
            portable.append(writer.test(sqlglot.parse_one(text, dialect="duckdb"), is_top=True))
        except (_NotPortableError, StatementError, sqlglot.errors.SqlglotError):
            rest.append(text)
    return portable, rest


@dataclass(frozen=True)
class _PortableWriter:
    """Writes a parsed condition as SQL that every engine reads alike, or raises `_NotPortableError`."""

    local: DuckDB
    columns: Mapping[str, RemoteColumn]

    def test(self, node: exp.Expr, *, is_top: bool = False) -> Sql:
        match node:
            case exp.Paren():
                return self.test(node.this, is_top=is_top)
            case exp.And() | exp.Or():
                both = "($a AND $b)" if isinstance(node, exp.And) else "($a OR $b)"
                return sql(both, a=self.test(node.this), b=self.test(node.expression))
            case exp.Not():
                return sql("(NOT $test)", test=self.test(node.this))
            case exp.Is(expression=exp.Null()) if _has_only(node, "this", "expression"):
                return sql("($x IS NULL)", x=self._column(node.this).value)
            case exp.Column() if self._column(node).kind == "BOOLEAN":
                return self._column(node).value
            case exp.Between() if _has_only(node, "this", "low", "high"):
                low = self._comparison(node.this, ">=", [node.args["low"]])
                high = self._comparison(node.this, "<=", [node.args["high"]])
                return sql("($low AND $high)", low=low, high=high)
            case exp.In() if _has_only(node, "this", "expressions"):
                return self._comparison(node.this, "IN", node.expressions, is_top=is_top)
            case _ if type(node) in _OPERATORS:
                return self._comparison(node.this, _OPERATORS[type(node)], [node.expression], is_top=is_top)
        raise _NotPortableError

    def _comparison(self, left: exp.Expr, operator: str, right: list[exp.Expr], *, is_top: bool = False) -> Sql:
        column = self._column(left)
        if not right or (column.kind == "VARCHAR" and operator not in ("=", "<>", "IN")):
            raise _NotPortableError
        if operator == "IN" and len({each.is_string for each in right}) > 1:
            raise _NotPortableError
        constants = [self._constant(each, column.kind) for each in right]
        test = "$exact $operator ($constants)"
        # A test that the server's index can answer comes first, where all that it could do is let more through.
        if column.exactly and is_top and operator != "<>":
            test = "$x $operator ($constants) AND " + test
        exact = column.exactly or column.value
        return sql(f"({test})", x=column.value, exact=exact, operator=Sql(operator), constants=constants)

    def _column(self, node: exp.Expr) -> RemoteColumn:
        if not isinstance(node, exp.Column) or node.table.lower() not in ("", "source") or node.db:
            raise _NotPortableError
        if not (column := self.columns.get(fold(node.name))):
            raise _NotPortableError
        return column

    def _constant(self, node: exp.Expr, kind: str) -> Sql:
        text = node.sql("duckdb")
        if is_number(kind) and kind != "FLOAT" and _NUMBER.fullmatch(text):
            return Sql(text)
        if kind == "VARCHAR" and node.is_string and _TEXT.fullmatch(node.name):
            return render(node.name)
        if kind == "BOOLEAN" and isinstance(node, exp.Boolean):
            return Sql(text)
        if kind in ("DATE", "TIMESTAMP", _INSTANT) and all(isinstance(each, _CONSTANT) for each in node.walk()):
            return self._temporal_constant(Sql(text), kind, is_text=node.is_string)
        raise _NotPortableError

    def _temporal_constant(self, constant: Sql, kind: str, *, is_text: bool) -> Sql:
        """Evaluate a date or a time as DuckDB would: text takes the column's type, and a date means its midnight."""
        constant_kind = kind if is_text else self.local.columns(sql("SELECT $x AS x", x=constant))["x"]
        if constant_kind not in ("DATE", "TIMESTAMP", kind):
            raise _NotPortableError
        value = sql("CAST($x AS $kind)", x=constant, kind=Sql(constant_kind if kind == "DATE" else kind))
        query = "SELECT CAST(timezone('UTC', $x) AS VARCHAR)" if kind == _INSTANT else "SELECT CAST($x AS VARCHAR)"
        ((text,),) = self.local.rows(sql(query, x=value), is_shown=False)
        if not re.fullmatch(r"(19|2\d)\d\d-[\d :.-]+", text or ""):
            raise _NotPortableError
        if kind == _INSTANT:
            return sql("CAST($text AS TIMESTAMPTZ)", text=f"{text}+00:00")
        return sql("CAST($text AS $kind)", text=text, kind=sql("TIMESTAMP") if " " in text else sql("DATE"))


def _has_only(node: exp.Expr, *arguments: str) -> bool:
    return not any(value for key, value in node.args.items() if key not in arguments)
