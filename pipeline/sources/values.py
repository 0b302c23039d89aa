"""A column's values as text and as keys."""

from collections.abc import Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Table
from pipeline.statements import Sql, cast, name, sql
from pipeline.text import counted

_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_FRACTIONS = ("FLOAT", "DOUBLE", "DECIMAL")
_OUTER_SPACE = r"'^[\s\p{Z}\x{200b}\x{feff}]+|[\s\p{Z}\x{200b}\x{feff}]+$'"
# Most values are plain ASCII with no space at either end, and that is far quicker to see than to mend.
_IS_PLAIN = "ascii($x) > 32 AND strlen($x) = length($x) AND right($x, 1) > ' '"
_TIDIED = f"nullif(nfc_normalize(regexp_replace($x, {_OUTER_SPACE}, '', 'g')), '')"
_TEXT = f"CASE WHEN {_IS_PLAIN} THEN $x ELSE {_TIDIED} END"
_KEY = (
    f"CASE WHEN {_IS_PLAIN} AND NOT contains($x, '.0') THEN $x "
    rf"ELSE regexp_replace({_TIDIED}, '^(-?\d+)\.0{{1,2}}$', '\1') END"
)
_FRACTION = (
    "CASE WHEN isnan($x) THEN NULL WHEN $x = floor($x) AND abs($x) < 1e18 THEN CAST(CAST($x AS BIGINT) AS VARCHAR) "
    "ELSE CAST($x AS VARCHAR) END"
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


def as_text(value: Sql, kind: str) -> Sql:
    """Trimmed, in NFC, and null when blank. A whole number has no decimals, whatever its type."""
    if is_integer(kind):
        return cast(value, "VARCHAR")
    if is_number(kind):
        return sql(_FRACTION, x=value)
    return sql(_TEXT, x=value if kind == "VARCHAR" else cast(value, "VARCHAR"))


def as_key(value: Sql, kind: str) -> Sql:
    """As text, and also without the `.0` that a whole number gains when it is saved from a float column."""
    return sql(_KEY, x=value) if kind == "VARCHAR" else as_text(value, kind)


def as_attributes(table: Table, columns: Sequence[str]) -> Sql:
    """A list of the items `column=value`, with a null for each empty cell."""
    items = [sql("$label || $cell", label=f"{each}=", cell=as_key(name(each), table.types[each])) for each in columns]
    return sql("[$items]", items=items)


def as_group(value: Sql, kind: str) -> Sql:
    """Text is tidied as a key is. Numbers and dates keep their type, so that they sort and compare as they did."""
    if kind in ("FLOAT", "DOUBLE"):
        return sql("CASE WHEN NOT isnan($x) THEN $x END", x=value)
    return as_key(value, kind) if kind == "VARCHAR" or kind.startswith("ENUM") else value


def as_amount(engine: Engine, table: Table, of: str) -> Sql:
    """The column that `--amount` made, checked to hold finite numbers."""
    if not is_number(table.types[of]):
        raise InputError(f"--amount gives {table.types[of]}, not a number. Cast it, as in CAST(price AS DOUBLE).")
    amount = sql("CASE WHEN NOT isnan($x) THEN $x END", x=name(of))
    query = "SELECT count(*) - count($amount), max(abs(CAST($amount AS DOUBLE))) FROM $table"
    missing, largest = engine.row(sql(query, amount=amount, table=name(table.name)))
    if (largest or 0) >= 1e18:
        raise InputError(
            f"--amount gives {largest:g} on some line, which is no sum of money. Leave it out with --where."
        )
    if missing:
        engine.progress.notice(f"--amount is missing on {counted(missing, 'line')}, which add nothing to the totals.")
    return amount
