"""Writes the SQL for a basket's key: one value that lines are grouped by, which is a struct if it has several columns.

With `--by`, a key and a spelling are each wrapped in a further struct, {group_key, value}.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.sources.columns import DAY, SourceTable
from pipeline.statements import Sql, aliased, cast, name, sql
from pipeline.text import fold


@dataclass(frozen=True)
class Keys:
    """The columns that name a basket and its group, as the source calls them."""

    # The columns of --basket, and of --by.
    key_columns: Sequence[str]
    by: Sequence[str]

    @property
    def basket(self) -> list[Sql]:
        """The SELECT list that shows `basket_key` in a result: `basket`, and each column of a composite key."""
        key = self.value("basket_key")
        whole = aliased(key_as_text(key, len(self.key_columns)), "basket")
        if len(self.key_columns) < 2:
            return [whole]
        parts = [
            aliased(cast(struct_field(key, at), "VARCHAR"), column)
            for at, column in enumerate(self.key_columns)
            if fold(column) not in map(fold, self.by)
        ]
        return parts if "basket" in map(fold, self.key_columns) else [whole, *parts]

    def group(self, column: str) -> Sql:
        """Give the group that the column `basket_key` or `spelling` carries, or 0 if there are no groups."""
        return sql("$column.group_key", column=name(column)) if self.by else sql("0")

    def value(self, column: str) -> Sql:
        """Give the column `basket_key` or `spelling` without its group."""
        return name(column, "value") if self.by else name(column)


def tidy_key(table: SourceTable, column: str, null_words: Sequence[str]) -> Sql:
    """Give a column as a key: tidy text, or null where it is missing.

    Integers stay as they are, so that they become text once for each basket, and not once for each line.
    """
    kind = table.types[column]
    if values.is_integer(kind) or column == DAY or column in table.tidied:
        return name(column)
    return values.as_present_key(name(column), kind, null_words)


def tidy_group(table: SourceTable, column: str) -> Sql:
    """Give a column of `--by` or `--store` as a value that lines can be grouped by."""
    return name(column) if column in table.tidied else values.as_group(name(column), table.type_of(column))


def struct(parts: Sequence[Sql]) -> Sql:
    """Pack several values into one, with the fields part0, part1 and so on."""
    return sql("{$all}", all=[sql("$field: $value", field=f"part{at}", value=each) for at, each in enumerate(parts)])


def struct_field(struct: Sql, at: int) -> Sql:
    """Unpack one column of a composite key or of a group."""
    return sql("$struct.$field", struct=struct, field=name(f"part{at}"))


def key_as_text(key: Sql, columns: int, *, has_extra_fields: bool = False) -> Sql:
    """Write a key of so many columns as text, with | between them. Any extra fields of its struct are left out."""
    if columns < 2 and not has_extra_fields:
        return cast(key, "VARCHAR")
    return sql("concat_ws('|', $texts)", texts=[cast(struct_field(key, at), "VARCHAR") for at in range(columns)])
