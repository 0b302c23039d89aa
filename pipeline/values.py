"""SQL expressions that give a column's values as tidy text or as keys, and tests of DuckDB's types."""

from collections.abc import Sequence

from pipeline.errors import InputError
from pipeline.statements import Sql, cast, sql

# How R, pandas, spreadsheets and databases write a value that is missing.
NULL_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "nan", "NaN", "\\N", "(blank)")
# From here on, a double does not have every whole number.
EXACT_WHOLE = 2**53

_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_FRACTIONS = ("FLOAT", "DOUBLE", "DECIMAL")
_OUTER_SPACE = r"'^[\s\p{Z}\x{200b}\x{feff}]+|[\s\p{Z}\x{200b}\x{feff}]+$'"
# Most values are plain ASCII with no space at either end, and that is far quicker to see than to mend.
_IS_PLAIN = "ascii($x) > 32 AND strlen($x) = length($x) AND $x[-1] > ' '"
_TIDIED = f"nullif(nfc_normalize(regexp_replace($x, {_OUTER_SPACE}, '', 'g')), '')"
_TEXT = f"CASE WHEN {_IS_PLAIN} THEN $x ELSE {_TIDIED} END"
_KEY = (
    f"CASE WHEN {_IS_PLAIN} AND NOT contains($x, '.0') THEN $x "
    rf"ELSE regexp_replace({_TIDIED}, '^(-?\d+)\.0{{1,2}}$', '\1') END"
)
_FRACTION = (
    "CASE WHEN isnan($x) THEN NULL WHEN $x = floor($x) AND abs($x) < $exact THEN CAST(CAST($x AS BIGINT) AS VARCHAR) "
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
    """The value as text: trimmed, in NFC, and null when blank. A whole number has no decimals, whatever its type."""
    if is_integer(kind):
        return cast(value, "VARCHAR")
    if kind.startswith("DECIMAL") and is_number(kind):
        return sql(r"regexp_replace(CAST($x AS VARCHAR), '\.0+$', '')", x=value)
    if is_number(kind):
        return sql(_FRACTION, x=value, exact=EXACT_WHOLE)
    return sql(_TEXT, x=value if kind == "VARCHAR" else cast(value, "VARCHAR"))


def as_key(value: Sql, kind: str) -> Sql:
    """The value as text, without the `.0` that a whole number gains when it is saved from a float column."""
    return sql(_KEY, x=value) if kind == "VARCHAR" else as_text(value, kind)


def as_present_key(value: Sql, kind: str, null_words: Sequence[str]) -> Sql:
    """The value as a key, and null where it is one of those words."""
    key = as_key(value, kind)
    if is_number(kind) or not null_words:
        return key
    # Most keys are plain, and end in a digit, which no such word does.
    template = (
        "CASE WHEN ascii($x) > 32 AND strlen($x) = length($x) AND $x[-1] BETWEEN '0' AND '9' "
        "AND NOT contains($x, '.0') THEN $x WHEN strlen($x) > 15 OR trim($x) NOT IN ($words) THEN $key END"
    )
    return sql(template, x=value if kind == "VARCHAR" else cast(value, "VARCHAR"), words=null_words, key=key)


def as_group(value: Sql, kind: str) -> Sql:
    """The value as a group's name. Text is tidied as a key is. Numbers and dates keep their type and order."""
    if kind in ("FLOAT", "DOUBLE"):
        return sql("CASE WHEN NOT isnan($x) THEN $x END", x=value)
    return as_key(value, kind) if kind == "VARCHAR" or kind.startswith("ENUM") else value
