"""Totals over the baskets that hold given itemsets: how many they are, their money, and their customers.

The itemsets form a prefix tree, rarest item first. A match is a basket together with a node whose itemset it holds.
A basket matches a node if it matches the node's prefix and has a line of the node's item, so each level of matches is
a join of the level before. The baskets go in batches, by customer if customers are counted, so that the batches'
totals add up.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import LiteralString, NamedTuple

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.statements import Hint, Sql, aliased, cast, leading, load, name, sql, stacked

# Smaller batches hold fewer matches, but each joins the whole tree again.
LINES_PER_BATCH = 1_000_000
# Batches of customers are fewer, since finding each takes two passes over all the lines.
_MOST_BATCHES, _MOST_CUSTOMER_BATCHES = 32, 8
# The edges of batches are found in a sample of this many lines.
_SAMPLED_LINES = 10_000


@dataclass(frozen=True)
class Measures:
    """What to total. Each measure that is chosen becomes a column of its name."""

    # How many baskets hold the itemset.
    baskets: bool = False
    # The sum of `amount` over the itemset's own items in those baskets.
    revenue: bool = False
    # How many values of `customer` they have. If a basket's lines differ in it, the rarest item's line decides.
    customers: bool = False
    # A column of the lines, such as a store or a sign. Each of its values has its own baskets and its own totals.
    split_by: str | None = None

    @property
    def in_bits(self) -> bool:
        """Whether baskets are only counted. They then need no row each, so 64 share one, as the bits of a word."""
        return not (self.revenue or self.customers)


@dataclass(frozen=True)
class _Aggregate:
    """The SQL for one measure."""

    name: str
    kind: LiteralString
    # The measure, from a node's matches.
    of_matches: Sql
    # For that, each match may carry a column. It starts as `of_lines`, from a basket's lines of one item, and becomes
    # `extended` as each further item's lines are joined.
    of_lines: Sql | None = None
    extended: Sql | None = None


_BASKETS = _Aggregate("baskets", "BIGINT", sql("count(*)"))
_BASKETS_IN_BITS = replace(
    _BASKETS,
    of_matches=sql("sum(bit_count(bits))"),
    of_lines=sql("bit_or(CAST(1 AS UBIGINT) << CAST(lines.basket & 63 AS UBIGINT)) AS bits"),
    extended=sql("matches.bits & lines.bits AS bits"),
)
# Decimals add up the same in any order; doubles do not.
_REVENUE = _Aggregate(
    "revenue",
    "DECIMAL(38, 8)",
    of_matches=sql("sum(amount)"),
    of_lines=sql("coalesce(sum(CAST(lines.amount AS DECIMAL(28, 8))), 0) AS amount"),
    extended=sql("matches.amount + lines.amount AS amount"),
)
_CUSTOMERS = _Aggregate(
    "customers",
    "BIGINT",
    of_matches=sql("count(DISTINCT customer)"),
    of_lines=sql("min(lines.customer) AS customer"),
    extended=sql("matches.customer AS customer"),
)


class _Batch(NamedTuple):
    """Two tests on the lines: whether one is in the batch, and whether it may start a match there."""

    has_line: Sql = sql("true")
    starts_match: Sql = sql("true")


def total_itemsets(
    engine: Engine,
    table: str,
    lines: WorkingTable,
    itemsets: Sql,
    measures: Measures,
    *,
    lines_per_batch: int = LINES_PER_BATCH,
    joins_lines_first: bool | None = None,
) -> WorkingTable:
    """Create a local table of the itemsets with their totals. With `split_by`, each has a row per value that holds it.

    `lines` are on the engine: (basket, item_id), and the columns that the measures name. An item may have several
    lines in a basket. `basket` is a whole number, though on a cluster any key will do for money and customers.

    `itemsets` is a local query with `item_ids`, a different set on each row. All its columns are kept. Any numbering
    of the items will do, but it is quickest when it starts from the commonest.

    `joins_lines_first` fixes the order of the joins for pairs. By default, it is whichever tries fewer rows.
    """
    local, aggregates = engine.local, _aggregates(measures)
    query = (
        "SELECT CAST(row_number() OVER () AS INTEGER) AS node, * REPLACE (list_sort(item_ids) AS item_ids)\n"
        "FROM (\n$all\n)"
    )
    asked = local.create("asked_itemsets", sql(query, all=itemsets).hinted(Hint.JOINS_AS_WRITTEN))
    tree = _prefix_tree(local, asked)
    all_branches = stacked(sql("SELECT item_id FROM $level", level=level) for level in tree)
    items = local.create("tree_items", sql("SELECT DISTINCT item_id FROM ($branches)", branches=all_branches))
    queries = (
        engine.fetched(_total_by_node(matches, measures))
        for batch in _batches(engine, lines, items, measures, lines_per_batch)
        for matches in _match(engine, lines, items, batch, tree, measures, joins_lines_first)
    )
    batch_totals = create_in_parts(local, "batch_totals", queries)
    query = load(
        "mining/totals/totals",
        itemsets=asked,
        batch_totals=batch_totals,
        split_by=_split_column(measures),
        join=sql("JOIN" if measures.split_by else "LEFT JOIN"),
        sums=[sql("sum($total) AS $total", total=name(each.name)) for each in aggregates],
        totals=[aliased(cast(sql("coalesce($x, 0)", x=name(each.name)), each.kind), each.name) for each in aggregates],
    )
    totals = local.create(table, query)
    local.drop(asked, items, batch_totals, *tree)
    return totals


def _prefix_tree(engine: DuckDB, itemsets: WorkingTable) -> list[WorkingTable]:
    """Create the tree's branches, (node, prefix, item_id), as a table for each level. There are at least two levels."""
    (longest,) = engine.row(sql("SELECT greatest(max(len(item_ids)), 2) FROM $itemsets", itemsets=itemsets))
    nodes: list[WorkingTable] = []
    for k in range(longest, 0, -1):
        longer = nodes[0] if nodes else sql("(SELECT * FROM $itemsets WHERE false)", itemsets=itemsets)
        nodes.insert(0, engine.create(f"nodes_{k}", load("mining/totals/nodes", itemsets=itemsets, longer=longer, k=k)))
    root = sql("(SELECT CAST([] AS INTEGER[]) AS item_ids, 0 AS node)")
    # A node adds its commonest item, which is the first in its list, to its prefix.
    query = (
        "SELECT nodes.node, prefixes.node AS prefix, nodes.item_ids[1] AS item_id\n"
        "FROM $nodes AS nodes JOIN $prefixes AS prefixes ON prefixes.item_ids = nodes.item_ids[2:]"
    )
    tree = [
        engine.create(f"branches_{k}", sql(query, nodes=level, prefixes=prefixes))
        for k, (prefixes, level) in enumerate(pairwise([root, *nodes]), 1)
    ]
    engine.drop(*nodes)
    return tree


def _batches(engine: Engine, lines: WorkingTable, items: WorkingTable, measures: Measures, size: int) -> list[_Batch]:
    """Split the lines of these items into batches of about that size."""
    count = 1
    # A cluster takes one batch, and shares it out itself. So does a view, which would be run again for each.
    if engine.memory and lines.rows > size:
        query = sql("SELECT count(*) FROM $lines SEMI JOIN $items USING (item_id)", lines=lines, items=items)
        count = math.ceil(engine.row(query)[0] / size)
    if count < 2:
        return [_Batch()]
    if measures.customers:
        return _batches_of_customers(lines, min(count, _MOST_CUSTOMER_BATCHES))
    return _ranges_of_baskets(engine, lines, min(count, _MOST_BATCHES))


def _ranges_of_baskets(engine: Engine, lines: WorkingTable, count: int) -> list[_Batch]:
    """Split by basket number. Lines mostly lie in that order, so a scan for one range skips the others."""
    query = (
        "SELECT min(basket), max(basket),\n"
        "    (SELECT quantile_disc(basket, [$shares]) FROM (SELECT basket FROM $lines USING SAMPLE $sampled ROWS))\n"
        "FROM $lines"
    )
    shares = [at / count for at in range(1, count)]
    first, last, quantiles = engine.row(sql(query, lines=lines, shares=shares, sampled=_SAMPLED_LINES))
    edges = pairwise(sorted({first - 1, *quantiles, last}))
    return [_Batch(sql("basket > $low AND basket <= $high", low=low, high=high)) for low, high in edges]


def _batches_of_customers(lines: WorkingTable, count: int) -> list[_Batch]:
    """Split by customer. A basket with several is in the batch of each, where only that one's lines start a match."""
    hashed = sql("CASE WHEN customer IS NULL THEN hash(basket) ELSE hash(customer) END")
    mask = (1 << (count - 1).bit_length()) - 1  # A hash is far quicker to mask than to divide.
    tests = (sql("($hashed & $mask) = $at", hashed=hashed, mask=mask, at=at) for at in range(mask + 1))
    in_basket = "basket IN (SELECT basket FROM $lines WHERE $is_theirs)"
    return [_Batch(sql(in_basket, lines=lines, is_theirs=is_theirs), is_theirs) for is_theirs in tests]


def _match(
    engine: Engine,
    all_lines: WorkingTable,
    items: WorkingTable,
    batch: _Batch,
    tree: Sequence[WorkingTable],
    measures: Measures,
    joins_lines_first: bool | None,
) -> Iterator[Sql]:
    """Follow a batch's baskets down the tree, and yield each level's matches. Each is good until the next is taken."""
    query = load(
        "mining/totals/batch_lines",
        lines=all_lines,
        items=items,
        is_in_batch=batch.has_line,
        split_by=_split_column(measures),
        basket=sql("lines.basket >> 6" if measures.in_bits else "lines.basket"),
        carried=leading(each.of_lines for each in _aggregates(measures) if each.of_lines),
    )
    lines = engine.create("batch_lines", query.hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER))
    first = "SELECT lines.*, node FROM $lines AS lines JOIN $branches USING (item_id) WHERE $starts"
    matches = engine.view("matches_1", sql(first, lines=lines, branches=tree[0], starts=batch.starts_match))
    if joins_lines_first is None:
        # An item may be in thousands of pairs, and then its basket's other lines are the fewer to try.
        tables = {"matches": matches, "branches": tree[1], "lines": lines, "split_by": _split_column(measures)}
        with_branches_first, with_lines_first = engine.row(load("mining/totals/join_sizes", **tables))
        joins_lines_first = with_lines_first < with_branches_first
    same_basket = sql("lines.basket = matches.basket")
    if measures.split_by:
        same_basket = sql("$same AND lines.$x = matches.$x", same=same_basket, x=name(measures.split_by))
    for k, branches in enumerate(tree[1:], 2):
        yield matches
        query = load(
            # Only the first level's matches have the item that joining the lines first needs.
            "mining/totals/matches_by_lines" if k == 2 and joins_lines_first else "mining/totals/matches_by_branches",
            matches=matches,
            branches=branches,
            lines=lines,
            is_same_basket=same_basket,
            split_by=_split_column(measures, "matches"),
            carried=leading(each.extended for each in _aggregates(measures) if each.extended),
            is_held=sql("(matches.bits & lines.bits) <> 0" if measures.in_bits else "true"),
        ).hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER)
        if k == len(tree):  # The last level is read only once, so it need not be stored.
            yield sql("(\n$query\n) AS last_matches", query=query)
        else:
            shorter, matches = matches, engine.create(f"matches_{k}", query)
            engine.drop(shorter)
    engine.drop(matches, lines)


def _total_by_node(matches: Sql, measures: Measures) -> Sql:
    """A query that totals a level's matches. A node below 0 is only a prefix, which nobody asked for."""
    return sql(
        "SELECT $split_by node, $totals FROM $matches WHERE node > 0 GROUP BY $split_by node",
        matches=matches,
        split_by=_split_column(measures),
        totals=[aliased(cast(each.of_matches, each.kind), each.name) for each in _aggregates(measures)],
    ).hinted(Hint.JOINS_AS_WRITTEN)  # The first level is a view, whose lines must stream past the branches.


def _aggregates(measures: Measures) -> list[_Aggregate]:
    if measures.in_bits:
        return [_BASKETS_IN_BITS]
    chosen = {_BASKETS: measures.baskets, _REVENUE: measures.revenue, _CUSTOMERS: measures.customers}
    return [aggregate for aggregate, is_chosen in chosen.items() if is_chosen]


def _split_column(measures: Measures, *table: str) -> Sql:
    """The column of `split_by`, if there is one, to stand before others in a list."""
    return leading([name(*table, measures.split_by)] if measures.split_by else [])
