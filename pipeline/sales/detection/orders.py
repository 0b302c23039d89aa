"""Finds what an export of orders needs besides its roles: lists of items, blanks to fill, and orders to leave out."""

from pipeline.errors import AmbiguousError
from pipeline.options.fields import ABSENT, names
from pipeline.sales.detection.choices import Choices
from pipeline.sales.detection.money import quoted
from pipeline.sales.detection.names import named_like
from pipeline.sources.checks import items
from pipeline.sources.conditions import user_sql
from pipeline.sources.shapes import entries
from pipeline.statements import Sql, render, sql
from pipeline.text import fold, listed

# The states of an order that is no sale, and some that show a column to hold such states.
_NO_SALE = ("cancelled", "canceled", "voided", "refunded", "failed")
_OTHER_STATES = ("paid", "completed", "complete", "processing", "shipped", "delivered", "fulfilled", "pending")
_REFUND = ("refund", "return")
_NO, _YES = ("false", "no", "0"), ("true", "yes", "1")
# Only so many of the other columns are searched for a sign that the export writes some on one line.
_MOST_COLUMNS = 12


def find_item_delimiter(choices: Choices) -> None:
    """Find the separator of cells that list an order's items."""
    sample, cell = choices.sample, choices.sample.text(choices["item"])
    if style := entries.find_style(sample.engine, sample.table.name, cell):
        # An item may well be called "2 x AA battery", so such cells must list several too.
        is_several = sql("(len($entries) > 1)", entries=style.split(cell, style.usual_separator))
        choices.found["item_delimiter"] = style.usual_separator if sample.share(is_several) else None
    elif sample.table.type_of(choices["item"]) == "VARCHAR":
        spellings = sql("(SELECT $cell AS item, count(*) AS lines FROM $rows GROUP BY 1)", cell=cell, rows=sample.name)
        is_row_an_order = not choices.basket_key or not sample.filled_lines(choices.basket_key, cell)[2]
        if is_row_an_order:
            separators = (each.separator for each in items.listings(sample.engine, spellings) if each.is_list)
            choices.found["item_delimiter"] = next(separators, None)


def find_where(choices: Choices) -> None:
    """Leave out cancelled and refunded orders, unless the user's own condition looks at the column that says so."""
    sample, given = choices.sample, choices.given.get("where")
    columns = [each for each in choices.own_columns if fold(each) not in user_sql.words(given or "")]
    tests = []
    for each in named_like("status", columns):
        states = sample.values_of(sql("lower($text)", text=sample.text(each)))
        for prefix in ("", "wc-"):  # WooCommerce's database has that before each.
            if {f"{prefix}{state}" for state in (*_NO_SALE, *_OTHER_STATES)} & set(states):
                no_sale = render([f"{prefix}{state}" for state in _NO_SALE])
                tests.append(f"lower(coalesce({quoted(each)}, '')) NOT IN ({no_sale})")
    for each in named_like("cancelled", columns):
        marks = sample.values_of(sql("lower($text)", text=sample.text(each)))
        if marks and set(marks) <= {*_NO, *_YES}:
            tests.append(f"lower(coalesce(CAST({quoted(each)} AS VARCHAR), '')) NOT IN ({render(_YES)})")
        elif not marks or sample.is_date(each):
            tests.append(f"{quoted(each)} IS NULL")
    if tests:
        choices.found["where"] = " AND ".join([*([f"({given})"] if given else []), *tests])
        choices.remarks.append(
            "That --where leaves out cancelled and refunded orders. To count them, add --where none."
        )


def find_refunds(choices: Choices, *, can_query: bool) -> None:
    """Deal with refunds that only a column of words tells from sales: make them returns, or else leave them out."""
    sample, quantity = choices.sample, choices["quantity"]
    units = quantity and sample.number(quantity)
    for each in named_like("refund mark", choices.own_columns):
        is_refund = sql("lower($text) IN ($words)", text=sample.text(each), words=_REFUND)
        if not sample.share(sql("($is_refund AND $units > 0)", is_refund=is_refund, units=units or 1)):
            continue
        test = f"lower(coalesce({quoted(each)}, '')) IN ({render(_REFUND)})"
        if units and can_query:
            signed = f"if({test}, -abs({quoted(quantity)}), {quoted(quantity)}) AS {quoted(quantity)}"
            choices.found["query"] = f"SELECT * REPLACE ({signed}) FROM source"
            choices.remarks.append(f"That --query makes returns of the lines whose {each} says so.")
        elif choices["where"] is not ABSENT and fold(each) not in user_sql.words(choices.given.get("where") or ""):
            where = choices.found.get("where") or choices["where"]
            choices.found["where"] = f"({where}) AND NOT {test}" if where else f"NOT {test}"
            choices.remarks.append(f"The refunds, by {each}, are left out, and so do not lower the takings.")


def check_currency(choices: Choices) -> None:
    """Refuse to add up money in several currencies."""
    sample, given = choices.sample, choices.given.get("where")
    for each in named_like("currency", choices.own_columns)[:1]:
        currencies = sample.values_of(sample.text(each))
        if len(currencies) > 1 and fold(each) not in user_sql.words(given or ""):
            start = f"({given}) AND " if given else ""
            readings = [{"where": f"{start}{quoted(each)} = {render(currency)}"} for currency in currencies[:3]]
            cause = f"The money is in {listed(currencies)}, which cannot be added up"
            raise AmbiguousError(
                f"{cause}. Take one currency, or leave the money out:", [*readings, {"amount": "none"}]
            )


def find_fill(choices: Choices, used: list[str]) -> None:
    """Find which of the used columns are written once for each basket, in an export that writes some so."""
    sample, key = choices.sample, choices.basket_key
    if not choices["basket"] or not sample.filled_lines(key, key[0])[2]:
        return
    mentioned = {*map(fold, used), *user_sql.words(choices.found.get("where") or choices["where"] or "")}
    mentioned -= set(map(fold, names(choices["basket"])))
    blank = [each for each in sample.columns if sample.share_filled(sample.text(each)) < 1]
    once = [each for each in blank if fold(each) in mentioned and not sample.filled_lines(key, sample.text(each))[2]]
    signs = (sample.text(each) for each in [*once, *blank[:_MOST_COLUMNS]])
    if once and any(_is_always_once(choices, each) for each in signs):
        choices.found["fill"] = tuple(once)


def _is_always_once(choices: Choices, value: Sql) -> bool:
    baskets = choices.sample.filled_lines(choices.basket_key, value)
    return not baskets[2] and baskets[1] > baskets[0]
