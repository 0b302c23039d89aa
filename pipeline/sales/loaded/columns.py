"""Names the columns of the loaded sales, and writes the query that gives any of them with a row for each line."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

from pipeline.sales import keys
from pipeline.sales.loaded import number_styles
from pipeline.sales.loaded.description import ExtraColumn, Grain, LoadDescription
from pipeline.sales.schema import DIMENSIONS, SALES_LINES, STORE
from pipeline.statements import Sql, aliased, cast, load, name, sql
from pipeline.text import fold


class StoredColumn(NamedTuple):
    """Where a column of the loaded sales is kept."""

    grain: Grain
    # SQL over `pieces`, or over the dimension that is named after the grain. At the grain of a line, it gives a list.
    value: Sql
    is_text: bool = False


SPELLINGS = StoredColumn("line", name("pieces", "spellings"))
BASKET_KEY = StoredColumn("piece", name("pieces", "basket_key"))
_ROLE_COLUMNS = {
    "item": StoredColumn("item", name("item", "item")),
    "label": StoredColumn("item", name("item", "label")),
    "category": StoredColumn("item", name("item", "category")),
    "customer": StoredColumn("customer", name("customer", "value")),
    "date": StoredColumn("piece", name("pieces", "day")),
    "store": StoredColumn("store", name("store", "value")),
    "quantity": StoredColumn("line", name("pieces", "quantities")),
    "amount": StoredColumn("line", name("pieces", "amounts")),
}


def role_columns(sales: LoadDescription) -> dict[str, StoredColumn]:
    """Give a column for each role that the sales have, under the role's name, and `is_return`."""
    key_length = len(sales.roles["basket"])
    basket = keys.key_as_text(BASKET_KEY.value, key_length) if key_length > 1 else BASKET_KEY.value
    return {
        "basket": StoredColumn("piece", basket),
        **{role: column for role, column in _ROLE_COLUMNS.items() if role in sales.roles},
        "is_return": StoredColumn("piece", name("pieces", "is_return") if "quantity" in sales.roles else sql("false")),
    }


def ambiguous_roles(sales: LoadDescription) -> list[str]:
    """List the roles whose name the source, or a lookup table, gives to some other column."""
    in_source = set(map(fold, sales.source_columns))
    return [role for role in sales.roles if role in in_source and not sales.role_is(role, [role])]


def nameable_columns(sales: LoadDescription) -> dict[str, StoredColumn]:
    """Give every column that a command's option can name: the roles, the extra columns, and the source's names.

    A role also goes by the source's name for it, if it is stored unchanged. The date is not, since the source may have
    had the time of day too. Nor is an amount whose refunds were given their sign.
    """
    roles, ambiguous = role_columns(sales), ambiguous_roles(sales)
    columns = roles | {f"loaded_{role}": roles[role] for role in ambiguous}
    columns |= {alias: _locate(extra) for alias, extra in _name_extras(sales, columns).items()}
    originals = {}
    if len(key := sales.roles["basket"]) > 1:
        originals = {
            each: StoredColumn("piece", keys.struct_field(BASKET_KEY.value, at)) for at, each in enumerate(key)
        }
    altered = ("date", "amount") if sales.has_new_signs else ("date",)
    for role, source_columns in sales.roles.items():
        if len(source_columns) == 1 and role not in altered:
            originals[source_columns[0]] = roles[role]
    in_source = set(map(fold, sales.source_columns))
    for original, column in originals.items():
        alias = f"source_{original}" if fold(original) in ambiguous else original
        if fold(original) in in_source and fold(alias) not in map(fold, columns):
            columns[alias] = column
    return columns


def sales_lines(sales: LoadDescription, schema: str, decimal: str | None) -> Sql:
    """Give the query of the view `sales_lines`. An extra column of text is shown as numbers if all its cells are."""
    roles, columns = role_columns(sales), {}
    for role, declared in SALES_LINES.columns.items():
        column = roles.get(role) or StoredColumn("piece", sql("CAST(NULL AS $kind)", kind=Sql(declared.kind)))
        is_shown_as_text = role in ("basket", "customer")
        columns[role] = column._replace(value=cast(column.value, "VARCHAR")) if is_shown_as_text else column
    casts = []
    for alias, extra in _name_extras(sales, columns).items():
        columns[alias] = _locate(extra)
        if extra.is_text and (number := number_styles.as_number(alias, sales.styles[extra.name], decimal)):
            casts.append(aliased(number, alias))
    lines = select_lines(columns, partial(name, schema))
    return sql("SELECT * REPLACE ($casts) FROM (\n$lines\n) AS typed", casts=casts, lines=lines) if casts else lines


def select_lines(columns: Mapping[str, StoredColumn], qualify: Callable[[str], Sql], where: Sql | None = None) -> Sql:
    """Give a query for these columns of each line. It unnests only the lists, and joins only the dimensions, they need.

    `qualify` gives the full name of a stored table, and `where` is a condition on the pieces.
    """
    # The inner query unnests the pieces. Only then is there a spelling to join the item dimension on.
    inner, outer = [aliased(sql("unnest($list)", list=SPELLINGS.value), "spelling")], []
    for at, (alias, column) in enumerate(columns.items()):
        if column == SPELLINGS:
            outer.append(aliased(name("lines", "spelling"), alias))
        elif column.grain == "item":
            outer.append(aliased(column.value, alias))
        else:
            value = sql("unnest($list)", list=column.value) if column.grain == "line" else column.value
            inner.append(aliased(value, f"column_{at}"))
            outer.append(aliased(name("lines", f"column_{at}"), alias))

    def join(grain: Grain, code: Sql) -> Sql:
        if all(each.grain != grain for each in columns.values()):
            return sql("")
        template = "LEFT JOIN $dimension AS $grain ON $grain.code = $code"
        return sql(template, dimension=qualify(DIMENSIONS[grain].name), grain=name(grain), code=code)

    return load(
        "sales/loaded/lines",
        outer_columns=outer,
        inner_columns=inner,
        pieces=qualify(STORE.pieces.name),
        customer_join=join("customer", name("pieces", "customer")),
        store_join=join("store", name("pieces", "store")),
        item_join=join("item", name("lines", "spelling")),
        condition=where or True,
    )


def _name_extras(sales: LoadDescription, taken: Collection[str]) -> dict[str, ExtraColumn]:
    """Give each extra column a free name, by putting `source_` in front. One that only repeats its role is left out."""
    extras: dict[str, ExtraColumn] = {}
    for extra in sales.extras:
        alias, folded = extra.name, fold(extra.name)
        # A date's column may hold more than the day.
        if folded in taken and folded != "date" and sales.role_is(folded, [folded]):
            continue
        while fold(alias) in map(fold, (*taken, *extras)):
            alias = f"source_{alias}"
        extras[alias] = extra
    return extras


def _locate(extra: ExtraColumn) -> StoredColumn:
    table = "pieces" if extra.grain == "line" else extra.grain
    return StoredColumn(extra.grain, name(table, extra.stored_as), extra.is_text)
