"""Totals over the baskets that hold given itemsets: how many they are, their money, and their customers.

The itemsets form a prefix tree, rarest item first. A match is a basket together with a node whose itemset it holds.
A basket matches a node if it matches the node's prefix and has the node's item, so each level of matches is the level
before, joined to the tree. A match carries its basket's lists along, so the baskets stream down the tree in one
statement, and only the tree is held in memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import LiteralString

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.money import Money
from pipeline.statements import Hint, Sql, aliased, cast, leading, load, name, sql

_EACH_ITEM = sql("unnest(item_ids) AS item_id")


@dataclass(frozen=True)
class Measure:
    """A total, which becomes a column of its name."""

    name: str
    kind: LiteralString
    # The total, from a node's matches.
    of_matches: Sql
    # The column of the baskets that it needs, if any.
    column: str | None = None
    # If that is a list in step with `item_ids`, each match has a `value`. These give the columns `item_id` and `value`
    # of a basket's first matches, and the value once another item's `entry` in the list has joined.
    start: Sql = _EACH_ITEM
    next_value: Sql | None = None


BASKETS = Measure("baskets", "BIGINT", sql("count(*)"))
# The same, where a row stands for up to 64 baskets that hold its rarest item, and counts only for the itemsets whose
# rarest that is. `bits` says which of the baskets hold each item.
BASKETS_IN_BITS = Measure(
    "baskets",
    "BIGINT",
    sql("sum(bit_count(value))"),
    "bits",
    start=sql("list_max(item_ids) AS item_id, bits[list_position(item_ids, item_id)] AS value"),
    next_value=sql("value & entry"),
)

# The columns that a measure with a `next_value` adds to the statements for matches.
_OF_A_VALUE: dict[str, LiteralString] = {
    "entries": "unnest($list) AS entry,",
    "entry": "$list[place] AS entry,",
    "value": "$next AS value,",
}


def revenue(money: Money) -> Measure:
    """The sum of the amounts of the itemset's own items."""
    start = sql("$each_item, unnest(amounts) AS value", each_item=_EACH_ITEM)
    next_value = sql("CASE WHEN is_new THEN value + entry ELSE value END")
    return Measure("revenue", "DECIMAL(38, 8)", money.from_units(sql("sum(value)")), "amounts", start, next_value)


def total_itemsets(
    engine: Engine,
    table: str,
    baskets: Sql,
    itemsets: Sql,
    measures: Sequence[Measure],
    split_by: str | None = None,
    merged_by: Sequence[str] = (),
) -> WorkingTable:
    """Create a local table of the itemsets with their totals. Only one of the measures may have a `next_value`.

    `baskets` is a table on the engine, with `item_ids` in any order, and the columns that the measures need.
    `itemsets` is a local query with `item_ids`, a different set on each row. All its columns are kept. Any numbering
    of the items will do, but it is quickest when it starts from the commonest.
    `split_by` is a column of the baskets, such as a store or a sign. An itemset then has a row for each value that
    holds it.
    With `merged_by`, the matches that agree in those columns first become one, with their number as `matches`.
    """
    local, split_column = engine.local, leading([name(split_by)] if split_by else [])
    numbered = (
        "SELECT CAST(row_number() OVER () AS INTEGER) AS node, * REPLACE (list_sort(item_ids) AS item_ids)\n"
        "FROM (\n$all\n)"
    )
    asked = local.create("asked_itemsets", sql(numbered, all=itemsets).hinted(Hint.JOINS_AS_WRITTEN))
    tree = _prefix_tree(local, asked)
    matches = _matches(baskets, tree, measures, split_by)
    if merged_by:
        merged = "SELECT node, $columns, count(*) AS matches FROM (\n$matches\n) AS each_match GROUP BY node, $columns"
        matches = sql(merged, matches=matches, columns=list(map(name, merged_by)))
    query = sql(
        "SELECT $split_by node, $totals FROM (\n$matches\n) AS matches GROUP BY $split_by node",
        matches=matches,
        split_by=split_column,
        totals=[aliased(cast(each.of_matches, each.kind), each.name) for each in measures],
    )
    by_node = local.create("node_totals", engine.fetched(query.hinted(Hint.JOINS_AS_WRITTEN)))
    query = sql(
        "SELECT itemsets.* EXCLUDE (node), $split_by $totals FROM $itemsets AS itemsets $join $by_node USING (node)",
        itemsets=asked,
        by_node=by_node,
        split_by=split_column,
        join=sql("JOIN" if split_by else "LEFT JOIN"),
        totals=[aliased(sql("coalesce($x, 0)", x=name(each.name)), each.name) for each in measures],
    )
    totals = local.create(table, query)
    local.drop(asked, by_node, *tree)
    return totals


def _prefix_tree(engine: DuckDB, itemsets: WorkingTable) -> list[WorkingTable]:
    """Create the tree's branches, as a table for each level. There are at least two levels.

    A branch into level 2 is also known by one number, `pair`: the `first_part` of its first item, plus its own item.
    """
    query = "SELECT greatest(max(len(item_ids)), 2), coalesce(max(item_ids[-1]), 0) + 1 FROM $itemsets"
    longest, width = engine.row(sql(query, itemsets=itemsets))
    nodes: list[WorkingTable] = []
    for k in range(longest, 0, -1):
        longer = nodes[0] if nodes else sql("(SELECT * FROM $itemsets WHERE false)", itemsets=itemsets)
        nodes.insert(0, engine.create(f"nodes_{k}", load("mining/totals/nodes", itemsets=itemsets, longer=longer, k=k)))
    query = "SELECT item_ids[1] AS item_id, CAST(item_ids[1] AS BIGINT) * $width AS first_part FROM $nodes"
    tree = [engine.create("branches_1", sql(query, width=width, nodes=nodes[0]))]
    for k, (prefixes, level) in enumerate(pairwise(nodes), 2):
        branches = load("mining/totals/branches", nodes=level, prefixes=prefixes, itemsets=itemsets, k=k)
        if k == 2:
            template = "SELECT node, is_new, CAST(first_item AS BIGINT) * $width + item_id AS pair FROM (\n$all\n)"
            branches = sql(template, width=width, all=branches)
        tree.append(engine.create(f"branches_{k}", branches))
    engine.drop(*nodes)
    return tree


def _matches(baskets: Sql, tree: Sequence[WorkingTable], measures: Sequence[Measure], split_by: str | None) -> Sql:
    """A query for the matches of the tree's last level."""
    columns = [split_by, *(each.column for each in measures)]
    values = {"carried": leading(name(each) for each in columns if each), "start": _EACH_ITEM} | dict.fromkeys(
        _OF_A_VALUE, sql("")
    )
    for each in measures:
        if each.column and each.next_value:
            names = {"list": name(each.column), "next": each.next_value}
            values |= {part: sql(template, **names) for part, template in _OF_A_VALUE.items()} | {"start": each.start}
    matches = load("mining/totals/pair_matches", baskets=baskets, first_branches=tree[0], branches=tree[1], **values)
    for branches in tree[2:]:
        matches = load("mining/totals/longer_matches", matches=matches, branches=branches, **values)
    return matches
