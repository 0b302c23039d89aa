"""What each column of the sales means, and which lines count."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from pipeline.options.fields import names
from pipeline.options.sales import BasketOptions, DatedOptions, ItemOptions, MiningOptions, SalesOptions
from pipeline.sales.bands import Band
from pipeline.sales.window import Window
from pipeline.sources.source import character


@dataclass(frozen=True)
class Roles:
    """The columns, by the names that the source gives them. All but the basket's key may be left out."""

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
    # For the attributes layout: how many bands to cut a numeric column into, or the bands of an earlier run.
    bands: int | Sequence[Band] = 0
    # The options, of basket, item and amount, whose columns are taken as they are, though they look wrong.
    trust: Sequence[str] = ()

    # For `load`: returns stay in their baskets, and the lines have their quantity, their store and the kept columns.
    keeps_all: bool = False
    keep: Sequence[str] = ()


def roles_of(options: SalesOptions) -> Roles:
    return Roles(
        basket=names(options.basket),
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
        by=names(options.by) if isinstance(options, MiningOptions) else (),
        window=_window_of(options),
        returns=options.returns,
        exclude=names(getattr(options, "exclude", None)),
        bands=options.bands if isinstance(options, MiningOptions) else 0,
        trust=names(options.trust),
    )


def _window_of(options: SalesOptions) -> Window:
    """Work on baskets does not depend on the day that the sales end on. Work on customers counts back from it."""
    if not isinstance(options, DatedOptions):
        return Window(needs_last_day=False)
    needs_last_day = bool(not isinstance(options, BasketOptions) or options.window or options.require_new)
    return Window(
        options.window or None, date.fromisoformat(str(options.as_of)) if options.as_of else None, needs_last_day
    )
