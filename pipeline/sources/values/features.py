"""Turns columns into numeric features, whether they hold numbers, answers that are yes or no, or categories."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import SourceTable
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, name, sql
from pipeline.text import listed
from pipeline.values import NULL_WORDS, as_present_key, check_plain, is_number

_YES, _NO = r"(?i)\s*(true|t|yes|y|1|1\.0)\s*", r"(?i)\s*(false|f|no|n|0|0\.0)\s*"
_CATEGORY_HINT = "For a category, name it in --categorical, or give --distance gower with --method kmedoids or average."
_YES_OR_NO = "CASE WHEN regexp_full_match($x, $yes) THEN 1 WHEN regexp_full_match($x, $no) THEN 0 END"
_LEAST_SHARE_OF_ANSWERS = 0.75
_MOST_LEVELS = 500
# None may well be a category, as for a customer's insurance.
_MISSING = ("?", *(each for each in NULL_WORDS if each != "None"))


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
        elif _is_yes_or_no(engine, table, each, is_strict=is_strict or spelling.has_numbers):
            values[each] = sql(_YES_OR_NO, x=name(each), yes=_YES, no=_NO)
        elif not spelling.has_numbers:
            problem = f"is text, not a number. {_CATEGORY_HINT} {hint}"
            raise numbers.cell_error(engine, table, each, spelling.styles["text"], problem)
        else:
            spellings.append(spelling)
    values |= numbers.as_numbers(engine, table, spellings, decimal, text_is_missing=not is_strict)
    return [cast(values[each], "DOUBLE") for each in chosen]


def _is_yes_or_no(engine: DuckDB, table: SourceTable, column: str, *, is_strict: bool) -> bool:
    """Whether a column holds yes and no. Unless strict, most cells are enough, since --missing deals with the rest."""
    is_answer = sql("regexp_full_match($x, $yes) OR regexp_full_match($x, $no)", x=name(column), yes=_YES, no=_NO)
    query = "SELECT count(*) FILTER ($is_answer), count(*) FROM $table WHERE NOT regexp_full_match($x, $missing)"
    counts = sql(query, is_answer=is_answer, table=name(table.name), x=name(column), missing=numbers.MISSING)
    answers, cells = engine.row(counts)
    return bool(answers == cells if is_strict else answers > cells * _LEAST_SHARE_OF_ANSWERS)


def is_category(engine: DuckDB, table: SourceTable, column: str) -> bool:
    """Whether a column holds only words, other than yes and no. Text among numbers is more likely a slip."""
    if table.types[column] != "VARCHAR" and not table.types[column].startswith("ENUM"):
        return False
    spelling = numbers.spelling(engine, table.name, column)
    return not (spelling.is_numeric or spelling.has_numbers or _is_yes_or_no(engine, table, column, is_strict=True))


def one_hot(
    engine: DuckDB, table: SourceTable, column: str, known: Sequence[str] | None, nulls: Sequence[str] | None
) -> tuple[Sequence[str], list[Sql]]:
    """Give the column's levels, or the known ones, and an indicator for each. Any other value has 0 for them all."""
    check_plain("--categorical", column, kind := table.types[column])
    key = as_present_key(name(column), kind, _MISSING if nulls is None else ())
    query = "SELECT DISTINCT $key FROM $table WHERE $key IS NOT NULL ORDER BY 1 LIMIT $most + 1"
    present = [level for (level,) in engine.rows(sql(query, key=key, table=name(table.name), most=_MOST_LEVELS))]
    if known is None and not 0 < len(present) <= _MOST_LEVELS:
        problem = f"over {_MOST_LEVELS} different values, too many for a category" if present else "no values at all"
        raise InputError(f"Column {column} has {problem}. Give it as --id, or leave it out with --features.")
    if new := [each for each in present if known and each not in known]:
        engine.progress.notice(
            f"{column} has values that the clustering never saw, and that match none: {listed(new, 5)}."
        )
    levels = known or present
    return levels, [sql("CAST($key = $level AS DOUBLE)", key=key, level=level) for level in levels]
