"""The miner: it runs Apriori on all the baskets, at whatever minimum counts it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import apriori
from pipeline.mining.counting import tails
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Criteria, Levels, Search, new_search
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants.targets import Targets
from pipeline.results.schema import Table
from pipeline.statements import Sql, sql


@dataclass(frozen=True)
class MiningTask:
    """What a `rules` command asks of its miner."""

    engine: Engine
    criteria: Criteria
    targets: Targets
    # (group_key, min_count), from `--min-support` and `--min-count`. `--top` may raise them, but never lowers them.
    min_counts: WorkingTable
    limits: Limits
    # As `Search` has them.
    relatives: WorkingTable | None
    tuning: Tuning


@dataclass(frozen=True)
class FrequentItemsets:
    """A miner's answer."""

    search: Search
    levels: Levels
    # (itemset_id, revenue), if the miner knows that without a look at the baskets.
    revenues: WorkingTable | None = None
    # The tables to store for the next run to start from, each with its query.
    to_keep: Mapping[Table, Sql] = field(default_factory=dict)


@dataclass(frozen=True)
class Miner:
    """Finds the itemsets that reach minimum counts, which are a table of (group_key, min_count)."""

    task: MiningTask
    # No search will go below these minimum counts, so all can share the tails of the items that reach them.
    lowest_min_counts: WorkingTable
    # About where the last `--incremental` run's minimum counts ended, if that is known. `--top` starts from there.
    last_min_counts: WorkingTable | None = None

    def mine_trial(self, min_counts: WorkingTable, limits: Limits) -> FrequentItemsets:
        """Mine at minimum counts that are only being tried out."""
        search = self.search_at(min_counts)
        return FrequentItemsets(search, apriori.frequent_itemsets(search, limits))

    def mine_final(self, min_counts: WorkingTable, last_trial: Levels | None) -> FrequentItemsets:
        """Mine for the result. After a trial whose minimum counts were no higher, its levels need only be pruned."""
        search = self.search_at(min_counts)
        if not last_trial:
            return FrequentItemsets(search, apriori.frequent_itemsets(search, self.task.limits))
        query = "SELECT level.* FROM $level AS level JOIN $items USING (item_id) WHERE level.$tested_count >= min_count"
        values = {"items": search.items, "tested_count": search.tested_count}
        first, *rest = (search.engine.local.create(level, sql(query, level=level, **values)) for level in last_trial)
        return FrequentItemsets(search, [first, *(level for level in rest if level.rows)])

    def search_at(self, min_counts: WorkingTable) -> Search:
        task = self.task
        search = new_search(task.engine, lambda: self._tails, task.targets.items, min_counts, task.tuning)
        return replace(search, has_targets=bool(task.targets.item_ids), relatives=task.relatives)

    @cached_property
    def _tails(self) -> tails.Tails:
        task, targets = self.task, self.task.targets
        columns = tails.TailColumns(is_target=bool(targets.item_ids))
        return tails.lay_out(
            task.engine, targets.baskets(), targets.items, self.lowest_min_counts, task.tuning, columns
        )
