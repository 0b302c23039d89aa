"""Gives a line store to `--incremental` mining: its baskets, and which of them have changed since the last run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.results.schema import Table
from pipeline.sales import items
from pipeline.sales.baskets import Baskets
from pipeline.sales.blocks import Blocks
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.layout import sets
from pipeline.sales.money import Money, survey
from pipeline.sales.roles import Roles
from pipeline.sales.stored.manifest import count_lines
from pipeline.sales.stored.pieces import Pieces, translate
from pipeline.sales.stored.schema import LineStore, NumberingTables
from pipeline.sales.stored.update import StoreUpdate
from pipeline.statements import Sql, leading, load, name, sql


@dataclass(frozen=True)
class BasketChanges:
    """What is needed to correct the last run's counts."""

    # (sign, group_key, item_ids, amounts), for each touched basket as it was, with a sign of -1, and as it is, with 1.
    # It has the `BASKET_COLUMNS` that the sales have, too.
    baskets: WorkingTable
    # One row per item of the last run: (old_id, item_id).
    renumbering: WorkingTable


@dataclass(frozen=True)
class StoredBaskets:
    """The baskets of an updated line store, with ways to read only its newer partitions."""

    baskets: Baskets
    update: StoreUpdate
    # None if the last run's counts cannot be corrected, or are quicker to recompute.
    changes: BasketChanges | None
    # The rows to store in the tables of `NumberingTables`, for the next run.
    to_keep: Mapping[Table, Sql]

    @property
    def last_partition_id(self) -> int:
        """The highest partition id so far. Lines that are stored later get a higher one."""
        return self.update.manifest.last_id

    def lines_after(self, partition_id: int) -> int:
        """Count the lines that were stored after that partition. With 0, it is all of them."""
        return count_lines(each for each in self.update.manifest.partitions if each.id > partition_id)

    def pieces_after(self, partition_id: int) -> Sql:
        """Give (basket_key, spellings) for all the pieces of the baskets that have gained one after that partition."""
        pieces = self.update.pieces
        return load("sales/stored/recent_pieces", pieces=pieces.table, split=pieces.split, after=partition_id)

    def with_only(self, engine: DuckDB, item_ids: Sql) -> WorkingTable:
        """Gather the baskets that hold any item that the query gives, with only those items.

        They have no customers, days or stores, and any amounts are decimals.
        """
        roles, pieces = replace(self.baskets.roles, customer=None, date=None, store=None), self.update.pieces
        codes = sql("(FROM $codes WHERE item_id IN ($item_ids))", codes=self.baskets.numbering.codes, item_ids=item_ids)
        lines = sets.lines_of_pieces(engine, sets.select_pieces(pieces.table, roles, Money()), codes)
        query = sql(
            "SELECT sum(lines) FROM $spellings JOIN $codes USING (spelling)", spellings=pieces.spellings, codes=codes
        )
        held = sql("FROM ($lines) WHERE item_id > 0", lines=lines)
        return engine.spread(sets.baskets_in_sql(engine, "partial_baskets", held, engine.row(query)[0] or 0))


def build_stored_baskets(
    engine: DuckDB,
    update: StoreUpdate,
    numbers: NumberingTables,
    roles: Roles,
    hierarchy: WorkingTable | None,
    blocks: Blocks,
) -> StoredBaskets:
    """Number the items of an updated line store, and describe its baskets and their changes."""
    pieces, keys = update.pieces, Keys(update.manifest.keys, update.manifest.by)
    # An item that has just lost its last line needs a number too, so that its old counts can be subtracted.
    numbering = items.number_items(engine, pieces.spellings, roles, hierarchy, min_lines=0)
    codes = numbering.codes
    lines = sql("SELECT unnest(amounts) AS amount FROM $pieces", pieces=pieces.table)
    money = cache(lambda: survey(engine, lines).money if roles.amount else Money())
    baskets = Baskets(
        roles=roles,
        keys=keys,
        numbering=numbering,
        table=cache(lambda: _all_baskets(engine, pieces, codes, roles, money(), blocks)),
        money=money,
        categories=items.find_categories(engine, pieces.spellings, numbering) if roles.category else None,
        bands=(),
        outcome=update.outcome,
    )
    grouping, changes = _describe_grouping(engine, roles, hierarchy), None
    old_codes, old_names = update.catalog[numbers.codes.name], update.catalog[numbers.names.name]
    has_old_numbers = all(update.catalog.has(each.name) for each in numbers)
    old_grouping = sql("SELECT grouped_by FROM $names LIMIT 1", names=old_names)
    if update.small_change and has_old_numbers and engine.rows(old_grouping) == [(grouping,)]:
        query = "SELECT old.item_id AS old_id, new.item_id FROM $old AS old JOIN $new AS new USING (group_key, item)"
        renumbering = engine.create("renumbering", sql(query, old=old_names, new=numbering.names))
        regrouped = load("sales/stored/regrouped", old_codes=old_codes, renumbering=renumbering, codes=codes)
        if not (hierarchy and engine.rows(regrouped)):  # The counts of an item's old groups cannot be corrected.
            changed = _unnest_lines(update.small_change, roles)
            least = leading(sql("min($x) AS $x", x=name(each)) for each in roles.basket_columns)
            group = keys.group("basket_key")
            query = load("sales/stored/changed_baskets", lines=changed, codes=codes, group=group, least=least)
            changes = BasketChanges(engine.spread(engine.create("signed_baskets", query)), renumbering)
    return StoredBaskets(baskets, update, changes, _numbers_to_keep(numbers, numbering, pieces.spellings, grouping))


def baskets_view(schema: str, store: LineStore, numbers: NumberingTables, attributes: Sequence[str] = ()) -> Sql:
    """Give (basket_key, item_ids) for a stored view, from the tables as a client of the database names them.

    It also has the `attributes`, which are any of `customer`, `day` and `store`.
    """
    dictionaries = {each: name(schema, table.name) for each, table in store.dictionaries.items() if each in attributes}
    pieces = translate(
        sql("SELECT * FROM $pieces", pieces=name(schema, store.pieces.name)), dictionaries, "code", "value"
    )
    query = load(
        "sales/stored/stored_baskets",
        pieces=pieces,
        split=name(schema, store.split.name),
        codes=name(schema, numbers.codes.name),
        attributes=leading(map(name, attributes)),
        least_attributes=leading(sql("min($column)", column=name(each)) for each in attributes),
    )
    return sql("(\n$baskets\n) AS baskets", baskets=query)


def _all_baskets(
    engine: DuckDB, pieces: Pieces, codes: WorkingTable, roles: Roles, money: Money, blocks: Blocks
) -> WorkingTable:
    (line_count,) = engine.row(sql("SELECT sum(lines) FROM $spellings", spellings=pieces.spellings))
    selected = sets.select_pieces(pieces.table, roles, money)
    return sets.baskets_from_pieces(engine, selected, pieces.split, codes, line_count, blocks)


def _unnest_lines(pieces: Sql, roles: Roles) -> Sql:
    """Give a row for each line of the pieces, with `spelling` and `amount`."""
    amount = sql("CAST(unnest(amounts) AS DECIMAL(28, 8))" if roles.amount else "0")
    query = "(SELECT *, unnest(spellings) AS spelling, $amount AS amount FROM $pieces)"
    return sql(query, amount=amount, pieces=pieces)


def _describe_grouping(engine: DuckDB, roles: Roles, hierarchy: WorkingTable | None) -> str:
    """Sum up what counts depend on besides the lines: `--exclude`, and which product groups lie above one another."""
    query = """SELECT sum(hash(hash(one, other))) FROM (
        SELECT DISTINCT a.item_group AS one, b.item_group AS other FROM $groups AS a JOIN $groups AS b USING (item)
    )"""
    return str((sorted(roles.exclude), engine.row(sql(query, groups=hierarchy)) if hierarchy else None))


def _numbers_to_keep(numbers: NumberingTables, numbering: Numbering, spellings: Sql, grouping: str) -> dict[Table, Sql]:
    codes = """SELECT spelling, coalesce(item_ids, []) AS item_ids
        FROM $spellings
        LEFT JOIN (SELECT spelling, list(item_id) AS item_ids FROM $codes GROUP BY spelling) AS codes USING (spelling)
        WHERE lines > 0"""
    names = "SELECT item_id, group_key, item, $grouping AS grouped_by FROM $names WHERE lines > 0"
    return {
        numbers.codes: sql(codes, spellings=spellings, codes=numbering.codes),
        numbers.names: sql(names, grouping=grouping, names=numbering.names),
    }
