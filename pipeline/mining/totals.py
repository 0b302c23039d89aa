"""Totals over the baskets that hold given itemsets: how many they are, their money, and their customers.

The itemsets form a prefix tree, rarest item first, and each basket is followed down it. A basket matches a node if it
matches the node's prefix and has a line of the node's item, so each level of matches is a join of the level before.
The baskets go in batches, by customer if customers are counted, so that the batches' totals add up.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Final

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.statements import Hint, Sql, aliased, also, leading, load, name, sql, stacked, where

# Smaller batches hold fewer matches, but each joins the whole tree again.
LINES_PER_BATCH = 1_000_000
# Finding a batch of customers takes two passes over all the lines.
_MOST_BATCHES, _MOST_CUSTOMER_BATCHES = 32, 8
# The two orders in which matches can meet a level's branches and their baskets' lines.
_BY_BRANCHES: Final = (
    "JOIN $branches AS branches ON branches.prefix = held.node\n"
    "JOIN $lines AS lines ON lines.basket = held.basket$same_unit AND lines.item_id = branches.item_id"
)
_BY_LINES: Final = (
    "JOIN $lines AS lines ON lines.basket = held.basket$same_unit AND lines.item_id < held.item_id\n"
    "JOIN $branches AS branches ON branches.prefix = held.node AND branches.item_id = lines.item_id"
)


@dataclass(frozen=True)
class Measures:
    """What to total. Each that is chosen becomes a column of its name."""

    # How many baskets hold the itemset.
    baskets: bool = False
    # The sum of `amount` over the itemset's own items in those baskets.
    revenue: bool = False
    # How many values of `customer` they have. If a basket's lines differ in it, the rarest item's line decides.
    customers: bool = False
    # A column of the lines, such as a store or a sign. Each of its values has its own baskets and its own totals.
    unit: str | None = None

    @property
    def in_bits(self) -> bool:
        """Baskets that are only counted need no row each, so 64 of them share one, as the bits of a word."""
        return not (self.revenue or self.customers)


@dataclass(frozen=True)
class _Total:
    """How a total is made. A match carries `column`: `of_lines` for one item, and `extended` by each further item."""

    name: str
    kind: Sql
    of_matches: Sql
    column: str = ""
    of_lines: Sql | None = None
    extended: Sql | None = None


_BASKETS = _Total("baskets", sql("BIGINT"), sql("count(*)"))
_BASKETS_IN_BITS = _Total(
    "baskets",
    sql("BIGINT"),
    of_matches=sql("sum(bit_count(bits))"),
    column="bits",
    of_lines=sql("bit_or(CAST(1 AS UBIGINT) << CAST(lines.basket & 63 AS UBIGINT))"),
    extended=sql("held.bits & lines.bits"),
)
# Decimals add up the same in any order; doubles do not.
_REVENUE = _Total(
    "revenue",
    sql("DECIMAL(38, 8)"),
    of_matches=sql("sum(amount)"),
    column="amount",
    of_lines=sql("coalesce(sum(CAST(lines.amount AS DECIMAL(28, 8))), 0)"),
    extended=sql("held.amount + lines.amount"),
)
_CUSTOMERS = _Total(
    "customers",
    sql("BIGINT"),
    of_matches=sql("count(DISTINCT customer)"),
    column="customer",
    of_lines=sql("min(lines.customer)"),
    extended=sql("held.customer"),
)


# The tests of the lines that are in a batch, and of those that may start a match there. None is all of them.
_Share = tuple[Sql | None, Sql | None]


@dataclass(frozen=True)
class _Batch:
    # A row for each basket and item, with the columns that the matches carry.
    lines: WorkingTable
    # As in `_Share`.
    is_first: Sql | None


def of_itemsets(
    engine: Engine,
    table: str,
    lines: WorkingTable,
    itemsets: Sql,
    measures: Measures,
    lines_per_batch: int = LINES_PER_BATCH,
) -> WorkingTable:
    """A local table with a row for each itemset, or for each itemset and unit in which some basket holds it.

    `lines` are on the engine: (basket, item_id), and the columns that the measures name. An item may have several
    lines in a basket. `basket` is a whole number, though on a cluster any key will do for money and customers.

    `itemsets` is a local query with `item_ids`, a different set on each row. All its columns are kept. Any numbering
    of the items will do, but it is quickest when it starts from the commonest.
    """
    local = engine.local
    asked = local.create("asked_itemsets", load("mining/totals/asked_itemsets", itemsets=itemsets))
    tree = _prefix_tree(local, asked)
    queries = (
        engine.fetched(query)
        for batch in _batches(engine, lines, tree, measures, lines_per_batch)
        for query in _totals_by_level(engine, batch, tree, measures)
    )
    parts = create_in_parts(local, "batch_totals", queries)
    made = local.create(table, _summed(asked, parts, measures))
    local.drop(asked, parts, *tree)
    return made


def _prefix_tree(engine: DuckDB, itemsets: WorkingTable) -> list[WorkingTable]:
    """The branches, (node, prefix, item_id), of each level from the first. There are at least two, if only empty."""
    (longest,) = engine.row(sql("SELECT greatest(max(len(item_ids)), 2) FROM $itemsets", itemsets=itemsets))
    nodes = [sql("(SELECT * FROM $itemsets WHERE false)", itemsets=itemsets)]
    for k in range(longest, 0, -1):
        query = load("mining/totals/nodes", itemsets=itemsets, longer=nodes[0], k=k)
        nodes.insert(0, engine.create(f"nodes_{k}", query))
    levels, root = nodes[:-1], sql("(SELECT CAST([] AS INTEGER[]) AS item_ids, 0 AS node)")
    tree = [
        engine.create(f"branches_{k}", load("mining/totals/branches", nodes=level, prefixes=prefixes))
        for k, (level, prefixes) in enumerate(zip(levels, [root, *levels], strict=False), 1)
    ]
    engine.drop(*levels)
    return tree


def _batches(
    engine: Engine, lines: WorkingTable, tree: Sequence[WorkingTable], measures: Measures, size: int
) -> Iterator[_Batch]:
    """The lines of the tree's items. Each batch takes the place of the one before."""
    branches = stacked(sql("SELECT item_id FROM $level", level=level) for level in tree)
    items = engine.local.create("tree_items", sql("SELECT DISTINCT item_id FROM ($branches)", branches=branches))
    basket = sql("lines.basket >> 6" if measures.in_bits else "lines.basket")
    values = leading(aliased(each.of_lines, each.column) for each in _totals(measures) if each.of_lines)
    for is_in_batch, is_first in _shares(engine, lines, items, measures, size):
        parts = {"unit": _unit(measures), "basket": basket, "values": values, "is_in_batch": where(is_in_batch)}
        batch = engine.create(
            "batch_lines",
            load("mining/totals/batch", lines=lines, items=items, **parts).hinted(
                Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER
            ),
        )
        yield _Batch(batch, is_first)
        engine.drop(batch)
    engine.local.drop(items)


def _shares(
    engine: Engine, lines: WorkingTable, items: WorkingTable, measures: Measures, size: int
) -> Sequence[_Share]:
    """A cluster takes one batch, and shares it out itself. So does a view, which would be run again for each."""
    count = 1
    if engine.memory and lines.rows > size:
        query = sql("SELECT count(*) FROM $lines SEMI JOIN $items USING (item_id)", lines=lines, items=items)
        count = math.ceil(engine.row(query)[0] / size)
    if count < 2:
        return [(None, None)]
    if measures.customers:
        return _by_customer(lines, min(count, _MOST_CUSTOMER_BATCHES))
    return _by_range(engine, lines, min(count, _MOST_BATCHES))


def _by_range(engine: Engine, lines: WorkingTable, count: int) -> list[_Share]:
    """Lines mostly lie in the order of their baskets, so a scan for a range of them skips the rest."""
    shares = [at / count for at in range(1, count)]
    first, last, middle = engine.row(load("mining/totals/ranges", lines=lines, shares=shares))
    edges = pairwise(sorted({first - 1, *middle, last}))
    return [(sql("basket > $low AND basket <= $high", low=low, high=high), None) for low, high in edges]


def _by_customer(lines: WorkingTable, count: int) -> list[_Share]:
    """A basket that names several customers is in the batch of each, where only that one's lines start a match."""
    owner = sql("CASE WHEN customer IS NULL THEN hash(basket) ELSE hash(customer) END")
    mask = (1 << (count - 1).bit_length()) - 1  # A hash is far quicker to mask than to divide.
    owned = [sql("($owner & $mask) = $at", owner=owner, mask=mask, at=at) for at in range(mask + 1)]
    return [(sql("basket IN (SELECT basket FROM $lines WHERE $own)", lines=lines, own=own), own) for own in owned]


def _totals_by_level(engine: Engine, batch: _Batch, tree: Sequence[WorkingTable], measures: Measures) -> Iterator[Sql]:
    """For each level, a query that totals its matches in the batch. Run each before taking the next."""
    totals = [aliased(_typed(each.of_matches, each), each.name) for each in _totals(measures)]
    totalled = partial(load, "mining/totals/batch_totals", unit=_unit(measures), totals=totals)
    query = load("mining/totals/first_matches", lines=batch.lines, branches=tree[0], is_in_batch=where(batch.is_first))
    held = engine.view("matches_1", query)
    for k, branches in enumerate(tree[1:], 2):
        yield totalled(matches=held).hinted(Hint.JOINS_AS_WRITTEN)
        by_lines = k == 2 and _has_many_branches(engine, held, branches, batch.lines, measures)
        query = _matches(held, branches, batch.lines, measures, by_lines=by_lines)
        if k == len(tree):  # The last level is read only once, so it need not be stored.
            yield totalled(matches=sql("(\n$query\n) AS matches", query=query))
        else:
            shorter, held = held, engine.create(f"matches_{k}", query)
            engine.drop(shorter)
    engine.drop(held)


def _has_many_branches(
    engine: Engine, held: WorkingTable, branches: WorkingTable, lines: WorkingTable, measures: Measures
) -> bool:
    """An item may be in thousands of pairs, and then its basket's other lines are the fewer to try."""
    query = load("mining/totals/tries", held=held, branches=branches, lines=lines, unit=_unit(measures))
    by_branches, by_lines = engine.row(query)
    return bool(by_branches > by_lines)


def _matches(
    held: WorkingTable, branches: WorkingTable, lines: WorkingTable, measures: Measures, *, by_lines: bool
) -> Sql:
    """The next level's matches. `by_lines` needs the item of each match, which only the first level keeps."""
    same_unit = also(sql("lines.$unit = held.$unit", unit=name(measures.unit)) if measures.unit else None)
    joins = sql(_BY_LINES if by_lines else _BY_BRANCHES, lines=lines, branches=branches, same_unit=same_unit)
    return load(
        "mining/totals/matches",
        held=held,
        joins=joins,
        unit=_unit(measures, "held"),
        values=leading(aliased(each.extended, each.column) for each in _totals(measures) if each.extended),
        is_held=sql("WHERE (held.bits & lines.bits) <> 0" if measures.in_bits else ""),
    ).hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER)


def _summed(itemsets: WorkingTable, parts: WorkingTable, measures: Measures) -> Sql:
    totals = _totals(measures)
    return load(
        "mining/totals/totals",
        itemsets=itemsets,
        parts=parts,
        unit=_unit(measures),
        join=sql("JOIN" if measures.unit else "LEFT JOIN"),
        sums=[sql("sum($total) AS $total", total=name(each.name)) for each in totals],
        totals=[aliased(_typed(sql("coalesce($x, 0)", x=name(each.name)), each), each.name) for each in totals],
    )


def _totals(measures: Measures) -> list[_Total]:
    if measures.in_bits:
        return [_BASKETS_IN_BITS]
    wanted = {_BASKETS: measures.baskets, _REVENUE: measures.revenue, _CUSTOMERS: measures.customers}
    return [total for total, is_wanted in wanted.items() if is_wanted]


def _typed(value: Sql, total: _Total) -> Sql:
    return sql("CAST($value AS $kind)", value=value, kind=total.kind)


def _unit(measures: Measures, *table: str) -> Sql:
    """The unit's column, if there is one, to stand before others."""
    return leading([name(*table, measures.unit)] if measures.unit else [])
