"""A column's values as text and as keys."""

from collections.abc import Sequence
from functools import cache

from sqlglot import exp, parse_one

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Table, column
from pipeline.statements import name, sql
from pipeline.text import counted

_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_FRACTIONS = ("FLOAT", "DOUBLE", "DECIMAL")
_OUTER_SPACE = r"'^[\s\p{Z}\x{200b}\x{feff}]+|[\s\p{Z}\x{200b}\x{feff}]+$'"
# Most values are plain ASCII with no space at either end, and that is far quicker to see than to mend.
_IS_PLAIN = "ASCII(:x) > 32 AND STRLEN(:x) = LENGTH(:x) AND RIGHT(:x, 1) > ' '"
_TIDIED = f"NULLIF(NFC_NORMALIZE(REGEXP_REPLACE(:x, {_OUTER_SPACE}, '', 'g')), '')"
_TEXT = f"CASE WHEN {_IS_PLAIN} THEN :x ELSE {_TIDIED} END"
_KEY = (
    f"CASE WHEN {_IS_PLAIN} AND NOT CONTAINS(:x, '.0') THEN :x "
    rf"ELSE REGEXP_REPLACE({_TIDIED}, '^(-?\d+)\.0{{1,2}}$', '\1') END"
)
_FRACTION = (
    "CASE WHEN ISNAN(:x) THEN NULL WHEN :x = FLOOR(:x) AND ABS(:x) < 1e18 THEN CAST(CAST(:x AS BIGINT) AS VARCHAR) "
    "ELSE CAST(:x AS VARCHAR) END"
)


def is_integer(kind: str) -> bool:
    return kind.removeprefix("U") in _INTEGERS


def is_number(kind: str) -> bool:
    return is_integer(kind) or (kind.startswith(_FRACTIONS) and not is_nested(kind))


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))


def check_plain(option: str, column: str, kind: str) -> None:
    if is_nested(kind):
        hint = " For a column of item lists, use --layout list." if kind.endswith("]") else ""
        raise InputError(f"{option}: {column} holds a {kind} in each row, where one value is needed.{hint}")


def as_text(value: exp.Expr, kind: str) -> exp.Expr:
    """Trimmed, in NFC, and null when blank. A whole number has no decimals, whatever its type."""
    if is_integer(kind):
        return exp.cast(value, "VARCHAR")
    if is_number(kind):
        return fill(_FRACTION, x=value)
    return fill(_TEXT, x=value if kind == "VARCHAR" else exp.cast(value, "VARCHAR"))


def as_key(value: exp.Expr, kind: str) -> exp.Expr:
    """As text, and also without the `.0` that a whole number gains when it is saved from a float column."""
    return fill(_KEY, x=value) if kind == "VARCHAR" else as_text(value, kind)


def as_attributes(table: Table, columns: Sequence[str]) -> exp.Expr:
    """A list of the items `column=value`, with a null for each empty cell."""
    cells = (as_key(column(each), table.types[each]) for each in columns)
    return exp.Array(
        expressions=[
            fill(":name || :cell", name=f"{each}=", cell=cell) for each, cell in zip(columns, cells, strict=True)
        ]
    )


def as_group(value: exp.Expr, kind: str) -> exp.Expr:
    """Text is tidied as a key is. Numbers and dates keep their type, so that they sort and compare as they did."""
    if kind in ("FLOAT", "DOUBLE"):
        return fill("CASE WHEN NOT ISNAN(:x) THEN :x END", x=value)
    return as_key(value, kind) if kind == "VARCHAR" or kind.startswith("ENUM") else value


def as_amount(engine: Engine, table: Table, of: str) -> exp.Expr:
    """The column that `--amount` made, checked to hold finite numbers."""
    if not is_number(table.types[of]):
        raise InputError(f"--amount gives {table.types[of]}, not a number. Cast it, as in CAST(price AS DOUBLE).")
    amount = fill("CASE WHEN NOT ISNAN(:x) THEN :x END", x=column(of))
    query = "SELECT count(*) - count($amount), max(abs(CAST($amount AS DOUBLE))) FROM $table"
    missing, largest = engine.row(sql(query, amount=amount, table=name(table.name)))
    if (largest or 0) >= 1e18:
        raise InputError(
            f"--amount gives {largest:g} on some line, which is no sum of money. Leave it out with --where."
        )
    if missing:
        engine.progress.notice(f"--amount is missing on {counted(missing, 'line')}, which add nothing to the totals.")
    return amount


def fill(template: str, **values: exp.Expr | str | int | float) -> exp.Expr:
    """The tree of one of this package's own SQL snippets, with trees or literals for its `:name` placeholders."""
    return _parsed(template).transform(
        lambda node: exp.convert(values[node.name], copy=True) if isinstance(node, exp.Placeholder) else node
    )


@cache
def _parsed(template: str) -> exp.Expr:
    return parse_one(template, dialect="duckdb")
