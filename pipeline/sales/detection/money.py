"""Finds a line's quantity and its money, and tells a unit price from a line's total and from a basket's."""

from typing import Literal

from pipeline.sales.detection.choices import Choices
from pipeline.sales.detection.names import named_like, ranks
from pipeline.sources import returns
from pipeline.sources.shapes import entries
from pipeline.statements import Sql, cast, load, name, render, sql
from pipeline.text import fold

Kind = Literal["unit", "line", "basket"]
# A verdict needs this share of the evidence, and at least so many baskets or comparisons.
_CLEAR, _LEAST_CASES = 0.8, 3


def find_quantity(choices: Choices) -> None:
    sample, columns = choices.sample, choices.own_columns
    named = [returns.candidates(columns, ()), *(rank[:1] for rank in ranks("quantity", columns))]
    numeric = [[each for each in rank if sample.number(each)] for rank in named]
    choices.found["quantity"] = choices.pick("quantity", numeric) or _amount_that_counts(choices)


def find_amount(choices: Choices) -> None:
    """Take the surest name that is each line's own money. In one rank a total comes first, being net of discounts."""
    sample, of_baskets = choices.sample, []
    if choices["item_delimiter"] and choices["item"] and (in_cell := _totals_in_cell(choices)):
        choices.found["amount"] = in_cell
        return
    for rank in ranks("amount", choices.free_columns):
        kinds = {each: _kind(choices, each) for each in rank if sample.number(each)}
        of_baskets += [each for each, kind in kinds.items() if kind == "basket"]
        for kind in ("line", "unit", None):
            if columns := [each for each in kinds if kinds[each] == kind]:
                _settle(choices, columns, kinds[columns[0]])
                return
    if of_baskets and "amount" in choices.wanted:
        choices.remarks.append(f"{of_baskets[0]} is a whole basket's total, so it is no line's --amount.")


def _totals_in_cell(choices: Choices) -> str | None:
    """Give SQL that adds up any totals in a cell's entries. The order's own total would have postage in it too."""
    sample = choices.sample
    style = entries.find_style(sample.engine, sample.table.name, sample.text(choices["item"]))
    if not (style and style.amount):
        return None
    return f"list_sum(regexp_extract_all({quoted(choices['item'])}, {render(style.amount)}, 1)::DOUBLE[])"


def _settle(choices: Choices, columns: list[str], kind: Kind | None) -> None:
    """Take the first of these columns, unless another has other values, or it is of no known kind."""
    sample, first = choices.sample, columns[0]
    differs = "(abs($one - $other) > 0.005)"
    rivals = [x for x in columns[1:] if sample.share(sql(differs, one=sample.number(first), other=sample.number(x)))]
    if rivals:
        cause = f"{' or '.join([first, *rivals])} could be the --amount, and they differ"
        choices.doubt("amount", cause, [_as_option(choices, each, kind) for each in (first, *rivals)])
    if not kind:
        cause = f"{first} could be the price of one unit or a line's total, and the lines do not show which"
        choices.doubt("amount", cause, [_as_option(choices, first, "unit"), _as_option(choices, first, "line")])
    readings = [_as_option(choices, first, kind, each) for each in _discounts(choices, first, kind)]
    if len(readings) > 1:
        choices.doubt("amount", f"A line's discount could be money, a rate, or off {first} already", readings)
    choices.found["amount"] = readings[0]


def _kind(choices: Choices, column: str) -> Kind | None:
    """Say what a column of money is the price of. The rows decide, and failing that its name."""
    sample = choices.sample
    money = sample.number(column)
    assert money
    if choices["item_delimiter"]:  # A row is then a whole order, and its total is shared out.
        return "line"
    if choices.basket_key and _is_of_baskets(choices, money):
        return "basket"
    if not (units := choices["quantity"] and sample.number(choices["quantity"])):
        return "line"
    query = load("sales/detection/price_slopes", rows=sample.name, item=_item_of(choices), units=units, money=money)
    steady, growing = sample.engine.row(query)
    if steady + growing >= _LEAST_CASES and max(steady, growing) >= _CLEAR * (steady + growing):
        return "unit" if steady > growing else "line"
    if named_like("unit price", [column]):
        return "unit"
    if named_like("total", [column]):
        return "line"
    # Where every line is of one unit, the two come to the same.
    if not sample.share(sql("(abs($units) NOT IN (0, 1))", units=units)):
        return "unit" if "price" in fold(column) else "line"
    return None


def _is_of_baskets(choices: Choices, money: Sql) -> bool:
    """Whether the money is the same on all of a basket's lines, or is on just one, and differs between baskets."""
    sample = choices.sample
    values = {"rows": sample.name, "key": choices.basket_key, "money": money, "item": _item_of(choices)}
    baskets, with_one_value, on_one_line, commonest = sample.engine.row(load("sales/detection/basket_money", **values))
    is_repeated = with_one_value >= max(2, _CLEAR * baskets) and commonest < _CLEAR * with_one_value
    return bool(is_repeated or on_one_line >= max(1, _CLEAR * baskets))


def _amount_that_counts(choices: Choices) -> str | None:
    """Give a column called amount that is a count of units: it has small whole numbers, beside one of money."""
    sample, money = choices.sample, named_like("amount", choices.own_columns)
    column = next((each for each in money if fold(each) == "amount"), None)
    if not (column and len(money) > 1 and (number := sample.number(column))):
        return None
    is_whole = sample.share(sql("($x = round($x))", x=number)) == 1
    return column if is_whole and sample.share(sql("(abs($x) <= 2)", x=number)) > 0.5 else None


def _as_option(choices: Choices, column: str, kind: Kind | None, discount: str = "") -> str:
    """Write the value of --amount. `discount` is SQL to follow the money."""
    text = f"{quoted(choices['quantity'])} * {quoted(column)}" if kind == "unit" else quoted(column)
    text += discount
    if fold(column).endswith("cents"):
        text = f"({text}) / 100"
    return column if text == quoted(column) else text


def _discounts(choices: Choices, column: str, kind: Kind | None) -> list[str]:
    """Give SQL for each way in which a column of the lines' discounts could come off this money."""
    sample = choices.sample
    if kind != "unit" and not named_like("before discount", [column]):
        return [""]
    for form in ("discount", "discount rate", "vague discount"):
        for each in named_like(form, choices.own_columns):
            number = sample.number(each)
            if not number or not sample.share(sql("($x <> 0)", x=number)):
                continue
            value = f"abs(coalesce({quoted(each)}, 0))"
            is_percent = sample.share(sql("(abs($x) > 1)", x=number))
            as_money, as_rate = f" - {value}", f" * (1 - {value}{' / 100' if is_percent else ''})"
            if form == "discount rate":
                return [as_rate]
            if form == "vague discount":
                return [as_money, as_rate, ""]
            if not (choices.basket_key and _is_of_baskets(choices, number)):
                return [as_money]
    return [""]


def _item_of(choices: Choices) -> Sql:
    return choices.sample.text(choices["item"]) if choices["item"] else cast(None, "VARCHAR")


def quoted(column: str) -> str:
    """Write a column's name as a user would in SQL."""
    return column if column.isidentifier() and column.isascii() else name(column)
