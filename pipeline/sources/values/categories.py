"""One-hot encodes a column of categories, as a feature for each of its values."""

from collections.abc import Sequence

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.sources.columns import SourceTable
from pipeline.sources.values import numbers
from pipeline.sources.values.features import is_yes_or_no
from pipeline.statements import Sql, name, sql
from pipeline.text import listed

MOST_LEVELS = 500
# None may well be a category, as for a customer's insurance.
_MISSING = ("?", *(each for each in values.NULL_WORDS if each != "None"))


def is_text(engine: DuckDB, table: SourceTable, column: str) -> bool:
    """Whether a column holds only words, other than yes and no. Text among numbers is more likely a slip."""
    if table.types[column] != "VARCHAR" and not table.types[column].startswith("ENUM"):
        return False
    spelling = numbers.spelling(engine, table.name, column)
    return not (spelling.is_numeric or spelling.has_numbers or is_yes_or_no(engine, table, column, is_strict=True))


def one_hot(
    engine: DuckDB, table: SourceTable, column: str, known: Sequence[str] | None, nulls: Sequence[str] | None
) -> tuple[Sequence[str], list[Sql]]:
    """Give the column's levels, or the known ones, and an indicator for each. Any other value has 0 for them all."""
    values.check_plain("--categorical", column, kind := table.types[column])
    key = values.as_present_key(name(column), kind, _MISSING if nulls is None else ())
    query = "SELECT DISTINCT $key FROM $table WHERE $key IS NOT NULL ORDER BY 1 LIMIT $most + 1"
    present = [level for (level,) in engine.rows(sql(query, key=key, table=name(table.name), most=MOST_LEVELS))]
    if known is None and not 0 < len(present) <= MOST_LEVELS:
        problem = f"over {MOST_LEVELS} different values, too many for a category" if present else "no values at all"
        raise InputError(f"Column {column} has {problem}. Give it as --id, or leave it out with --features.")
    if new := [each for each in present if known and each not in known]:
        engine.progress.notice(
            f"{column} has values that the clustering never saw, and that match none: {listed(new, 5)}."
        )
    levels = known or present
    return levels, [sql("CAST($key = $level AS DOUBLE)", key=key, level=level) for level in levels]
