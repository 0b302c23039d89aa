"""The options of the commands that mine baskets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.common import DELIMITER, SalesOptions
from pipeline.options.fields import (
    COLUMN,
    COLUMNS,
    ITEM_LIST,
    ITEMS,
    SQL,
    TABLE,
    Names,
    choice,
    number,
    option,
    text,
    whole,
)

DEFAULT_SUPPORT = 0.01
# With --by or --top, a share alone could come to a basket or two, and then every coincidence would be a rule.
DEFAULT_COUNT = 10
_NOT_ON_SPARK = ("layout", "query", "top", "antecedent", "consequent", "amount", "hierarchy")


def thresholds(given: Mapping[str, Any]) -> dict[str, float]:
    """Those of `min_support` and `min_count` that apply. Their defaults depend on the other options."""
    count, top = given.get("min_count"), given.get("top")
    found = {
        "min_support": given.get("min_support") or (None if count or top else DEFAULT_SUPPORT),
        "min_count": count or (DEFAULT_COUNT if top or given.get("by") else None),
    }
    return {option: value for option, value in found.items() if value}


@dataclass(frozen=True)
class BasketOptions(SalesOptions):
    item: str | None = option(None, COLUMN, "The column that names a line's item.")
    layout: str = option(
        "long",
        choice("long", "list", "onehot", "attributes"),
        "What a row is: a sales line, a list of items, a column per item, or a record of attributes.",
    )
    item_delimiter: str | None = option(
        None, DELIMITER, "With --layout list, what separates the items within one cell. [default: found from the cells]"
    )

    def check_together(self) -> None:
        for each in ("label", "amount", "quantity", "returns"):
            if getattr(self, each, None) and self.layout != "long":
                raise InputError(f"--{each} needs one item to a row, which --layout {self.layout} does not have.")
        if self.item_delimiter and self.layout != "list":
            raise InputError("--item-delimiter is for cells that list several items. Add --layout list.")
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
    min_count: int | None = option(
        None, whole(1), f"The fewest baskets that an itemset needs. [default: {DEFAULT_COUNT} with --by or --top]"
    )
    min_confidence: float = option(
        0.25, number("from 0 to 1 (0.5 is 50%)", min=0, max=1), "The least confidence that a rule needs."
    )
    min_lift: float | None = option(
        None, number("from 0 to 1e12", min=0, max=1e12), "The least lift that a rule needs."
    )
    max_length: int | None = option(None, whole(1), "The most items in an itemset. [default: no limit]")
    max_consequent: int = option(1, whole(0), "The most items on a rule's right side; 0 for any number.")
    max_itemsets: int = option(
        20_000_000, whole(1, 10**9), "Refuse a search that finds more itemsets, or rules, than this."
    )
    by: Names = option(None, COLUMNS, "Mine each value of these columns apart, such as each store.")
    hierarchy: Any = option(None, TABLE, "A table of items and their groups, to find rules across levels.")
    amount: str | None = option(None, SQL, 'A line\'s money, such as "Quantity * UnitPrice", to give rules a revenue.')
    top: int | None = option(None, whole(1), "Find the N rules of highest support, with no support to guess.")
    antecedent: Names = option(None, ITEMS, "Keep rules with this item on the left. Repeat for any of several.")
    consequent: Names = option(None, ITEMS, "Keep rules with this item on the right. Repeat for any of several.")

    engine: str = option("duckdb", choice("duckdb", "spark"), "Where the mining runs.")
    spark: str | None = option(None, text("URL"), "A Spark master, or a Spark Connect address. [default: local[*]]")

    @property
    def is_on_spark(self) -> bool:
        return self.engine == "spark" or bool(self.spark) or self.is_dataframe

    @property
    def thresholds(self) -> dict[str, float]:
        return thresholds(vars(self))

    @property
    def targets(self) -> dict[str, tuple[str, ...]]:
        """The items asked for, by the side of the rule that must have one."""
        sides = {"antecedent": self.antecedent, "consequent": self.consequent}
        return {side: fields.names(items) for side, items in sides.items() if items}

    def check_together(self) -> None:
        super().check_together()
        if self.is_on_spark:
            self._check_for_spark()

    def _check_for_spark(self) -> None:
        for each in _NOT_ON_SPARK:
            if fields.is_given(self, each):
                raise InputError(f"{fields.flag(each)} does not work with --engine spark. Leave out one or the other.")
        if not (self.basket and self.item) or (self.source is None) == (self.table is None):
            raise InputError("--engine spark needs --basket, --item, and either files or a catalog --table.")


@dataclass(frozen=True)
class RecommendOptions(BasketOptions):
    """Suggest items for a table of baskets, or for one, from the stored rules."""

    command: ClassVar[str] = "recommend"

    items: Names = option(None, ITEM_LIST, "One basket's items. Its suggestions are printed, and not stored.")
    top: int = option(5, whole(1), "The most suggestions for a basket.")

    def check_together(self) -> None:
        super().check_together()
        if bool(self.items) == self.has_source:
            raise InputError("Give either a source of baskets, with --basket and --item, or one basket's --items.")
