"""Gives the loaded sales to a command, as the lines that it asks for.

They go through the same reader as any source, so that `--where`, `--amount` and `--lookup` mean the same. What the
load has done is not done again: keys are tidy, refunds have their sign, baskets are checked and items are encoded.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.keys import Keys
from pipeline.sales.lines import Lines, join_label, open_source_lines
from pipeline.sales.loaded import columns, description
from pipeline.sales.loaded.columns import StoredColumn
from pipeline.sales.loaded.description import LoadDescription, StoredSales
from pipeline.sales.roles import Roles
from pipeline.sales.schema import DIMENSIONS, LOAD, STORE
from pipeline.sales.stored.manifest import Manifest
from pipeline.sales.stored.pieces import translate
from pipeline.sales.window import Period
from pipeline.sources.columns import FILE, KEY, SIGN, SPELLING, LoadedRows, Needs, Rows
from pipeline.sources.delivery import Delivery
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, all_of, cast, name, sql
from pipeline.text import fold

# Columns that are quicker to read than the basket, the item and the quantity, and stand in for those where they can.
_HIDDEN_COLUMNS = {
    KEY: columns.BASKET_KEY,
    SPELLING: columns.SPELLINGS,
    SIGN: StoredColumn("piece", sql("CASE WHEN pieces.is_return THEN -1 ELSE 1 END")),
}


@contextmanager
def open_loaded_lines(workspace: Workspace, source: Source, roles: Roles) -> Iterator[Lines]:
    """Read the loaded sales as lines. The roles may name columns as the source did, or as `sales_lines` does."""
    engine = workspace.engine
    with workspace.reading(source.schema) as catalog:
        stored = description.find_sales(engine, catalog)
        sales = stored.description
        roles = _with_stored_names(roles, sales)
        # Lines that are to be stored again need their items as text, since a code could come to mean another.
        item_columns = None if source.delivery else _item_dimension_columns(roles, sales)
        roles_to_read = replace(roles, item=SPELLING, label=(), category=None) if item_columns else roles
        source = replace(source, rows=partial(_select_rows, engine, stored, source.delivery))
        with open_source_lines(workspace, engine, source, roles_to_read, {KEY, *columns.role_columns(sales)}) as lines:
            lines = replace(lines, returns_left_out=sales.returns_left_out)
            if lines.period and roles.window.length and str(lines.period.first) < (sales.first_day or ""):
                engine.progress.notice(
                    f"--window starts on {lines.period.first}, but only the days from {sales.first_day} are loaded."
                )
            if roles.basket == (KEY,):
                lines = replace(lines, keys=Keys(sales.roles["basket"], lines.keys.by))
            if roles.basket == (KEY,) and roles.amount in (None, "amount"):  # The load has checked these.
                lines = replace(lines, needs_checking=False, check_baskets=partial(_count_baskets, engine, lines.view))
            if item_columns and _takes_whole_pieces(source, roles):
                lines = replace(lines, stored_pieces=_counted_pieces(stored, roles, lines.period))
            yield _decode_items(engine, lines, stored, roles, item_columns) if item_columns else lines


def _with_stored_names(roles: Roles, sales: LoadDescription) -> Roles:
    """Rename the roles' columns as they are stored, and trust those that the load has checked."""

    def stored_names(role: str, given: Sequence[str]) -> tuple[str, ...]:
        """A column that had a role in the load is stored under that role's name."""
        # These three are altered in storing, so each can stand for its source's column only in its own role.
        others = [each for each in sales.roles if each not in ("basket", "date", "amount")]
        return next(((each,) for each in (role, *others) if given and sales.role_is(each, given)), tuple(given))

    def stored_name(role: str, given: str | None) -> str | None:
        return stored_names(role, [given])[0] if given else None

    basket, item = stored_names("basket", roles.basket), stored_name("item", roles.item)
    amount, quantity = stored_name("amount", roles.amount), stored_name("quantity", roles.quantity)
    if roles.quantity is None or quantity == "quantity":
        # The sign is enough to tell returns. An amount that is not the load's needs the quantity, to sign its refunds.
        quantity = (SIGN if amount in (None, "amount") else "quantity") if "quantity" in sales.roles else None
    is_checked = {"basket": basket in ((), ("basket",)), "item": item == "item", "amount": amount == "amount"}
    return replace(
        roles,
        basket=(KEY,) if is_checked["basket"] else basket,
        item=item,
        label=stored_names("label", roles.label),
        category=stored_name("category", roles.category),
        customer=stored_name("customer", roles.customer),
        date=stored_name("date", roles.date),
        store=stored_name("store", roles.store),
        quantity=quantity or "",
        amount=amount,
        trust=[*roles.trust, *(role for role in is_checked if is_checked[role])],
    )


def _takes_whole_pieces(source: Source, roles: Roles) -> bool:
    """Whether the roles are the load's own, and nothing but the day or being a return decides if a line counts."""
    is_altered = source.where or source.query or source.lookups or source.notation.nulls or roles.by
    own = {"amount": roles.amount, "customer": roles.customer, "date": roles.date, "store": roles.store}
    has_own_roles = roles.basket == (KEY,) and all(column in (None, role) for role, column in own.items())
    return has_own_roles and roles.quantity in ("", SIGN) and not is_altered


def _counted_pieces(stored: StoredSales, roles: Roles, period: Period | None) -> tuple[Sql, Sql]:
    """Give `Lines.stored_pieces`."""
    tests = [sql("basket_key IS NOT NULL")]
    if roles.quantity and roles.returns != "keep":
        tests.append(sql("is_return IS NOT TRUE"))
    if period and period.window:
        tests.append(period.includes_sql(name("day")))
    query = sql("FROM $pieces WHERE $tests", pieces=stored.catalog[STORE.pieces.name], tests=all_of(tests))
    encoded = [each for each in roles.basket_columns if each in DIMENSIONS]
    query = translate(query, {each: stored.catalog[DIMENSIONS[each].name] for each in encoded}, "code", "value")
    return sql("($query)", query=query), stored.catalog[STORE.split.name]


def _select_rows(engine: DuckDB, stored: StoredSales, delivery: Delivery | None, needs: Needs) -> LoadedRows:
    """Give the reader the columns that it asks for. With its first three arguments, this is a `Source.rows`."""
    nameable = columns.nameable_columns(stored.description)
    available = {**nameable, **_HIDDEN_COLUMNS}
    chosen = {each: available[each] for each in needs.among(available, needs.usage.mentioned)}
    chosen, condition = chosen or {SPELLING: columns.SPELLINGS}, None
    if delivery:
        ids = _deliver_partitions(engine, stored, delivery)
        chosen[FILE] = StoredColumn("piece", sql("list_position([$ids], partition_id) - 1", ids=ids))
        condition = sql("partition_id IN ($ids)", ids=ids)
    query = columns.select_lines(chosen, lambda table: stored.catalog[table], condition)
    types = {column: kind for column, kind in engine.columns(query).items() if column != FILE}
    is_text = any(column.is_text for alias, column in chosen.items() if fold(alias) in needs.usage.mentioned)
    return LoadedRows(Rows(query, types), list(nameable), is_text, name(FILE) if delivery else None)


def _deliver_partitions(engine: DuckDB, stored: StoredSales, delivery: Delivery) -> list[int]:
    """Offer the load's partitions to `--incremental` as the parts of its source, and give the ids that it chooses."""
    (text,) = engine.row(sql("FROM $manifest", manifest=stored.catalog[STORE.memo.name]))
    if not (manifest := Manifest.from_json(text)):
        raise InputError(description.UNREADABLE)
    sales = stored.description
    # The partitions' checksums miss the dimensions and the roles, so a change to those counts as one to a lookup table.
    delivery.lookups = str([sales.lookups, sales.roles, sales.extras, delivery.lookups])
    stamps = {str(each.id): f"{each.day} {each.checksum}" for each in manifest.stored}
    delivery.read = sorted(delivery.among(stamps), key=int)
    return list(map(int, delivery.read))


def _item_dimension_columns(roles: Roles, sales: LoadDescription) -> dict[str, Sql] | None:
    """Give SQL for the columns of the item, its label and its category, if the item dimension has them all."""
    nameable = columns.nameable_columns(sales)
    in_dimension = {fold(alias): column.value for alias, column in nameable.items() if column.grain == "item"}
    named = [each for each in (roles.item, *roles.label, roles.category) if each]
    if not roles.item or roles.item_delimiter or not all(fold(each) in in_dimension for each in named):
        return None
    return {each: in_dimension[fold(each)] for each in named}


def _decode_items(
    engine: DuckDB, lines: Lines, stored: StoredSales, roles: Roles, item_columns: Mapping[str, Sql]
) -> Lines:
    """Have lines whose spellings are codes look up their item, label and category in the item dimension.

    That happens only once the lines have been grouped, since integers are far quicker to group and to join than text.
    """
    aliases = {column: f"described_{at}" for at, column in enumerate(item_columns)}
    picks = [aliased(value, aliases[column]) for column, value in item_columns.items()]
    query = sql("SELECT code, $picks FROM $items AS item", picks=picks, items=stored.catalog[LOAD.item_dimension.name])
    types = engine.columns(query)

    def with_type(column: str | None) -> tuple[Sql, str]:
        return (name(aliases[column]), types[aliases[column]]) if column else (cast(None, "VARCHAR"), "VARCHAR")

    for column, alias in aliases.items():
        values.check_plain("--lookup", column, types[alias])
    join = "LEFT JOIN ($query) AS dictionary ON dictionary.code = $code"
    return replace(
        lines,
        dictionary_join=sql(join, query=query, code=lines.keys.value("spelling")),
        item=values.as_text(*with_type(roles.item)),
        label=join_label(list(map(with_type, roles.label))),
        category=values.as_key(*with_type(roles.category)),
        item_column=None if "item" in roles.trust else roles.item,
    )


def _count_baskets(engine: DuckDB, lines: Sql, *, by_customer: bool) -> int:
    """Stand in for `Lines.check_baskets` where there is nothing to check."""
    query = "SELECT count(DISTINCT CASE WHEN is_purchase THEN basket_key END) FROM $lines"
    return int(engine.row(sql(query, lines=lines))[0])
