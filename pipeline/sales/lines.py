"""The one reader of sales: a table in any layout, as the view `lines`, with a row for each item of each basket."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from pipeline import values
from pipeline.engines import Engine, Made
from pipeline.engines.duck import DuckDB
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import amounts, bands, keys, purchase_lines, window
from pipeline.sales.bands import Band
from pipeline.sales.roles import Sales
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import items as item_checks
from pipeline.sources.columns import FILE, Needs, Table
from pipeline.sources.reader import read
from pipeline.sources.shapes import hints, layouts
from pipeline.sources.shapes.days import DAY, dated
from pipeline.sources.source import Source
from pipeline.statements import Sql, cast, load, name, sql


@dataclass(frozen=True)
class Keys:
    """The columns that name a basket and its group, as the source spells them."""

    keys: Sequence[str]
    by: Sequence[str]

    @property
    def basket(self) -> list[Sql]:
        """The columns of `transactions` that a basket's key becomes."""
        return keys.as_columns(name("basket_key", "value") if self.by else name("basket_key"), self.keys, self.by)

    def group(self, of: str) -> Sql:
        """The group that a key or a spelling carries."""
        return sql("$of.group_key", of=name(of)) if self.by else sql("0")


@dataclass(frozen=True)
class Lines(Keys):
    """The view `lines(basket_key, is_return, spelling, label)`, and SQL over it.

    As the source has them, it also has `customer`, `day`, `amount` with `is_purchase`, `category` and `part`. For work
    on each customer, `customer_key` is the customer as it is quickest to group by.

    A spelling is an item as the source wrote it. A return that is left out has no key, and so is in no basket.
    `is_purchase` is false on any return or refund, left out or not. With groups, a key and a spelling each carry their
    group, so that the same item in two stores is two items.
    """

    view: Made
    item: Sql
    label: Sql
    # The source's rows, where they are not one to a line.
    rows: int | None
    # Returns that are not in the view at all.
    returns_left_out: int
    # An aggregate that counts those that are.
    returned: Sql
    category: Sql
    bands: Sequence[Band]
    period: Period | None
    # How many baskets hold a purchase, where the checks have counted them, and else 0.
    baskets: int
    # Summing by customer, and mining with only a date, group the lines by basket anyway. They see for themselves
    # whether all is well, and call this if it may not be. It gives the number of baskets. For other work it is None,
    # as the checks have been made.
    check_baskets: Callable[[], int] | None
    # The column whose cells should each hold one item. None if they are known to, or are to be trusted.
    item_column: str | None

    def check_items(self, engine: Engine, spellings: Made) -> None:
        """Refuse cells that list several items. `spellings` has (item, lines), and is in the local engine."""
        if self.item_column:
            item_checks.check(engine, spellings, self.view, self.item_column)

    def outcome(self, lines: int, skipped: int, without_item: int, returned: int) -> Outcome:
        """From the counts of the view's lines."""
        hidden, period = self.returns_left_out, self.period
        rows = sum(period.rows.values()) if period else self.rows or lines
        outcome = Outcome(rows + hidden, skipped, without_item, returned + hidden, baskets=self.baskets)
        if period:
            outcome.last_day, outcome.remarks = period.latest, period.remarks()
        return outcome


@contextmanager
def lines(workspace: Workspace, engine: Engine, source: Source, sales: Sales) -> Iterator[Lines]:
    """A source that is read in parts keeps all its days, since the window depends on the other parts too."""
    if sales.layout == "long" and not (sales.basket and (sales.item or sales.customer)):
        hints.refuse_unnamed(workspace, source)
    needs, period, baskets, check_baskets = _needs(sales), None, 0, None
    with read(workspace, source, needs, engine) as table:
        if sales.layout == "long" and sales.item:
            table = layouts.one_item_to_a_row(engine, table, sales.item, sales.item_delimiter, _of_a_line(sales))
        for option, each in needs.named:
            if option != "--item" or sales.layout == "long":
                values.check_plain(option, each, table.type_of(each))
        counted = every = dated(engine, table, sales.date, source) if sales.date else table
        if sales.date and not source.is_partial:
            period = window.period_of(engine, every, sales.window, sales.basket)
            counted = window.within(engine, every, period)
        table = every if source.delivery else counted
        quantity = purchase_lines.quantity_column(engine, table, sales)
        is_return = purchase_lines.is_left_out(table, sales, quantity)
        some_purchase = sql("SELECT 1 FROM $table WHERE NOT $test LIMIT 1", table=name(counted.name), test=is_return)
        if is_return and not source.is_partial and not engine.rows(some_purchase):
            raise returns.only_returns(source)
        cuts = _bands(engine, table, source, sales)
        view, kind, rows = _view_lines(engine, table, source, sales, quantity, cuts)
        if sales.layout == "long" and (sales.date or sales.customer or sales.amount):
            check = partial(purchase_lines.checked_baskets, engine, every, source, sales, quantity, period)
            if not sales.item or (sales.mixes_customers and not (sales.customer or sales.amount or source.delivery)):
                check_baskets = check
            else:
                baskets = check()
        by = tuple(map(table.find, sales.by))
        yield Lines(
            tuple(map(table.find, sales.basket)),
            by,
            view,
            values.as_text(name("spelling", "value") if by else name("spelling"), kind),
            values.as_text(name("label"), table.type_of(sales.label) if sales.label else "VARCHAR"),
            rows,
            table.returns_left_out,
            sql("count(*) FILTER (is_return)" if is_return else "0"),
            values.as_key(name("category"), table.type_of(sales.category) if sales.category else "VARCHAR"),
            cuts,
            period,
            baskets,
            check_baskets,
            sales.item if sales.layout == "long" and not (sales.item_delimiter or "item" in sales.trust) else None,
        )


def _needs(sales: Sales) -> Needs:
    named = [("--customer", sales.customer), ("--date", sales.date), *(("--basket", each) for each in sales.basket)]
    named += [*(("--by", each) for each in sales.by), ("--item", sales.item), ("--label", sales.label)]
    named += [("--quantity", sales.quantity), ("The column of categories", sales.category)]
    within, is_long = [*sales.by, *filter(None, [sales.customer])], sales.layout == "long"
    return Needs(
        [(option, each) for option, each in named if each],
        key=sales.basket,
        within=within,
        identifiers=[*sales.basket, *within, *filter(None, [sales.item])],
        captions=[*filter(None, [sales.label, sales.category])],
        derived={amounts.COLUMN: ("--amount", sales.amount)} if sales.amount else {},
        are_lines=is_long,
        sums_lines=bool(sales.amount),
        basket_facts=[*within, *filter(None, [sales.date])],
        wants_quantity=is_long and not sales.quantity and (sales.returns != "keep" or bool(sales.amount)),
        returns=sales.returns,
        trusts_key="basket" in sales.trust,
        wants_first=sales.layout == "onehot",
        wants_the_rest=not is_long and not sales.item,
        is_all_names=sales.layout == "attributes",
        is_ragged=sales.layout == "list" and not (sales.basket or sales.by or sales.item),
        is_pivot=sales.layout == "onehot",
    )


def _view_lines(
    engine: Engine, table: Table, source: Source, sales: Sales, quantity: str | None, cuts: Sequence[Band]
) -> tuple[Made, str, int | None]:
    """The view, the type of a spelling, and the number of rows where they are not lines."""
    key, by = purchase_lines.basket_key(table, source, sales), tuple(map(table.find, sales.by))
    is_return = purchase_lines.is_left_out(table, sales, quantity)
    picks = {
        "basket_key": sql("CASE WHEN NOT $test THEN $key END", test=is_return, key=key) if is_return else key,
        "is_return": is_return or sql("false"),
        "label": name(sales.label) if sales.label else cast(None, "VARCHAR"),
    }
    if sales.customer:
        picks["customer"] = values.as_present_key(
            name(sales.customer), table.type_of(sales.customer), purchase_lines.null_words(source)
        )
    if sales.customer and not sales.mixes_customers:
        picks["customer_key"] = keys.part_of(table, table.find(sales.customer), purchase_lines.null_words(source))
    if sales.category:
        picks["category"] = name(sales.category)
    if sales.date:
        picks["day"] = name(DAY)
    if source.delivery and len(source.delivery.read) > 1 and (source.postgres or not source.query):
        picks["part"] = name(FILE)
    if sales.amount:
        amounts.check(engine, table, picks["is_return"])
        picks["amount"] = amounts.given(table)
        if quantity and not is_return:
            picks["amount"] = amounts.signed(engine, table, quantity, key)
        elif table.hidden_quantity and "amount" not in sales.trust:
            amounts.check_has_refunds(engine, table)
        picks["is_purchase"] = purchase_lines.is_purchase(table, sales, quantity)
    others = [name(each) for each in picks if each != "basket_key"]
    if by:
        picks["group_key"] = keys.struct(keys.group_parts(table, by))
    if sales.layout == "long":
        picks["spelling"] = name(sales.item) if sales.item else cast(None, "VARCHAR")
        query, kind, rows = table.select(picks), table.type_of(sales.item) if sales.item else "VARCHAR", None
    else:
        assert isinstance(engine, DuckDB)
        is_guessed = bool(source.paths and not source.dialect.delimiter)
        banded = bands.items(engine, table, cuts, source.notation.decimal)
        taken = [table.find(each) for each in (*sales.basket, *by, sales.date) if each]
        asked = layouts.Asked(taken, sales.item, sales.item_delimiter, is_guessed, banded)
        picks["items"], kind = layouts.ITEMS[sales.layout](engine, table, asked), "VARCHAR"
        (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        tidied = values.as_key if sales.layout == "list" else values.as_text
        query = load("sales/listed_lines", records=table.select(picks), item=tidied(sql("cell"), kind))
    view = engine.view("lines", load("sales/grouped_lines", lines=query, others=others) if by else query)
    return view, kind, rows


def _bands(engine: Engine, table: Table, source: Source, sales: Sales) -> Sequence[Band]:
    if sales.layout != "attributes" or not sales.bands:
        return ()
    if not isinstance(sales.bands, int):
        return sales.bands
    attributes = table.others([*sales.basket, *sales.by, sales.date])
    return bands.cut(engine, table, attributes, sales.bands, source.notation.decimal)


def _of_a_line(sales: Sales) -> list[str]:
    """The given options that describe one item, and so cannot describe a cell that lists several."""
    return [flag for flag, given in (("--amount", sales.amount), ("--label", sales.label)) if given]
