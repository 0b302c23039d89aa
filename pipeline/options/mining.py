"""The options of the commands that mine baskets."""

from dataclasses import dataclass
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import SourceOptions
from pipeline.options.fields import COLUMN, COLUMNS, Names, choice, number, option, whole

DEFAULT_SUPPORT = 0.01


@dataclass(frozen=True)
class BasketOptions(SourceOptions):
    basket: Names = option(None, COLUMNS, "The column, or columns, that name a line's basket.")
    item: str | None = option(None, COLUMN, "The column that names a line's item.")
    layout: str = option(
        "long",
        choice("long", "list", "onehot", "attributes"),
        "What a row is: a sales line, a list of items, a column per item, or a record of attributes.",
    )

    def check_together(self) -> None:
        if self.item and self.layout in ("onehot", "attributes"):
            raise InputError(f"--layout {self.layout} takes its items from every column. Leave out --item.")


@dataclass(frozen=True)
class RulesOptions(BasketOptions):
    """Find association rules in a table of sales."""

    command: ClassVar[str] = "rules"

    label: str | None = option(None, COLUMN, "The column with an item's readable name.")
    min_support: float | None = option(
        None,
        number("a share of the baskets, above 0 and at most 1 (0.05 is 5%)", min=0, max=1, min_open=True),
        f"The least share of baskets that an itemset needs. [default: {DEFAULT_SUPPORT}]",
    )
    min_count: int | None = option(None, whole(1), "The fewest baskets that an itemset needs.")
    min_confidence: float = option(
        0.25, number("from 0 to 1 (0.5 is 50%)", min=0, max=1), "The least confidence that a rule needs."
    )
    min_lift: float | None = option(
        None, number("from 0 to 1e12", min=0, max=1e12), "The least lift that a rule needs."
    )
    max_length: int | None = option(None, whole(1), "The most items in an itemset. [default: no limit]")
    max_consequent: int = option(1, whole(0), "The most items on a rule's right side; 0 for any number.")
    max_itemsets: int = option(20_000_000, whole(1), "Refuse a search that finds more itemsets, or rules, than this.")

    def check_together(self) -> None:
        super().check_together()
        if self.label and self.layout != "long":
            raise InputError(f"--label needs one item to a row, which --layout {self.layout} does not have.")
