"""Columns as features: numbers, or answers that are yes or no."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import Table
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.values import is_number

_YES, _NO = r"(?i)\s*(true|t|yes|y|1|1\.0)\s*", r"(?i)\s*(false|f|no|n|0|0\.0)\s*"
_CHOICES = "For a category, name it in --categorical, or give --distance gower with --method kmedoids or average."
_ANSWER = "CASE WHEN regexp_full_match($x, $yes) THEN 1 WHEN regexp_full_match($x, $no) THEN 0 END"


def as_features(
    engine: DuckDB, table: Table, chosen: Sequence[str], decimal: str | None, *, is_strict: bool, is_default: bool
) -> list[Sql]:
    """Unless strict, a cell of text among numbers is a missing value."""
    found: dict[str, Sql] = {}
    spellings = []
    hint = "Leave it out of --features."
    if is_default:
        hint = "If it is no feature, give it as --id, or name the features with --features."
    for each in chosen:
        kind = table.types[each]
        if is_number(kind) or kind == "BOOLEAN":
            found[each] = name(each)
        elif kind != "VARCHAR" and not kind.startswith("ENUM"):
            raise InputError(f"Column {each} holds a {kind}, not a number. {hint}")
        elif (spelling := numbers.spelling(engine, table.name, each)).is_numeric:
            spellings.append(spelling)
        elif is_yes_or_no(engine, table, each, is_strict=is_strict or spelling.has_numbers):
            found[each] = sql(_ANSWER, x=name(each), yes=_YES, no=_NO)
        elif not spelling.has_numbers:
            cell = spelling.styles["text"]
            raise InputError(
                f"{numbers.place(engine, table, each, cell)}: {cell!r} is text, not a number. {_CHOICES} {hint}"
            )
        else:
            spellings.append(spelling)
    found |= numbers.as_numbers(engine, table, spellings, decimal, text_is_missing=not is_strict)
    return [cast(found[each], "DOUBLE") for each in chosen]


def is_yes_or_no(engine: DuckDB, table: Table, of: str, *, is_strict: bool) -> bool:
    """Unless strict, other text is allowed beside the answers, since --missing says what to do with it."""
    patterns = {"yes": _YES, "no": _NO, "missing": numbers.MISSING}
    answers, cells = engine.row(load("sources/values/answer_counts", cell=name(of), table=name(table.name), **patterns))
    return bool(answers == cells if is_strict else answers * 4 > cells * 3)
