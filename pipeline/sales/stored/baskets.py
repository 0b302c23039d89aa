"""The baskets of stored lines, and which of them have changed since the last run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.results.schema import Table
from pipeline.sales import items
from pipeline.sales.baskets import Baskets, coded_lines
from pipeline.sales.blocks import Blocks
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.layout import lists
from pipeline.sales.roles import Roles
from pipeline.sales.stored import pieces
from pipeline.sales.stored.schema import Numbers, Store
from pipeline.sales.stored.update import Update
from pipeline.statements import Sql, load, name, sql


@dataclass(frozen=True)
class Changes:
    # (basket, sign, group_key, size, item_id, amount), for the baskets that gained or lost lines. Each is there as it
    # was, with a sign of -1, and as it is.
    lines: WorkingTable
    # (old_id, item_id), for every item of the last run.
    renumbering: WorkingTable


@dataclass(frozen=True)
class StoredBaskets:
    baskets: Baskets
    update: Update
    # None if the last run's counts cannot be corrected, or are quicker to make afresh.
    changes: Changes | None
    # For the next run: the rows of `Numbers`.
    to_keep: Mapping[Table, Sql]

    @property
    def last_slice(self) -> int:
        """Later lines get a higher number than this."""
        return self.update.plan.memo.last_number

    def lines_after(self, number: int) -> int:
        """How many lines have come after that slice. With 0, it is all of them."""
        return self.update.plan.memo.lines_after(number)

    def pieces_after(self, number: int) -> Sql:
        """(basket_key, spellings): all the pieces of the baskets that have gained one after that slice."""
        stored = self.update.pieces
        return load("sales/stored/recent_pieces", pieces=stored.table, split=stored.split, base=number)

    def lines_of(self, engine: DuckDB, item_ids: Sql) -> Sql:
        """As `Baskets.lines` with no customers, for the items that the query gives."""
        roles, stored = replace(self.baskets.roles, customer=None), self.update.pieces.table
        query = "(SELECT * FROM $codes WHERE item_id IN ($item_ids))"
        return _coded_lines(engine, stored, sql(query, codes=self.baskets.numbering.codes, item_ids=item_ids), roles)


def of_update(
    engine: DuckDB, update: Update, numbers: Numbers, roles: Roles, hierarchy: WorkingTable | None, blocks: Blocks
) -> StoredBaskets:
    stored, memo = update.pieces, update.plan.memo
    keys = Keys(memo.keys, memo.by)
    numbering = items.numbered(engine, stored.spellings, roles.exclude, hierarchy, fewest_lines=0)
    (count,) = engine.row(sql("SELECT sum(lines) FROM $spellings", spellings=stored.spellings))
    paid = None
    if roles.amount or roles.customer:
        paid = engine.view("basket_lines", _coded_lines(engine, stored.table, numbering.codes, roles))
    baskets = Baskets(
        roles=roles,
        keys=keys,
        numbering=numbering,
        table=cache(lambda: lists.recoded(engine, stored.table, stored.split, numbering.codes, count, blocks)),
        lines=paid,
        categories=items.categories(engine, stored.spellings, numbering) if roles.category else None,
        bands=(),
        outcome=update.outcome,
    )
    # What counts depend on besides the lines: --exclude, and which groups of --hierarchy are related.
    related = hierarchy and engine.row(load("sales/stored/related_groups", hierarchy=hierarchy))
    grouping = str((sorted(roles.exclude), related))
    names = "SELECT item_id, group_key, item, $grouping AS grouped_by FROM $names WHERE lines > 0"
    to_keep = {
        numbers.codes: load("sales/stored/item_codes", spellings=stored.spellings, codes=numbering.codes),
        numbers.names: sql(names, grouping=grouping, names=numbering.names),
    }
    renumbering = _renumbering(engine, update, numbers, numbering, grouping, has_hierarchy=bool(hierarchy))
    if not (renumbering and stored.touched):
        return StoredBaskets(baskets, update, None, to_keep)
    touched = pieces.as_lines(stored.touched, has_amounts=bool(roles.amount))
    query = load("sales/stored/changed_lines", lines=touched, codes=numbering.codes, group=keys.group("basket_key"))
    return StoredBaskets(baskets, update, Changes(engine.create("changed_lines", query), renumbering), to_keep)


def as_view(schema: str, store: Store, numbers: Numbers) -> Sql:
    """(basket_key, item_ids), from the stored tables as a client of the database names them."""
    tables = {"pieces": store.pieces, "split": store.split, "codes": numbers.codes}
    query = load("sales/stored/stored_baskets", **{each: name(schema, table.name) for each, table in tables.items()})
    return sql("(\n$baskets\n) AS baskets", baskets=query)


def _coded_lines(engine: DuckDB, stored: Sql, codes: Sql, roles: Roles) -> Sql:
    lines = sql("($lines)", lines=pieces.as_lines(stored, has_amounts=bool(roles.amount)))
    return coded_lines(engine, lines, stored, stored, codes, roles)


def _renumbering(
    engine: DuckDB, update: Update, numbers: Numbers, numbering: Numbering, grouping: str, *, has_hierarchy: bool
) -> WorkingTable | None:
    """`Changes.renumbering`, or None if much has changed, or a stored line now stands for other items."""
    catalog = update.catalog
    if not (update.is_slight and all(catalog.has(each.name) for each in numbers)):
        return None
    old_codes, old_names = (catalog[each.name] for each in numbers)
    if engine.rows(sql("SELECT grouped_by FROM $names LIMIT 1", names=old_names)) != [(grouping,)]:
        return None
    renumbering = engine.create("renumbering", load("sales/stored/renumbering", old=old_names, names=numbering.names))
    query = load("sales/stored/regrouped", known=old_codes, renumbering=renumbering, codes=numbering.codes)
    return None if has_hierarchy and engine.rows(query) else renumbering
