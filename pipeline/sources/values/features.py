"""Turns columns into numeric features, whether they hold numbers or answers that are yes or no."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import SourceTable
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, name, sql
from pipeline.values import is_number

_YES, _NO = r"(?i)\s*(true|t|yes|y|1|1\.0)\s*", r"(?i)\s*(false|f|no|n|0|0\.0)\s*"
_CATEGORY_HINT = "For a category, name it in --categorical, or give --distance gower with --method kmedoids or average."
_YES_OR_NO = "CASE WHEN regexp_full_match($x, $yes) THEN 1 WHEN regexp_full_match($x, $no) THEN 0 END"
_LEAST_SHARE_OF_ANSWERS = 0.75


def as_features(
    engine: DuckDB, table: SourceTable, chosen: Sequence[str], decimal: str | None, *, is_strict: bool, is_default: bool
) -> list[Sql]:
    """Give an expression for each column as a double. Unless strict, a cell of text among numbers is missing."""
    values: dict[str, Sql] = {}
    spellings = []
    hint = "Leave it out of --features."
    if is_default:
        hint = "If it is no feature, give it as --id, or name the features with --features."
    for each in chosen:
        kind = table.types[each]
        if is_number(kind) or kind == "BOOLEAN":
            values[each] = name(each)
        elif kind != "VARCHAR" and not kind.startswith("ENUM"):
            raise InputError(f"Column {each} holds a {kind}, not a number. {hint}")
        elif (spelling := numbers.spelling(engine, table.name, each)).is_numeric:
            spellings.append(spelling)
        elif is_yes_or_no(engine, table, each, is_strict=is_strict or spelling.has_numbers):
            values[each] = sql(_YES_OR_NO, x=name(each), yes=_YES, no=_NO)
        elif not spelling.has_numbers:
            cell = spelling.styles["text"]
            raise InputError(
                f"{numbers.place(engine, table, each, cell)}: {cell!r} is text, not a number. {_CATEGORY_HINT} {hint}"
            )
        else:
            spellings.append(spelling)
    values |= numbers.as_numbers(engine, table, spellings, decimal, text_is_missing=not is_strict)
    return [cast(values[each], "DOUBLE") for each in chosen]


def is_yes_or_no(engine: DuckDB, table: SourceTable, column: str, *, is_strict: bool) -> bool:
    """Whether a column holds yes and no. Unless strict, most cells are enough, since --missing deals with the rest."""
    is_answer = sql("regexp_full_match($x, $yes) OR regexp_full_match($x, $no)", x=name(column), yes=_YES, no=_NO)
    query = "SELECT count(*) FILTER ($is_answer), count(*) FROM $table WHERE NOT regexp_full_match($x, $missing)"
    answers, cells = engine.row(
        sql(query, is_answer=is_answer, table=name(table.name), x=name(column), missing=numbers.MISSING)
    )
    return bool(answers == cells if is_strict else answers > cells * _LEAST_SHARE_OF_ANSWERS)
