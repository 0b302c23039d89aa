"""The loaded lines as one query, with whichever of their columns are wanted."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from pipeline.sales import keys
from pipeline.sales.loaded.description import Description, Extra, Level
from pipeline.sales.schema import LOAD, SALES_LINES, STORE
from pipeline.sources.values.numbers import Spelling, beyond_doubt
from pipeline.statements import Sql, aliased, cast, joined, load, name, sql
from pipeline.text import fold


class Column(NamedTuple):
    level: Level
    # Over `pieces`, or over the table of facts that its level is called after. For a line, it is a list.
    value: Sql
    is_text: bool = False


SPELLING, KEY = Column("line", name("pieces", "spellings")), Column("piece", name("pieces", "basket_key"))
_OF_ROLES = {
    "item": Column("item", name("item", "item")),
    "label": Column("item", name("item", "label")),
    "category": Column("item", name("item", "category")),
    "customer": Column("customer", name("customer", "value")),
    "date": Column("piece", name("pieces", "day")),
    "store": Column("store", name("store", "value")),
    "quantity": Column("line", name("pieces", "quantities")),
    "amount": Column("line", name("pieces", "amounts")),
}


def of_roles(sales: Description) -> dict[str, Column]:
    """The roles that the sales have, under their own names, and `is_return`."""
    parts = len(sales.roles["basket"])
    basket = Column("piece", keys.shown(KEY.value, parts)) if parts > 1 else KEY
    is_return = Column("piece", name("pieces", "is_return") if "quantity" in sales.roles else sql("false"))
    return {"basket": basket, **{it: _OF_ROLES[it] for it in _OF_ROLES if it in sales.roles}, "is_return": is_return}


def for_commands(sales: Description) -> dict[str, Column]:
    """Every column that an option can name. A role's is also there under the name that the source gave it.

    The date is not, since the source's column may have had the time of day too. Nor is an amount whose refunds were
    given their sign.
    """
    roles, parts = of_roles(sales), sales.roles["basket"]
    found = _with_extras(roles | {f"loaded_{each}": roles[each] for each in clashes(sales)}, sales)
    changed, in_source = ("date", "amount") if sales.has_new_signs else ("date",), set(map(fold, sales.source_columns))
    aliases = {
        called[0]: roles[role] for role, called in sales.roles.items() if len(called) == 1 and role not in changed
    }
    if len(parts) > 1:
        aliases = {each: Column("piece", keys.part(KEY.value, at)) for at, each in enumerate(parts)} | aliases
    for called, column in aliases.items():
        alias = f"source_{called}" if fold(called) in clashes(sales) else called
        if fold(called) in in_source and fold(alias) not in map(fold, found):
            found[alias] = column
    return found


def clashes(sales: Description) -> list[str]:
    """The roles whose name the source, or a lookup table, gives to some other column."""
    in_source = set(map(fold, sales.source_columns))
    return [role for role, called in sales.roles.items() if role in in_source and [*map(fold, called)] != [role]]


def _for_users(sales: Description) -> dict[str, Column]:
    """The columns of `sales_lines`."""
    roles, found = of_roles(sales), {}
    for called, declared in SALES_LINES.columns.items():
        column = roles.get(called) or Column("piece", sql("CAST(NULL AS $kind)", kind=Sql(declared.kind)))
        is_key = called in ("basket", "customer")
        found[called] = column._replace(value=cast(column.value, "VARCHAR")) if is_key else column
    return _with_extras(found, sales)


def sales_lines(
    sales: Description, table: Callable[[str], Sql], spellings: Mapping[Extra, Spelling], decimal: str | None
) -> Sql:
    """The view. A column of text is stored as it was typed, and is shown as numbers if its spelling says that it is."""
    found, of_column, casts = _for_users(sales), {_of_extra(each): spellings[each] for each in spellings}, []
    for called, column in found.items():
        if column in of_column and (number := beyond_doubt(replace(of_column[column], column=called), decimal)):
            casts.append(aliased(number, called))
    lines = query(found, table)
    return sql("SELECT * REPLACE ($casts) FROM (\n$lines\n) AS typed", casts=casts, lines=lines) if casts else lines


def query(columns: Mapping[str, Column], table: Callable[[str], Sql], among: Sql | None = None) -> Sql:
    """`table` gives a stored table by its name, and `among` is a condition on the pieces.

    Only the lists that are wanted are unnested, and only the facts that are wanted are joined.
    """
    inner, outer = [aliased(sql("unnest($list)", list=SPELLING.value), "spelling")], []
    for at, (called, column) in enumerate(columns.items()):
        if column == SPELLING or column.level == "item":
            outer.append(aliased(name("lines", "spelling") if column == SPELLING else column.value, called))
            continue
        inner.append(aliased(sql("unnest($x)" if column.level == "line" else "$x", x=column.value), f"column_{at}"))
        outer.append(aliased(name("lines", f"column_{at}"), called))

    def joins(codes: Mapping[str, Sql]) -> Sql:
        template = "LEFT JOIN $facts AS $level ON $level.code = $code"
        wanted = (level for level in codes if any(each.level == level for each in columns.values()))
        facts = {level: table(getattr(LOAD, f"{level}_facts").name) for level in wanted}
        return joined(" ", (sql(template, facts=facts[it], level=name(it), code=codes[it]) for it in facts))

    return load(
        "sales/loaded/lines",
        columns=outer,
        of_pieces=inner,
        pieces=table(STORE.pieces.name),
        piece_facts=joins({each: name("pieces", each) for each in ("customer", "store")}),
        item_facts=joins({"item": name("lines", "spelling")}),
        among=among or True,
    )


def _with_extras(columns: Mapping[str, Column], sales: Description) -> dict[str, Column]:
    """One whose name is taken, as by a role, gets `source_` in front."""
    found = dict(columns)
    for each in sales.extras:
        if _is_the_role(each.name, sales) and fold(each.name) in found:
            continue
        found[_free(each.name, found)] = _of_extra(each)
    return found


def _of_extra(extra: Extra) -> Column:
    return Column(extra.level, name("pieces" if extra.level == "line" else extra.level, extra.stored_as), extra.is_text)


def _is_the_role(column: str, sales: Description) -> bool:
    """Whether the role of this name is just this column. A date's column may hold more than the day."""
    return fold(column) != "date" and [fold(column)] == [*map(fold, sales.roles.get(fold(column), ()))]


def _free(called: str, taken: Iterable[str]) -> str:
    return _free(f"source_{called}", taken) if fold(called) in map(fold, taken) else called
