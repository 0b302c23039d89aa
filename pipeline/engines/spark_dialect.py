"""Translating DuckDB's SQL to Spark's. sqlglot does most of it, and the rewrites here do what it leaves undone."""

import re
from collections.abc import Callable

import sqlglot
from sqlglot import exp

# Spark has no unsigned types. Signed words hold the same bits, and its shifts do not check for overflow.
_TYPES = {"UBIGINT": "BIGINT", "UINT": "INT", "INT128": "DECIMAL(38, 0)", "TIMESTAMPNTZ": "TIMESTAMP_NTZ"}


def translate(text: str, name_of: Callable[[str], str | None]) -> str:
    """Translate a query. `name_of` gives each working table's name on the cluster."""
    tree = sqlglot.parse_one(text, dialect="duckdb")
    cte_names = {cte.alias for cte in tree.find_all(exp.CTE)}
    for table in tree.find_all(exp.Table):
        if table.name not in cte_names and (cluster_name := name_of(table.name)):
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(table.name)))
            table.set("this", exp.to_identifier(cluster_name))
            table.set("db", None)
    for node in reversed(list(tree.walk())):  # Inner nodes first, so that an outer rewrite takes their results along.
        if (new := _rewrite(node)) is not None:
            node.replace(new)
    return tree.sql("spark", pretty=True, comments=False)


def _rewrite(node: exp.Expr) -> exp.Expr | None:
    """Return the node that Spark needs in place of this one. With None, it stays, perhaps changed in place."""
    match node:
        case exp.Anonymous() if node.name.lower() in _FUNCTIONS:
            return _FUNCTIONS[node.name.lower()](*node.expressions)
        case exp.DataType() if node.this.name in _TYPES:
            return exp.DataType.build(_TYPES[node.this.name], dialect="spark")
        case exp.Bracket(expressions=[exp.Slice() as part]):
            length = exp.Add(this=exp.Sub(this=part.expression, expression=part.this.copy()), expression=exp.convert(1))
            return _call("SLICE", node.this, part.this, length)
        case exp.Bracket(expressions=[exp.Neg()]):  # Only text is counted from its end, which DuckDB does quickest so.
            return _call("RIGHT", node.this, 1)
        case exp.Bracket():
            return _call("TRY_ELEMENT_AT", node.this, node.expressions[0])
        case exp.Identifier() if (outer := node.find_ancestor(exp.Lambda)) and node.arg_key != "expressions":
            # A lambda's position counts from 1 in DuckDB, and from 0 in Spark.
            is_position = [each.name for each in outer.expressions[1:]] == [node.name]
            return exp.paren(exp.Add(this=node.copy(), expression=exp.convert(1))) if is_position else None
        case exp.Window(this=exp.RowNumber()) if not node.args.get("order"):
            node.set("order", exp.Order(expressions=[exp.Ordered(this=exp.null(), nulls_first=True)]))
        case exp.Select() if len(unnested := [each for each in node.selects if isinstance(each.this, exp.Explode)]) > 1:
            # Lists that are unnested side by side. sqlglot would try each member of one with every member of the other.
            zipped = _call("INLINE", _call("ARRAYS_ZIP", *(each.this.this for each in unnested)))
            together = exp.Aliases(this=zipped, expressions=[each.args["alias"] for each in unnested])
            node.set("expressions", [*(each for each in node.selects if each not in unnested), together])
        case exp.ArrayOverlaps():
            return _call("ARRAYS_OVERLAP", node.this, node.expression)
        case exp.CTE():
            node.set("materialized", None)
        case exp.RegexpFullMatch():
            return exp.RegexpLike(this=node.this, expression=exp.convert(rf"\A(?:{node.expression.name})\z"))
        case exp.RegexpReplace() if (replacement := node.args["replacement"]).is_string:
            node.set("replacement", exp.convert(re.sub(r"\\(\d)", r"$\1", replacement.name)))
    return None


def _call(function: str, *arguments: exp.Expr | str | int) -> exp.Expr:
    return exp.Anonymous(this=function, expressions=[exp.convert(each, copy=True) for each in arguments])


def _nfc_normalize(text: exp.Expr) -> exp.Expr:
    """Normalise text to NFC. Spark has no such function, but it ships ICU."""
    composed = _call("JAVA_METHOD", "com.ibm.icu.text.Normalizer", "compose", text, exp.false())
    return exp.case().when(text.is_(exp.null()).not_(), composed)


_FUNCTIONS: dict[str, Callable[..., exp.Expr]] = {
    "list_position": lambda items, item: _call("NULLIF", exp.cast(_call("ARRAY_POSITION", items, item), "INT"), 0),
    "strlen": lambda text: _call("OCTET_LENGTH", text),
    "nfc_normalize": _nfc_normalize,
    "error": lambda message: _call("RAISE_ERROR", message),
}
