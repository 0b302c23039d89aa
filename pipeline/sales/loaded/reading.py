"""The loaded sales, as the lines that a command asks for.

They go through the same reader as any source, so that `--where`, `--amount` and `--lookup` mean the same. What the
load has settled is not done again: keys are tidy, refunds have their sign, baskets are checked and items are coded.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.results.workspace import Workspace
from pipeline.sales.keys import Keys
from pipeline.sales.lines import Lines, as_label, of_source
from pipeline.sales.loaded import columns, description
from pipeline.sales.loaded.columns import Column
from pipeline.sales.loaded.description import Description, Loaded
from pipeline.sales.roles import Roles
from pipeline.sales.schema import LOAD, STORE
from pipeline.sales.stored.memo import Memo
from pipeline.sources.columns import FILE, KEY, SIGN, SPELLING, Needs, Part, Rows, Usage
from pipeline.sources.delivery import Delivery
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, cast, name, sql
from pipeline.text import fold

# A basket's key as it is stored, an item's code, and -1 on a return or else 1.
_HIDDEN = {
    KEY: columns.KEY,
    SPELLING: columns.SPELLING,
    SIGN: Column("piece", sql("CASE WHEN pieces.is_return THEN -1 ELSE 1 END")),
}


@contextmanager
def lines(workspace: Workspace, source: Source, roles: Roles) -> Iterator[Lines]:
    """`roles` name columns as the source did, or as `sales_lines` does."""
    engine = workspace.engine
    with workspace.reading(source.schema) as catalog:
        loaded = description.find(engine, catalog)
        sales, offered = loaded.description, columns.for_commands(loaded.description)
        stored = _as_stored(roles, sales)
        # Lines that are to be stored again need their items as text, since a code could come to mean another.
        facts = None if source.delivery else _item_facts(stored, offered)
        read = replace(stored, item=SPELLING, label=(), category=None) if facts else stored
        source = replace(source, rows=partial(_rows, engine, loaded, offered, source.delivery))
        with of_source(workspace, engine, source, read, {KEY, *columns.of_roles(sales)}) as found:
            found = replace(found, returns_left_out=sales.returns_left_out)
            if found.period and roles.window.length and str(found.period.first) < (sales.first_day or ""):
                engine.progress.notice(
                    f"--window starts on {found.period.first}, but only the days from {sales.first_day} are loaded."
                )
            if stored.basket == (KEY,):
                found = replace(found, keys=Keys(sales.roles["basket"], found.keys.by))
            if stored.basket == (KEY,) and stored.amount in (None, "amount"):
                found = replace(found, needs_checking=False, check_baskets=partial(_count_baskets, engine, found.view))
            yield _with_dictionary(engine, found, loaded, stored, facts) if facts else found


def _as_stored(roles: Roles, sales: Description) -> Roles:
    """The roles, by the names of the stored columns."""

    def several(role: str, given: Sequence[str]) -> tuple[str, ...]:
        """A column that had a role in the load is stored under that role's name."""
        for each in (role, *sales.roles):
            is_whole = each == role or each not in ("basket", "date", "amount")
            if given and is_whole and [*map(fold, given)] == [*map(fold, sales.roles.get(each, ()))]:
                return (each,)
        return tuple(given)

    def one(role: str) -> str | None:
        return next(iter(several(role, [given])), None) if (given := getattr(roles, role)) else None

    basket, item, amount, quantity = several("basket", roles.basket), one("item"), one("amount"), one("quantity")
    is_loaded_key = basket in ((), ("basket",))
    if roles.quantity is None or quantity == "quantity":
        # Another amount needs the quantity itself, to give its refunds their sign.
        quantity = (SIGN if amount in (None, "amount") else "quantity") if "quantity" in sales.roles else None
    trusted = {"basket": is_loaded_key, "item": item == "item", "amount": amount == "amount"}
    return replace(
        roles,
        basket=(KEY,) if is_loaded_key else basket,
        item=item,
        label=several("label", roles.label),
        category=one("category"),
        customer=one("customer"),
        date=one("date"),
        store=one("store"),
        quantity=quantity or "",
        amount=amount,
        trust=[*roles.trust, *(each for each in trusted if trusted[each])],
    )


def _rows(
    engine: DuckDB, loaded: Loaded, offered: Mapping[str, Column], delivery: Delivery | None, needs: Needs, use: Usage
) -> Part:
    every = {**offered, **_HIDDEN}
    wanted = {each: every[each] for each in needs.among(every, use.mentioned)} or {SPELLING: columns.SPELLING}
    among = None
    if delivery:
        numbers = _chosen_slices(engine, loaded, delivery)
        wanted[FILE] = Column("piece", sql("list_position([$numbers], slice) - 1", numbers=numbers))
        among = sql("slice IN ($numbers)", numbers=numbers)
    query = columns.query(wanted, loaded.catalog.__getitem__, among)
    types = {each: kind for each, kind in engine.columns(query).items() if each != FILE}
    is_text = any(column.is_text for each, column in wanted.items() if fold(each) in use.mentioned)
    return Part(Rows(query, types), list(offered), is_text, name(FILE) if delivery else None)


def _chosen_slices(engine: DuckDB, loaded: Loaded, delivery: Delivery) -> list[int]:
    """To `--incremental`, each slice of the load is a part of its source."""
    (text,) = engine.row(sql("FROM $memo", memo=loaded.catalog[STORE.memo.name]))
    sales, slices = loaded.description, Memo.of_json(json.loads(text)).slices
    delivery.lookups = str([sales.lookups, sales.roles, sales.extras, delivery.lookups])
    stamps = {str(each.number): f"{each.day} {each.checksum}" for each in slices if each.number}
    delivery.read = sorted(delivery.among(stamps), key=int)
    return list(map(int, delivery.read))


def _item_facts(roles: Roles, offered: Mapping[str, Column]) -> dict[str, Sql] | None:
    """The columns of the item, its label and its category, if all are known from a line's code."""
    by_name = {fold(each): column for each, column in offered.items() if column.level == "item"}
    wanted = [each for each in (roles.item, *roles.label, roles.category) if each]
    if not roles.item or roles.item_delimiter or not all(fold(each) in by_name for each in wanted):
        return None
    return {each: by_name[fold(each)].value for each in wanted}


def _with_dictionary(engine: DuckDB, found: Lines, loaded: Loaded, roles: Roles, facts: Mapping[str, Sql]) -> Lines:
    """Lines that are spelt by their codes. Integers are far quicker to group and to join than text."""
    aliases = {each: f"described_{at}" for at, each in enumerate(facts)}
    picks = [aliased(facts[each], aliases[each]) for each in facts]
    query = sql("SELECT code, $picks FROM $facts AS item", picks=picks, facts=loaded.catalog[LOAD.item_facts.name])
    types = engine.columns(query)

    def typed(column: str | None) -> tuple[Sql, str]:
        return (name(aliases[column]), types[aliases[column]]) if column else (cast(None, "VARCHAR"), "VARCHAR")

    for each in facts:
        values.check_plain("--lookup", each, typed(each)[1])
    code = name("spelling", "value") if roles.by else name("spelling")
    return replace(
        found,
        dictionary=sql("LEFT JOIN ($query) AS dictionary ON dictionary.code = $code", query=query, code=code),
        item=values.as_text(*typed(roles.item)),
        label=as_label([*map(typed, roles.label)] or [typed(None)]),
        category=values.as_key(*typed(roles.category)),
        item_column=None if "item" in roles.trust else roles.item,
    )


def _count_baskets(engine: DuckDB, view: Sql, *, by_customer: bool) -> int:
    query = "SELECT count(DISTINCT CASE WHEN is_purchase THEN basket_key END) FROM $lines"
    return int(engine.row(sql(query, lines=view))[0])
