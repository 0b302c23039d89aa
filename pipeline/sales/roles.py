"""Settles from a command's options what each column of the sales means, and which lines count."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from pipeline.options.fields import names
from pipeline.options.sales import (
    BasketOptions,
    DatedOptions,
    ExcludeOptions,
    GroupedOptions,
    IncludeOptions,
    ItemOptions,
    MiningOptions,
    SalesOptions,
)
from pipeline.sales.bands import Band
from pipeline.sales.window import Window
from pipeline.sources.columns import DAY
from pipeline.sources.source import character

# The columns of the lines that describe their whole basket.
BASKET_COLUMNS = ("customer", "day", "store")


@dataclass(frozen=True)
class Roles:
    """The column that has each role, by the source's name for it, and the settings that choose among the lines."""

    basket: Sequence[str] = ()
    item: str | None = None
    label: Sequence[str] = ()
    # The column of --category, or of --across, --within or --mix.
    category: str | None = None
    customer: str | None = None
    date: str | None = None
    store: str | None = None
    # With None, it is found by its name. With an empty text, there is none.
    quantity: str | None = None
    # SQL for a line's money.
    amount: str | None = None

    layout: str = "long"
    item_delimiter: str | None = None
    by: Sequence[str] = ()
    window: Window = field(default_factory=Window)
    # drop, keep, or None to drop them if there is a quantity.
    returns: str | None = None
    exclude: Sequence[str] = ()
    # The items, or labels, that are products though they look like fees.
    include: Sequence[str] = ()
    # For the attributes layout: how many bands to cut a numeric column into, or the bands of an earlier run.
    bands: int | Sequence[Band] = 0
    # Those of "basket", "item" and "amount" whose columns are taken as they are, though they look wrong.
    trust: Sequence[str] = ()

    # `load` stores every line: returns stay in their baskets, and the lines have their quantity and the `keep` columns.
    is_for_load: bool = False
    keep: Sequence[str] = ()
    # Whether the lines need their quantity, and not only its sign.
    counts_units: bool = False

    @property
    def uses_quantity(self) -> bool:
        """Whether the run needs any quantity. Where returns are kept, it matters only for the sign of their money."""
        is_needed = self.is_for_load or self.counts_units or self.returns != "keep" or bool(self.amount)
        return is_needed and self.layout == "long" and self.quantity != ""

    @property
    def basket_columns(self) -> list[str]:
        """Those of `BASKET_COLUMNS` that the sales have."""
        return [
            column for column, role in zip(BASKET_COLUMNS, (self.customer, self.date, self.store), strict=True) if role
        ]

    @property
    def can_check_baskets(self) -> bool:
        """Whether any column could show that a basket's key is reused, or that its total is repeated on its lines."""
        return bool(self.basket_columns or self.amount)


def roles_of(options: SalesOptions) -> Roles:
    """Take the roles from a command's options. A setting that the command does not offer has its default."""
    return Roles(
        basket=names(options.basket) or _customer_day(options),
        item=options.item or None,
        label=names(options.label),
        category=options.category or None,
        customer=options.customer or None,
        date=options.date or None,
        store=options.store or None,
        quantity=options.quantity,
        amount=options.amount or None,
        layout=options.layout if isinstance(options, BasketOptions) else "long",
        item_delimiter=character(options.item_delimiter) if isinstance(options, ItemOptions) else None,
        by=names(options.by) if isinstance(options, GroupedOptions) else (),
        window=_window_of(options),
        returns=options.returns,
        exclude=names(options.exclude) if isinstance(options, ExcludeOptions) else (),
        include=names(options.include) if isinstance(options, IncludeOptions) else (),
        bands=options.bands if isinstance(options, MiningOptions) else 0,
        trust=names(options.trust),
    )


def _customer_day(options: SalesOptions) -> tuple[str, ...]:
    """Give the basket key of sales that have no receipt numbers."""
    return (options.customer, DAY) if options.customer and options.date else ()


def _window_of(options: SalesOptions) -> Window:
    if not isinstance(options, DatedOptions):
        return Window(needs_last_day=False)
    # Work on customers counts back from the day that the sales end on. Work on baskets needs it only for these options.
    needs_last_day = bool(not isinstance(options, BasketOptions) or options.window or options.require_new)
    as_of = date.fromisoformat(str(options.as_of)) if options.as_of else None
    return Window(options.window or None, as_of, needs_last_day)
