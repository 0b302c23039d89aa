"""Applies `--amount`: checks each line's money, and gives every refund a minus sign."""

import math

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.options.fields import quote
from pipeline.sales.money import Money, survey
from pipeline.sources import returns
from pipeline.sources.columns import SourceTable
from pipeline.statements import Sql, name, sql
from pipeline.text import counted
from pipeline.values import is_number

# The column that the reader derives from --amount.
COLUMN = "amount (from --amount)"
# The entry of `Delivery.readings` which says that `signed_amount` has changed some amounts.
UNSIGNED_REFUNDS = ("the amount of a refund", "with no sign")
# An amount this large is no sum of money.
_MAX_AMOUNT = 1e18
# So few lines could add up to another by chance.
_LEAST_LINES = 5


def source_amount(table: SourceTable) -> Sql:
    """Give SQL for the amount as the source has it, with null in place of NaN."""
    if not is_number(kind := table.types[COLUMN]):
        raise InputError(f"--amount gives {kind}, not a number. Cast it, as in CAST(price AS DOUBLE).")
    return sql("CASE WHEN NOT isnan($x) THEN $x END", x=name(COLUMN))


def check(engine: Engine, table: SourceTable, is_left_out: Sql) -> Money:
    """Refuse an absurdly large amount, and tell the user of missing ones. Say how to add them up."""
    amount = sql("CASE WHEN $is_left_out THEN 0 ELSE $x END", is_left_out=is_left_out, x=source_amount(table))
    missing, largest, money = survey(engine, table.select({"amount": amount}))
    if largest >= _MAX_AMOUNT:
        raise InputError(
            f"--amount gives {largest:g} on some line, which is no sum of money. Leave it out with --where."
        )
    if missing:
        engine.progress.notice(f"--amount is missing on {counted(missing, 'line')}, which add nothing to the totals.")
    return money


def check_no_totals(engine: Engine, table: SourceTable, key: str) -> None:
    """Refuse lines with no basket that add up to all the others, once or more, as rows of totals and subtotals do."""
    query = """SELECT sum($amount) FILTER ($is_blank), sum($amount) FILTER (NOT $is_blank),
        count(*) FILTER (NOT $is_blank) FROM $table"""
    is_blank = sql("(coalesce(CAST($key AS VARCHAR), '') = '')", key=name(key))
    loose, keyed, lines = engine.row(sql(query, amount=source_amount(table), is_blank=is_blank, table=name(table.name)))
    times = float(loose / keyed) if loose and keyed else 0
    if lines >= _LEAST_LINES and times > 0.5 and math.isclose(times, round(times), abs_tol=1e-4):
        raise InputError(
            f"The lines with no {key} add up to all the others, {keyed:,.2f}, so they look like rows of totals. "
            f"Delete them, or add --where {quote(f'{name(key)} IS NOT NULL')}."
        )


def check_has_refunds(engine: Engine, table: SourceTable) -> None:
    """Refuse sales with no negative amount, where a query has kept returns but dropped the quantity that tells them."""
    query = sql("SELECT 1 FROM $table WHERE $amount < 0 LIMIT 1", table=name(table.name), amount=source_amount(table))
    if not engine.rows(query):
        raise InputError(
            f"The sales have returns, but --query leaves out {table.hidden_quantity} and no amount is negative, so "
            f"refunds would count as spending. Select {table.hidden_quantity} too or, if the amounts are net of "
            "refunds, add --trust amount."
        )


def signed_amount(engine: Engine, table: SourceTable, quantity: str, key: Sql) -> Sql:
    """Give SQL for the amount, made negative on a refund that lacks its sign, and 0 on a cancelled line."""
    values = {
        "amount": source_amount(table),
        "table": name(table.name),
        "is_return": returns.is_return(table.rows, quantity),
        "is_cancelled": returns.is_cancelled(table.rows, quantity),
        "key": key,
    }
    query = "SELECT count(*) FILTER ($amount < 0), count(*) FILTER ($amount > 0) FROM $table WHERE $is_return"
    negative, positive = engine.row(sql(query, **values))
    if not positive:
        return source_amount(table)
    has_signs = sql("false")
    if negative:
        # On a receipt whose refunds have their sign, a positive one takes back a discount, and is right as it is.
        query = "SELECT DISTINCT $key AS basket_key FROM $table WHERE $is_return AND $amount < 0"
        receipts = engine.create("signed_receipts", sql(query, **values))
        has_signs = sql("coalesce($key IN (SELECT basket_key FROM $receipts), false)", key=key, receipts=receipts)
    template = (
        "CASE WHEN NOT $is_return OR $amount <= 0 THEN $amount WHEN $is_cancelled THEN 0 "
        "WHEN $has_signs THEN $amount ELSE 0.0 - $amount END"
    )
    return sql(template, has_signs=has_signs, **values)
