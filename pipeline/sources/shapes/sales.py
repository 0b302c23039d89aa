"""The one reader of sales: a table in any layout, as the view `lines`, with a row for each item of each basket."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pipeline.engines import Engine, Made
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options.fields import names
from pipeline.options.sales import SalesOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources import returns
from pipeline.sources.columns import FILE, Needs, Rows, Table, fold
from pipeline.sources.reader import read
from pipeline.sources.shapes import bands, hints, layouts, window
from pipeline.sources.shapes.bands import Band
from pipeline.sources.shapes.window import Period, Window
from pipeline.sources.source import Source, character
from pipeline.sources.values import text as values
from pipeline.statements import Sql, aliased, all_of, cast, load, name, sql
from pipeline.text import counted

_AMOUNT = "amount (from --amount)"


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
    # drop, keep, or None to drop them unless the source's SQL has decided.
    returns: str | None = None
    # The column of --across, --within or --category.
    category: str | None = None
    exclude: Sequence[str] = ()
    # For the attributes layout: how many bands to cut a numeric column into, or the bands of an earlier run.
    bands: int | Sequence[Band] = 0


def sales_of(options: SalesOptions) -> Sales:
    """From those of the options that the command has."""
    given: dict[str, Any] = {key: value for key, value in vars(options).items() if key in Sales.__annotations__}
    given |= {each: names(given.get(each)) for each in ("basket", "by", "exclude")}
    given["item_delimiter"] = character(given.get("item_delimiter"))
    as_of = getattr(options, "as_of", None)
    given["window"] = Window(given.get("window"), date.fromisoformat(as_of) if as_of else None)
    return Sales(**given)


@dataclass(frozen=True)
class Keys:
    """The columns that name a basket and its group, as the source spells them."""

    keys: Sequence[str]
    by: Sequence[str]

    @property
    def basket(self) -> list[Sql]:
        """The columns of `transactions` that a basket's key becomes."""
        return _key_columns(name("basket_key", "value") if self.by else name("basket_key"), self.keys, self.by)

    def group(self, of: str) -> Sql:
        """The group that a key or a spelling carries."""
        return sql("$of.group_key", of=name(of)) if self.by else sql("0")


@dataclass(frozen=True)
class Lines(Keys):
    """The view `lines(basket_key, is_return, spelling, label, customer, day, amount, category, part)`, and SQL over it.

    It has those of the last five that the source has. A spelling is an item as the source wrote it. A return has no
    key, and so is in no basket. With groups, a key and a spelling each carry their group, so that the same item in two
    stores is two items.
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

    def outcome(self, lines: int, skipped: int, without_item: int, returned: int) -> Outcome:
        """From the counts of the view's lines."""
        hidden, period = self.returns_left_out, self.period
        rows = sum(period.rows.values()) if period else self.rows or lines
        outcome = Outcome(rows + hidden, skipped, without_item, returned + hidden)
        if period:
            outcome.last_day, outcome.remarks = period.latest, period.remarks()
        return outcome


@contextmanager
def lines(workspace: Workspace, engine: Engine, source: Source, sales: Sales) -> Iterator[Lines]:
    """A source that is read in parts keeps all its days, since the window depends on the other parts too."""
    if sales.layout == "long" and not (sales.basket and (sales.item or sales.customer)):
        hints.refuse_unnamed(workspace, source)
    needs, period = _needs(sales), None
    with read(workspace, source, needs, engine) as table:
        for option, each in needs.named:
            if option != "--item" or sales.layout == "long":
                values.check_plain(option, each, table.type_of(each))
        if sales.date:
            table = window.dated(engine, table, sales.date, source)
        if sales.date and not source.delivery:
            table, period = window.within(engine, table, sales.window)
        keys, by = tuple(map(table.find, sales.basket)), tuple(map(table.find, sales.by))
        is_return = _is_return(engine, table, source, sales)
        cuts = _bands(engine, table, source, sales)
        view, kind, rows = _view_lines(engine, table, source, sales, is_return, cuts)
        yield Lines(
            keys,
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
        )


def part(struct: Sql, at: int) -> Sql:
    """One column of a composite key or of a group."""
    return sql("$struct.part$at", struct=struct, at=at)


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
        derived={_AMOUNT: ("--amount", sales.amount)} if sales.amount else {},
        are_lines=is_long,
        basket_facts=[*within, *filter(None, [sales.date])],
        wants_quantity=is_long and not sales.quantity and sales.returns != "keep",
        wants_first=sales.layout == "onehot",
        wants_the_rest=not is_long and not sales.item,
        is_all_names=sales.layout == "attributes",
        is_ragged=sales.layout == "list" and not (sales.basket or sales.by or sales.item),
        is_pivot=sales.layout == "onehot",
    )


def _view_lines(
    engine: Engine, table: Table, source: Source, sales: Sales, is_return: Sql | None, cuts: Sequence[Band]
) -> tuple[Made, str, int | None]:
    """The view, the type of a spelling, and the number of rows where they are not lines."""
    null_words = values.NULL_WORDS if source.notation.nulls is None else ()
    keys, by = tuple(map(table.find, sales.basket)), tuple(map(table.find, sales.by))
    key = _basket_key(table, keys, by, null_words)
    picks = {
        "basket_key": sql("CASE WHEN NOT $test THEN $key END", test=is_return, key=key) if is_return else key,
        "is_return": is_return or sql("false"),
        "label": name(sales.label) if sales.label else cast(None, "VARCHAR"),
    }
    if sales.customer:
        picks["customer"] = values.as_present_key(name(sales.customer), table.type_of(sales.customer), null_words)
    if sales.category:
        picks["category"] = name(sales.category)
    if sales.date:
        picks["day"] = name(window.DAY)
    if source.delivery and len(source.delivery.read) > 1 and (source.postgres or not source.query):
        picks["part"] = name(FILE)
    if sales.amount:
        picks["amount"] = _amount(engine, table, picks["is_return"])
    others = [name(each) for each in picks if each != "basket_key"]
    if by:
        picks["group_key"] = _struct([values.as_group(name(each), table.types[each]) for each in by])
    if sales.layout == "long":
        picks["spelling"] = name(sales.item) if sales.item else cast(None, "VARCHAR")
        query, kind, rows = table.select(picks), table.type_of(sales.item) if sales.item else "VARCHAR", None
    else:
        assert isinstance(engine, DuckDB)
        is_guessed = bool(source.paths and not source.dialect.delimiter)
        banded = bands.items(engine, table, cuts, source.notation.decimal)
        taken = (*keys, *by, *[table.find(each) for each in [sales.date] if each])
        asked = layouts.Asked(taken, sales.item, sales.item_delimiter, is_guessed, banded)
        picks["items"], kind = layouts.ITEMS[sales.layout](engine, table, asked), "VARCHAR"
        (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        tidied = values.as_key if sales.layout == "list" else values.as_text
        query = load("sources/shapes/listed_lines", records=table.select(picks), item=tidied(sql("cell"), kind))
    view = engine.view("lines", load("sources/shapes/grouped_lines", lines=query, others=others) if by else query)
    return view, kind, rows


def _bands(engine: Engine, table: Table, source: Source, sales: Sales) -> Sequence[Band]:
    if sales.layout != "attributes" or not sales.bands:
        return ()
    if not isinstance(sales.bands, int):
        return sales.bands
    attributes = table.others([*sales.basket, *sales.by, sales.date])
    return bands.cut(engine, table, attributes, sales.bands, source.notation.decimal)


def _is_return(engine: Engine, table: Table, source: Source, sales: Sales) -> Sql | None:
    if sales.layout != "long" or sales.returns == "keep":
        return None
    taken = filter(None, (*sales.basket, *sales.by, sales.item, sales.customer))
    columns = [sales.quantity] if sales.quantity else returns.candidates(table.types, taken)
    if sales.returns and not columns and not table.returns_left_out:
        raise InputError("--returns drop needs the column that is negative on a return. Name it with --quantity.")
    rows = Rows(sql("SELECT * FROM $table", table=name(table.name)), table.types)
    return returns.test(engine, rows, columns, None if sales.returns else source)


def _amount(engine: Engine, table: Table, is_return: Sql) -> Sql:
    """The column that `--amount` made, checked to hold finite numbers."""
    if not values.is_number(kind := table.types[_AMOUNT]):
        raise InputError(f"--amount gives {kind}, not a number. Cast it, as in CAST(price AS DOUBLE).")
    amount = sql("CASE WHEN NOT isnan($x) THEN $x END", x=name(_AMOUNT))
    query = "SELECT count(*) - count($amount), max(abs(CAST($amount AS DOUBLE))) FROM $table WHERE NOT $is_return"
    missing, largest = engine.row(sql(query, amount=amount, table=name(table.name), is_return=is_return))
    if (largest or 0) >= 1e18:
        raise InputError(
            f"--amount gives {largest:g} on some line, which is no sum of money. Leave it out with --where."
        )
    if missing:
        engine.progress.notice(f"--amount is missing on {counted(missing, 'line')}, which add nothing to the totals.")
    return amount


def _basket_key(table: Table, keys: Sequence[str], by: Sequence[str], null_words: Sequence[str]) -> Sql:
    """What lines are grouped by: null when any part is missing."""
    # Integers are grouped as they are, and become text once for each basket, not once for each line.
    parts = [
        name(each)
        if values.is_integer(table.types[each])
        else values.as_present_key(name(each), table.types[each], () if each in by else null_words)
        for each in keys
    ]
    if len(parts) < 2:
        return parts[0] if parts else sql("row_number() OVER ()")
    is_whole = all_of(sql("$part IS NOT NULL", part=part) for part in parts)
    return sql("CASE WHEN $is_whole THEN $key END", is_whole=is_whole, key=_struct(parts))


def _key_columns(key: Sql, keys: Sequence[str], by: Sequence[str]) -> list[Sql]:
    if len(keys) < 2:
        return [aliased(cast(key, "VARCHAR"), "basket")]
    texts = [cast(part(key, at), "VARCHAR") for at in range(len(keys))]
    joined = sql("concat_ws('|', $texts)", texts=texts)
    kept = [aliased(text, each) for text, each in zip(texts, keys, strict=True) if each not in by]
    return kept if "basket" in map(fold, keys) else [aliased(joined, "basket"), *kept]


def _struct(parts: Sequence[Sql]) -> Sql:
    return sql("{$fields}", fields=[sql("'part$at': $part", at=at, part=each) for at, each in enumerate(parts)])
