"""A basket's key, of one column or several, as one value that lines are grouped by."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.sources.columns import Table
from pipeline.statements import Sql, aliased, all_of, cast, name, sql
from pipeline.text import fold


@dataclass(frozen=True)
class Keys:
    """The columns that name a basket and its group, as the source spells them."""

    keys: Sequence[str]
    by: Sequence[str]

    @property
    def basket(self) -> list[Sql]:
        """The columns of `transactions` that a basket's key becomes."""
        return as_columns(name("basket_key", "value") if self.by else name("basket_key"), self.keys, self.by)

    def group(self, of: str) -> Sql:
        """The group that a key or a spelling carries."""
        return sql("$of.group_key", of=name(of)) if self.by else sql("0")


def basket_key(
    table: Table, columns: Sequence[str], places: Sequence[str], null_words: Sequence[str], others: Sequence[Sql] = ()
) -> Sql:
    """Null when any of the columns is missing. `others` are further parts, which may be missing.

    `places` are the columns of groups and stores, where NA is a country and no missing value.
    """
    parts = [part_of(table, each, () if each in places else null_words) for each in columns]
    if len(parts) + len(others) < 2:
        return parts[0] if parts else sql("row_number() OVER ()")
    is_whole = all_of(sql("$part IS NOT NULL", part=each) for each in parts)
    return sql("CASE WHEN $is_whole THEN $key END", is_whole=is_whole, key=struct([*parts, *others]))


def part_of(table: Table, column: str, null_words: Sequence[str]) -> Sql:
    """Integers are grouped as they are, and become text once for each basket, not once for each line."""
    kind = table.types[column]
    if values.is_integer(kind) or column in table.tidied:
        return name(column)
    return values.as_present_key(name(column), kind, null_words)


def group_parts(table: Table, by: Sequence[str]) -> list[Sql]:
    return [name(each) if each in table.tidied else values.as_group(name(each), table.type_of(each)) for each in by]


def struct(parts: Sequence[Sql]) -> Sql:
    return sql("{$fields}", fields=[sql("'part$at': $part", at=at, part=each) for at, each in enumerate(parts)])


def part(struct: Sql, at: int) -> Sql:
    """One column of a composite key or of a group."""
    return sql("$struct.part$at", struct=struct, at=at)


def shown(key: Sql, columns: int, *, has_others: bool = False) -> Sql:
    """A key of so many columns as text, with | between them."""
    if columns < 2 and not has_others:
        return cast(key, "VARCHAR")
    return sql("concat_ws('|', $texts)", texts=[cast(part(key, at), "VARCHAR") for at in range(columns)])


def as_columns(key: Sql, columns: Sequence[str], by: Sequence[str]) -> list[Sql]:
    """The columns of `transactions` that a key becomes."""
    whole = aliased(shown(key, len(columns)), "basket")
    if len(columns) < 2:
        return [whole]
    kept = [
        aliased(cast(part(key, at), "VARCHAR"), each)
        for at, each in enumerate(columns)
        if fold(each) not in map(fold, by)
    ]
    return kept if "basket" in map(fold, columns) else [whole, *kept]
