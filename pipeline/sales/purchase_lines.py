"""Which sales lines are purchases, and which basket each is in."""

from collections.abc import Sequence

from pipeline import values
from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sales import amounts, keys, window
from pipeline.sales.roles import Roles
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import baskets as basket_checks
from pipeline.sources.columns import Table
from pipeline.sources.shapes.days import DAY
from pipeline.sources.source import Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, all_of, cast, name, sql


def wants_quantity(roles: Roles) -> bool:
    """Where returns are kept, the quantity matters only for the sign of their money."""
    is_used = roles.keeps_all or roles.returns != "keep" or bool(roles.amount)
    return is_used and roles.layout == "long" and roles.quantity != ""


def quantity_column(engine: Engine, table: Table, roles: Roles) -> str | None:
    """The column that tells returns."""
    if not wants_quantity(roles):
        return None
    taken = filter(None, (*roles.basket, *roles.by, roles.item, roles.customer, *table.looked_up))
    columns = [roles.quantity] if roles.quantity else returns.candidates(table.types, taken)
    if roles.returns == "drop" and not columns and not table.returns_left_out:
        raise InputError("--returns drop needs the column that is negative on a return. Name it with --quantity.")
    has_money = sql("$amount > 0", amount=amounts.given(table)) if roles.returns == "keep" and roles.amount else None
    return returns.quantity(engine, table.rows, columns, among=has_money)


def is_left_out(table: Table, roles: Roles, quantity: str | None) -> Sql | None:
    is_kept = roles.returns == "keep" or roles.keeps_all
    return returns.is_return(table.rows, quantity) if quantity and not is_kept else None


def is_purchase(table: Table, roles: Roles, quantity: str | None) -> Sql:
    """Whether a line is neither a return nor a refund. One that cost nothing is a purchase."""
    tests = [sql("NOT $is_return", is_return=returns.is_return(table.rows, quantity))] if quantity else []
    if roles.amount:
        tests.append(sql("coalesce($amount >= 0, true)", amount=amounts.given(table)))
    return all_of(tests)


def quantities(engine: Engine, table: Table, source: Source, roles: Roles, quantity: str | None) -> dict[str, Sql]:
    """For `load`: the columns `is_return` and, if there is one, `quantity`."""
    if table.hidden_quantity and not roles.returns:
        raise InputError(
            f"The sales have returns, but --query leaves out {table.hidden_quantity}, so they could not be told from "
            "purchases later. Select it too, or say what they are with --returns drop or --returns keep."
        )
    if not quantity:
        return {}
    number = name(column := table.find(quantity))
    if table.types[column] == "VARCHAR":
        spelling = numbers.spelling(engine, table.name, column)
        marks = numbers.decimal_marks(engine, table, [spelling], source.notation.decimal, text_is_missing=True)
        number = numbers.converted(spelling, marks[column])
        if source.delivery and not spelling.is_whole:
            source.delivery.readings.add((column, marks[column]))
    return {"is_return": returns.is_return(table.rows, column), "quantity": sql("TRY_CAST($x AS DOUBLE)", x=number)}


def null_words(source: Source) -> Sequence[str]:
    return values.NULL_WORDS if source.notation.nulls is None else ()


def basket_key(table: Table, source: Source, roles: Roles, *also: Sql) -> Sql:
    places = [table.find(each) for each in (*roles.by, roles.store) if each]
    return keys.basket_key(table, [table.find(each) for each in roles.basket], places, null_words(source), also)


def checked_baskets(
    engine: Engine,
    table: Table,
    source: Source,
    roles: Roles,
    quantity: str | None,
    period: Period | None,
    *,
    by_customer: bool,
) -> int:
    """Refuse a key or an amount that is not what its option says, and count the baskets.

    Work that is `by_customer` takes each customer's lines apart, so its key need not tell customers apart.
    """
    nothing, customer = cast(None, "INTEGER"), None
    if roles.customer:
        customer = keys.part_of(table, table.find(roles.customer), null_words(source))
    picks = {
        "day": name(DAY) if roles.date else cast(None, "DATE"),
        "customer": customer or nothing,
        "store": keys.group_parts(table, [table.find(roles.store)])[0] if roles.store else nothing,
        "amount": amounts.given(table) if roles.amount else nothing,
        "item": name(roles.item) if roles.item else nothing,
    }
    is_checked = is_purchase(table, roles, quantity)
    if period and period.window:
        is_checked = all_of([is_checked, window.is_within(period)])

    def keyed(*also: Sql) -> basket_checks.Baskets:
        also = (*keys.group_parts(table, roles.by), *also)
        # Lines are left out by a null key, since DuckDB groups twice as fast where no WHERE has thinned them.
        key = sql(
            "CASE WHEN $is_checked THEN $key END", is_checked=is_checked, key=basket_key(table, source, roles, *also)
        )
        rows = table.select({"basket_key": key, **picks})
        shown = keys.shown(name("basket_key"), len(roles.basket), has_others=bool(also))
        return basket_checks.Baskets(
            rows, shown, roles.basket, roles.date, roles.customer, roles.store, roles.amount, table.every
        )

    counts = basket_checks.count(engine, baskets := keyed())
    if customer and counts.with_two_customers and not counts.spanning_days and by_customer:
        # Where a customer's day is the basket, the date alone names it.
        counts = basket_checks.count(engine, baskets := keyed(customer))
    if "basket" not in roles.trust:
        basket_checks.check_key(engine, baskets, counts, is_partial=source.is_partial)
    if roles.amount and "amount" not in roles.trust:
        basket_checks.check_amounts(engine, baskets, counts)
    return counts.baskets
