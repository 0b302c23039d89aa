"""The options that the commands which read sales share."""

import datetime
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.common import ITEM_DELIMITER, Options, SourceOptions
from pipeline.options.fields import (
    ABSENT,
    COLUMN,
    COLUMNS,
    SWITCH,
    Kind,
    Names,
    choice,
    flag,
    option,
    or_none,
    text,
    whole,
)

DEFAULT_SUPPORT = 0.01
# With --by or --top, a share alone could come to a basket or two, and then every coincidence would be a rule.
DEFAULT_COUNT = 10
DEFAULT_MAX_ITEMSETS = 20_000_000


def _length(value: object) -> str:
    if not (match := re.fullmatch(r"([1-9]\d{0,5}) *(day|week|month|year)s?", str(value).strip().lower())):
        raise ValueError(value)
    return f"{match[1]} {match[2]}s"


def days_in(length: str) -> int:
    """Count the days in a length that starts on no day in particular. A month has 30, three have 91, and a year 365."""
    count, unit = _length(length).split()
    return round(int(count) * {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}[unit])


LENGTH = Kind("LENGTH", 'a number of days, weeks, months or years, such as "12 months"', _length)
DATE = Kind("DATE", "a date such as 2024-12-31", lambda value: str(datetime.datetime.fromisoformat(str(value)).date()))


def support_of(noun: str) -> Kind:
    return fields.number(f"a share of the {noun}, above 0 and at most 1 (0.05 is 5%)", min=0, max=1, min_open=True)


def _trusted(value: Names) -> tuple[str, ...]:
    return tuple(map(choice("basket", "item", "amount").convert, fields.names(value)))


TRUSTED = Kind("basket|item|amount", "basket, item or amount", _trusted, repeats=True)


def _cap(value: object) -> int | str:
    if not str(value).strip().endswith("%"):
        return int(whole(1).convert(value))
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+) *%", str(value).strip())) or not 0 < float(match[1]) <= 100:
        raise ValueError(value)
    return f"{match[1]}%"


CAP = Kind("N|N%", "a number of customers, such as 500, or a share of them, such as 5%", _cap)


def thresholds(
    min_support: float | None, min_count: int | None, *, prefers_count: bool, has_groups: bool
) -> tuple[float | None, int | None]:
    """Return the minimum support and count that apply, with the defaults filled in. Either may be None.

    `prefers_count` is for a search whose default is a count, and no share.
    """
    if not (min_support or min_count or prefers_count):
        min_support = DEFAULT_SUPPORT
    return min_support, min_count or (DEFAULT_COUNT if prefers_count or has_groups else None)


ROLES = ("basket", "item", "label", "category", "customer", "date", "store", "quantity", "amount")


@dataclass(frozen=True)
class SalesOptions(SourceOptions):
    """The options that say which columns of a sales table play which roles."""

    # The roles that the command cannot run without, if those are not just a basket and an item.
    needed_roles: ClassVar[tuple[str, ...]] = ()

    basket: Names = option(
        None, or_none(COLUMNS), "The column, or columns, that name a line's basket. With none, it is a customer's day."
    )
    item: str | None = option(None, or_none(COLUMN), "The column that names a line's item.")
    label: Names = option(None, or_none(COLUMNS), "The column, or columns, with an item's readable name.")
    category: str | None = option(
        None, or_none(COLUMN), "The column with an item's category. [default: found in --lookup]"
    )
    customer: str | None = option(None, or_none(COLUMN), "The column that names a line's customer.")
    date: str | None = option(None, or_none(COLUMN), "The column with a line's date.")
    store: str | None = option(
        None, or_none(COLUMN), "The column that says where a basket was sold: a shop, a channel or a country."
    )
    quantity: str | None = option(
        None, or_none(COLUMN), "The column that is 0 or less on a return. [default: the one called quantity or qty]"
    )
    amount: str | None = option(None, or_none(fields.SQL), 'A line\'s money, such as "Quantity * UnitPrice".')
    lookup: Any = option(
        None,
        fields.LOOKUPS,
        "A file, or a table of --db, whose columns join the sales, such as products. Repeat for several.",
    )
    returns: str | None = option(
        None,
        choice("drop", "keep"),
        "Whether returns are left out. [default: drop; keep for `customers`, `segment` and `forecast`]",
    )
    fill: Names = option(
        None, or_none(COLUMNS), "Columns that only one line of each basket has. Its other lines get that value."
    )
    trust: Names = option(
        None,
        TRUSTED,
        "Take this option's column as it is, though a check finds that it looks wrong. Repeat for several.",
    )

    @property
    def uses_loaded_sales(self) -> bool:
        return not self.has_source

    @property
    def needs_database(self) -> bool:
        return self.source is None

    @property
    def lacking_roles(self) -> list[str]:
        """The flags of the needed roles that have no column."""
        return [flag(each) for each in self.required_roles if not getattr(self, each)]

    @property
    def required_roles(self) -> tuple[str, ...]:
        """The roles that this call cannot run without."""
        roles = self.needed_roles or ("basket", "item")
        if self.basket is ABSENT:
            return tuple(dict.fromkeys([*(each for each in roles if each != "basket"), "customer", "date"]))
        return roles


@dataclass(frozen=True)
class EngineOptions(SalesOptions):
    """The options of a command that can run on Spark."""

    # The options that Spark cannot honour.
    not_on_spark: ClassVar[tuple[str, ...]] = ("query", "fill")

    engine: str = option("duckdb", choice("duckdb", "spark"), "Where the sales lines are worked on.")
    spark: str | None = option(None, text("URL"), "A Spark master, or a Spark Connect address. [default: local[*]]")

    @property
    def is_on_spark(self) -> bool:
        return self.engine == "spark" or bool(self.spark) or self.is_dataframe

    @property
    def needs_database(self) -> bool:
        return super().needs_database and not self.is_on_spark

    def check_together(self) -> None:
        super().check_together()
        if not self.is_on_spark:
            return
        for key in self.not_on_spark:
            if fields.is_given(self, key):
                raise InputError(f"{flag(key)} does not work with --engine spark. Leave out one or the other.")
        if self.lacking_roles or (self.source is None) == (self.table is None):
            raise InputError("--engine spark needs a line's columns, such as --basket, and files or a catalog --table.")


@dataclass(frozen=True)
class DatedOptions(SalesOptions):
    """The options that choose a period of the sales."""

    window: str | None = option(None, or_none(LENGTH), 'Keep only so long a time up to --as-of, such as "12 months".')
    as_of: str | datetime.date | None = option(
        None, or_none(DATE), "Keep the lines up to this day. [default: the last date]"
    )
    require_new: bool = option(False, SWITCH, "Fail unless the source has moved on since this analysis last ran.")

    @property
    def required_roles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*super().required_roles, *(["date"] if self.window or self.as_of else [])]))


def requires_new_data(options: Options) -> bool:
    return isinstance(options, DatedOptions) and options.require_new


@dataclass(frozen=True)
class ItemOptions(SalesOptions):
    item_delimiter: str | None = option(
        None,
        ITEM_DELIMITER,
        "What separates the items within one cell. [default: with --layout list, found from the cells]",
    )


@dataclass(frozen=True)
class IncludeOptions(SalesOptions):
    include: Names = option(
        None, fields.ITEMS, "Treat this item as a product, though it looks like postage or a fee. Repeat for several."
    )


@dataclass(frozen=True)
class ExcludeOptions(IncludeOptions):
    exclude: Names = option(None, fields.ITEMS, "Leave out this item, such as a carrier bag. Repeat for several.")


@dataclass(frozen=True)
class BasketOptions(ItemOptions):
    """The options of a command that reads baskets in any layout."""

    # The options that need one item to a row.
    long_layout_only: ClassVar[tuple[str, ...]] = ("label", "amount", "customer", "category", "quantity", "returns")

    layout: str = option(
        "long",
        choice("long", "list", "onehot", "attributes"),
        "What a row is: a sales line, a list of items, a column per item, or a record of attributes.",
    )

    @property
    def required_roles(self) -> tuple[str, ...]:
        roles = super().required_roles
        return roles if self.layout == "long" else tuple(each for each in roles if each not in ("basket", "item"))

    def check_together(self) -> None:
        super().check_together()
        for each in self.long_layout_only:
            if getattr(self, each) and self.layout != "long":
                raise InputError(f"--{each} needs one item to a row, which --layout {self.layout} does not have.")
        if self.lookup is not None and self.layout != "long" and not self.basket:
            raise InputError(f"--lookup with --layout {self.layout} needs --basket, the column that names a row.")
        if self.item_delimiter and self.layout in ("onehot", "attributes"):
            raise InputError(
                f"--item-delimiter is for cells that list several items. Leave out --layout {self.layout}."
            )
        if self.item and self.layout in ("onehot", "attributes"):
            raise InputError(f"--layout {self.layout} takes its items from every column. Leave out --item.")


@dataclass(frozen=True)
class LoadingOptions(IncludeOptions, BasketOptions, DatedOptions):
    keep: Names = option(None, or_none(COLUMNS), "Other columns to store, for use in --where, --by or --mix.")

    @property
    def required_roles(self) -> tuple[str, ...]:
        # Sales with customers are of use without items.
        return tuple(each for each in super().required_roles if each != "item" or not self.customer)


@dataclass(frozen=True)
class GroupedOptions(SalesOptions):
    by: Names = option(None, COLUMNS, "Mine each value of these columns apart, such as each store.")


@dataclass(frozen=True)
class MiningOptions(GroupedOptions, ExcludeOptions, BasketOptions, DatedOptions, EngineOptions):
    """The options that `rules` and `affinities` share."""

    not_on_spark: ClassVar[tuple[str, ...]] = ("layout", "item_delimiter", *EngineOptions.not_on_spark)

    bands: int = option(4, whole(0, 100), "With --layout attributes, cut numbers into this many bands; 0 for none.")
    incremental: bool = option(False, SWITCH, "Keep the baskets in --db, and read only what has changed since.")

    @property
    def needs_database(self) -> bool:
        return self.incremental or super().needs_database

    def check_together(self) -> None:
        super().check_together()
        if self.bands != MiningOptions.bands and self.layout != "attributes":
            raise InputError("--bands is for a table with an attribute in each column. Add --layout attributes.")


@dataclass(frozen=True)
class SuggestingOptions(ExcludeOptions, ItemOptions, DatedOptions):
    """The options that `offers` and `evaluate` share."""

    top: int = option(5, whole(1, 100), "How many to suggest.")
    repeats: bool = option(False, SWITCH, "Also offer what a customer has bought before.")
    new: Literal["item", "category"] = option(
        "item", choice("item", "category"), "What a customer must never have bought, for an offer to count as new."
    )
    cap: int | str | None = option(None, CAP, "The most customers that one item is offered to: a count, or a share.")
