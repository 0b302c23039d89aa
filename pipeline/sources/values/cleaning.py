"""Cleans every column before it is used: bytes become text, and what `--null` names becomes missing."""

import re
from collections.abc import Sequence

from pipeline.statements import Sql, sql
from pipeline.values import is_number

# Many writers of Parquet do not mark text as such. Bytes that are no text keep their escapes, and so stay distinct.
_DECODED = "coalesce(try(decode($x)), CAST($x AS VARCHAR))"


def clean(value: Sql, kind: str, nulls: Sequence[str] | None) -> tuple[Sql, str]:
    """Give an expression for the cleaned value, and its type."""
    if kind in ("BLOB[]", "VARCHAR[]"):
        cell, _ = clean(sql("cell"), kind[:-2], nulls)
        each = sql("list_transform($x, lambda cell: $cell)", x=value, cell=cell)
        return value if cell == "cell" else each, "VARCHAR[]"
    if kind == "BLOB":
        value, kind = sql(_DECODED, x=value), "VARCHAR"
    numbers = [Sql(each) for each in nulls or () if re.fullmatch(r"-?\d+(\.\d+)?", each)]
    if is_number(kind) and numbers:
        return sql("CASE WHEN $x NOT IN ($numbers) THEN $x END", x=value, numbers=numbers), kind
    if nulls and (kind == "VARCHAR" or kind.startswith("ENUM")):
        words = [*nulls, *(f"{each}.0" for each in numbers)]
        return sql("CASE WHEN trim(CAST($x AS VARCHAR)) NOT IN ($words) THEN $x END", x=value, words=words), kind
    return value, kind


def without_formula_escape(cell: Sql) -> Sql:
    """Remove the apostrophe that tools, ours among them, put before text that a spreadsheet would open as a formula."""
    return sql(r"CASE WHEN starts_with($x, '''') THEN regexp_replace($x, '^''(\s*[-+=@])', '\1') ELSE $x END", x=cell)
