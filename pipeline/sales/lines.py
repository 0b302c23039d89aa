"""Sales in any layout, as the view `lines`, with a row for each item of each basket."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial

from pipeline import values
from pipeline.engines import Engine, WorkingTable
from pipeline.options.fields import written_names
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import amounts, bands, keys, purchase_lines, window
from pipeline.sales.bands import Band
from pipeline.sales.keys import Keys
from pipeline.sales.roles import Roles
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import items as item_checks
from pipeline.sources.columns import FILE, Needs, Table
from pipeline.sources.reader import read
from pipeline.sources.shapes import hints, layouts
from pipeline.sources.shapes.days import DAY, dated
from pipeline.sources.source import Source
from pipeline.statements import Sql, cast, load, name, sql

_NO_DICTIONARY = sql("")


@dataclass(frozen=True)
class Lines:
    """The view `lines(basket_key, is_return, is_purchase, spelling, label, category)`, and SQL over it.

    If the sales have them, it also has `customer`, `day`, `store` and `amount`. A source that is read in parts
    adds `part`, and `load` adds `quantity` and `kept_0`, `kept_1` and so on.

    A spelling is an item as the source wrote it. A return that is left out has no key, and so is in no basket.
    `is_purchase` is false on any return or refund, left out or not. With groups, a key and a spelling each carry their
    group, so that the same item in two stores is two items.
    """

    view: WorkingTable
    keys: Keys
    # The item, its label and its category as tidy text. Tidying is slow, so group the lines before using these.
    item: Sql
    label: Sql
    category: Sql
    # The source's rows, where they are not one to a line.
    rows: int | None
    # Returns that are not in the view at all.
    returns_left_out: int
    # An aggregate that counts those that are in it, but in no basket.
    returned: Sql
    bands: Sequence[Band]
    period: Period | None
    # Refuses a reused key or a repeated total, and gives the number of baskets. It takes a pass over the lines, so
    # work that groups them by basket anyway calls it only on a sign of trouble. It takes the keyword `by_customer`.
    check_baskets: Callable[..., int]
    # Whether there is anything for it to refuse.
    needs_checking: bool
    # The column whose cells should each hold one item. None if they are known to, or are to be trusted.
    item_column: str | None
    # For the columns of the view that the source may or may not have had: what it calls them.
    source_names: Mapping[str, str]
    # Every column of the source, read or not.
    source_columns: Sequence[str]
    # Whether the source's values were written as text, with no types.
    has_text: bool
    # Where a spelling is a stored number: the join that gives `item`, `label` and `category` their columns.
    dictionary: Sql = _NO_DICTIONARY

    def check_items(self, engine: Engine, spellings: WorkingTable) -> None:
        """Refuse cells that list several items. `spellings` has (item, lines), and is in the local engine."""
        if self.item_column:
            item_checks.check(engine, spellings, self.view, self.item_column)

    def outcome(self, lines: int, skipped: int, without_item: int, returned: int) -> Outcome:
        """From the counts of the view's lines."""
        hidden, period = self.returns_left_out, self.period
        rows = sum(period.rows.values()) if period else self.rows or lines
        outcome = Outcome(rows + hidden, skipped, without_item, returned + hidden)
        return replace(outcome, last_day=period.latest, remarks=period.remarks()) if period else outcome


@contextmanager
def of_source(
    workspace: Workspace, engine: Engine, source: Source, roles: Roles, settled: Set[str] = frozenset()
) -> Iterator[Lines]:
    """`settled` are the columns that a load has tidied and checked already, with any refunds given their sign."""
    if roles.layout == "long" and not (roles.basket and (roles.item or roles.customer)):
        hints.refuse_unnamed(workspace, source)
    needs = _needs(roles)
    with read(workspace, source, needs, engine) as table:
        if roles.layout == "long" and roles.item:
            table = layouts.one_item_to_a_row(engine, table, roles.item, roles.item_delimiter, _of_a_line(roles))
        for option, each in needs.named:
            if each not in settled and (option != "--item" or roles.layout == "long"):
                values.check_plain(option, each, table.type_of(each))
        yield _of_table(engine, replace(table, tidied=settled), source, roles)


def _needs(roles: Roles) -> Needs:
    named = [("--customer", roles.customer), ("--date", roles.date), *(("--basket", each) for each in roles.basket)]
    named += [*(("--by", each) for each in roles.by), ("--item", roles.item), ("--store", roles.store)]
    named += [("--quantity", roles.quantity), *(("--keep", each) for each in roles.keep)]
    captions = [*(("--label", each) for each in roles.label), ("The column of categories", roles.category)]
    within, is_long = [*roles.by, *filter(None, [roles.customer])], roles.layout == "long"
    return Needs(
        [(option, each) for option, each in (*named, *captions) if each],
        key=roles.basket,
        within=within,
        identifiers=[*roles.basket, *within, *filter(None, [roles.item, roles.store])],
        captions=[each for _, each in captions if each],
        derived={amounts.COLUMN: ("--amount", roles.amount)} if roles.amount else {},
        are_lines=is_long,
        sums_lines=bool(roles.amount) or roles.keeps_all,
        basket_facts=[*within, *filter(None, [roles.date, roles.store])],
        wants_quantity=purchase_lines.wants_quantity(roles) and not roles.quantity,
        returns=roles.returns or ("keep" if roles.keeps_all else None),
        trusts_key="basket" in roles.trust,
        wants_first=roles.layout == "onehot",
        wants_the_rest=not is_long and not roles.item,
        is_all_names=roles.layout == "attributes",
        is_ragged=roles.layout == "list" and not (roles.basket or roles.by or roles.item),
        is_pivot=roles.layout == "onehot",
    )


def _of_table(engine: Engine, table: Table, source: Source, roles: Roles) -> Lines:
    """A source that is read in parts keeps all its days, since the window depends on the other parts too."""
    period = None
    in_window = every = dated(engine, table, roles.date, source) if roles.date else table
    if roles.date and not source.is_partial:
        period = window.period_of(engine, every, roles.window, roles.basket)
        in_window = window.within(engine, every, period)
    table = every if source.delivery else in_window
    quantity = purchase_lines.quantity_column(engine, table, roles)
    is_left_out = purchase_lines.is_left_out(table, roles, quantity)
    some_purchase = sql("SELECT 1 FROM $table WHERE NOT $test LIMIT 1", table=name(in_window.name), test=is_left_out)
    if is_left_out and not source.is_partial and not engine.rows(some_purchase):
        raise returns.only_returns(source)
    cuts, by = _bands(engine, table, source, roles), tuple(map(table.find, roles.by))
    view, kind, rows = _view(engine, table, source, roles, _columns(engine, table, source, roles, quantity), cuts)
    source_names = {"label": written_names(roles.label), "category": roles.category, "quantity": quantity}
    source_names |= {kept_as(at): table.find(each) for at, each in enumerate(roles.keep)}
    return Lines(
        view=view,
        keys=Keys(tuple(map(table.find, roles.basket)), by),
        item=values.as_text(name("spelling", "value") if by else name("spelling"), kind),
        label=as_label(_label_parts(table, roles.label)),
        category=values.as_key(name("category"), table.type_of(roles.category) if roles.category else "VARCHAR"),
        rows=rows,
        returns_left_out=table.returns_left_out,
        returned=sql("count(*) FILTER (is_return)" if is_left_out else "0"),
        bands=cuts,
        period=period,
        check_baskets=cache(partial(purchase_lines.checked_baskets, engine, every, source, roles, quantity, period)),
        needs_checking=roles.layout == "long" and bool(roles.date or roles.customer or roles.store or roles.amount),
        item_column=roles.item
        if roles.layout == "long" and not (roles.item_delimiter or "item" in roles.trust)
        else None,
        source_names={column: called for column, called in source_names.items() if called},
        source_columns=table.every,
        has_text=table.has_text,
    )


def kept_as(number: int) -> str:
    return f"kept_{number}"


def as_label(parts: Sequence[tuple[Sql, str]]) -> Sql:
    """One text from some columns and their types, with spaces between those that have a value."""
    texts = [values.as_text(value, kind) for value, kind in parts]
    return texts[0] if len(texts) == 1 else sql("nullif(concat_ws(' ', $texts), '')", texts=texts)


def _label_parts(table: Table, columns: Sequence[str]) -> list[tuple[Sql, str]]:
    """A label of several columns is a struct in the view."""
    if len(columns) < 2:
        return [(name("label"), table.type_of(columns[0]) if columns else "VARCHAR")]
    return [(keys.part(name("label"), at), table.type_of(each)) for at, each in enumerate(columns)]


def _columns(engine: Engine, table: Table, source: Source, roles: Roles, quantity: str | None) -> dict[str, Sql]:
    """The view's columns, but for the spelling."""
    key, is_left_out = (
        purchase_lines.basket_key(table, source, roles),
        purchase_lines.is_left_out(table, roles, quantity),
    )
    label, nothing = [name(each) for each in roles.label], cast(None, "VARCHAR")
    picks = {
        "basket_key": sql("CASE WHEN NOT $test THEN $key END", test=is_left_out, key=key) if is_left_out else key,
        "is_return": is_left_out or sql("false"),
        "label": keys.struct(label) if len(label) > 1 else next(iter(label), nothing),
        "category": name(roles.category) if roles.category else nothing,
    }
    if roles.customer:
        picks["customer"] = keys.part_of(table, table.find(roles.customer), purchase_lines.null_words(source))
    if roles.date:
        picks["day"] = name(DAY)
    if roles.store:
        (picks["store"],) = keys.group_parts(table, [table.find(roles.store)])
    if source.delivery and len(source.delivery.read) > 1 and (source.postgres or not source.query):
        picks["part"] = name(FILE)
    if roles.amount:
        amounts.check(engine, table, picks["is_return"])
        picks["amount"] = amounts.given(table)
        if quantity and not is_left_out and roles.amount not in table.tidied:
            picks["amount"] = amounts.signed(engine, table, quantity, key)
            if source.delivery and roles.keeps_all and picks["amount"] != amounts.given(table):
                source.delivery.readings.add(amounts.NEW_SIGNS)
        elif table.hidden_quantity and "amount" not in roles.trust:
            amounts.check_has_refunds(engine, table)
    picks["is_purchase"] = purchase_lines.is_purchase(table, roles, quantity)
    if roles.keeps_all:
        picks |= purchase_lines.quantities(engine, table, source, roles, quantity)
        picks |= {kept_as(at): name(each) for at, each in enumerate(roles.keep)}
    return picks


def _view(
    engine: Engine, table: Table, source: Source, roles: Roles, columns: Mapping[str, Sql], cuts: Sequence[Band]
) -> tuple[WorkingTable, str, int | None]:
    """The view, the type of a spelling, and the number of rows where they are not lines."""
    picks, by = dict(columns), tuple(map(table.find, roles.by))
    if by:
        picks["group_key"] = keys.struct(keys.group_parts(table, by))
    if roles.layout == "long":
        picks["spelling"] = name(roles.item) if roles.item else cast(None, "VARCHAR")
        query, kind, rows = table.select(picks), table.type_of(roles.item) if roles.item else "VARCHAR", None
    else:
        is_guessed = bool(source.paths and not source.dialect.delimiter)
        banded = bands.items(engine, table, cuts, source.notation.decimal)
        taken = [table.find(each) for each in (*roles.basket, *by, roles.date, roles.store, *roles.keep) if each]
        asked = layouts.Asked(taken, roles.item, roles.item_delimiter, is_guessed, banded)
        picks["items"], kind = layouts.ITEMS[roles.layout](engine.local, table, asked), "VARCHAR"
        (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        tidied = values.as_key if roles.layout == "list" else values.as_text
        query = load("sales/listed_lines", records=table.select(picks), item=tidied(sql("cell"), kind))
    others = [name(each) for each in columns if each != "basket_key"]
    return engine.view("lines", load("sales/grouped_lines", lines=query, others=others) if by else query), kind, rows


def _bands(engine: Engine, table: Table, source: Source, roles: Roles) -> Sequence[Band]:
    if roles.layout != "attributes" or not roles.bands:
        return ()
    if not isinstance(roles.bands, int):
        return roles.bands
    attributes = table.others([*roles.basket, *roles.by, roles.date, roles.store])
    return bands.cut(engine, table, attributes, roles.bands, source.notation.decimal)


def _of_a_line(roles: Roles) -> list[str]:
    """The given options that describe one item, and so cannot describe a cell that lists several."""
    return [flag for flag, given in (("--amount", roles.amount), ("--label", roles.label)) if given]
