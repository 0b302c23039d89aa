"""What to look for, and the baskets and items that one run of Apriori looks in."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.counting.tails import Tails
from pipeline.mining.tuning import Tuning
from pipeline.statements import Sql, load, sql

# Apriori's levels so far. The itemsets of k items are in `levels[k - 1]`.
Levels: TypeAlias = Sequence[WorkingTable]


@dataclass(frozen=True)
class Criteria:
    """The thresholds that itemsets and rules must meet. A threshold of None does not apply."""

    min_support: float | None
    min_count: int | None
    min_confidence: float
    min_lift: float | None
    max_length: int | None
    # The most items on a rule's right side. 0 allows any number.
    max_consequent: int
    max_itemsets: int
    top: int | None
    # For "antecedent" and "consequent", the items of which that side of a rule must have one.
    targets: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Search:
    """The input of one run of Apriori. Items are numbered from the commonest, and each belongs to one `--by` group."""

    # Where the baskets are counted. The items and the levels are in `engine.local`.
    engine: Engine
    # Lays out the baskets for counting, when first called. An `--incremental` run may never need to.
    build_tails: Callable[[], Tails]
    # (item_id, group_key, count, baskets, min_count), where `baskets` and `min_count` are those of the item's group.
    items: WorkingTable
    # The lowest of the groups' minimum counts, and whether any group has a higher one.
    min_count: int
    min_counts_differ: bool
    tuning: Tuning
    # With `--antecedent` or `--consequent`, an itemset matters only if it is frequent among the target baskets, which
    # are those that hold the chosen items. Items and levels then have that count too, as `target_count`. It never rises
    # as an itemset grows, so Apriori can prune by it.
    has_targets: bool = False
    # With `--hierarchy`: (rarer_id, commoner_id), for each item and its ancestors. No itemset may hold such a pair.
    relatives: WorkingTable | None = None

    @property
    def tails(self) -> Tails:
        return self.build_tails()

    @property
    def tested_count(self) -> Sql:
        """The column that must reach the minimum count."""
        return sql("target_count" if self.has_targets else "count")

    def count_columns(self, count: Sql, target_count: Sql) -> list[Sql]:
        """A level's count columns, given how to work out each."""
        columns = [sql("$count AS count", count=count)]
        if self.has_targets:
            columns.append(sql("$count AS target_count", count=target_count))
        return columns

    def are_unrelated(self, rarer: Sql, commoner: Sql) -> Sql:
        """A test that neither of two items is the other's ancestor in the hierarchy."""
        if not self.relatives:
            return sql("true")
        test = "NOT EXISTS (SELECT 1 FROM $relatives WHERE rarer_id = $rarer AND commoner_id = $commoner)"
        return sql(test, relatives=self.relatives, rarer=rarer, commoner=commoner)

    def prune_by_group(self, rows: Sql) -> Sql:
        """Of a query's rows, which reach the lowest minimum count, keep those that reach their own item's."""
        if not self.min_counts_differ:
            return rows
        query = (
            "SELECT counted.* FROM (\n$rows\n) AS counted\n"
            "JOIN $items AS items ON items.item_id = counted.item_id AND counted.$tested_count >= min_count"
        )
        return sql(query, rows=rows, items=self.items, tested_count=self.tested_count)

    def split_items(self, items: range, parts: float) -> list[range]:
        """Split a range of items into about `parts` ranges, with about equal numbers of lines."""
        if parts <= 1:
            return [items]
        query = load(
            "mining/levels/item_ranges", items=self.items, first=items[0], last=items[-1], parts=math.ceil(parts)
        )
        stops = [last + 1 for (last,) in self.engine.local.rows(query)]
        return list(map(range, [items.start, *stops], stops))


def new_search(
    engine: Engine, build_tails: Callable[[], Tails], items: WorkingTable, min_counts: WorkingTable, tuning: Tuning
) -> Search:
    """Set up a search with no targets or relatives. `min_counts` gives each group its threshold."""
    query = "SELECT items.*, min_count FROM $items AS items JOIN $min_counts USING (group_key)"
    items = engine.local.create("searched_items", sql(query, items=items, min_counts=min_counts))
    lowest, highest = engine.local.row(sql("SELECT min(min_count), max(min_count) FROM $items", items=items))
    return Search(engine, build_tails, items, lowest, lowest < highest, tuning)
