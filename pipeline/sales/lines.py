"""Reads sales in any layout as the view `lines`, which has a row for each item of each basket."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial

from pipeline import values
from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.options.fields import join_names
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import amounts, keys, listed, window
from pipeline.sales.bands import Band, band_items, cut_into_bands
from pipeline.sales.keys import Keys
from pipeline.sales.money import Money
from pipeline.sales.purchase_lines import LineExpressions, check_baskets, find_quantity
from pipeline.sales.roles import Roles
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import items as item_checks
from pipeline.sources.columns import DAY, FILE, Needs, SourceTable
from pipeline.sources.reader import read
from pipeline.sources.shapes import layouts
from pipeline.sources.shapes.days import dated
from pipeline.sources.source import Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, load, name, sql

# The columns of `load --keep` are called kept_0, kept_1 and so on, so that no name of the user's can clash with ours.
KEPT_PREFIX = "kept_"
_NULL_TEXT = cast(None, "VARCHAR")


@dataclass(frozen=True)
class Lines:
    """The view `lines(basket_key, is_return, is_purchase, spelling, label, category)`, and SQL over it.

    If the sales have them, it also has `customer`, `day`, `store` and `amount`. A source that is read in parts
    adds `part`, and `load` adds `quantity` and the kept columns. `Roles.counts_units` adds `quantity` too.

    `is_return` marks only the returns that are left out: they have no key, and so are in no basket. But for `load`,
    which leaves none out, it marks them all. `is_purchase` is false on any return or refund, left out or not. With
    `--by`, a key and a spelling each carry their group: see `keys.py`.
    """

    view: WorkingTable
    keys: Keys
    # The item, its label and its category as tidy text. Tidying is slow, so group the lines before using these.
    item: Sql
    label: Sql
    category: Sql
    # The join that those three need where a spelling is a stored code. Otherwise it is empty.
    dictionary_join: Sql
    # How many rows the source has, in a layout whose rows are not lines.
    source_rows: int | None
    # How many returns were dropped before a --query, and so are not in the view at all.
    returns_left_out: int
    # An aggregate that counts the returns that are in the view, but in no basket.
    count_left_out: Sql
    # How to add up `amount`, if the sales have it.
    money: Money
    bands: Sequence[Band]
    period: Period | None
    # `purchase_lines.check_baskets`, with all but `by_customer` bound. It takes a pass over the lines, so work that
    # groups them by basket anyway calls it only if some look suspect.
    check_baskets: Callable[..., int]
    # Whether `check_baskets` could refuse anything.
    needs_checking: bool
    # The column whose cells should each hold one item. None if they are known to, or are to be trusted.
    item_column: str | None
    # What the source calls the view's label, category, quantity and kept columns, for those that it has.
    source_names: Mapping[str, str]
    # Every column of the source, read or not.
    source_columns: Sequence[str]
    # Whether the source's values were written as text, with no types.
    has_text: bool
    # If the baskets' lines are just those of some stored pieces: a table of these, and one of the keys that may have
    # several. Pieces are quicker to make into baskets than lines are.
    stored_pieces: tuple[Sql, Sql] | None = None

    def check_items(self, engine: Engine, spellings: WorkingTable) -> None:
        """Refuse cells that list several items. `spellings` has (item, lines), and is in the local engine."""
        if self.item_column:
            item_checks.check(engine, spellings, self.view, self.item_column)

    def outcome(self, lines: int, skipped: int, without_item: int, returned: int) -> Outcome:
        """Make the run's record of what became of the source's rows, from these counts of the view's lines."""
        period = self.period
        rows = sum(period.rows_by_day.values()) if period else self.source_rows or lines
        outcome = Outcome(rows + self.returns_left_out, skipped, without_item, returned + self.returns_left_out)
        return replace(outcome, last_day=period.latest, remarks=period.remarks()) if period else outcome


@contextmanager
def open_source_lines(
    workspace: Workspace, engine: Engine, source: Source, roles: Roles, tidied: Set[str] = frozenset()
) -> Iterator[Lines]:
    """Read a source as lines. `tidied` are the columns that `load` has already tidied, checked and given signs."""
    is_long = roles.layout == "long"
    needs = _needs(roles)
    with read(workspace, source, needs, engine) as table:
        if is_long and roles.item:
            table, roles = listed.one_item_to_a_row(engine, table, source, roles)
        for option, column in needs.named:
            if column not in tidied and (option != "--item" or is_long):
                values.check_plain(option, column, table.type_of(column))
        yield _build_lines(engine, replace(table, tidied=tidied), source, roles)


def join_label(parts: Sequence[tuple[Sql, str]]) -> Sql:
    """Join some columns, each given with its type, into one label, with spaces between those that have a value."""
    texts = [values.as_text(value, kind) for value, kind in parts or [(_NULL_TEXT, "VARCHAR")]]
    return texts[0] if len(texts) == 1 else sql("nullif(concat_ws(' ', $texts), '')", texts=texts)


def _needs(roles: Roles) -> Needs:
    """Tell the reader which columns the roles use, and which of its checks apply."""
    # The reader does not know of the day yet, so its date stands in for it.
    key = [roles.date if each == DAY and roles.date else each for each in roles.basket]
    named = [("--customer", roles.customer), ("--date", roles.date), *(("--basket", each) for each in key)]
    named += [*(("--by", each) for each in roles.by), ("--item", roles.item), ("--store", roles.store)]
    named += [("--quantity", roles.quantity), *(("--keep", each) for each in roles.keep)]
    captions = [*(("--label", each) for each in roles.label), ("The column of categories", roles.category)]
    within, is_long = [*roles.by, *filter(None, [roles.customer])], roles.layout == "long"
    return Needs(
        [(option, each) for option, each in (*named, *captions) if each],
        key=key,
        within=within,
        identifiers=[*key, *within, *filter(None, [roles.item, roles.store])],
        captions=[each for _, each in captions if each],
        derived={amounts.COLUMN: ("--amount", roles.amount)} if roles.amount else {},
        are_lines=is_long,
        sums_lines=bool(roles.amount) or roles.is_for_load,
        basket_facts=[*within, *filter(None, [roles.date, roles.store])],
        wants_quantity=roles.uses_quantity and not roles.quantity,
        returns=roles.returns or ("keep" if roles.is_for_load else None),
        trusts_key="basket" in roles.trust,
        wants_first=roles.layout == "onehot",
        wants_the_rest=not is_long and not roles.item,
        is_all_names=roles.layout == "attributes",
        is_ragged=roles.layout == "list" and not (roles.basket or roles.by or roles.item),
        is_pivot=roles.layout == "onehot",
    )


def _build_lines(engine: Engine, table: SourceTable, source: Source, roles: Roles) -> Lines:
    """Apply the window and the roles to the table that the reader has given."""
    period, is_long = None, roles.layout == "long"
    in_window = all_days = dated(engine, table, roles.date, source) if roles.date else table
    if DAY in roles.basket:
        in_window = all_days = replace(all_days, types=all_days.types | {DAY: "DATE"})
    if roles.date and not source.is_partial:
        period = window.find_period(engine, all_days, roles.window, roles.basket)
        if period.window:
            query = sql("SELECT * FROM $rows WHERE $condition", rows=name(all_days.name), condition=period.condition)
            in_window = replace(all_days, name=str(engine.view("rows_in_window", query)))
    # Lines that are to be stored keep all their days, since their window depends on the stored lines too.
    table = all_days if source.delivery else in_window
    line = LineExpressions(table, source, roles, find_quantity(engine, table, roles))
    if line.is_left_out and not source.is_partial:
        any_stays = "SELECT 1 FROM $table WHERE NOT $is_left_out LIMIT 1"
        if not engine.rows(sql(any_stays, table=name(in_window.name), is_left_out=line.is_left_out)):
            raise returns.only_returns(source)
    bands = _find_bands(engine, line)
    key_columns = Keys(tuple(map(table.find, roles.basket)), tuple(map(table.find, roles.by)))
    money = amounts.check(engine, table, line.is_left_out or sql("false")) if roles.amount else Money()
    if roles.amount and table.has_text and (roles.is_for_load or roles.counts_units):  # These count keyless lines too.
        amounts.check_no_totals(engine, table, key_columns.key_columns[0])
    view, source_rows = _create_view(engine, line, key_columns.by, bands)
    item_type = table.type_of(roles.item) if is_long and roles.item else "VARCHAR"
    source_names = {"label": join_names(roles.label), "category": roles.category, "quantity": line.quantity}
    source_names |= {f"{KEPT_PREFIX}{at}": table.find(each) for at, each in enumerate(roles.keep)}
    return Lines(
        view=view,
        keys=key_columns,
        item=values.as_text(key_columns.value("spelling"), item_type),
        label=join_label(_label_parts(table, roles.label)),
        category=values.as_key(name("category"), table.type_of(roles.category) if roles.category else "VARCHAR"),
        dictionary_join=sql(""),
        source_rows=source_rows,
        returns_left_out=table.returns_left_out,
        count_left_out=sql("count(*) FILTER (is_return)" if line.is_left_out else "0"),
        money=money,
        bands=bands,
        period=period,
        # The check applies the window itself, in a way that is quicker.
        check_baskets=cache(partial(check_baskets, engine, replace(line, table=all_days), period)),
        needs_checking=is_long and roles.can_check_baskets,
        item_column=roles.item if is_long and not roles.item_delimiter and "item" not in roles.trust else None,
        source_names={column: source_name for column, source_name in source_names.items() if source_name},
        source_columns=table.every,
        has_text=table.has_text,
    )


def _find_bands(engine: Engine, line: LineExpressions) -> Sequence[Band]:
    roles = line.roles
    if roles.layout != "attributes" or not roles.bands:
        return ()
    if not isinstance(roles.bands, int):
        return roles.bands
    attributes = line.table.others([*roles.basket, *roles.by, roles.date, roles.store])
    return cut_into_bands(engine, line.table, attributes, roles.bands, line.source.notation.decimal)


def _label_parts(table: SourceTable, columns: Sequence[str]) -> list[tuple[Sql, str]]:
    """Give each column of the view's label, with its type. A label of several columns is a struct there."""
    if len(columns) < 2:
        return [(name("label"), table.type_of(columns[0]) if columns else "VARCHAR")]
    return [(keys.struct_field(name("label"), at), table.type_of(each)) for at, each in enumerate(columns)]


def _create_view(
    engine: Engine, line: LineExpressions, by: Sequence[str], bands: Sequence[Band]
) -> tuple[WorkingTable, int | None]:
    """Create the view `lines`. Also count the source's rows, in a layout where they are not lines."""
    table, source, roles, source_rows = line.table, line.source, line.roles, None
    picks = _view_columns(engine, line)
    other_columns = [name(each) for each in picks if each != "basket_key"]
    if by:
        picks["group_key"] = keys.struct([keys.tidy_group(table, each) for each in by])
    if roles.layout == "long":
        query = table.select(picks | {"spelling": name(roles.item) if roles.item else _NULL_TEXT})
    else:
        is_delimiter_guessed = bool(source.paths and not source.dialect.delimiter)
        banded = band_items(engine, table, bands, source.notation.decimal)
        taken = [table.find(each) for each in (*roles.basket, *by, roles.date, roles.store, *roles.keep) if each]
        asked = layouts.LayoutOptions(taken, roles.item, roles.item_delimiter, is_delimiter_guessed, banded)
        picks["items"] = layouts.ITEMS[roles.layout](engine.local, table, asked)
        (source_rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        tidy = values.as_key if roles.layout == "list" else values.as_text
        query = load("sales/listed_lines", records=table.select(picks), item=tidy(sql("cell"), "VARCHAR"))
    if by:
        query = load("sales/grouped_lines", lines=query, other_columns=other_columns)
    return engine.view("lines", query), source_rows


def _view_columns(engine: Engine, line: LineExpressions) -> dict[str, Sql]:
    """Give SQL for each column of the view but the spelling, which depends on the layout."""
    source, roles, is_left_out, key = line.source, line.roles, line.is_left_out, line.basket_key()
    label = [name(each) for each in roles.label] or [_NULL_TEXT]
    picks = {
        "basket_key": sql("CASE WHEN NOT $test THEN $key END", test=is_left_out, key=key) if is_left_out else key,
        "is_return": is_left_out or sql("false"),
        "label": keys.struct(label) if len(label) > 1 else label[0],
        "category": name(roles.category) if roles.category else _NULL_TEXT,
        **line.basket_attributes(),
    }
    # After a --query on files, a row no longer says which file it came from.
    if source.delivery and len(source.delivery.read) > 1 and (source.postgres or not source.query):
        picks["part"] = name(FILE)
    if roles.amount:
        picks["amount"] = _amount(engine, line)
    picks["is_purchase"] = line.is_purchase
    if roles.is_for_load:
        picks |= _quantity_columns(engine, line)
        picks |= {f"{KEPT_PREFIX}{at}": name(each) for at, each in enumerate(roles.keep)}
    elif roles.counts_units and line.quantity:
        picks["quantity"] = _quantity(engine, line, line.quantity)
    return picks


def _amount(engine: Engine, line: LineExpressions) -> Sql:
    """Give SQL for a line's amount. Where returns stay, it has a minus sign on every refund."""
    table, roles, delivery = line.table, line.roles, line.source.delivery
    if line.quantity and not line.is_left_out and roles.amount not in table.tidied:
        amount = amounts.signed_amount(engine, table, line.quantity, line.basket_key())
        if delivery and roles.is_for_load and amount != amounts.source_amount(table):
            delivery.readings.add(amounts.UNSIGNED_REFUNDS)
        return amount
    if table.hidden_quantity and "amount" not in roles.trust:
        amounts.check_has_refunds(engine, table)
    return amounts.source_amount(table)


def _quantity_columns(engine: Engine, line: LineExpressions) -> dict[str, Sql]:
    """Give the columns `is_return` and `quantity` that `load` stores, if the sales have a quantity."""
    table = line.table
    if table.hidden_quantity and not line.roles.returns:
        raise InputError(
            f"The sales have returns, but --query leaves out {table.hidden_quantity}, so they could not be told from "
            "purchases later. Select it too, or say what they are with --returns drop or --returns keep."
        )
    if not line.quantity:
        return {}
    is_return = returns.is_return(table.rows, table.find(line.quantity))
    return {"is_return": is_return, "quantity": _quantity(engine, line, line.quantity)}


def _quantity(engine: Engine, line: LineExpressions, quantity: str) -> Sql:
    """Give SQL for a line's quantity as a number."""
    table, source = line.table, line.source
    column = table.find(quantity)
    number = name(column)
    if table.types[column] == "VARCHAR":
        notation = numbers.spelling(engine, table.name, column, has_few_values=True)
        marks = numbers.decimal_marks(engine, table, [notation], source.notation.decimal, text_is_missing=True)
        number = numbers.convert(notation, marks[column])
        if source.delivery and not notation.is_whole:
            source.delivery.readings.add((column, marks[column]))
    return sql("TRY_CAST($x AS DOUBLE)", x=number)
