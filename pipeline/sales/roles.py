"""What each column of a source of sales is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pipeline.options.fields import names
from pipeline.options.sales import BasketOptions, SalesOptions
from pipeline.sales.bands import Band
from pipeline.sales.window import Window
from pipeline.sources.source import character


@dataclass(frozen=True)
class Sales:
    """What the columns of a source of sales are. All but the basket's key may be left out."""

    basket: Sequence[str] = ()
    item: str | None = None
    layout: str = "long"
    item_delimiter: str | None = None
    label: str | None = None
    by: Sequence[str] = ()
    customer: str | None = None
    date: str | None = None
    window: Window = field(default_factory=Window)
    # SQL for a line's money.
    amount: str | None = None
    quantity: str | None = None
    # drop, keep, or None to drop them if there is a quantity.
    returns: str | None = None
    # The column of --across, --within or --category.
    category: str | None = None
    exclude: Sequence[str] = ()
    # For the attributes layout: how many bands to cut a numeric column into, or the bands of an earlier run.
    bands: int | Sequence[Band] = 0
    # The options, of basket, item and amount, whose columns are taken as they are, though they look wrong.
    trust: Sequence[str] = ()
    # Whether a basket's lines are taken together whoever bought them. Otherwise each customer's are taken apart.
    mixes_customers: bool = False


def sales_of(options: SalesOptions) -> Sales:
    """From those of the options that the command has."""
    given: dict[str, Any] = {key: value for key, value in vars(options).items() if key in Sales.__annotations__}
    given |= {each: names(given.get(each)) for each in ("basket", "by", "exclude", "trust")}
    given["item_delimiter"] = character(given.get("item_delimiter"))
    given["mixes_customers"] = is_mining = isinstance(options, BasketOptions)
    as_of, length = getattr(options, "as_of", None), given.get("window")
    needs_last_day = bool(not is_mining or length or getattr(options, "require_new", False))
    given["window"] = Window(length, date.fromisoformat(as_of) if as_of else None, needs_last_day)
    return Sales(**given)
