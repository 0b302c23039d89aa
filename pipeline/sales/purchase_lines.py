"""Which sales lines are purchases, and which basket each is in."""

from collections.abc import Sequence

from pipeline import values
from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sales import amounts, keys, window
from pipeline.sales.roles import Sales
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import baskets as basket_checks
from pipeline.sources.columns import Table
from pipeline.sources.shapes.days import DAY
from pipeline.sources.source import Source
from pipeline.statements import Sql, all_of, cast, name, sql


def quantity_column(engine: Engine, table: Table, sales: Sales) -> str | None:
    """The column that tells returns. Where they are kept, it matters only for the sign of their money."""
    if sales.layout != "long" or (sales.returns == "keep" and not sales.amount):
        return None
    taken = filter(None, (*sales.basket, *sales.by, sales.item, sales.customer, *table.looked_up))
    columns = [sales.quantity] if sales.quantity else returns.candidates(table.types, taken)
    if sales.returns == "drop" and not columns and not table.returns_left_out:
        raise InputError("--returns drop needs the column that is negative on a return. Name it with --quantity.")
    has_money = sql("$amount > 0", amount=amounts.given(table)) if sales.returns == "keep" else None
    return returns.quantity(engine, table.rows, columns, among=has_money)


def is_left_out(table: Table, sales: Sales, quantity: str | None) -> Sql | None:
    return returns.is_return(table.rows, quantity) if quantity and sales.returns != "keep" else None


def is_purchase(table: Table, sales: Sales, quantity: str | None) -> Sql:
    """Whether a line is neither a return nor a refund. One that cost nothing is a purchase."""
    tests = [sql("NOT $is_return", is_return=returns.is_return(table.rows, quantity))] if quantity else []
    if sales.amount:
        tests.append(sql("coalesce($amount >= 0, true)", amount=amounts.given(table)))
    return all_of(tests)


def null_words(source: Source) -> Sequence[str]:
    return values.NULL_WORDS if source.notation.nulls is None else ()


def basket_key(table: Table, source: Source, sales: Sales, *also: Sql) -> Sql:
    by = [table.find(each) for each in sales.by]
    return keys.basket_key(table, [table.find(each) for each in sales.basket], by, null_words(source), also)


def checked_baskets(
    engine: Engine, table: Table, source: Source, sales: Sales, quantity: str | None, period: Period | None
) -> int:
    """Refuse a key or an amount that is not what its option says, and count the baskets."""
    nothing, customer = cast(None, "INTEGER"), None
    if sales.customer:
        customer = keys.part_of(table, table.find(sales.customer), null_words(source))
    picks = {
        "day": name(DAY) if sales.date else cast(None, "DATE"),
        "customer": customer or nothing,
        "amount": amounts.given(table) if sales.amount else nothing,
        "item": name(sales.item) if sales.item else nothing,
    }
    is_checked = is_purchase(table, sales, quantity)
    if period and period.window:
        is_checked = all_of([is_checked, window.is_within(period)])

    def keyed(*also: Sql) -> basket_checks.Baskets:
        also = (*keys.group_parts(table, sales.by), *also)
        # Lines are left out by a null key, since DuckDB groups twice as fast where no WHERE has thinned them.
        key = sql(
            "CASE WHEN $is_checked THEN $key END", is_checked=is_checked, key=basket_key(table, source, sales, *also)
        )
        rows = table.select({"basket_key": key, **picks})
        shown = keys.shown(name("basket_key"), len(sales.basket), has_others=bool(also))
        return basket_checks.Baskets(rows, shown, sales.basket, sales.date, sales.customer, sales.amount, table.every)

    counts = basket_checks.count(engine, baskets := keyed())
    if customer and counts.with_two_customers and not counts.spanning_days and not sales.mixes_customers:
        # Where a customer's day is the basket, the date alone names it.
        counts = basket_checks.count(engine, baskets := keyed(customer))
    if "basket" not in sales.trust:
        basket_checks.check_key(engine, baskets, counts, is_partial=source.is_partial)
    if sales.amount and "amount" not in sales.trust:
        basket_checks.check_amounts(engine, baskets, counts)
    return counts.baskets
